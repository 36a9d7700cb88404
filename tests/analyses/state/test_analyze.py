"""`analyze state` and `train state`, from sheets of recordings."""

import dataclasses

import numpy as np
import pandas as pd
import pytest

from sensewalk.analyses.state import classifiers
from sensewalk.analyses.state.dataset import DEFAULT, Cell
from sensewalk.analyses.state.export import export_state_model
from sensewalk.analyses.state.grid import Grid
from sensewalk.analyses.state.labels import classes_of, read_classes
from sensewalk.analyses.state.sequences import Sequences, read_sequences
from sensewalk.analyses.state.study import study_state
from sensewalk.analyses.state.workflow import analyze_state
from sensewalk.signals.state_features import EDA, FEATURES, SIGNALS, TEMPERATURE
from sensewalk.workflows.classify import classify
from sensewalk_edge.runtime.onnx_model import OnnxModel
from support.reports import check_in_browser, check_shape, opening
from support.state import our_fold, synthetic_dataset

COLUMNS = ["participant", "file", "start_s", "end_s", "label"]


def edited(sheet, folder, change):
    table = pd.read_csv(sheet, dtype={"label": str}).assign(file=lambda t: f"{sheet.parent}/" + t.file)
    change(table).to_csv(folder / "edited.csv", index=False)
    return folder / "edited.csv"


def test_the_command_reports_and_exports(cli, sheet, tmp_path):
    sheet = edited(sheet, tmp_path, lambda table: table.replace({"participant": {"p0": "<b>$p0$"}}))
    result = cli(
        *("analyze", "state", sheet, "-o", tmp_path / "state.html", "--json", "--permutations", 39),
        *("--classifiers", "svc,LDA, knn", "--selections", "all,ppg,rfecv", "--scalings", "minmax,none"),
        *("--export", tmp_path / "state.onnx", "--adapt-to", "P1", "--features", tmp_path / "features.csv"),
    ).json
    assert result["accuracy_unseen"] >= 0.9
    assert (result["accuracy_majority"], result["classes"], result["problems"]) == (0.5, ["high", "low"], [])
    assert result["p_value"] < 0.1
    assert result["table"]["KNN"]["RFECV"] is None
    features = pd.read_csv(tmp_path / "features.csv").groupby("label").heart_rate_bpm.mean()
    assert features.tolist() == pytest.approx([15, 0], abs=1)  # each person's resting rate is gone
    page = (tmp_path / "state.html").read_text()
    assert page.index("95% interval") < page.index("SHAP") < page.index("its Table I")
    check_shape(tmp_path / "state.html", "Aust et al.")
    assert opening(tmp_path / "state.html")[0].startswith(
        "A model can tell a new person's state (high or low)"
    )
    assert "<b>$p0" not in page
    assert OnnxModel(tmp_path / "state.onnx").info.training["adapted"]
    assert not (tmp_path / "state.html.unfinished").exists()


@pytest.mark.slow
def test_the_report_says_who_was_left_out_and_reads_in_a_browser(cli, sheet, chromium, tmp_path):
    sheet = edited(
        sheet, tmp_path, lambda table: table.replace({"file": {r".*p3.csv": "no.csv"}}, regex=True)
    )
    cli(
        "analyze",
        "state",
        sheet,
        "-o",
        tmp_path / "s.html",
        "--permutations",
        0,
        "--classifiers",
        "LDA,GNB",
        "--selections",
        "all",
    )
    left_out = opening(tmp_path / "s.html")[2]
    assert left_out.startswith("1 person had no usable sequence: p3.")
    check_in_browser(chromium, tmp_path / "s.html")


@pytest.mark.usefixtures("svg_only")
def test_the_default_report_has_its_files_and_says_when_a_p_value_cannot_be_small(cli, sheet, tmp_path):
    sheet = edited(
        sheet, tmp_path, lambda table: table.assign(condition=np.where(table.index < 10, "a", "b"))
    )
    first = cli(
        "analyze",
        "state",
        sheet,
        "-o",
        tmp_path / "s.html",
        "--classifiers",
        "LDA,GNB",
        "--selections",
        "all",
    )
    assert "The best classifier" in first.out and (tmp_path / "s_files/accuracy_by_classifier.csv").exists()
    second = cli("analyze", "state", sheet, "-o", tmp_path / "s.html", "--permutations", 10)
    assert "no p under 0.091 is possible" in second.out and "The best classifier" not in second.out
    page = (tmp_path / "s.html").read_text()
    assert "cannot fall below 0.091" in page and "score equally well" not in page
    assert not (tmp_path / "s_files/accuracy_by_classifier.csv").exists()
    assert pd.read_csv(tmp_path / "s_files/ratings_by_condition.csv").mean_rating.tolist() == [2.5, 4.5]
    assert "0 of them reached 100%" in (tmp_path / "s_files/methods.txt").read_text()


