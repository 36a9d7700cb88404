"""The figures of models/motion.md, in about six processor minutes. `people` or `sets` prints one half.

People are dealt into three folds. Settings were chosen on the first, so only the other two are scored.
"""

import sys
import tempfile
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.spatial.transform import Rotation

from harness import data_folder
from sensewalk.formats.labelled import read_labelled
from sensewalk.learning.export import Fitted, export_model
from sensewalk.learning.motion.augment import turned
from sensewalk.learning.motion.default_recipe import DefaultRecipe
from sensewalk.learning.motion.on_host import host_labels
from sensewalk.learning.motion.personal_recipe import PersonalRecipe
from sensewalk.learning.motion.placements import POSTURES, RATE_HZ, to_placements
from sensewalk.learning.motion.replay import replay
from sensewalk.learning.motion.scores import confidence_knots, confusion, macro_f1, score, scored_windows
from sensewalk.learning.motion.training import blob_of, shortened
from sensewalk.learning.motion.validation import Fold, by_person, part_of
from sensewalk.support.parallel import parallel_map

sys.path.append(str(Path(__file__).parents[1] / "models"))
from build_motion import DATA_SETS, EFFORT, MISLABELLED, OPEN_SETS, RELABEL

MOVING = ["walking", "running", "stairs_up", "stairs_down"]
SEVEN = [*MOVING, *POSTURES]
POCKET_SETS = ["wisdm", "umafall", "uji_tug", "steps_oxford"]
WATCH_AS_PHONE = [name.removesuffix(".parquet") for name in MISLABELLED]
LATE_S = 7  # from a row's end until the device logs it
FOLDER = data_folder() / "motion"


@dataclass
class HeldOut:
    """A model, and the placements that it has not seen."""

    fitted: Fitted
    blob: bytes
    placements: list


def held_out(recipe, fold):
    fitted = recipe.fit([each for each in fold.training if each.participant not in WATCH_AS_PHONE])
    test = [each for each in fold.test if each.participant not in WATCH_AS_PHONE]
    return HeldOut(replace(fitted, rows=fitted.rows[::500].copy()), blob_of(fitted), test)


def models_of(recipe, folds):
    return list(parallel_map(partial(held_out, recipe), folds, "Training", prefer="threads"))


def joined(models, **options):
    """What a device logs when each placement's recordings are joined in a random order."""
    tables = [
        replay(model.blob, model.placements, **options).assign(fold=at) for at, model in enumerate(models)
    ]
    return pd.concat(tables, ignore_index=True)


def one_file(blob, recording, is_given, random):
    """What `classify` gives for one recording of a data set, turned at random, beside its labels."""
    stream = recording.stream("acceleration")
    values = stream.values @ Rotation.random(rng=random).as_matrix().astype(np.float32)
    marks = {kind: [m for m in recording.marks if m.kind == kind] for kind in ("activity", "position")}
    position = RELABEL.get(marks["position"][0].text, marks["position"][0].text)
    given = {"position": position} if is_given and position else {}
    windows = host_labels(
        replace(recording, streams={"acceleration": replace(stream, values=values)}, provenance=given), blob
    )
    mark = np.searchsorted([m.time_s for m in marks["activity"]], windows["start_s"] + 1, side="right") - 1
    truth = np.array([m.text for m in marks["activity"]])[mark]
    size = np.linalg.norm(values, axis=1)
    edges = np.searchsorted(stream.time_s, windows[["start_s", "end_s"]].to_numpy())
    sums = np.cumsum(np.pad([size, size**2], ((0, 0), (1, 0))), axis=1, dtype=float)
    mean, square = (sums[:, edges[:, 1]] - sums[:, edges[:, 0]]) / np.maximum(1, edges[:, 1] - edges[:, 0])
    return windows.assign(
        true_activity=truth,
        true_position=position,
        paused=np.isin(truth, MOVING) & (square - mean**2 < 0.5**2),
        participant=recording.participant,
        data_set=recording.provenance["data_set"],
        recording=recording.source.partition(" (")[2].partition(",")[0],
        is_given=is_given,
    )


def single_files(models):
    """Recordings of under 8 s, which are DSADS's stairs and jumps, are left out."""
    random, tables = np.random.default_rng(0), []
    for model in models:
        people = sorted({placement.participant for placement in model.placements})
        for recording in read_labelled([FOLDER / f"{person}.parquet" for person in people]):
            if recording.duration_s >= 8:
                tables += [one_file(model.blob, recording, is_given, random) for is_given in (False, True)]
    return pd.concat(tables, ignore_index=True)


