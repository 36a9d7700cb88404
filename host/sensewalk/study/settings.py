"""`study.toml`: the settings that people edit."""

import difflib
import tomllib
from pathlib import Path
from typing import Any

import pydantic

from sensewalk.errors import InputError, StudyError, from_newer_version
from sensewalk.geo.own_layer import OwnLayer
from sensewalk.study.device_settings import KINDS, faults_as_each_kind
from sensewalk.study.field_day import FieldDay, MarkButton, Question
from sensewalk.study.own_measures import OwnMeasure
from sensewalk.support.files import write_text
from sensewalk.support.spans import span_s
from sensewalk.support.zones import zone_named

FORMAT_VERSION = 1
NAMED_TABLES = ("devices", "recorders", "measures", "layers")  # each table in these is merged alone

_HINT = """
# A device's settings go in a table with its name, and `flash` sends them:
# [devices.anna]
# without = ["ppg"]
# [devices.pack]
# indicators = ["live"]  # for `analyze soundscape`

# The console's buttons, and the questions that it asks at a checkpoint:
# [field_day]
# marks = ["Crossing", "Loud noise", "Talking"]
# questions = [{ name = "calm", text = "How calm was this stretch?", lowest = 1, highest = 5 }]

# To keep a place out of exports and reports, add a zone like this one:
# [[privacy_zones]]
# name = "home"  # add the walker's ID, and `withdraw` finds it
# lat = 47.3769
# lon = 8.5417
# radius_m = 200
"""


class _Section(pydantic.BaseModel):
    model_config = pydantic.ConfigDict(extra="forbid")  # a mistyped name must not pass silently


class WalkPlan(_Section):
    duration_min: float = pydantic.Field(default=90, gt=0)  # `check` tests battery and storage against it
    settling_s: int = pydantic.Field(default=300, ge=0)
    baseline_s: int = pydantic.Field(default=180, ge=0)


class PrivacyZone(_Section):
    name: str = ""
    lat: float = pydantic.Field(ge=-90, le=90)
    lon: float = pydantic.Field(ge=-180, le=180)
    radius_m: float = pydantic.Field(default=200, gt=0, allow_inf_nan=False)
    exact: bool = False  # the circle is hidden as it is, neither enlarged nor shifted

    def called(self, number: int) -> str:
        """For messages. `number` is its place in the file, from 1."""
        return f"privacy zone {number}" + (f" ({self.name})" if self.name else "")


class Recorder(_Section):
    """A sound recorder whose files are imported."""

    # The pressure of a full-scale sample. Without it, levels are not in dB SPL.
    pascal_per_unit: float | None = pydantic.Field(default=None, ge=1e-9, le=1e6)
    store_audio: pydantic.StrictBool = False


class Settings(_Section):
    format_version: int = FORMAT_VERSION
    id: str = pydantic.Field(pattern=r"^[0-9a-f]{12}$")  # the same in every copy of the study
    name: str
    secret: str = pydantic.Field(min_length=16)  # shifts the privacy zones, and recodes IDs in exports
    time_zone: str = "UTC"
    map: str | None = None  # a map file, relative to the study
    buildings: str | None = None  # the same, as studies of version 0.1.0 call it
    shareable_columns: list[str] = []  # what staff typed that an anonymous export may hold
    self_reports_describe: str | None = None  # where neither the row nor the question says
    privacy_zones: list[PrivacyZone] = []
    walk: WalkPlan = WalkPlan()
    field_day: FieldDay = FieldDay()
    measures: dict[str, OwnMeasure] = {}  # the study's own, by name
    layers: dict[str, OwnLayer] = {}  # the study's own GIS files and rasters, by the column that each fills
    devices: dict[str, dict[str, Any]] = {}  # by device name: calibration and the like, sent by `flash`
    recorders: dict[str, Recorder] = {}  # by the name that `import` gives

    @pydantic.field_validator("time_zone")
    @classmethod
    def _known_zone(cls, name: str) -> str:
        zone_named(name)
        return name

    @pydantic.field_validator("self_reports_describe")
    @classmethod
    def _is_a_span(cls, stated: str | None) -> str | None:
        if stated is not None:
            span_s(stated)
        return stated

    @pydantic.field_serializer("measures", "recorders", "layers")
    def _as_stated(self, tables: dict[str, pydantic.BaseModel]) -> dict[str, Any]:
        return {name: table.model_dump(exclude_defaults=True) for name, table in tables.items()}

    @pydantic.field_serializer("field_day")
    def _only_if_stated(self, field_day: FieldDay) -> dict[str, Any] | None:
        return field_day.model_dump(exclude_defaults=True) or None

    @pydantic.field_validator("field_day", mode="before")
    @classmethod
    def _none_is_the_default(cls, stated: Any) -> Any:
        return {} if stated is None else stated

    @pydantic.field_validator("measures", "layers")
    @classmethod
    def _free_names(cls, measures: dict[str, Any]) -> dict[str, Any]:
        for name in measures:
            from sensewalk.measures import MEASURES  # only now, as it loads NumPy

            MEASURES.check_new_name(name)
        return measures


