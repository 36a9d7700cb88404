"""`sensewalk supplement`: the maps, tables, model recipes and methods text for a paper."""

from collections.abc import Iterator
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

import pandas as pd

from sensewalk.analyses.urban import columns
from sensewalk.analyses.urban.derived_features import DerivedFeatures
from sensewalk.analyses.urban.for_paper import estimates, exclusions, model_table, recipes, summaries
from sensewalk.analyses.urban.for_paper.estimates import Analysis
from sensewalk.analyses.urban.for_paper.exclusions import Exclusion
from sensewalk.analyses.urban.for_paper.layers import (
    ROUTE_COLUMNS,
    hot_stretch_layer,
    route_layer,
    segment_layer,
)
from sensewalk.analyses.urban.for_paper.methods_text import methods_text
from sensewalk.analyses.urban.for_paper.walks import Walks, gather, without_rare_places
from sensewalk.analyses.urban.study_windows import LABEL
from sensewalk.analyses.urban.transfer import Surroundings
from sensewalk.analyses.urban.windows import DEFAULT_WINDOW_S, Question, understand
from sensewalk.errors import InputError
from sensewalk.formats.output import write_table
from sensewalk.formats.tables.layout import column_key
from sensewalk.geo.city_map import CityMap, read_map
from sensewalk.study.export.gis_layers import Layer, write_layer
from sensewalk.study.export.rare_places import FEWEST_WALKERS
from sensewalk.study.export.sharing import Sharing
from sensewalk.study.export.tables import Meanings, Tables
from sensewalk.study.export.windows import NOT_INDEPENDENT
from sensewalk.study.export.zone_check import check_zones
from sensewalk.study.folder import Study
from sensewalk.study.results import DICTIONARY, announce_use
from sensewalk.study.sessions import list_sessions
from sensewalk.study.sheets.sheet import SELF_REPORTS
from sensewalk.study.withdrawal.guard import guard_withdrawals
from sensewalk.support.files import StrPath, write_bytes, write_text
from sensewalk.support.outputs import check_outputs, renewing
from sensewalk.support.progress import progress_row
from sensewalk.support.results import Result
from sensewalk.workflows.export import warn_of_other_files

GEOPACKAGE = "walks.gpkg"

_RECIPES = ("mixed_model.py", "mixed_model.R")
_README = f"""\
These files were made by `sensewalk supplement`. {DICTIONARY} explains every column, exclusions.csv says what
was left out, and methods.md says how the rest was processed. All maps are in WGS 84 (EPSG:4326).

{NOT_INDEPENDENT}
"""
_ON_RECIPES = "Run mixed_model.py or mixed_model.R instead, which read model_table.csv.\n"


@dataclass(frozen=True)
class Supplement(Result):
    """What `supplement` wrote."""

    folder: Path
    files: list[Path]
    layers: dict[str, int]  #: the number of shapes in each layer of the GeoPackage
    by_participant: pd.DataFrame
    by_stretch: pd.DataFrame
    exclusions: pd.DataFrame
    methods: str
    notes: list[str]  #: what could not be made, and why


def supplement(
    study: StrPath = ".",
    output: StrPath | None = None,
    *,
    anonymous: bool = False,
    outcome: str | None = None,
    changes: bool = False,
) -> Supplement:
    """Write what a paper needs: a GeoPackage, summary tables, mixed-model recipes and a methods text.

    Excluded sessions and privacy zones are left out.

    Parameters
    ----------
    study : path or Study
        The study's folder. The default is the current one.
    output : path, optional
        The folder to write. The default is `supplement` or `supplement-anonymous` in the study's `exports/`.
    anonymous : bool
        Share only what an anonymous export does, and hide the places that fewer than five people walked.
    outcome : str, optional
        The column to estimate, such as "heart_rate_bpm" or a rating. The default is whether a window has
        any skin conductance response.
    changes : bool
        Add the change in each feature, and the size of that change, to the table for the mixed model.

    Returns
    -------
    Supplement
        The `files`, the tables `by_participant`, `by_stretch` and `exclusions`, and the `methods` text.

    Examples
    --------
    >>> sw.supplement("river", "for-the-paper").by_participant["participant"].tolist()
    ['P01', 'P02']
    """
    opened = Study(study)
    folder = Path(output or opened.folder / "exports" / f"supplement{'-anonymous' if anonymous else ''}")
    check_outputs([opened.map_path], folder)
    if folder.is_file() or (
        folder.suffix.lower() in (".gpkg", ".geojson", ".csv", ".zip") and not folder.exists()
    ):
        raise InputError(f"A supplement is a folder, but {folder} looks like a file. Name a folder.")
    sharing = Sharing(opened, anonymous)
    with guard_withdrawals(opened, folder):
        check_zones(opened, list_sessions(opened, quiet=True))
        walks = gather(opened, sharing)
        answered = [row["participant"] for row in SELF_REPORTS.rows(opened)]
        involved = [*(each.participant for each in walks.sessions), *exclusions.people_of(opened), *answered]
        announce_use(opened, folder, involved)
        with renewing(folder, named_by_user=True) as scratch:
            result = _write_all(opened, sharing, walks, scratch, folder, outcome, changes)
        opened.record_use(folder, involved)
    if anonymous:
        warn_of_other_files(folder, result.files)
    return result


