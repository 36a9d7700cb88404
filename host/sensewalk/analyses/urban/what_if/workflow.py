"""`sensewalk what-if`: a model of place and arousal, applied to another map or a changed one."""

from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from sensewalk.analyses.urban import columns
from sensewalk.analyses.urban.derived_features import DerivedFeatures
from sensewalk.analyses.urban.study_windows import StudyWindows
from sensewalk.analyses.urban.what_if import wording
from sensewalk.analyses.urban.what_if.figure import difference_map
from sensewalk.analyses.urban.what_if.fitting import USUAL_FEATURES, fit_model
from sensewalk.analyses.urban.what_if.model import MAP_FEATURES, PlaceModel, read_model, write_model
from sensewalk.analyses.urban.what_if.streets import in_frame_of, open_segments, street_differences, with_plan
from sensewalk.analyses.urban.windows import DEFAULT_WINDOW_S, Question
from sensewalk.errors import InputError, StudyError
from sensewalk.formats.output import write_table
from sensewalk.formats.source import TableLike
from sensewalk.formats.tables.layout import column_key
from sensewalk.geo.city_map import CityMap, read_map
from sensewalk.geo.layers import Geometries
from sensewalk.recording import Floats
from sensewalk.study.export import gis_layers
from sensewalk.study.folder import Study
from sensewalk.study.withdrawal.guard import guard_withdrawals
from sensewalk.support.arguments import OneOrMore, is_path, several
from sensewalk.support.files import StrPath, replacing
from sensewalk.support.outputs import check_outputs
from sensewalk.support.progress import progress_row
from sensewalk.support.results import Result


@dataclass(frozen=True)
class WhatIf(Result):
    """Unless the model `beats_baselines`, it has no `model`, `effects` or `streets`."""

    beats_baselines: bool
    conclusions: list[str]
    unit: str  #: of the effects and the differences
    unseen_walkers: dict[str, float]  #: the `gain` over the baseline, from `low` to `high`
    unseen_streets: dict[str, float]
    model: Path | None = None
    effects: pd.DataFrame = field(default_factory=pd.DataFrame)
    streets: pd.DataFrame = field(default_factory=pd.DataFrame)
    _map: tuple[CityMap, Geometries] | None = field(default=None, repr=False)

    def plot(self) -> Figure:
        """Draw the streets, coloured by their differences."""
        if self._map is None:
            raise StudyError("The model does not beat the baselines, so there is no street to draw.")
        return difference_map(*self._map, self.streets, self.unit)


@dataclass(frozen=True)
class _Maps:
    """As the user named them."""

    base: StrPath | pd.DataFrame | None
    changed: StrPath | pd.DataFrame | None
    plan: StrPath | pd.DataFrame | None


