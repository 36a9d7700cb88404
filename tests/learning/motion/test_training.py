import zipfile
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import precision_recall_fscore_support

from sensewalk.errors import InputError, ModelError
from sensewalk.formats.labelled import read_labelled
from sensewalk.learning.export import build_model
from sensewalk.learning.models import read_model
from sensewalk.learning.motion.default_recipe import DefaultRecipe
from sensewalk.learning.motion.examples import least_cadence
from sensewalk.learning.motion.paper_recipe import PaperRecipe
from sensewalk.learning.motion.placements import to_placements, with_positions_of
from sensewalk.learning.motion.scores import confidence_knots, macro_f1
from sensewalk.learning.motion.training import blob_of, held_out_folds
from sensewalk.learning.synthetic_motion import ACTIVITIES, synthetic_recording
from sensewalk.signals.as_device import run_pipeline
from sensewalk.workflows.classify import classify
from sensewalk.workflows.demo import _wait_for_replay
from sensewalk.workflows.evaluate import evaluate_model
from sensewalk.workflows.simulate import simulate_wearable
from sensewalk.workflows.train_motion import train_motion
from sensewalk_edge.core.pipelines import load_pipeline
from support.motion import plain_table, renamed, share_right

EVERYTHING = [("walking", 30), *((activity, 30) for activity in ACTIVITIES)]


def test_the_default_recipe_holds_on_an_unseen_person(trained):
    assert trained.scores.held_out == "unseen people"
    assert trained.scores.activity.f1 > 0.9 > 0.2 > trained.scores.activity.majority_f1
    assert trained.device_agreement >= 0.995
    unseen = synthetic_recording(EVERYTHING, "waist", person=77)
    windows = classify([unseen], trained.path)
    assert share_right(windows, unseen) > 0.9
    assert share_right(windows, unseen, "position") > 0.9


def test_a_model_of_movement_alone_calls_rest_unknown():
    placements = to_placements([synthetic_recording([("walking", 40), ("running", 40)])])
    walk = synthetic_recording([("running", 20), ("sitting", 20)])
    windows = run_pipeline(walk, partial(load_pipeline, blob_of(DefaultRecipe(placements).fit(placements))))
    assert set(windows.query("end_s < 18")["activity"]) == {"running"}
    assert set(windows.query("start_s > 24")["activity"]) == {"unknown"}
    assert set(windows["position"]) == {"unknown"}


def test_the_papers_cascade_runs_as_a_device_model(paper_model, volunteers):
    windows = classify([volunteers[1]], paper_model)
    assert set(np.diff(windows["start_s"])) == {0.5}
    assert share_right(windows, volunteers[1]) > 0.9
    assert share_right(windows, volunteers[1], "position") > 0.9


def test_evaluate_gives_the_papers_comparisons_after_the_honest_figure(cli, volunteers, tmp_path):
    for number, recording in enumerate(volunteers[:2]):
        plain_table(recording).to_csv(tmp_path / f"{number}.csv", index=False)
    result = cli("evaluate", tmp_path, "--recipe", "paper", "--windows-per-person", 200, "--json").json
    assert result["scores"]["held_out"] == "unseen stretches of the same people"
    assert len(result["paper_protocol"]) == 6
    forest = result["paper_protocol"][0]
    assert forest["position_with_split"] > 0.89 and forest["activity_with_position"] > 0.84
    assert forest["static_or_dynamic"] > 0.97
    pairs = pd.DataFrame(forest["confusion"]).query("experiment == 'activity_with_position'")
    truth, given = (pairs[side].repeat(pairs["windows"]).to_numpy() for side in ("true", "given"))
    rates = pd.DataFrame(forest["by_class"]).query("experiment == 'activity_with_position'")
    expected = precision_recall_fscore_support(truth, given)
    assert (
        pytest.approx(np.array(expected), abs=1e-4)
        == rates[["precision", "recall", "f1", "windows"]].to_numpy().T
    )
    false_alarms = [np.mean(given[truth != label] == label) for label in rates["label"]]
    assert rates["false_positive_rate"].tolist() == pytest.approx(false_alarms, abs=1e-4)


def test_evaluate_takes_a_data_frame_and_gives_one(trained):
    unseen = plain_table(synthetic_recording([("walking", 70), ("running", 20)], person=9))
    result = evaluate_model(unseen, trained.path)
    assert result.by_label().set_index("label").loc[["walking", "running", "thigh"], "recall"].min() > 0.8
    assert len(result.plot().axes) == 2


def test_another_word_for_a_position_is_scored_as_that_position(trained):
    unseen = plain_table(synthetic_recording([("walking", 70), ("running", 20)], person=9))
    assert evaluate_model(unseen.assign(position="Left pocket"), trained.path).scores.position.accuracy > 0.8
    both = to_placements([synthetic_recording([("walking", 20)], person=person) for person in (1, 2)])
    both = [replace(each, position=name) for each, name in zip(both, ("left_hip", "right_hip"), strict=True)]
    kept = with_positions_of(read_model(trained.path)[1], both)
    assert [each.position for each in kept] == ["left_hip", "right_hip"]


