"""Canaries: a string or number that occurs nowhere else is planted wherever staff can type."""

import random
import re
import string

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest

from sensewalk.errors import StudyError
from sensewalk.formats.quantities import QUANTITIES
from sensewalk.study.folder import Study
from sensewalk.study.session_windows import write_derived
from sensewalk.study.sessions import list_sessions
from sensewalk.workflows.export import export
from sensewalk.workflows.import_files import import_files
from sensewalk.workflows.init import init
from sensewalk_edge.runtime.sound.catalogue import LIVE_SET
from sensewalk_edge.runtime.sound.levels.meter import COLUMNS
from support.studies import new_study, share, write_sheet
from support.tables import saved, typed
from support.walks import add, add_log, backpack_table, degrees, wearable_table


class Canaries(dict):
    """Indexed by the place where one is planted. A place that ends in # gets a number."""

    def __init__(self, seed):
        self._random = random.Random(seed)

    def __missing__(self, place):
        letters = "zq" + "".join(self._random.choices(string.ascii_lowercase, k=8))
        self[place] = str(self._random.randrange(10**8, 10**9)) if place.endswith("#") else letters
        return self[place]

    def found_in(self, folder):
        text = "\n".join(map(all_text, folder.iterdir())).lower()
        return {place for place, canary in self.items() if re.search(rf"(?<![\d.]){canary}", text)}


def all_text(path):
    """With the file's name, and a Parquet file's metadata."""
    if path.suffix != ".parquet":
        return f"{path.name}\n{path.read_text()}"
    return f"{path.name}\n{pq.read_metadata(path).metadata}\n{pd.read_parquet(path).to_csv()}"


def planted(folder, c):
    study = init(folder / c["folder"], name=c["study"], time_zone="UTC")
    who = c["participant"]
    pack = backpack_table(event=[""] * 479 + [c["event in a file"]], label=c["label in a file"])
    [result] = import_files([saved(pack, folder / f"{c['file']}.csv")], study, participant=who)
    add(study, wearable_table([100]), who)
    marks = [
        (20, "", c["marked event"]),
        (30, c["marked kind"], c["marked text"]),
        (40, "activity", c["marked activity"]),
        (50, "position", c["marked position"]),
        (60, "phase", c["marked phase"]),
        (70, "checkpoint", c["marked checkpoint"]),
        (75, f"rating_{c['marked question']}", c["marked rating#"]),
        (80, "altitude_m", c["marked as if measured#"]),
        (90, "activity", ""),
    ]
    streams = {
        ("location", "°", ("lon", "lat")): backpack_table()[["lon", "lat"]].to_numpy(),
        (c["stream"], c["unit"], ("",)): [[float(c["stream#"])]] * 400 + [[np.nan]] * 80,
        ("dust", "µg/m³", ("pm2_5", c["channel"])): [[1.0, 2.0]] * 480,
    }
    own_labels = [c["model's activity"]] * 240
    log = add_log(study, c["device"], "backpack", streams, own_labels, c["model's position"], 1e9, marks)
    write_sheet(
        study,
        f"session,participant,reason,{c['session heading']},air_pressure_hpa,format,sound_level_db,device",
        f"{result.session},{who},{c['reason']},{c['session cell']},{c['session cell#']},"
        f"{c['as format']},{c['as sound#']},{c['typed device']}",
        f"{log},{c['second participant']},,,,,,",
        *(f"{name},{who},,,,,," for name in set(study.raw_sessions()) - {log, result.session}),
    )
    typed(
        study.folder / "participants.csv",
        f"participant,{c['participant heading']},heart_rate_bpm,activity,steps,condition,preference\n"
        f"{who},{c['participant cell']},{c['as heart rate#']},{c['as activity']},{c['as steps#']},"
        f"{c['condition']},{c['as preference#']}\n",
    )
    labels = [
        (f"100.{c['label start#'][:6]}", 160, c["label"], ""),
        (100, 160, c["label of a kind"], c["kind"]),
        (100, 160, c["typed activity"], "activity"),
        (100, 160, c["typed phase"], "phase"),
        (100, 160, c["timed rating#"], f"rating_{c['timed question']}"),
        (100, 160, c["as soundscape#"], "soundscape_1"),
        (200, "", c["typed event"], ""),
    ]
    c["label start#"] = labels[0][0]
    rows = [",".join(map(str, (who, result.session, *row, c["source"]))) for row in labels]
    typed(study.folder / "labels.csv", "\n".join(["participant,session,start,end,label,kind,source", *rows]))
    places = {c["checkpoint"]: degrees(168, 0), c["next checkpoint"]: degrees(168, 140)}
    rows = [f"{name},{lon},{lat}" for name, (lon, lat) in places.items()]
    typed(study.folder / "checkpoints.csv", "\n".join(["checkpoint,lon,lat", *rows]))
    typed(
        study.folder / "ratings.csv",
        f"participant,checkpoint,calm,{c['question']}\n{who},{c['checkpoint']},{c['calm#']},{c['rating#']}\n",
    )
    with (study.folder / "study.toml").open("a") as settings:
        settings.write(f"[[privacy_zones]]\nname = '{c['zone']}'\nlat = 47.5\nlon = 8.6\n")
    study = Study(study.folder)
    own = {"start_s": [0.0], "end_s": [400.0], c["derived heading"]: [c["derived cell"]]}
    session = next(each for each in list_sessions(study) if each.id == result.session)
    write_derived(study, session, "own", pd.DataFrame(own | {"device_state": [c["model's state"]]}))
    return study


