"""The top of the report: where and why in one plain sentence, how sure that is, and who was left out."""

import numpy as np

from sensewalk.analyses.urban.findings import Findings
from sensewalk.analyses.urban.hot_spots import group_hot_spots
from sensewalk.analyses.urban.report import wording
from sensewalk.analyses.urban.report.quality import window_count
from sensewalk.report.page import Page
from sensewalk.support.words import counted, some


def add_opening(page: Page, findings: Findings) -> None:
    name = wording.Outcome.of(findings.windows).name
    answers = [text for text in (_where(findings, name), _why(findings, name)) if text]
    sayings = (
        wording.on_hot_spots,
        _strongest_spot,
        wording.on_effects,
        wording.on_this_route,
        wording.on_design,
    )
    how_sure = [text for say in sayings if (text := say(findings))]
    page.finding(
        " ".join(answers) or f"These windows cannot show where or why {name} was higher.",
        how_sure=how_sure or ["No place or feature could be tested. See 'Left out' for the reasons."],
        left_out=_left_out(findings),
    )


def _where(findings: Findings, name: str) -> str:
    spots = findings.spots
    if spots is None or spots["p"].isna().all():
        return ""
    if not spots["hot"].any():
        return f"No place had clearly higher {name} than expected."
    hot = group_hot_spots(spots)
    streets = [street for street in hot.get("street_name", ()) if isinstance(street, str) and street]
    named = f", {'on' if len(streets) == len(hot) else 'including'} {some(list(dict.fromkeys(streets)))}"
    places = counted(len(hot), "place") + named * bool(streets)
    return f"{_capital(name)} was higher than expected at {places}."


def _strongest_spot(findings: Findings) -> str:
    if findings.spots is None or not findings.spots["hot"].any():
        return ""
    spot, outcome = group_hot_spots(findings.spots).iloc[0], wording.Outcome.of(findings.windows)
    return (
        f"At hot spot 1 the excess is {outcome.scale * spot['excess']:.3g} {outcome.unit} "
        f"({counted(int(spot['walkers']), 'walker')}, corrected p = {spot['p']:.2g})."
    )


def _why(findings: Findings, name: str) -> str:
    if findings.effects is None:
        return ""
    clear = findings.effects[findings.effects["clear"]]
    if clear.empty:
        return f"Nothing that was measured is clearly linked to {name}."
    is_factor = np.isnan(clear["per"].to_numpy(float))
    groups = {
        "rose with": ~is_factor & (clear["effect"] > 0),
        "fell with": ~is_factor & (clear["effect"] < 0),
        "differed by": is_factor,
    }
    links = [
        f"{verb} {some(findings.windows.measures.titles(clear['term'][rows]))}"
        for verb, rows in groups.items()
        if rows.any()
    ]
    return f"{_capital(name)} {', and '.join(links)}."


def _left_out(findings: Findings) -> list[str]:
    windows = findings.windows
    lines = [
        wording.on_lost_walkers(findings) or "No walker was lost.",
        f"{len(windows.usable):,} of the {window_count(windows):,} windows were usable.",
    ]
    if wording.on_untested(findings) or findings.left_out:
        lines[-1] += " Some tests or analyses could not be done, or were not asked for: see 'Left out'."
    return lines


def _capital(text: str) -> str:
    return text[:1].upper() + text[1:]