def test_folds_never_share_a_person(volunteers):
    _, folds = held_out_folds(to_placements(volunteers), 3)
    assert sum(len(fold.test) for fold in folds) == len(volunteers)
    for fold in folds:
        assert not {p.participant for p in fold.training} & {p.participant for p in fold.test}


def test_a_name_in_another_case_is_the_same_person():
    recording = synthetic_recording([("walking", 20), ("running", 20)])
    placements = to_placements([replace(recording, participant=name) for name in ("P01", "p01")])
    assert {placement.participant for placement in placements} == {"P01"}
    assert held_out_folds(placements, 3)[0] == "unseen stretches of the same people"


def test_a_copy_under_another_name_is_refused():
    recording = synthetic_recording([("walking", 20), ("running", 20)])
    with pytest.raises(InputError, match="A and B have the same recording"):
        to_placements([replace(recording, participant=name) for name in "AB"])


def test_the_moment_before_a_position_is_marked_is_no_placement():
    recording = synthetic_recording([("walking", 20), ("running", 20)])
    position, *activities = recording.marks
    (placement,) = to_placements([replace(recording, marks=[*activities, replace(position, time_s=2)])])
    assert placement.position == "thigh"


def test_only_labels_that_name_a_gait_have_steps():
    gaits = {"brisk_walk": 66, "uphill": 66, "stairs_down": 66, "trail_running": 110}
    others = ["waiting_at_crosswalk", "chilling", "sitting_on_stairs", "on_sidewalk", "brunch"]
    assert {label: least_cadence(label) for label in [*gaits, *others]} == gaits | dict.fromkeys(others, 0)


def test_evaluate_knows_short_training_recordings_and_their_wearer(tmp_path):
    short = [synthetic_recording([(activity, 20)]) for activity in ("walking", "sitting")]
    model = train_motion(short, tmp_path / "model.onnx", recipe="paper").path
    with pytest.raises(InputError, match="trained on these recordings"):
        evaluate_model(short, model)
    later = replace(synthetic_recording([("running", 20)]), participant=short[0].participant.upper())
    assert evaluate_model([later], model).scores.held_out == "unseen recordings of the same people"


def test_personalising_again_does_not_call_old_training_data_unseen(tmp_path):
    marked = [synthetic_recording([("walking", 16), ("sitting", 16)])]
    marked = [renamed(marked[0], thigh="pocket")]
    first = train_motion(marked, tmp_path / "first.onnx", personalise="motion")
    assert "pocket" not in read_model(first.path)[1].heads["position"].labels
    second = train_motion(marked, tmp_path / "second.onnx", personalise=first.path)
    assert first.scores.held_out == "unseen stretches of the same people"
    assert second.scores.held_out == "recordings that the old model was partly trained on"


def test_no_table_in_a_folder_is_left_out_in_silence(tmp_path, caplog):
    table = plain_table(synthetic_recording([("walking", 5)]))
    table.to_csv(tmp_path / "a.txt", sep="\t", index=False)
    table.rename(columns={"activity": "actvity"}).to_csv(tmp_path / "b.csv", index=False)
    assert len(list(read_labelled([tmp_path]))) == 1
    assert "b.csv holds no acceleration with activity labels" in caplog.text


def test_evaluate_compares_models_only_on_what_neither_has_seen(trained, paper_model, volunteers):
    unseen = synthetic_recording(EVERYTHING, "waist", person=77)
    result = evaluate_model([*volunteers, unseen], trained.path, paper_model)
    assert (result.scores.people, result.scores.held_out) == (1, "unseen people")
    assert result.scores.activity.f1 > result.old_scores.activity.f1 + 0.2  # the paper's depends on rotation
    with pytest.raises(InputError, match="trained on these recordings"):
        evaluate_model(volunteers, trained.path)


def test_marks_from_the_field_personalise_the_shipped_model(cli, data, tmp_path):
    """A new label is learnt, and real running is not forgotten though it is never shown."""
    plan = [("walking", 60), ("stairs_down", 60), ("standing", 40)]
    marked = renamed(synthetic_recording(plan, "shin", person=5), stairs_down="Hopping")
    plain_table(marked).to_csv(tmp_path / "walk.csv", index=False)
    cli("init", study := tmp_path / "study")
    cli("import", tmp_path / "walk.csv", "--study", study)
    result = cli("train", "motion", "--personalise", "--study", study, "--json").json
    assert result["scores"]["activity"]["f1"] > 0.9 > result["scores_before"]["activity"]["f1"]
    assert result["path"].startswith(str(study / "models"))

    again = renamed(synthetic_recording(plan[::-1], "shin", person=5), stairs_down="hopping")
    assert share_right(classify([again], result["path"]), again) > 0.9
    running = classify([data / "motion/selfback/s026.parquet/jogging/wrist"], result["path"])
    assert (running["activity"] == "running").mean() > 0.9


