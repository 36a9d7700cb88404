"""The report, from its finding down to the replication of the paper."""

from functools import partial

import numpy as np
import pandas as pd

from sensewalk.analyses.urban.effects import ALPHA
from sensewalk.analyses.urban.findings import Findings
from sensewalk.analyses.urban.hot_spots import RADIUS_M, group_hot_spots
from sensewalk.analyses.urban.report import answer_figures, wording
from sensewalk.analyses.urban.report.methods import methods
from sensewalk.analyses.urban.report.moments import add_moments
from sensewalk.analyses.urban.report.opening import add_opening
from sensewalk.analyses.urban.report.paper_sections import add_paper_sections
from sensewalk.analyses.urban.report.quality import add_exclusions, add_walk_pages
from sensewalk.analyses.urban.report.wording import Outcome, gain_in_words
from sensewalk.analyses.urban.transfer import STREET_REACH_M, export_for_backpack
from sensewalk.measures import Measures
from sensewalk.report.page import Page
from sensewalk.support.words import counted

MODEL_FILE = "place_arousal.onnx"


def arousal_page(findings: Findings, name: str, provenance: str) -> Page:
    """`provenance` opens the methods."""
    windows = findings.windows
    usable = windows.usable
    walkers = counted(usable["participant"].nunique(), "walker")
    if windows.lost_walkers:
        walkers = f"{usable['participant'].nunique():,} of {len(windows.participants):,} walkers"
    page = Page(
        "Where and why were people aroused?"
        if windows.outcome_name is None
        else f"What is associated with {Outcome.of(windows).name}?",
        f"{name}: {walkers} with {counted(len(usable), 'usable window')} of {windows.window_s:g} s",
    )
    add_opening(page, findings)
    _add_places(page, findings)
    _add_effects(page, findings)
    add_moments(page, findings)
    _add_people_and_time(page, findings)
    _add_prediction(page, findings)
    _add_transfer(page, findings)
    page.section("Left out")
    page.bullets([*filter(None, [wording.on_untested(findings)]), *findings.left_out, *windows.notes])
    add_exclusions(page, windows)
    add_walk_pages(page, windows)
    page.methods(methods(findings, provenance))
    add_paper_sections(page, findings)
    return page


def _add_people_and_time(page: Page, findings: Findings) -> None:
    page.section("People and time")
    course = " and the course of a walk" if findings.timed else ""
    caption = f"Differences between people{course} are removed before any place or feature is tested."
    caption += " The band is one standard error between walkers." * findings.timed
    page.figure(answer_figures.people_and_time(findings.windows), caption, name="people_and_time")


def _add_prediction(page: Page, findings: Findings) -> None:
    if not (tree := findings.tree):
        return
    page.section("Prediction for a new walker")
    page.paragraph(wording.on_prediction(findings) or "")
    scores = {
        "The surroundings, on unseen walkers": tree.unseen.accuracy,
        "Always the majority class": tree.unseen.majority,
        "The walker's ID alone": tree.identity,
        "Time into the walk alone": tree.unseen.time_only,
        "The surroundings, on shuffled folds (optimistic)": tree.shuffled,
    }
    table = pd.DataFrame({"predictor": list(scores), "accuracy_percent": 100 * np.array([*scores.values()])})
    caption = "How accurately each tells aroused windows from the others."
    if not np.isnan(tree.unseen.accuracy):
        caption += (
            f" On unseen walkers, {findings.classifier_name} differs from the majority baseline by "
            f"{gain_in_words(tree.unseen.over_majority)} on average."
        )
    page.table(table, caption, name="prediction_accuracy")


def _add_effects(page: Page, findings: Findings) -> None:
    if findings.effects is None:
        return
    effects, outcome, measures = findings.effects, Outcome.of(findings.windows), findings.windows.measures
    page.section("Effects within a person")
    page.figure(
        answer_figures.effect_intervals(effects, outcome, measures),
        "Each row shows the change for one standard deviation of a feature within a walk, or between the "
        "levels of a factor, with its 95 % interval. Orange effects are significant after correcting for "
        "the number of tests. Grey effects are estimated with the other features held fixed. Effects that "
        "lie outside the axis are in the table's file.",
        name="effects",
    )
    shown = pd.DataFrame(
        {
            "term": measures.titles(effects["term"]),
            "for each": [
                wording.amount(row.per, measures[row.term]) if row.per > 0 else ""
                for row in effects.itertuples()
            ],
            **{name: outcome.scale * effects[name] for name in ("effect", "low", "high")},
            "p": effects["p"],
            "p (Holm)": effects["p_holm"],
            "p (this route)": effects["p_this_route"],
            "ratings" if findings.ratings else "windows": effects["windows"].astype("Int64"),
            "walkers": effects["walkers"].astype("Int64"),
        }
    )
    if (effects["untested"] != "").any():
        shown["not tested"] = effects["untested"]
    page.table(
        shown,
        f"Effects are in {outcome.unit}. An effect is clear (significant) if its p-value with Holm's "
        f"correction is under {ALPHA:g}. The column 'This route' treats only the walkers as a sample, not "
        "the places, and is not corrected.",
        name="effects",
        saved=_with_units(effects, outcome, measures),
    )
    if findings.lags is not None:
        page.figure(
            answer_figures.lag_sensitivity(findings.lags, outcome, measures),
            "The same effects, if the body responds 0 to 5 s after the surroundings change. "
            f"{findings.how_lagged}",
            name="effects_by_lag",
        )
        page.attach("lags", _with_units(findings.lags, outcome, measures))


