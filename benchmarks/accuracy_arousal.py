"""Prints the figures of models/arousal.md, from the `state` that a device logs. It takes a few minutes."""

import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import spearmanr
from sklearn.metrics import roc_auc_score

from harness import data_folder
from sensewalk.formats.tables.window_table import window_table
from sensewalk.learning.arousal.epochs import Epochs, epochs_of
from sensewalk.learning.arousal.hindsight import level_of_epochs
from sensewalk.learning.models import device_blob
from sensewalk.learning.validation import person_folds
from sensewalk.recording import Recording, Stream
from sensewalk.signals.eda import analyse_eda
from sensewalk.workflows.classify import classify
from sensewalk_edge.core.physio.epochs import RATE
from sensewalk_edge.core.physio.wearer import MEASURED, Wearer
from sensewalk_edge.core.pipelines import load_pipeline

sys.path.insert(0, str(Path(__file__).parents[1] / "models"))
sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
import arousal_sets as sets
from build_arousal import build

from support.pulse import bami2
from support.skin import zurich_walks

FOLDS = 6
FIRST_RELEASE = Path(__file__).parents[1] / "tests/stored/version-1/models/arousal.onnx"
LEFT_OUT = [
    [sets.WESAD, sets.REST_SETTLING, sets.REST_HEAT],
    [sets.STRESS_PREDICT],
    [sets.HONGN, sets.BESIDE_WALK, sets.BIKE],
    [sets.HIKES],
    [sets.SETTLING, sets.HEAT],
]


def as_logged(epochs, blob):
    rows = []
    pipeline = load_pipeline(
        blob, lambda start_ms, end_ms, row: rows.append([start_ms, end_ms, *row.tolist()])
    )
    for start_s, sums in zip(epochs.times["start_s"], epochs.sums, strict=True):
        pipeline.take_epoch(round(start_s / 5), sums)
    return window_table(rows, pipeline.columns)


def judged(sessions, blob, judge=as_logged):
    """The labelled windows, with their `arousal` and `state`."""
    tables = [each.windows.join(judge(each.epochs, blob)[["arousal", "state"]]) for each in sessions]
    return pd.concat(tables, ignore_index=True).query("label != ''")


def built(sessions):
    with tempfile.TemporaryDirectory() as folder:
        settings = build(Path(folder, "model.onnx"), sessions)
        print(f"  chose {len(settings.features)} features, weights {settings[1:]}", file=sys.stderr)
        return device_blob(Path(folder, "model.onnx"))


def unseen_people(sessions):
    """Each fold's sessions, with a model that was chosen and fitted without their people."""
    folds = person_folds(pd.Series([each.person for each in sessions]), FOLDS)
    return [([sessions[at] for at in test], built([sessions[at] for at in train])) for train, test in folds]


def figure(windows):
    """Balanced accuracy, or the share called aroused where all is calm. Every other state counts as calm."""
    shares = windows["state"].eq("aroused").groupby(windows["label"]).mean()
    return (shares["aroused"] + 1 - shares["calm"]) / 2 if "aroused" in shares else shares["calm"]


def figures(windows):
    return windows.groupby("data_set", sort=False).apply(figure)


def details(windows):
    known = windows.dropna(subset="arousal")
    is_task = known["label"] == "aroused"
    people = np.array([figure(own) for _, own in windows.groupby("participant")])
    return pd.Series(
        {
            "people": len(people),
            "lowest": people.min(),
            "highest": people.max(),
            "standard error": people.std(ddof=1) / len(people) ** 0.5,
            "recall": windows["state"][windows["label"] == "aroused"].eq("aroused").mean(),
            "AUC": roc_auc_score(is_task, known["arousal"]) if is_task.any() else np.nan,
            "exertion": windows["state"].eq("exertion").mean(),
            "unknown": windows["state"].eq("unknown").mean(),
        }
    )


def show(title, table):
    print(f"\n{title}\n{table.round(3).to_string()}")


def report_sets(sessions, folds):
    unseen = pd.concat(judged(*fold) for fold in folds)
    left_out = pd.concat(
        judged(
            [s for s in sessions if s.data_set in names],
            built([s for s in sessions if s.data_set not in names]),
        )
        for names in LEFT_OUT
    )
    table = {
        "0.1.0": figures(judged(sessions, device_blob(FIRST_RELEASE))),
        "unseen people": figures(unseen),
        "with hindsight": figures(pd.concat(judged(*fold, level_of_epochs) for fold in folds)),
        "set left out": figures(left_out),
    }
    show("Balanced accuracy, or the share called aroused", pd.DataFrame(table))
    show("On unseen people", unseen.groupby("data_set").apply(details))