def activity_f1(table, activities=SEVEN, sets=DATA_SETS):
    table = table[table["true_activity"].isin(activities) & table["data_set"].isin(sets) & ~table["paused"]]
    return macro_f1(table["true_activity"], table["activity"]) if len(table) else np.nan


def in_gait(table):
    return table[table["true_activity"].isin(MOVING) & ~table["paused"] & (table["true_position"] != "")]


def position_right(table):
    return table["detected_position"] == table["true_position"]


def headline(table):
    """Position is scored during gait, and "unknown" counts as wrong."""
    placed = in_gait(table)
    right = position_right(placed)
    realworld = placed[(placed["data_set"] == "realworld") & (placed["true_position"] != "head")]
    in_pocket = (placed["true_position"] == "thigh") & placed["data_set"].isin(POCKET_SETS)
    return {
        "Position right, on the head": right[placed["true_position"] == "head"].mean(),
        "Position right, phone in a pocket": right[in_pocket].mean(),
        "RealWorld's six positions": macro_f1(realworld["true_position"], realworld["detected_position"]),
        "RealWorld's four gaits": activity_f1(table, MOVING, ["realworld"]),
        "Six activities on the head": activity_f1(table, SEVEN, ["classyglass"]),
        "Four activities at wrist and pocket": activity_f1(table, [*MOVING[:2], *POSTURES[1:]], ["wisdm"]),
        "Seven activities, selfBACK and HAPT": activity_f1(table, SEVEN, ["selfback", "hapt"]),
        "Seven activities, all sets": activity_f1(table),
    }


def print_table(title, frame):
    print(f"\n| {title} | " + " | ".join(frame) + " |\n" + "|---" * (1 + frame.shape[1]) + "|")
    for label, row in frame.iterrows():
        print(f"| {label} | " + " | ".join(map(str, row)) + " |", flush=True)


def print_scores(title, columns):
    print_table(title, pd.DataFrame(columns).map(lambda value: f"{value:.3f}".lstrip("0").replace("nan", "")))


def print_confusion(title, truth, given):
    counts = confusion(truth, given)
    percents = (100 * counts.div(counts.sum(axis=1), axis=0)).round().astype(int)
    print_table(title, percents.loc[:, percents.any()].map(lambda percent: percent or ""))


def confusions(table):
    placed = in_gait(table)
    print_confusion("position", placed["true_position"], placed["position"])
    for position, part in scored_windows(table, "activity").groupby("true_position"):
        if position in ("head", "forearm", "thigh", "waist", "chest"):
            print_confusion(position, part["true_activity"], part["activity"])
    for kind in ("position", "activity"):
        result = score(table, kind)
        print(f"{kind}: {result.f1_by_label}; worst {result.worst_participant}, {result.worst_accuracy:.0%}")