def read_settings(path: Path) -> Settings:
    try:
        content = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise StudyError(f"{path} is not valid TOML: {error}. Correct it and try again.") from error
    if str(content.get("format_version", FORMAT_VERSION)) != str(FORMAT_VERSION):
        raise StudyError(from_newer_version(path))
    try:
        settings = Settings.model_validate(content)
    except InputError as error:
        raise StudyError(f"{path}: {error}") from error
    except pydantic.ValidationError as error:
        raise StudyError(f"{path}: {_explained(error)}") from error
    _check_devices(path, settings.devices)
    return settings


def _check_devices(path: Path, tables: dict[str, dict[str, Any]]) -> None:
    for name, table in tables.items():
        if twin := next((each for each in tables if each != name and each.lower() == name.lower()), None):
            raise StudyError(
                f"{path}: [devices.{name}] and [devices.{twin}] name one device. Combine them into one table."
            )
        if faults := faults_as_each_kind(table):
            kind = max(faults, key=lambda kind: _likeness(table, kind, faults[kind]))
            raise StudyError(f"{path}, [devices.{name}]: {_explained(faults[kind], kind)}")


def _likeness(table: dict[str, Any], kind: str, error: pydantic.ValidationError) -> tuple[int, int]:
    known = list(KINDS[kind].model_fields)
    return sum(bool(difflib.get_close_matches(key, known)) for key in table), -error.error_count()


def _explained(error: pydantic.ValidationError, kind: str | None = None) -> str:
    """The first fault, with its remedy. `kind` is that of the device whose table this is."""
    first = min(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")
    keys = [part for part in first["loc"] if isinstance(part, str)]
    where, key, is_unknown = ".".join(keys), keys[-1], first["type"] == "extra_forbidden"
    if keys[0] == "privacy_zones" and len(first["loc"]) > 1:
        where = f"privacy zone {int(first['loc'][1]) + 1}, {key}"
    is_in_table = bool(kind) or len(keys) > 1
    if key in Settings.model_fields and is_in_table and (is_unknown or keys[0] == "devices"):
        return f"{key} stands inside a table. Move it to the top of the file, above the first [heading]."
    if is_unknown:
        sections: dict[str, type[pydantic.BaseModel]] = {
            "walk": WalkPlan,
            "privacy_zones": PrivacyZone,
            "measures": OwnMeasure,
            "recorders": Recorder,
            "layers": OwnLayer,
            "field_day": MarkButton if "marks" in keys else Question if "questions" in keys else FieldDay,
        }
        known = list((KINDS[kind] if kind else sections.get(keys[0], Settings)).model_fields)
        close = difflib.get_close_matches(key, known, 1)
        remedy = f"Did you mean {close[0]}?" if close else f"The settings there are {', '.join(known)}."
        return f"{where} is no setting{f' of a {kind}' if kind else ''}. {remedy}"
    if keys == ["privacy_zones"]:
        return "each zone begins with [[privacy_zones]], in double brackets."
    if keys[0] == "devices":
        return f"{key} stands directly under [devices]. Put it under [devices.NAME], with the device's name."
    hint = " Are lat and lon swapped?" if key == "lat" and first["type"].endswith("than_equal") else ""
    return f"{where}: {first['msg']}.{hint}"


def own_lines(path: Path) -> dict[int, str]:
    """The lines of study.toml by number, less the hints that `init` wrote."""
    lines = enumerate(path.read_text(encoding="utf-8-sig").splitlines(), 1)
    return {number: line for number, line in lines if line not in _HINT.splitlines()}


def write_settings(path: Path, settings: Settings) -> None:
    """Change what differs, and leave the rest of the file as people wrote it, with their comments."""
    import tomlkit

    is_new = not path.exists()
    document = tomlkit.document() if is_new else tomlkit.parse(path.read_text(encoding="utf-8-sig"))
    old, new = ({} if is_new else read_settings(path).model_dump()), settings.model_dump()
    zones, old_zones = new.pop("privacy_zones"), old.pop("privacy_zones", [])
    new |= {name: new[name] or None for name in ("recorders", "measures", "layers")}
    _update(document, old, new)
    if zones != old_zones:
        # Zones written as an inline list would clash with a [[privacy_zones]] that someone adds below.
        written, tables = document.get("privacy_zones", []), tomlkit.aot()
        for zone in zones:
            stated = {key: value for key, value in zone.items() if value or key in ("lat", "lon")}
            kept = written[old_zones.index(zone)] if zone in old_zones else None
            tables.append(kept if isinstance(kept, tomlkit.items.Table) else stated)
        document.pop("privacy_zones", None)
        if zones:
            document["privacy_zones"] = tables
    write_text(path, tomlkit.dumps(document) + (_HINT if is_new and not zones else ""), study_data=True)


def _update(table: Any, old: dict[str, Any], new: dict[str, Any]) -> None:
    for key in dict.fromkeys([*new, *old]):
        if new.get(key) is None:
            table.pop(key, None)
        elif isinstance(old.get(key), dict) and key in table:
            _update(table[key], old[key], new[key])
        elif new[key] != old.get(key):
            table[key] = new[key]