def each_unseen(folds, data_sets, changed):
    """The sessions of some sets, each changed, and judged by the model that never saw its person."""
    for sessions, blob in folds:
        if chosen := [changed(each) for each in sessions if each.data_set in data_sets]:
            yield chosen, blob


def without_pulse(session):
    sums = session.epochs.sums.copy()
    sums[:, RATE] = 0
    return replace(session, epochs=Epochs(session.epochs.times, sums))


def from_longest_task(session):
    """As if the device had been put on when that task began."""
    tasks = [each for each in session.intervals if each[2] == "aroused"]
    kept = session.epochs.times["start_s"] >= max(tasks, key=lambda task: task[1] - task[0])[0]
    return replace(
        session, epochs=Epochs(session.epochs.times[kept].reset_index(drop=True), session.epochs.sums[kept])
    )


def after_the_ride(session):
    return replace(session, intervals=[(session.intervals[-1][1], np.inf, "calm")])


def report_harder_cases(folds):
    cases = each_unseen(folds, [sets.BIKE], after_the_ride)
    show("Called aroused in the rest after the ride", figures(pd.concat(judged(*fold) for fold in cases)))
    laboratory = [sets.WESAD, sets.STRESS_PREDICT, sets.HONGN]
    cases = each_unseen(folds, [*laboratory, sets.BIKE], without_pulse)
    show("Without a pulse", figures(pd.concat(judged(*fold) for fold in cases)))
    cases = list(each_unseen(folds, [sets.WESAD], from_longest_task))
    for where, judge in (("on the device", as_logged), ("with hindsight", level_of_epochs)):
        windows = pd.concat(judged(*fold, judge) for fold in cases).query("label == 'aroused'")
        print(f"WESAD cut to start under stress, recall {where}: {windows['state'].eq('aroused').mean():.2f}")


def report_treadmill(data):
    """Nothing here was trained on. The set has no conductance, so a quiet synthetic one stands in."""
    rows = []
    for path in sorted(data.glob("physio/bami2/*.mat")):
        recording, _ = bami2(path, 1)
        time_s = np.arange(0, recording.duration_s, 0.25)
        eda = Stream("eda", "µS", time_s, np.random.default_rng(0).normal(2, 0.003, len(time_s)))
        epochs = epochs_of(replace(recording, streams=recording.streams | {"eda": eda}))
        row = {}
        for name, wearer in {"measured": Wearer(MEASURED), "unexplained": Wearer()}.items():
            rates = [(wearer.update(sums), wearer.rate.now / 2560)[1] for sums in epochs.sums.tolist()]
            row[f"spread of heart rate, {name}, bpm"] = np.std(np.trim_zeros(rates))
        states = as_logged(epochs, device_blob("arousal"))["state"]
        rows.append(row | {state: states.eq(state).mean() for state in ("aroused", "exertion")})
    show("Rest, walking and running on a treadmill (BAMI-II)", pd.DataFrame(rows).mean())


def report_city_walks(data):
    windows = pd.concat(classify(walk, "arousal") for walk in zurich_walks(data)).dropna(subset="arousal")
    print(
        f"\nZurich walks, from conductance at 1 Hz alone: {windows['state'].eq('aroused').mean():.3f} aroused"
    )


def minute_counts(name, recording):
    """The device's and the host's counts in each minute that both find usable."""
    logged = classify([Recording(name, {"eda": recording.streams["eda"]})], "arousal")
    device = logged.groupby(logged["start_s"] // 60)["scr_count"].sum(min_count=10)
    host = analyse_eda(recording).windows(60)["scr_count"].astype(float)
    return pd.DataFrame({"participant": name, "device": device, "host": host}).dropna()


def report_agreement(people):
    counts = pd.concat(minute_counts(name, recording) for name, recording, _ in people)
    each = [spearmanr(own["device"], own["host"]).statistic for _, own in counts.groupby("participant")]
    pooled = spearmanr(counts["device"], counts["host"]).statistic
    print(f"  {len(counts)} minutes, rank correlation {pooled:.3f}")
    print(f"  within a person: median {np.median(each):.2f}, lowest {min(each):.2f}")
    print(f"  the device counts {counts['device'].sum() / counts['host'].sum():.0%} as many")


def main():
    sessions = sets.sessions(data_folder())
    folds = unseen_people(sessions)
    report_sets(sessions, folds)
    report_harder_cases(folds)
    report_treadmill(data_folder())
    report_city_walks(data_folder())
    physio = data_folder() / "physio"
    print("\nThe wearable's response counts against the host's")
    report_agreement([*sets.wesad(physio / "wesad"), *sets.stress_predict(physio / "stress_predict")])


if __name__ == "__main__":
    main()