@pytest.fixture(scope="module")
def canaries():
    return Canaries(0)


@pytest.fixture(scope="module")
def planted_study(tmp_path_factory, canaries):
    return planted(tmp_path_factory.mktemp("canaries"), canaries)


@pytest.fixture
def study(planted_study):
    share(planted_study)
    return planted_study


def test_a_full_export_holds_the_canaries(study, canaries, tmp_path):
    export(tmp_path, study)
    assert set(canaries) - canaries.found_in(tmp_path) == {"folder", "study", "source", "zone"}


@pytest.mark.parametrize(("seed", "table_format"), [(1, "csv"), (2, "parquet")])
def test_an_anonymous_export_holds_none(tmp_path, seed, table_format):
    canaries = Canaries(seed)
    study = planted(tmp_path, canaries)
    export(tmp_path / "out", study, table_format=table_format, anonymous=True)
    for name in ("routes.gpx", "routes.geojson"):
        export(tmp_path / "out" / name, study, anonymous=True)
    assert not canaries.found_in(tmp_path / "out")


def test_what_is_left_can_still_be_analysed(study, tmp_path):
    export(tmp_path, study, anonymous=True)
    windows = pd.read_csv(tmp_path / "windows.csv")
    assert windows["stretch"].nunique() == 5 and windows["scr_count"].sum() == 1
    assert set(windows["activity"]) == {"walking", "standing", "other"}
    assert windows["sound_level_db"].dropna().between(50, 70).all()
    marks = pd.read_csv(tmp_path / "marks.csv")  # the two that devices noted, and not the typed one
    assert sorted(marks["time_s"]) == [20, 479] and marks["text"].isna().all()


@pytest.mark.parametrize(
    ("name", "let_out"),
    [
        ("Condition", {"condition"}),
        ("calm", {"calm#"}),
        ("rating_calm", {"calm#"}),
        ("heart_rate_bpm", {"as heart rate#"}),
        ("label", {"label", "label start#", "label in a file"}),
        ("checkpoint", {"checkpoint", "next checkpoint", "marked checkpoint"}),
        ("event", {"typed event", "marked event", "event in a file"}),
        ("activity", {"as activity", "typed activity", "marked activity", "model's activity"}),
    ],
)
def test_a_shareable_name_lets_out_just_that(study, canaries, tmp_path, name, let_out):
    share(study, name)
    export(tmp_path, study, anonymous=True)
    assert canaries.found_in(tmp_path) == let_out
    assert ("event_mark" in pd.read_csv(tmp_path / "windows.csv")) == (name == "event")


def test_a_shareable_name_that_names_nothing_is_refused(study, tmp_path):
    share(study, "direction", "clam")
    with pytest.raises(StudyError, match=r"'clam'.*Did you mean 'calm'"):
        export(tmp_path / "out", study, anonymous=True)
    assert not (tmp_path / "out").exists()


def test_all_that_sensewalk_measures_is_on_the_list(tmp_path):
    study, random = new_study(tmp_path / "study"), np.random.default_rng(0)
    kinds = [(name, each.unit, tuple(each.roles.values()) or ("",)) for name, each in QUANTITIES.items()]
    kinds = [kind for kind in kinds if kind[0] not in ("acceleration", "ppg", "dust", "sound_level")]
    kinds += [("dust", "µg/m³", ("pm2_5", "pm1", "pm4", "pm10")), ("sound_level", "dB", COLUMNS)]
    kinds += [("sound_indicators", "", tuple(LIVE_SET))]
    streams = {kind: random.uniform(20, 21, (60, len(kind[2]))) for kind in kinds}
    add_log(study, "pack", "backpack", streams, ["walking"] * 30)
    full, anonymous = (export(None, study, anonymous=each).files for each in (False, True))
    assert [path.name for path in full] == [path.name for path in anonymous]
    everything, listed = (set(pd.read_csv(files[0].with_name("windows.csv"))) for files in (full, anonymous))
    assert everything - listed == {"time_utc", "device", "wearable", "event_mark"}
