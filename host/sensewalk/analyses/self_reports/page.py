"""The report of `analyze self-reports`."""

from typing import TYPE_CHECKING

import pandas as pd

from sensewalk.analyses.self_reports import figures
from sensewalk.analyses.self_reports.assessments import PLACE_M, SHORTEST_LISTENING_S, Assessments
from sensewalk.analyses.self_reports.relation import FEWEST_PLACES, FEWEST_REPORTS
from sensewalk.measures.circumplex import ATTRIBUTES, EVENTFULNESS, PLEASANTNESS, TITLES
from sensewalk.report.answer_maps import add_answer_maps
from sensewalk.report.page import Page
from sensewalk.support.words import counted

if TYPE_CHECKING:  # needs the geo extra, which a study with no map does not
    from sensewalk.geo.city_map import CityMap

_MOST_SHOWN_QUESTIONS, _MOST_SHOWN_INDICATORS = 8, 12
_SCORES = {
    "coordinate": "coordinate",
    "r2_unseen": "R², unseen places",
    "r2_low": "95 % from",
    "r2_high": "to",
    "r2_level_alone": "R², level alone",
    "r2_shuffled": "R², shuffled reports",
    "rmse_unseen": "RMSE",
    "rmse_mean_alone": "RMSE of the mean",
}


def conclusions_of(found: Assessments, places: pd.DataFrame, scores: pd.DataFrame) -> list[str]:
    return [_count(found), *_without_circumplex(found), *_ranking(places), *_on_sound(found, scores)]


def _count(found: Assessments) -> str:
    return f"{counted(len(found.about), 'report')} at {counted(found.about['place'].nunique(), 'place')}."


def _without_circumplex(found: Assessments) -> list[str]:
    if not found.has_circumplex:
        return [f"There is no circumplex, which needs answers to all of {', '.join(ATTRIBUTES)}."]
    incomplete = int(found.answers[PLEASANTNESS].isna().sum())
    sentence = f"{counted(incomplete, 'report')} without all eight attributes have no circumplex coordinates."
    return [sentence] * bool(incomplete)


def _extremes(places: pd.DataFrame) -> tuple[str, list[pd.Series]]:
    """Pleasantness or else the first question, and the places with its highest and lowest mean, if any."""
    for question in (PLEASANTNESS, *places.columns):
        if f"{question}_margin" in places and places[question].nunique() > 1:
            return question, [places.loc[places[question].idxmax()], places.loc[places[question].idxmin()]]
    return "", []


def _ranking(places: pd.DataFrame) -> list[str]:
    question, extremes = _extremes(places)
    if not extremes:
        return []
    what, sign = ("Mean ISO pleasantness", "+") if question == PLEASANTNESS else (_mean_of(question), "")
    first, last = (f"{place['place']} ({place[question]:{sign}.2f})" for place in extremes)
    return [f"{what} is highest at {first} and lowest at {last}."]


def _mean_of(question: str) -> str:
    return f"The mean answer for '{TITLES.get(question, question.replace('_', ' '))}'"


def _margins(places: pd.DataFrame) -> list[str]:
    question, extremes = _extremes(places)
    if not extremes:
        return ["The means describe these reports. No difference between places was tested."]
    margins = {place["place"]: place[f"{question}_margin"] for place in extremes}
    texts = [
        f"±{margin:.2f} at {name}" if pd.notna(margin) else f"unknown at {name}, which one person rated"
        for name, margin in margins.items()
    ]
    return [
        f"The 95 % margin is {', and '.join(texts)}. The highest and the lowest of many means lie apart even "
        "by chance, and their difference was not tested."
    ]


def _on_sound(found: Assessments, scores: pd.DataFrame) -> list[str]:
    if found.has_circumplex and scores.empty:
        return [
            f"The relation to sound was not scored. It needs {FEWEST_REPORTS} reports with sound "
            f"indicators, from at least {FEWEST_PLACES} places."
        ]
    return [
        f"At unseen places, the sound indicators predict {TITLES[row['coordinate']]} "
        f"{'better than' if row['r2_low'] > 0 else 'not clearly better than'} the other places' mean does: "
        f"R² is {row['r2_unseen']:.2f} (95 % interval {row['r2_low']:.2f} to {row['r2_high']:.2f})."
        for row in scores.to_dict("records")
    ]


