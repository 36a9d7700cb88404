"""`sensewalk analyze self-reports`: what people answered at each place, and how that goes with the sound."""

from contextlib import nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy import stats

from sensewalk.analyses.self_reports import figures
from sensewalk.analyses.self_reports.assessments import (
    Assessments,
    assessments_in_table,
    assessments_of_study,
)
from sensewalk.analyses.self_reports.page import conclusions_of, self_report_page
from sensewalk.analyses.self_reports.relation import FEWEST_PLACES, FEWEST_REPORTS, predict_unseen
from sensewalk.errors import InputError, MissingExtraError
from sensewalk.formats.output import check_page_path
from sensewalk.formats.source import name_of
from sensewalk.measures.circumplex import EVENTFULNESS, PLEASANTNESS
from sensewalk.report.answer_maps import answer_maps
from sensewalk.study.folder import Study
from sensewalk.study.withdrawal.guard import guard_withdrawals
from sensewalk.support.arguments import OneOrMore, several
from sensewalk.support.files import StrPath
from sensewalk.support.outputs import check_outputs, files_folder
from sensewalk.support.progress import log, progress_row
from sensewalk.support.results import Result

if TYPE_CHECKING:  # needs the geo extra, which a study with no map does not
    from sensewalk.geo.city_map import CityMap

_EVERYWHERE = "no place"  # the row for the reports that have neither a name nor a position


@dataclass(frozen=True)
class SelfReportResult(Result):
    report: Path
    files: Path  #: the folder of figures and tables
    conclusions: list[str]
    places: pd.DataFrame  #: each place's number of reports, and its mean answers with their 95 % margins
    scores: (
        pd.DataFrame
    )  #: for each coordinate of the circumplex, how well sound predicts it at unseen places
    correlations: pd.DataFrame  #: Spearman's, of each indicator with each coordinate
    _reports: pd.DataFrame = field(repr=False)
    _questions: list[str] = field(repr=False)

    def plot(self) -> Figure:
        """Draw the places on the circumplex or, without the eight attributes, the answers on a map."""
        if PLEASANTNESS in self.places:
            return figures.circumplex_of_places(self.places)
        if not (drawn := answer_maps(self._reports, self._questions)):
            raise InputError("No report has a position, so there is no map. See the table `places`.")
        return drawn[0]


def analyze_self_reports(
    source: StrPath | pd.DataFrame = ".",
    output: StrPath | None = None,
    *,
    place: str | None = None,
    indicators: OneOrMore[str] = (),
) -> SelfReportResult:
    """Summarise and map self-reports by place, and relate the soundscape circumplex to sound indicators.

    Parameters
    ----------
    source : path, Study or DataFrame
        A study, or a table with the eight attributes of ISO 12913-2, rated from 1 to 5.
    output : path, optional
        The HTML file to write. The default is `self-reports.html`, in a study's `reports/` or else here.
    place : str, optional
        A table's column that names the places. The default is one such as `place` or `LocationID`.
    indicators : str or list of str
        The columns from which to predict, with * for any letters. The default is all that describe sound.

    Returns
    -------
    SelfReportResult
        The `conclusions`, and the tables `places`, `scores` and `correlations`. `plot()` draws the
        circumplex.

    Examples
    --------
    >>> ratings = dict(pleasant=5, vibrant=3, eventful=1, chaotic=1, annoying=1, monotonous=3, uneventful=5)
    >>> table = pd.DataFrame([{"place": "park", "calm": 5, **ratings}])
    >>> sw.analyze_self_reports(table).places["iso_pleasantness"].round(2).tolist()
    [0.71]
    """
    check_page_path(output)
    study = None if isinstance(source, pd.DataFrame) or not Path(source).is_dir() else Study(source)
    if study and place:
        raise InputError("`place=` is for a table. A study's places are in self_reports.csv.")
    report = Path(output or (study.reports if study else Path()) / "self-reports.html")
    check_outputs([source], report, files_folder(report))
    with guard_withdrawals(study, report) if study else nullcontext():
        patterns = several(indicators)
        found = (
            assessments_of_study(study, patterns) if study else assessments_in_table(source, place, patterns)
        )
        reports = pd.concat([found.about, found.answers, found.indicators], axis=1)
        reports["place"] = reports["place"].fillna(_EVERYWHERE)
        questions = [str(name) for name in found.answers.select_dtypes("number").dropna(axis=1, how="all")]
        places = _by_place(reports, questions)
        with progress_row("Predicting unseen places"):
            scores, correlations, predicted = _relations(found)
        reports = reports.join(predicted)
        conclusions = conclusions_of(found, places, scores)
        name = study.settings.name if study else Path(name_of(source)).name
        with progress_row("Drawing the report"):
            city = _city_around(reports, study.map_path) if study and study.map_path else None
            page = self_report_page(name, found, reports, questions, places, scores, correlations, city)
        if study:
            for path in (report, files_folder(report)):
                study.record_use(path, found.about["participant"])
        page.write(report, with_files=True)
    return SelfReportResult(
        report, files_folder(report), conclusions, places, scores, correlations, reports, questions
    )