def what_if(
    source: StrPath = ".",
    output: StrPath | None = None,
    *,
    map_path: StrPath | pd.DataFrame | None = None,
    changed: StrPath | pd.DataFrame | None = None,
    add: StrPath | pd.DataFrame | None = None,
    save: StrPath | None = None,
    outcome: str | None = None,
    features: OneOrMore[str] = (),
) -> WhatIf:
    """Fit or read a model of place and arousal, and give its difference for each street of a map.

    With `changed` or `add`, the difference is what the change makes. Otherwise it is from the study's usual
    place. A model is saved and applied only if it beats the baseline on unseen walkers and unseen streets.

    Parameters
    ----------
    source : path or Study
        A study that has a map, or a saved model.
    output : path, optional
        Where to write the streets: .gpkg, .geojson, .csv or .parquet.
    map_path : path or GeoDataFrame, optional
        The map to predict on. The default is the study's, within 500 m of its walks.
    changed : path or GeoDataFrame, optional
        A whole map of the same place after a change.
    add : path or GeoDataFrame, optional
        A plan of parks, trees, water, shops, roads or buildings to add to the map.
    save : path, optional
        The .json file for a study's model. The default is in the study's `models/`.
    outcome : str, optional
        The column to model, such as "heart_rate_bpm" or a rating. The default is whether a window has any
        skin conductance response.
    features : str or list of str
        The measures of the map to use. The default is green, trees, water and shopfronts nearby, the
        distance to a road, and the visible area.

    Returns
    -------
    WhatIf
        Whether it `beats_baselines`, its scores, and the table `streets` with `difference`, `low` and
        `high`. `plot()` draws them.

    Examples
    --------
    >>> result = sw.what_if("my-study", "streets.gpkg", add="new-park.geojson")  # doctest: +SKIP
    >>> result.streets.nsmallest(5, "difference")  # doctest: +SKIP
    """
    maps, wanted = _Maps(map_path, changed, add), list(dict.fromkeys(map(column_key, several(features))))
    _check_arguments(maps, wanted, output, save)
    if not Path(source).is_dir():
        model = read_model(Path(source))
        if save or outcome or wanted:
            raise InputError(
                "`save=`, `outcome=` and `features=` are for fitting a model, which needs a study."
            )
        if map_path is None:
            raise InputError("A saved model holds no map. Name one with `map_path=`.")
        check_outputs([source, map_path, changed, add], output)
        return _applied(model, Path(source), {}, _read(map_path), None, maps, output)

    study = Study(source)
    path = Path(save or study.models / f"what-if{f'-{column_key(outcome)}' if outcome else ''}.json")
    check_outputs([study.map_path, map_path, changed, add], output, path)
    if study.map_path is None:
        raise StudyError(f'{study.folder} has no map. Name one in study.toml, as in map = "town.osm.pbf".')
    with guard_withdrawals(study, output, path):
        wanted = wanted or list(USUAL_FEATURES)
        views = [name for name in wanted if name in columns.VIEW]
        add_view = DerivedFeatures(study.map_path, None, None, 180, 100, views, changes=False)
        cuts = {"window_s": DEFAULT_WINDOW_S, "lag_s": 0}
        windows = StudyWindows(study, Question(outcome=outcome), add_view, **cuts, as_published=False).windows
        with progress_row("Fitting and testing the model"):
            model, left_out = fit_model(windows, wanted)
        assert add_view.surroundings is not None
        if map_path is None:
            city, walked = add_view.surroundings.city, windows.table[["lon", "lat"]].dropna().to_numpy(float)
        else:
            city, walked = _read(map_path), None
        result = _applied(model, path, left_out, city, walked, maps, output)
        if model.beats_baselines:
            write_model(model, path)
            for written in filter(None, (path, output)):
                study.record_use(written, windows.participants)
    return result


def _check_arguments(maps: _Maps, wanted: list[str], output: StrPath | None, save: StrPath | None) -> None:
    if unknown := [name for name in wanted if name not in MAP_FEATURES]:
        raise InputError(f"A map does not give {', '.join(unknown)}. Choose from {', '.join(MAP_FEATURES)}.")
    for each in (maps.base, maps.changed, maps.plan):
        if is_path(each) and not Path(each).is_file():
            raise InputError(f"There is no map at {each}. Check the name.")
    if output and Path(output).suffix.lower() not in (*gis_layers.SUFFIXES, ".csv", ".parquet"):
        raise InputError(
            f"The file type is unknown for {output}. End it with .gpkg, .geojson, .csv or .parquet."
        )
    if save and Path(save).suffix.lower() != ".json":
        raise InputError(f"A model of place is a JSON file. End the name {save} with .json.")


def _read(given: TableLike, near: Floats | None = None) -> CityMap:
    with progress_row("Reading the map"):
        return read_map(given, near=near, needs_buildings=False)


def _applied(
    model: PlaceModel,
    path: Path,
    left_out: dict[str, str],
    city: CityMap,
    walked: Floats | None,
    maps: _Maps,
    output: StrPath | None,
) -> WhatIf:
    """`walked` is the longitude and latitude around which `city` was read, or None if it is whole."""
    conclusions = wording.on_model(model, left_out)
    scores = model.unseen_walkers.model_dump(), model.unseen_streets.model_dump()
    if not model.beats_baselines:
        return WhatIf(False, conclusions, model.unit, *scores)
    after = None if maps.changed is None else in_frame_of(city, _read(maps.changed, walked))
    if maps.plan is not None:
        after = with_plan(after or city, plan := _read(maps.plan))
        conclusions.append(wording.on_plan(plan))
    with progress_row("Predicting each street"):
        segments = open_segments(after or city, None if walked is None else city.frame.to_metres(*walked.T))
        streets = street_differences(model, segments, city, after)
    lines = segments["geometry"].to_numpy()
    if output:
        _write_streets(streets, city.in_degrees(lines), Path(output))
    conclusions += wording.on_streets(model, streets, is_change=after is not None)
    return WhatIf(
        True, conclusions, model.unit, *scores, path, model.effects(), streets, (after or city, lines)
    )


def _write_streets(streets: pd.DataFrame, lines: Geometries, path: Path) -> None:
    if path.suffix.lower() in gis_layers.SUFFIXES:
        with replacing(path) as scratch:
            gis_layers.write_layer(gis_layers.Layer.of_lines("streets", streets, lines), scratch)
    else:
        write_table(streets, path)