def _with_units(table: pd.DataFrame, outcome: Outcome, measures: Measures) -> pd.DataFrame:
    """For a CSV file. Where the page has another unit, such as percentage points, that comes first."""
    sizes, table = table.filter(["effect", "low", "high", "excess"]), table.copy()
    unit = outcome.unscaled_unit or outcome.unit
    table.insert(list(table).index(sizes.columns[-1]) + 1, "unit", unit)
    if outcome.scaled_suffix:
        for at, name in enumerate(sizes, list(table).index(sizes.columns[0])):
            table.insert(at, f"{name}_{outcome.scaled_suffix}", outcome.scale * sizes[name])
    if "per" in table:
        table.insert(
            list(table).index("per") + 1, "per_unit", [measures[term].unit for term in table["term"]]
        )
    return table


def _add_places(page: Page, findings: Findings) -> None:
    if findings.spots is None:
        return
    spots, outcome, measures = findings.spots, Outcome.of(findings.windows), findings.windows.measures
    page.section("Map and hot spots")
    page.figure(
        answer_figures.spot_map(
            spots, findings.windows, findings.surroundings.city if findings.surroundings else None
        ),
        f"Mean {outcome.name} within {RADIUS_M} m of each spot, normalised for each walker; north is up. "
        "The colours are not adjusted for time or effort, and include chance variation. Only an outlined "
        "spot passed the test."
        + " To see the streets, give a map (`map_path=`)."
        * (findings.surroundings is None),
        name="map",
    )
    if spots["hot"].any():
        hot = group_hot_spots(spots)
        place = ["lon", "lat"] if "lon" in hot else ["x_m", "y_m"]
        shown = hot[place].map(f"{{:.{5 if 'lon' in hot else 0}f}}".format)
        shown.insert(0, "hot spot", range(1, len(hot) + 1))
        if "street_name" in hot:
            shown.insert(1, "street", hot["street_name"])
        shown["length (m)"] = hot["length_m"].astype(int)
        page.table(
            shown.assign(walkers=hot["walkers"], excess=outcome.scale * hot["excess"], p=hot["p"]),
            f"The excess is what time and effort do not explain, in {outcome.unit}. The p-value is "
            "corrected for the number of stretches tested.",
            name="hot_spots",
            saved=_with_units(hot, outcome, measures),
        )
    else:
        page.attach("hot_spots", _with_units(group_hot_spots(spots), outcome, measures))
    page.attach("spots", _with_units(spots, outcome, measures))


def _add_transfer(page: Page, findings: Findings) -> None:
    if findings.backpack or findings.view_model:
        page.section("Beyond this study")
    if candidate := findings.backpack:
        if candidate.tree:
            page.attach_file(MODEL_FILE, partial(export_for_backpack, candidate, findings.windows.window_s))
        measured = ", ".join(findings.windows.measures.titles(candidate.features))
        result = (
            f"It is saved as {MODEL_FILE}, with the figures."
            if candidate.tree
            else "So no model was written."
        )
        page.paragraph(
            f"A model for the backpack ({measured}). {wording.verdict(candidate.score, 'These measures')}. "
            f"{result}"
        )
    if candidate := findings.view_model:
        result = "" if candidate.tree else " So no other street is predicted."
        page.paragraph(
            "A model for other streets. "
            f"{wording.verdict(candidate.score, 'The measures of the view')}.{result}"
        )
    if findings.streets is None or findings.surroundings is None:
        return
    page.figure(
        answer_figures.street_map(findings.streets, findings.windows, findings.surroundings.city),
        f"These values are predicted, not measured. They are for streets within {STREET_REACH_M} m of the "
        "walks, and come from the field of view alone. The model was tested on new people, not on "
        "new streets.",
        name="streets",
    )
    page.attach("streets", findings.streets[["lon", "lat", "arousal"]])