def test_a_label_may_be_typed_with_capitals_spaces_or_a_full_stop(sheet, tmp_path):
    def retyped(table):
        table.loc[table.label == "baseline", "label"] = ["Baseline.", "base line", "BASE-LINE", "baseline "]
        table.loc[1, "label"] += "."
        return table

    ours, clean = read_sequences(edited(sheet, tmp_path, retyped)), read_sequences(sheet)
    pd.testing.assert_frame_equal(ours.table, clean.table)
    assert not ours.problems


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        (["1", "3", "5", "4"], ["low", "low", "high", "high"]),  # the middle is not above the middle
        (["1", "2", "2,5", "3"], ["low", "low", "high", "high"]),
        (["0", "1", "1.0", "0"], ["0", "1", "1", "0"]),
        (["slow", "fast", "slow", "7"], ["slow", "fast", "slow", "7"]),
        (["1", "2", "?", "3"], ["low", "low", "high"]),
    ],
)
def test_ratings_are_scaled_and_categories_kept(labels, expected):
    table = pd.DataFrame({"participant": "a", "label": ["baseline", *labels]})
    assert classes_of(table).sequences.label.tolist() == expected


def test_a_person_with_one_category_is_named_and_kept():
    labelled = classes_of(pd.DataFrame({"participant": ["a", "a", "b"], "label": ["slow", "fast", "slow"]}))
    assert (len(labelled.sequences), list(labelled.problems)) == (3, [2])


def test_a_rating_with_no_recording_still_counts_in_its_persons_range(tmp_path):
    (tmp_path / "a.csv").touch()
    rows = [("Ann", "lost.csv", 1), ("ann", "a.csv", 4), ("ann", "a.csv", 5), (None, "a.csv", 9)]
    rows += [("bo", "a.csv", 2), ("bo", "lost.csv", 5), ("bo", "a.csv", None)]
    table = pd.DataFrame(rows, columns=["participant", "file", "label"])
    table.assign(start_s=table.index, end_s=table.index + 1).to_csv(tmp_path / "sheet.csv", index=False)
    _, labelled = read_classes(tmp_path / "sheet.csv", "auto")
    assert labelled.sequences.label.to_dict() == {3: "high", 4: "high", 6: "low"}
    assert not labelled.problems


def test_a_signal_that_one_class_lacks_is_pointed_out():
    table = pd.DataFrame(1.0, range(8), FEATURES).assign(label=["calm", "stress"] * 4)
    table.loc[[1, 3, 5], list(SIGNALS["skin conductance"])] = np.nan
    table.loc[[0, 1], list(TEMPERATURE)] = np.nan
    (line,) = Sequences(table, 60.0, False, []).uneven_losses()
    assert "skin conductance is missing in 75% of the stress sequences and 0% of the calm" in line


def test_the_least_data_go_through_every_cell(tmp_path):
    """Three people, so that the innermost fits see one row, or one class."""
    data = synthetic_dataset(people=3, each=2, features=3).relabelled(np.array([0, 1, 0, 0, 0, 2]))
    data = dataclasses.replace(data, classes=("a", "b", "c"))
    study = study_state(data, Grid.of(scalings=["min-max"]), permutations=3)
    assert study.table().notna().sum(axis=None) == 52
    assert study.accuracy_unseen <= 4 / 6  # nobody else shows the two rare classes


def test_bad_rows_are_named_and_the_rest_goes_on(sheet, tmp_path):
    signals = pd.read_csv(sheet.with_name("p0.csv"))
    signals.assign(eda_us=2.5).to_csv(tmp_path / "flat.csv", index=False)
    good = sheet.with_name("p0.csv")
    for name in ("same", "hasty"):
        (tmp_path / f"{name}.csv").write_bytes(good.read_bytes())
    added = [
        ("p0", "nowhere.csv", 0, 60, "2"),  # row 22
        ("p0", good, 900, 960, "2"),
        *[("same", "same.csv", 60 * n, 60 * n + 60, label) for n, label in enumerate(["baseline", "4", "4"])],
        *[("hasty", "hasty.csv", *rest) for rest in [(0, 4, "baseline"), (60, 120, "1"), (120, 180, "5")]],
        *[("flat", "flat.csv", *rest) for rest in [(0, 60, "baseline"), (0, 120, "1"), (120, 180, "5")]],
    ]
    found = read_sequences(
        edited(sheet, tmp_path, lambda t: pd.concat([t, pd.DataFrame(added, columns=COLUMNS)]))
    )
    causes = {
        22: "there is no file",
        23: "the recording ends at 300 s",
        **dict.fromkeys([25, 26], "same gave the rating 4 throughout"),
        27: "the baseline is too short (4.0 s",
        **dict.fromkeys([28, 29], "hasty has no usable baseline"),
        **dict.fromkeys([30, 31, 32], "the skin conductance is not usable (flat)"),
    }
    assert len(found.problems) == len(causes)
    for problem, (row, cause) in zip(found.problems, causes.items(), strict=True):
        assert f"row {row}: {cause}" in problem
    flat = found.table[found.table.participant == "flat"]
    assert len(found.table) == 16 + len(flat) == 18
    assert flat[list(EDA)].isna().all(axis=None)
    assert flat.heart_rate_bpm.notna().all()


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda table: table[:10], (), "needs at least 3"),
        (lambda table: table.iloc[::5].assign(label="calm"), (), "2 to 10 different labels"),
        (lambda table: table, ("--classifiers", "cnn"), "no classifier called 'cnn'"),
        (lambda table: table, ("--adapt-to", "p1"), "--export"),
        (
            lambda table: table.query("participant != 'p0' or label != '3'"),
            ("--labels", "categories", "--adapt-to", "p0", "--export", "never.onnx"),
            "all have one label",
        ),
    ],
)
def test_what_cannot_be_analysed_is_refused(cli, sheet, tmp_path, change, options, message):
    outcome = cli("analyze", "state", edited(sheet, tmp_path, change), "-o", tmp_path / "x.html", *options)
    assert outcome.code == 1
    assert message in outcome.err