def _write_all(
    study: Study,
    sharing: Sharing,
    walks: Walks,
    scratch: Path,
    folder: Path,
    outcome: str | None,
    changes: bool,
) -> Supplement:
    tables, notes, view = Tables(scratch, ".csv"), list[str](), _surroundings(study, walks)
    with progress_row("Estimating the outcome along the streets"):
        analysis = _analysis(study, sharing, walks, view, outcome, changes)
    left_out = exclusions.of_people_and_sessions(study, sharing, walks)
    left_out += exclusions.of_windows(study, walks, analysis.windows if analysis else None)
    shown = without_rare_places(walks, study.measures) if sharing.anonymous else walks

    tables.add_table("windows", shown.windows, walks.window_meanings)
    if len(shown.self_reports):
        tables.add_table("self_reports", shown.self_reports, walks.report_meanings)
    totals = summaries.summaries(walks, shown.windows)
    for name, table in totals.items():
        tables.add_table(name, table, summaries.COLUMNS)
    if sharing.anonymous and walks.has("lon") and not shown.has("lon"):
        notes.append(f"There are no maps: no place had {FEWEST_WALKERS} walkers, so all are hidden.")
    if "by_stretch" not in totals:
        notes.append("There is no table by stretch: that needs checkpoints, or a map with street names.")

    has_recipes = False
    if analysis is None:
        notes.append("Nothing was estimated: no walk has usable skin conductance. Name an `outcome=`.")
    else:
        with progress_row("Making the table for the mixed model"):
            modelled = analysis.as_shown(shown.windows) if sharing.anonymous else analysis
            rows, untested = model_table.model_table(modelled.windows, modelled.seen)
        left_out += [Exclusion(f"{name} in the mixed model", reason) for name, reason in untested.items()]
        if has_recipes := bool(len(rows)):
            tables.add_table("model_table", rows, model_table.COLUMNS)
            for name in _RECIPES:
                write_bytes(scratch / name, files(recipes).joinpath(name).read_bytes())
        else:
            notes.append("There is no mixed model: no feature can be tested. exclusions.csv says why.")

    if view is None or not walks.has("segment_id"):
        notes.append("There are no street segments: they need routes, and a `map` of ways in study.toml.")
    if hidden := walks.seconds["segment_id"].nunique() - shown.seconds["segment_id"].nunique():
        left_out.append(Exclusion("segments", f"fewer than {FEWEST_WALKERS} walkers", number=hidden))
    with progress_row("Writing the maps"):
        counts = {}
        for layer, meanings in _layers(study, walks, shown, analysis, view.city if view else None):
            _write_layer(layer, meanings, scratch, tables)
            counts[layer.name] = len(layer.table)

    excluded, methods = (
        exclusions.exclusion_table(left_out),
        methods_text(study, sharing, walks, analysis, view),
    )
    tables.add_table("exclusions", excluded, exclusions.COLUMNS)
    write_text(scratch / "methods.md", methods)
    write_text(scratch / "README.txt", _README + _ON_RECIPES * has_recipes)
    write_table(pd.DataFrame(tables.dictionary), scratch / DICTIONARY)
    written = [folder / path.name for path in sorted(scratch.iterdir())]
    by_stretch = totals.get("by_stretch", pd.DataFrame())
    return Supplement(folder, written, counts, totals["by_participant"], by_stretch, excluded, methods, notes)


def _surroundings(study: Study, walks: Walks) -> Surroundings | None:
    if not study.map_path or not walks.has("lon"):
        return None
    with progress_row("Reading the map"):
        near = walks.windows[["lon", "lat"]].to_numpy(float)
        return Surroundings(read_map(study.map_path, near=near, needs_buildings=False))


def _analysis(
    study: Study,
    sharing: Sharing,
    walks: Walks,
    view: Surroundings | None,
    outcome: str | None,
    changes: bool,
) -> Analysis | None:
    """Of the windows as they are shared, so that no estimate tells of a column that is private."""
    source = walks.windows
    if outcome and sharing.anonymous and column_key(outcome) not in map(column_key, source.columns):
        raise InputError(
            f"An anonymous supplement has no column {outcome}. If the study has it, add it to "
            "shareable_columns in study.toml."
        )
    if not outcome and source.loc[source["excluded"] == ""].get(LABEL, pd.Series()).isna().all():
        return None
    features = [name for name in walks.environment if column_key(name) != column_key(outcome or "")]
    question = Question(None if outcome else LABEL, outcome, features, measures=study.measures)
    views = [name for name in columns.VIEW if sharing.allows_column(name, {})]
    add = DerivedFeatures(
        study.map_path if view and views else None, None, None, 180, 100, views, changes, view
    )
    return Analysis.of(add(understand(source, question, DEFAULT_WINDOW_S)))


def _layers(
    study: Study, walks: Walks, shown: Walks, analysis: Analysis | None, city: CityMap | None
) -> Iterator[tuple[Layer, Meanings]]:
    if shown.has("lon"):
        yield Layer.of_points("windows", shown.windows), walks.window_meanings
        yield route_layer(study, shown.seconds), ROUTE_COLUMNS
    streets = None
    if city and shown.seconds["segment_id"].notna().any():
        segments = estimates.segment_estimates(walks.seconds, analysis.by_window() if analysis else None)
        segments = segments[segments.index.isin(shown.seconds["segment_id"].unique())]
        streets = segment_layer(study, city, segments)
        yield streets, estimates.SEGMENT_COLUMNS
    if analysis and shown.has("lon"):
        found = analysis.hot_spots(shown.windows)
        yield Layer.of_points("hot_spots", found), estimates.HOT_SPOT_COLUMNS
        if city and streets:
            yield hot_stretch_layer(city, streets, found, analysis.hot_places()), estimates.HOT_SPOT_COLUMNS
    if shown.self_reports["lon"].notna().any():
        yield Layer.of_points("self_reports", shown.self_reports), walks.report_meanings


def _write_layer(layer: Layer, meanings: Meanings, folder: Path, tables: Tables) -> None:
    for name in (GEOPACKAGE, f"{layer.name}.geojson"):
        write_layer(layer, folder / name)
    tables.describe(f"{layer.name}.geojson", list(layer.table), meanings)
