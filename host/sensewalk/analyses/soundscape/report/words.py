"""The sentences of the soundscape report: its finding and its methods."""

import pandas as pd

from sensewalk.analyses.soundscape.differences import Differences
from sensewalk.analyses.soundscape.fitting import Fit
from sensewalk.analyses.soundscape.model import SoundscapeModel
from sensewalk.analyses.soundscape.names import factor_names
from sensewalk.analyses.soundscape.p_floors import SIGNIFICANT
from sensewalk.analyses.soundscape.report.figures import METHODS
from sensewalk.analyses.soundscape.settings import Settings
from sensewalk.support.words import counted, some


def main_factor(model: SoundscapeModel, differences: Differences | None) -> str:
    """The one that separates the recordings best or, if there is one recording, that varies most."""
    if not differences:
        return str(model.loadings.columns[0])
    tests = differences.overall.assign(is_clear=_adjusted(differences, "p_blocks") < SIGNIFICANT)
    return str(tests.sort_values(["is_clear", "epsilon_squared"], ascending=False)["factor"].iloc[0])


def _adjusted(differences: Differences, column: str) -> "pd.Series[float]":
    """The finding picks one factor of many, so its p allows for their number (Bonferroni)."""
    return (differences.overall[column] * len(differences.overall)).clip(upper=1)


def finding(model: SoundscapeModel, scored: pd.DataFrame, differences: Differences | None) -> tuple[str, str]:
    """The answer, and how sure it is."""
    factor = main_factor(model, differences)
    title = f"'{factor_names(model)[factor].title}'"
    if not differences:
        where = f"{model.explained_variance[factor]:.0%} of the variance where the factors were fitted"
        return (
            f"The main dimension of this sound is {title}, which holds {where}.",
            "There is only one recording, so no difference was tested.",
        )
    medians = scored.groupby("recording", observed=True)[factor].median()
    ends = f"highest in {medians.idxmax()} and lowest in {medians.idxmin()}"
    at = list(differences.overall["factor"]).index(factor)
    p, smallest_p = (_adjusted(differences, column).iloc[at] for column in ("p_blocks", "smallest_p_blocks"))
    sure = (
        f"{differences.overall['epsilon_squared'].iloc[at]:.0%} of the variation in this factor lies between "
        "the recordings (ε²)."
    )
    if smallest_p < SIGNIFICANT:
        sure += (
            f" On blocks of {differences.block_s:g} s, p {'< 0.001' if p < 0.001 else f'= {p:.3f}'}, after "
            f"allowing for {counted(len(differences.overall), 'factor')}."
        )
    elif len(differences.overall) > 1:
        sure += f" No test can reach significance once it allows for {len(differences.overall):,} factors."
    sure += " A recording is only one sample of its place."
    recordings = f"The {len(medians):,} recordings"
    if p < SIGNIFICANT:
        return f"{recordings} differ most in {title}, which is {ends}.", sure
    verdict = (
        "are not shown to differ" if smallest_p < SIGNIFICANT else "are too short to test if they differ"
    )
    return f"{recordings} {verdict}. They lie furthest apart in {title}, which is {ends}.", sure


def origin(model: SoundscapeModel, fit: Fit | None) -> str:
    corpus = (
        "these recordings"
        if fit
        else f"another corpus ({counted(model.recordings, 'recording')}, {model.frames:,} frames)"
    )
    return (
        f"The factors were fitted on {corpus}, and explain {model.explained_variance.sum():.0%} of the "
        "variance there. Scores can be compared only if they come from the same saved model."
    )


def left_out(scores: pd.DataFrame) -> str:
    usable = scores.drop(columns="recording").notna().all(axis=1).groupby(scores["recording"], observed=True)
    silent = [str(name) for name, is_used in usable.any().items() if not is_used]
    text = f"Left out as silent or empty: {some(silent)}." if silent else "Every recording was used."
    return f"{text} {usable.sum().sum():,} of the {len(scores):,} frames have scores."


def methods(model: SoundscapeModel, fit: Fit | None, settings: Settings, *, is_tested: bool) -> list[str]:
    count = model.loadings.shape[1]
    method = METHODS[f"{model.method}_varimax" if model.varimax else model.method]
    chosen = (
        f"Parallel analysis on the effective sample size suggested {fit.counts['parallel_analysis']}."
        if fit
        else f"They were taken from the saved model {settings.applied_model}."
    )
    scoring = (
        "as the product of the indicators and the loadings (`as_published=True`)"
        if settings.as_published
        else "by regression"
    )
    factors = (
        f"Each frame of sound was described by {len(model.indicators):,} standardised indicators. {method} "
        f"of {model.frames:,} frames from {counted(model.recordings, 'recording')} gave "
        f"{counted(count, 'factor')}. {chosen} Frames were scored {scoring}. Each factor was named "
        "automatically after its leading indicators, which are the fewest that hold half of its variance."
    )
    tests = (
        "Recordings were compared by Kruskal-Wallis tests, and pairs of them by Dunn's tests with "
        f"Bonferroni's adjustment, on the means of blocks of {settings.block_s:g} s. The effect sizes, ε² "
        "and Cliff's δ, were computed on frames."
    )
    return [_measuring(settings), factors, *[tests] * is_tested]


def _measuring(settings: Settings) -> str:
    if settings.calibrated is None:
        text = "The tables of indicators do not state their calibration."
    elif not settings.calibrated:
        text = "Some or all recordings had no calibration, and their full scale was taken as 1 Pa."
    elif settings.pascal_per_unit:
        text = f"The audio was calibrated at {settings.pascal_per_unit:g} Pa for a sample of 1.0."
    else:
        text = "Each table or walk kept the calibration with which it was measured."
    stated = {"sound field": settings.field, "channel layout": settings.layout, "head": settings.sofa}
    return " ".join([text, *(f"The {what} was '{value}'." for what, value in stated.items() if value)])