def calibration(table):
    """Each fold is judged with the knots that the other gives."""
    for kind in ("position", "activity"):
        parts = []
        for fold, part in scored_windows(table, kind).dropna(subset=f"{kind}_confidence").groupby("fold"):
            knots = np.array(confidence_knots(table[table["fold"] != fold], kind)) / 100
            stated = np.interp(part[f"{kind}_confidence"], np.linspace(0, 1, 9), knots)
            parts.append(pd.DataFrame({"stated": stated, "right": part[kind] == part[f"true_{kind}"]}))
        both = pd.concat(parts)
        bins = (both["stated"] - both["right"]).groupby(both["stated"] // 0.1).sum()
        print(f"{kind}: expected calibration error {bins.abs().sum() / len(both):.3f}")


def transitions(table):
    """From the start of a labelled activity that follows another, in HAPT and FORTH-TRACE."""
    delays_s = []
    for _, placement in table[table["continuous"] & (table["true_activity"] != "")].groupby(
        ["fold", "placement"]
    ):
        changes = (placement["true_activity"] != placement["true_activity"].shift()).cumsum()
        for _, bout in list(placement.groupby(changes))[1:]:
            right = bout[bout["activity"] == bout["true_activity"]]
            delays_s.append(right["start_s"].min() - bout["start_s"].min())
    found = pd.Series(delays_s).dropna()
    print(
        f"{len(found) / len(delays_s):.0%} of {len(delays_s)} changes are found; of those, "
        f"{(found == 0).mean():.0%} in their first row and {(found <= 2).mean():.0%} by their second"
    )


def moved(models):
    random, delays_s = np.random.default_rng(0), []
    for model in models:
        bouts = [(p, bout) for p in model.placements if p.data_set != "uji_tug" for bout in p.bouts]
        walks = {(p.participant, p.position): (p, bout) for p, bout in bouts if bout.activity == "walking"}
        for (person, position), (placement, pocket) in walks.items():
            wrist = walks.get((person, "forearm"), (None, None))[1]
            if position == "thigh" and wrist and len(wrist.counts) >= 90 * RATE_HZ:
                both = [*turned([pocket], random), *turned([wrist], random)]
                logged = replay(model.blob, [replace(placement, continuous=True, bouts=both)])
                moved_s = len(pocket.counts) / RATE_HZ
                after = logged[(logged["end_s"] > moved_s) & (logged["position"] == "forearm")]
                delays_s.append(after["end_s"].min() + LATE_S - moved_s)
    delays = pd.Series(delays_s).fillna(np.inf)
    print(
        f"Thigh to wrist: median {delays.median():.0f} s; {(delays <= 60).sum()} of {len(delays)} within 60 s"
    )


def other_movement(name, files):
    for label in ("cycling", "hand_task", "unknown"):
        part = files[files["true_activity"].replace(RELABEL) == label]
        if len(part):
            shares = part["activity"].replace(dict.fromkeys(MOVING, "a gait")).value_counts(normalize=True)
            print(name, label, shares.round(3).to_dict(), f"{30 * part['steps'].mean():.1f} steps a minute")


def idle_devices(models):
    """Each real idle stretch is too short to judge, so it is played forwards and backwards for 2 minutes."""
    random, shares = np.random.default_rng(0), []
    for model in models:
        people = {each.participant for each in model.placements if each.data_set == "classyglass"}
        for recording in read_labelled([FOLDER / f"{person}.parquet" for person in sorted(people)]):
            marks = [mark for mark in recording.marks if mark.kind == "activity"]
            for mark, end_s in zip(marks, [*(m.time_s for m in marks[1:]), np.inf], strict=True):
                if mark.text == "not_worn":
                    idle = recording.stream("acceleration").between(mark.time_s, end_s)
                    values = np.pad(idle.values, ((0, 120 * RATE_HZ - len(idle)), (0, 0)), "symmetric")
                    stream = replace(idle, time_s=np.arange(len(values)) / RATE_HZ, values=values)
                    long = replace(recording, streams={"acceleration": stream})
                    shares.append(
                        (one_file(model.blob, long, False, random)["position"] == "not_worn").mean()
                    )
    print(f"Idle glasses, {len(shares)} stretches: {np.mean(shares):.0%} of windows not_worn")


def unseen_files(model, name):
    random, recordings = np.random.default_rng(0), read_labelled([FOLDER / name])
    return pd.concat(
        [one_file(model.blob, each, False, random) for each in recordings if each.duration_s >= 8]
    )


def steps(model):
    """`model` has seen none of the Oxford walks."""
    files = unseen_files(model, "steps_oxford")
    timed = pd.read_csv(FOLDER / "steps_oxford/steps.csv")
    timed = timed.groupby(["steps_oxford/" + timed["subject"], "recording"]).size()
    for name, part in (
        ("whole files", files),
        ("timed stretches", files[files["true_activity"] == "walking"]),
    ):
        errors = part.groupby(["participant", "recording"])["steps"].sum().to_numpy() / timed.to_numpy() - 1
        print(f"Steps, {name}: mean error {np.abs(errors).mean():.1%}, bias {errors.mean():+.1%}")


def personalising(models):
    """Up to two minutes from the start of each activity adapt the model; the rest is the test."""
    errors = []
    with tempfile.TemporaryDirectory() as folder:
        for model in models:
            fitted = model.fitted
            export_model(base := Path(folder, "base.onnx"), fitted.info, fitted.heads, fitted.rows)
            for placement in [
                p for p in model.placements if p.data_set in ("realworld", "selfback", "wisdm")
            ][::7]:
                bouts = [bout for bout in placement.bouts if bout.activity in SEVEN]
                cuts = [(bout, min(0.5, 120 * RATE_HZ / len(bout.counts))) for bout in bouts]
                shown = [replace(placement, bouts=[part_of(bout, 0, cut) for bout, cut in cuts])]
                kept = [replace(placement, bouts=[part_of(bout, cut, 1) for bout, cut in cuts])] * 2
                blobs = [model.blob, blob_of(PersonalRecipe(base, shown).fit(shown))]
                errors.append([1 - score(replay(blob, kept), "activity").accuracy for blob in blobs])
    before, after = np.mean(errors, axis=0)
    print(f"Personalising, {len(errors)} placements: {before:.1%} of windows wrong before, {after:.1%} after")


def left_out_sets(placements):
    posture_signals(placements)
    recipe = DefaultRecipe(placements)
    folds = [
        Fold([p for p in placements if p.data_set != name], [p for p in placements if p.data_set == name])
        for name in DATA_SETS
    ]
    models = dict(zip(DATA_SETS, models_of(recipe, list(map(shortened, folds))), strict=True))
    rows = {}
    for name, model in models.items():
        if name != "hongn_bike":
            live, given = joined([model]), joined([model], give_position=True, hindsight=True)
            rows[name] = {
                "Left out": activity_f1(live),
                "Gaits alone": activity_f1(live, MOVING),
                "Postures alone": activity_f1(live, POSTURES),
                "Position given, and hindsight": activity_f1(given),
                "Position right": position_right(in_gait(live)).mean(),
            }
            if rows[name]["Left out"] < 0.85:
                part = live[live["true_activity"].isin(SEVEN) & ~live["paused"]]
                print_confusion(f"without {name}", part["true_activity"], part["activity"])
    print_scores("Set", pd.DataFrame(rows).T)
    steps(models["steps_oxford"])
    for name in ("hongn_bike", "dsads"):
        other_movement(f"Without {name}", unseen_files(models[name], name))


def posture_signals(placements):
    """What there is to tell postures by: the quartiles of the tilt from the same placement's walking."""
    rows = []
    for placement in placements:
        ups = {name: [] for name in ("walking", *POSTURES)}
        for bout in placement.bouts:
            whole = bout.counts[: len(bout.counts) // 100 * 100].reshape(-1, 100, 3)
            ups.get(bout.activity, []).extend(whole.mean(axis=1) - 2048)
        for name in POSTURES:
            if ups[name] and ups["walking"]:
                upright, resting = np.median(ups["walking"], axis=0), np.array(ups[name])
                cosines = resting @ upright / np.linalg.norm(resting, axis=1) / np.linalg.norm(upright)
                tilt_deg = np.degrees(np.arccos(np.median(cosines)))
                rows.append((f"{placement.data_set}, {placement.position}", name, tilt_deg))
    tilts = pd.DataFrame(rows, columns=["set", "posture", "tilt"]).groupby(["set", "posture"])["tilt"]
    ranges = tilts.agg(lambda each: f"{each.quantile(0.25):.0f} to {each.quantile(0.75):.0f}°")
    print_table("Tilt from walking", ranges.unstack(fill_value=""))


def unseen_people(placements):
    recipe, folds = DefaultRecipe(placements, effort=EFFORT), by_person(placements, 3)[1:]
    models = models_of(recipe, folds)
    table, files = joined(models), single_files(models)
    alone = files[~files["is_given"]]
    ways = {
        "Joined": table,
        "Joined, position given": joined(models, give_position=True),
        "Joined, hindsight": joined(models, hindsight=True),
        "Single files": alone,
        "Single files, position given": files[files["is_given"]],
        "Their first 30 s": alone[alone["end_s"] <= 30],
    }
    print_scores("Unseen people", {name: headline(each) for name, each in ways.items()})
    print({name: round(activity_f1(table, sets=[name]), 3) for name in DATA_SETS})
    for section in (confusions, calibration, transitions):
        section(table)
    other_movement("Unseen people", alone)
    idle_devices(models)
    moved(models)
    open_folds = [replace(f, training=[p for p in f.training if p.data_set in OPEN_SETS]) for f in folds]
    print_scores("Trained on", {"The open sets alone": headline(joined(models_of(recipe, open_folds)))})
    personalising(models)


if __name__ == "__main__":
    halves = {"people": unseen_people, "sets": left_out_sets}
    everything = to_placements(read_labelled([FOLDER / name for name in DATA_SETS]), RELABEL)
    for half in sys.argv[1:] or halves:
        halves[half](everything)