def _city_around(reports: pd.DataFrame, map_path: Path) -> "CityMap | None":
    if not len(near := reports[["lon", "lat"]].dropna().to_numpy(float)):
        return None
    try:
        from sensewalk.geo.city_map import read_map

        return read_map(map_path, near=near, needs_buildings=False)
    except (InputError, MissingExtraError, OSError) as error:
        log.warning("The map has no streets or buildings. %s", error)
        return None


def _by_place(reports: pd.DataFrame, questions: list[str]) -> pd.DataFrame:
    """Someone who reported several times at a place counts once there."""
    people = reports["participant"].str.casefold() if "participant" in reports else reports.index.to_series()
    by_place = reports.groupby(["place", people.rename("person")])[questions].mean().groupby("place")
    margins = by_place.sem() * stats.t.ppf(0.975, (by_place.count() - 1).clip(lower=1))
    table = reports.groupby("place").agg(
        reports=("place", "size"), lon=("lon", "median"), lat=("lat", "median")
    )
    table = table.join(by_place.mean()).join(margins.add_suffix("_margin"))
    order = [PLEASANTNESS] if PLEASANTNESS in questions else ["reports"]
    return table.sort_values(order, ascending=False, kind="stable").reset_index()


def _relations(found: Assessments) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    """The scores, the correlations and each report's predictions. They are empty with too little to go on."""
    predicted = pd.DataFrame(index=found.about.index)
    if not found.has_circumplex:
        return pd.DataFrame(), pd.DataFrame(), predicted
    used = (
        found.answers[PLEASANTNESS].notna()
        & found.about["place"].notna()
        & found.indicators.notna().any(axis=1)
    )
    indicators, places = found.indicators[used], found.about["place"][used]
    if places.nunique() < FEWEST_PLACES or used.sum() < FEWEST_REPORTS:
        return pd.DataFrame(), pd.DataFrame(), predicted
    scores, correlations = [], {}
    for name in (PLEASANTNESS, EVENTFULNESS):
        answers = found.answers[name][used]
        prediction = predict_unseen(answers, indicators, places, found.level)
        predicted[f"{name}_predicted"] = prediction.predicted
        scores.append(
            {"coordinate": name, "reports": len(answers), "places": places.nunique()} | prediction.scores
        )
        both = indicators.assign(**{name: answers})
        correlations[name] = both.corr("spearman")[name].drop(name)
        correlations[f"{name}_by_place"] = both.groupby(places).mean().corr("spearman")[name].drop(name)
    table = pd.DataFrame(correlations).sort_values(PLEASANTNESS, key=np.abs, ascending=False)
    return pd.DataFrame(scores), table.rename_axis("indicator").reset_index(), predicted