def _methods(found: Assessments, correlations: pd.DataFrame) -> list[str]:
    paragraphs = [
        "Answers were averaged for each participant at a place, and then over the participants. Intervals "
        "are those of Student's t. Reports that name no place were gathered into areas about "
        f"{PLACE_M} m apart."
    ]
    if found.has_circumplex:
        paragraphs.append(
            "The eight attributes of ISO/TS 12913-2 were projected on pleasantness and eventfulness as in "
            "ISO/TS 12913-3, and scaled to lie between −1 and 1."
        )
    if len(correlations):
        paragraphs.append(
            f"Ridge regression on {counted(len(correlations), 'indicator')} was scored on places that it had "
            "not seen. Its penalty was chosen within each fold, again on held-out places. R² is the share of "
            "the squared error of the other places' mean that the model saves, and its interval is a "
            "jackknife over places. In a study, each indicator is averaged over the time that the report "
            f"describes, and over at least {SHORTEST_LISTENING_S} s."
        )
    return paragraphs


def self_report_page(
    name: str,
    found: Assessments,
    reports: pd.DataFrame,
    questions: list[str],
    places: pd.DataFrame,
    scores: pd.DataFrame,
    correlations: pd.DataFrame,
    city: "CityMap | None",
) -> Page:
    page = Page("Self-reports by place", name)
    on_sound = _on_sound(found, scores)
    page.finding(
        " ".join([*_ranking(places), _count(found)]),
        how_sure=_margins(places) + on_sound * (not scores.empty),
        left_out=_without_circumplex(found) + on_sound * scores.empty,
    )
    shown = [each for each in questions if each not in ATTRIBUTES or PLEASANTNESS not in questions]
    page.section("Places")
    if PLEASANTNESS in questions:
        page.figure(
            figures.circumplex_of_places(places),
            "Each place's mean on the circumplex of ISO/TS 12913-3, with 95 % intervals. The table gives "
            "the numbers.",
            name="circumplex",
        )
    table = places[["place", "reports", *shown[-_MOST_SHOWN_QUESTIONS:]]].rename(columns=TITLES).round(2)
    table["place"] = [f"{number}. {place}" for number, place in enumerate(table["place"], 1)]
    page.table(
        table,
        "Mean answers. A participant who reported several times at a place counts once there.",
        name="places",
        saved=places,
    )
    page.attach("reports", reports)
    if PLEASANTNESS in questions:
        page.figure(
            figures.circumplex_panels(reports, places.dropna(subset=PLEASANTNESS)),
            f"The reports at each place (at most {figures.MOST_PANELS} places), with their number. The "
            "ellipse holds about half of them.",
            name="circumplex_by_place",
        )
    add_answer_maps(page, "Map", reports, shown, city)
    if len(scores):
        _add_relation(page, reports, scores, correlations)
    page.methods(_methods(found, correlations))
    return page


def _add_relation(
    page: Page, reports: pd.DataFrame, scores: pd.DataFrame, correlations: pd.DataFrame
) -> None:
    page.section("The relation to sound")
    page.table(
        scores[list(_SCORES)].rename(columns=_SCORES).replace(TITLES).round(2),
        "Shuffling the reports puts every place on both sides of a split, so that score is too high.",
        name="scores",
        saved=scores,
    )
    page.figure(
        figures.predictions(reports, [PLEASANTNESS, EVENTFULNESS]),
        "Each prediction is by a model that did not see the place.",
        name="predictions",
    )
    headings = TITLES | {f"{name}_by_place": f"{title}, between places" for name, title in TITLES.items()}
    page.table(
        correlations.head(_MOST_SHOWN_INDICATORS).rename(columns=headings).round(2),
        "Spearman's correlations, for the indicators that go most closely with pleasantness. They describe "
        "these reports, and are not tests.",
        name="correlations",
        saved=correlations,
    )