def test_no_input_is_written_over(cli, sheet, tmp_path):
    sheet, recording = edited(sheet, tmp_path, lambda table: table), sheet.with_name("p0.csv")
    before = sheet.read_bytes(), recording.read_bytes()
    assert "same name as an input" in cli("analyze", "state", sheet, "--features", sheet).err
    assert "name as an input" in cli("live", "--replay", recording, "--model", "m.onnx", "-o", recording).err
    assert (sheet.read_bytes(), recording.read_bytes()) == before


@pytest.mark.parametrize(
    ("name", "classes", "scaling"),
    [(name, 2, "min-max") for name in classifiers.NAMES]
    + [("SVC", 3, "z-score"), ("XGB", 3, "none"), ("default", 2, ""), ("default", 3, "")],
)
def test_every_classifier_decides_alike_in_onnx(tmp_path, name, classes, scaling):
    data = synthetic_dataset(people=6, each=6, features=4, classes=classes)
    table = pd.DataFrame(data.rows, columns=data.features).reindex(columns=FEATURES)
    sequences = Sequences(table.assign(start_s=0, end_s=60, label=data.labels), 60.0, False, [])
    cell = Cell(name, "PPG+EDA", scaling) if scaling else DEFAULT
    known = data.people < 5
    training = dataclasses.replace(
        data, rows=data.rows[known], labels=data.labels[known], people=data.people[known]
    )
    export_state_model(tmp_path / "m.onnx", sequences, training, cell)
    columns, predicted = our_fold(data, cell, [5])
    shares = OnnxModel(tmp_path / "m.onnx").probabilities("state", data.rows[~known][:, columns])
    assert shares.argmax(axis=1).tolist() == predicted.tolist()


def test_train_fits_the_same_labels_for_the_wearable(cli, sheet, tmp_path):
    trained = cli("train", "state", sheet, "-o", tmp_path / "wearable.onnx", "--json").json
    assert trained["classes"] == ["high", "low"]
    assert trained["scores"]["accuracy_unseen"] > 0.65
    windows = classify([sheet.with_name("p0.csv")], tmp_path / "wearable.onnx")
    assert {"high", "low"} <= set(windows.state)
    shown = cli(
        "live", "--replay", sheet.with_name("p0.csv"), "--model", tmp_path / "wearable.onnx", "--json"
    )
    assert shown.json["labels"]["state"] == windows.state.iloc[-1]


def test_real_emotibit_files_run_through(data, tmp_path):
    """The labels are arbitrary: these files have none."""
    files = sorted((data / "physio/devices/emotibit").glob("*.zip"))
    rows = [
        (file.stem, file, 40 * part, 40 * part + 40, label)
        for file in files
        for part, label in enumerate(["baseline", "a", "b"])
    ]
    pd.DataFrame(rows, columns=COLUMNS).to_csv(tmp_path / "sheet.csv", index=False)
    result = analyze_state(
        tmp_path / "sheet.csv", classifiers=["SVC", "QDA", "AB"], selections=["all"], permutations=0
    )
    thermopile = result.sequences.table[result.sequences.table.participant.str.startswith("2024")]
    assert result.summary.participants == 3
    assert np.isfinite(thermopile[[*TEMPERATURE, "heart_rate_bpm", "rmssd_ms"]]).all(axis=None)
    assert thermopile[list(EDA)].isna().all(axis=None)  # its conductance is flat
    assert any("skin conductance is not usable" in problem for problem in result.summary.problems)