def test_relabelling_keeps_the_devices_labels(cli, trained, tmp_path):
    recording = synthetic_recording([("sitting", 20), ("standing", 10), ("walking", 30)], person=9)
    cli("init", study := tmp_path / "study")
    with simulate_wearable(tmp_path / "device", replay=recording, speed=0) as wearable:
        on_port = ("--study", study, "--port", wearable.port, "--json")
        assert cli("flash", *on_port).json
        assert cli("start", "--participant", "P1", *on_port).json
        _wait_for_replay(wearable.port, recording.duration_s)
        assert cli("stop", *on_port).json
        assert cli("sync", *on_port).json
    (result,) = cli("relabel", "--study", study, "--model", trained.path, "--json").json["sessions"]
    windows = pd.read_csv(result["path"])
    logged = pd.read_csv(study / "derived" / result["session"] / "windows.csv")
    assert list(windows["device_activity"]) == list(logged["activity"])
    assert share_right(windows, recording) > 0.9
    assert set(windows["model_id"]) == {trained.model_id}


def test_realworlds_own_layout_is_read(data, tmp_path):
    published = data / "motion/original/realworld/acc_climbingdown_2_csv.zip"
    (folder := tmp_path / "proband14" / "data").mkdir(parents=True)
    with zipfile.ZipFile(folder / "acc_climbingdown_csv.zip", "w") as outer:
        outer.write(published, published.name)
    (folder / "gyr_climbingdown_csv.zip").write_bytes(b"another sensor")
    placements = to_placements(read_labelled([tmp_path]))
    assert [p.position for p in placements] == [
        "chest",
        "forearm",
        "head",
        "shin",
        "thigh",
        "upperarm",
        "waist",
    ]
    assert {(p.participant, *p.activities) for p in placements} == {("realworld/s14", "stairs_down")}


def test_a_data_sets_changes_of_activity_are_kept(data):
    first, _ = to_placements(read_labelled([data / "motion/hapt/s01.parquet"]), {"Lying": "resting"})
    assert first.continuous and first.participant == "hapt/s01"
    assert [bout.activity for bout in first.bouts[:8]] == [
        "",
        "standing",
        "",
        "sitting",
        "",
        "standing",
        "",
        "resting",
    ]


def test_labels_are_the_same_however_they_are_typed():
    recording = synthetic_recording([("stairs_up", 5), ("walking", 20), ("sitting", 5)], "upperarm")
    (placement,) = to_placements(
        [renamed(recording, stairs_up=" Stairs Up", sitting="N/A", upperarm="Upper-arm")]
    )
    assert (placement.position, placement.activities) == ("upperarm", ["stairs_up", "walking"])


@pytest.mark.parametrize(
    ("plan", "labelled", "options", "message"),
    [
        ([("walking", 30)], False, [], "no acceleration with activity labels"),
        ([("walking", 30)], True, [], "at least two activities"),
        ([("walking", 1), ("running", 1)], True, ["--recipe", "paper"], "too short"),
        ([("walking", 1), ("running", 1)], True, [], "too short"),
        ([("walking", 30)], True, ["--participant", "P9"], "synthetic-1"),
        ([("walking", 30)], True, ["--relabel", "walking"], "OLD=NEW"),
        ([("walking", 30)], True, ["--model", "arousal"], "cannot be personalised"),
    ],
)
def test_unusable_training_data_gets_its_cause(cli, tmp_path, plan, labelled, options, message):
    table = plain_table(synthetic_recording(plan))
    (table if labelled else table.drop(columns="activity")).to_csv(tmp_path / "walk.csv", index=False)
    outcome = cli("train", "motion", tmp_path / "walk.csv", "-o", tmp_path / "model.onnx", *options)
    assert (outcome.code, message in outcome.err) == (1, True), outcome.err
    assert not (tmp_path / "model.onnx").exists()


def test_a_model_of_other_features_is_refused(volunteers, tmp_path):
    fitted = PaperRecipe().fit(to_placements(volunteers[:1]))
    fitted.info.features = "paper-0"
    proto, _ = build_model(fitted.info, fitted.heads, fitted.rows)
    (tmp_path / "old.onnx").write_bytes(proto.SerializeToString())
    assert read_model(tmp_path / "old.onnx")[1].features == "paper-0"
    with pytest.raises(ModelError, match="Train it again"):
        classify(volunteers[:1], tmp_path / "old.onnx")


def test_unknown_counts_as_wrong():
    assert macro_f1(list("aabb"), ["a", "unknown", "b", "b"]) == pytest.approx((2 / 3 + 1) / 2)


def test_confidence_is_set_to_how_often_the_model_was_right():
    random = np.random.default_rng(0)
    claimed = random.random(20_000)
    table = pd.DataFrame({"position_confidence": claimed, "true_position": "thigh"})
    table["position"] = np.where(random.random(len(claimed)) < claimed**2, "thigh", "shin")
    assert confidence_knots(table, "position") == pytest.approx(100 * np.linspace(0, 1, 9) ** 2, abs=3)
