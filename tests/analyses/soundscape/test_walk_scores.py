"""From a simulated backpack's microphone, beside a wearable, to the features of `analyze arousal`."""

import numpy as np
import pandas as pd
import pytest
import soundfile

from sensewalk.analyses.soundscape.workflow import analyze_soundscape
from sensewalk.analyses.urban import transfer
from sensewalk.analyses.urban.simulation import Plan, simulate
from sensewalk.analyses.urban.windows import Question, understand
from sensewalk.analyses.urban.workflow import analyze_arousal
from sensewalk.formats.log.session_log import read_device_windows
from sensewalk.kit.simulation.synthetic_street import synthetic_street
from sensewalk.learning.synthetic_motion import synthetic_recording
from sensewalk.recording import Stream
from sensewalk.study.folder import Study
from sensewalk.study.settings import WalkPlan, write_settings
from sensewalk.workflows import field
from sensewalk.workflows.flash import flash
from sensewalk.workflows.fuse import fuse
from sensewalk.workflows.simulate import simulate_backpack, simulate_wearable
from sensewalk_edge.backpack.settings import DATASHEET_PASCAL_PER_UNIT
from support.backpacks import set_pack
from support.sounds import noise
from support.studies import add_walk, copy_of, new_study
from support.walks import wearable_table
from support.wearables import wait_for_recording

pytestmark = pytest.mark.usefixtures("svg_only")

WALK_S = 80  # twice 20 s of park and 20 s of road
PARK, ROAD = noise(45, 20, 500, pink=True), noise(75, 20, 30, 4000, pink=True)


@pytest.fixture(scope="module")
def audio(tmp_path_factory):
    path = tmp_path_factory.mktemp("audio") / "street.wav"
    soundfile.write(path, np.concatenate([PARK, ROAD]) / DATASHEET_PASCAL_PER_UNIT, 48_000, "FLOAT")
    return path


def export_place_model(path):
    """The model that `analyze arousal` makes of a study in which loud windows are the aroused ones."""
    table = simulate(Plan(6, route_m=300), seed=0).table()[["participant", "sound_level_db", "humidity_pct"]]
    windows = understand(table.assign(label=table["sound_level_db"] > 62), Question("label"), 5)
    transfer.export_for_backpack(
        transfer.try_model(windows, transfer.backpack_features(windows.features), ""), 5, path
    )
    return path


@pytest.fixture(scope="module")
def walked(tmp_path_factory, micropython, audio):
    folder = tmp_path_factory.mktemp("walk")
    study = new_study(folder / "study")
    plan = WalkPlan(settling_s=0, baseline_s=0)
    write_settings(study.folder / "study.toml", study.settings.model_copy(update={"walk": plan}))
    set_pack(study.folder, 'indicators = ["live"]')
    walk = synthetic_recording([("walking", WALK_S)])
    skin = wearable_table((26, 33, 66, 73), 0, WALK_S)
    walk.streams["eda"] = Stream("eda", "µS", skin["time_s"].to_numpy(), skin["eda_us"].to_numpy())
    with (
        simulate_backpack(folder / "pack", replay=[synthetic_street(walk), audio], speed=0) as backpack,
        simulate_wearable(folder / "anna", replay=walk, speed=0) as wearable,
    ):
        model = export_place_model(folder / "place_arousal.onnx")
        flash(study.folder, field.Target(port=backpack.port), name="pack", models=[model])
        flash(study.folder, field.Target(port=wearable.port), name="anna")
        both = field.Target(all=True)
        field.start(study.folder, both, participant="P01")
        for device in (backpack, wearable):
            wait_for_recording(device.port, WALK_S + 3)  # so that the walk's last window is logged
        field.stop(study.folder, both)
        assert not field.sync(study.folder, both).failures
    return Study(study.folder)


@pytest.fixture
def study(walked, request):
    return copy_of(walked, request.node.name)


def test_scores_of_a_model_fitted_on_audio_join_the_windows(cli, study, audio, tmp_path):
    model = tmp_path / "model.json"
    on_audio = analyze_soundscape(
        audio, indicators=["live"], factors=2, pascal_per_unit=DATASHEET_PASCAL_PER_UNIT, save_model=model
    ).scores
    found = cli("analyze", "soundscape", "--study", study.folder, "--model", model, "--json").json
    assert found["frames"] >= WALK_S - 1 and (study.reports / "soundscape.html").exists()
    assert any("sensewalk calibrate" in caveat for caveat in found["caveats"])
    assert not any("0.1.0" in caveat or "definition" in caveat for caveat in found["caveats"])

    fused = fuse(study.folder, keep_excluded=True)
    assert {"sound_fluctuation_vacil", "soundscape_1", "soundscape_2"} <= set(fused.environment)
    windows = fused.windows
    assert set(zip(windows["device"], windows["wearable"], strict=True)) >= {("pack", "anna")}
    park, road = (
        windows.loc[windows["start_s"].between(at, at + 5), "soundscape_1"].mean() for at in (5, 25)
    )
    assert abs(road - park) > 1.8
    for at, score in ((5, park), (25, road)):
        frames = on_audio[on_audio["start_s"].between(at, at + 10)]
        assert score == pytest.approx(frames["factor_1"].mean(), abs=0.05)
    on_road = windows["sound_level_db"] > 55
    assert windows.loc[on_road, "scr_count"].sum() >= 3 and not windows.loc[~on_road, "scr_count"].sum()


def test_a_model_fitted_on_the_walks_is_kept_and_its_scores_are_features_of_the_place(study):
    fitted = analyze_soundscape(study=study.folder, factors=1)
    assert fitted.summary.model == study.models / "soundscape-walks.json"
    again = analyze_soundscape(study=study.folder, model=fitted.summary.model)
    pd.testing.assert_frame_equal(again.scores, fitted.scores)

    features = analyze_arousal(study.folder, quick=True).features
    assert {"soundscape_1", "sound_loudness_sone", "sound_level_db"} <= set(features)
    assert not [name for name in features if "arousal" in name]


def test_the_backpack_labels_places_with_the_arousal_analysiss_model(study):
    (log,) = (path for name, path in study.raw_sessions().items() if name.startswith("pack"))
    labels = read_device_windows(log)["place_arousal"]["place_arousal"]
    assert "".join(labels[1:16]) == "NNNAAAANNNNAAAA"


def test_a_study_without_indicators_says_so(cli, tmp_path):
    study = new_study(tmp_path / "study")
    add_walk(study, 1, seconds=30)
    assert "holds sound indicators" in cli("analyze", "soundscape", "--study", study.folder).err
