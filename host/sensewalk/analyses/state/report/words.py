"""The sentences of the report of `analyze state`: its finding and its methods."""

import numpy as np

from sensewalk.analyses.state.classifiers import LDA_SHRINKAGE
from sensewalk.analyses.state.dataset import DEFAULT
from sensewalk.analyses.state.sequences import Sequences
from sensewalk.analyses.state.study import StateStudy
from sensewalk.signals.state_features import SIGNALS
from sensewalk.support.words import counted, some

_FEATURE_WORDS = {
    "heart_rate_bpm": "heart rate",
    "ibi_ms": "beat interval",
    "sdnn_ms": "SDNN",
    "sdsd_ms": "SDSD",
    "rmssd_ms": "RMSSD",
    "pnn20": "pNN20",
    "pnn50": "pNN50",
    "mad_ms": "beat interval, MAD",
    "sd1_ms": "Poincaré SD1",
    "sd2_ms": "Poincaré SD2",
    "ellipse_area_ms2": "Poincaré area",
    "sd1_sd2": "Poincaré SD1/SD2",
    "breathing_rate_hz": "breathing rate",
    "scr_per_min": "skin responses a minute",
    "scr_amplitude_us": "size of skin responses",
    "tonic_sd_us": "spread of conductance",
    "sympathetic_us2": "sympathetic index",
    "sympathetic_normalised": "relative sympathetic index",
    "eda_autocorrelation": "conductance autocorrelation",
    "log_eda_level": "level of conductance",
    "temperature_c": "skin temperature",
    "reference_temperature_c": "reference temperature",
    "temperature_difference_c": "temperature difference",
    "temperature_gradient_c_per_min": "temperature trend",
    "temperature_power_c2": "temperature variance",
}


def feature_words(name: str) -> str:
    return _FEATURE_WORDS.get(name, name)


def finding(study: StateStudy) -> str:
    states = " or ".join(study.data.classes)
    scores = (
        f"it was right for {study.accuracy_unseen:.0%} of the sequences, against "
        f"{study.accuracy_majority:.0%} for always giving the most common label"
    )
    if _doubt(study):
        return f"These data do not show that a model can tell a new person's state ({states}): {scores}."
    return f"A model can tell a new person's state ({states}) better than guessing: {scores}."


def _doubt(study: StateStudy) -> str:
    test = study.permutations
    if study.accuracy_interval[0] <= study.accuracy_majority:
        return "The interval does not lie above the majority baseline."
    if test and test.smallest_p_value <= 0.05 < test.p_value:
        return "Shuffled labels too often score equally well."
    return ""


def how_sure(study: StateStudy, sequences: Sequences) -> list[str]:
    (low, high), test = study.accuracy_interval, study.permutations
    text = (
        f"Each of the {len(study.data.participants):,} people was tested with a model that had not seen "
        f"them. The 95% interval of the accuracy is {low:.0%} to {high:.0%}."
    )
    if test and test.smallest_p_value > 0.05:
        text += (
            f" With so few shuffles the p value cannot fall below {test.smallest_p_value:.3f}, so it tests "
            "nothing. Use at least 19."
        )
    elif test:
        text += f" Against shuffled labels, p = {test.p_value:.3f}."
    return [f"{text} {_doubt(study)}".strip(), *sequences.uneven_losses()]


def left_out(sequences: Sequences) -> list[str]:
    table, lost = sequences.table, list(sequences.lost_people)
    lines = [
        f"{counted(len(lost), 'person', 'people')} had no usable sequence: {some(lost)}."
        if lost
        else "Nobody was left out."
    ]
    for signal, names in SIGNALS.items():
        if count := int(table[list(names)].isna().all(axis=1).sum()):
            lines.append(f"The model had no usable {signal} in {counted(count, 'sequence')}.")
    if sequences.problems:
        remarks = counted(len(sequences.problems), "remark")
        lines.append(f"'The data' has {remarks} on sequences that were left out, or used only in part.")
    return [" ".join(lines)]


def methods(study: StateStudy, sequences: Sequences) -> list[str]:
    test, model = study.permutations, str(study.model)
    if study.model == DEFAULT:
        model = (
            f"a linear discriminant whose covariance was shrunk by {LDA_SHRINKAGE:.0%} towards its diagonal, "
            "and which judged each sequence only on the features that it had"
        )
    baseline = "minus those of its baseline" if sequences.baseline_s else "with no baseline subtracted"
    labels = (
        "Ratings above the middle of a person's own range were called high, and the others low."
        if sequences.are_ratings
        else "The labels were used as given."
    )
    data = (
        f"The data were {len(study.data.labels):,} sequences of {len(study.data.participants):,} people. "
        f"{labels} Each sequence was described by up to {len(study.model.columns(study.data))} features, "
        f"{baseline}."
    )
    validation = (
        f"The classifier was {model}. It was validated by leaving out one person at a time, with all "
        "fitting inside each fold. The interval comes from resampling people."
    )
    if test:
        validation += (
            f" For the p value, the same validation was repeated on {counted(len(test.shuffled), 'shuffle')} "
            f"of the labels. They scored {np.mean(test.shuffled):.0%} on average, and "
            f"{sum(each >= test.accuracy for each in test.shuffled)} of them reached {test.accuracy:.0%}."
        )
    elif study.model.searches:
        validation += " There is no p value, because selecting features for each shuffle would take hours."
    return [" ".join([data, *sequences.heart_source_lines()]), validation]
