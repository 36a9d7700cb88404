import contextlib

import pytest

import sensewalk as sw
from support.studies import new_study

FIELD_DAY = """
[field_day]
marks = ["Crossing", { text = "stairs_up", title = "Up the stairs" }]
questions = [{ name = "calm", text = "How calm was it?" }]
"""


@pytest.fixture
def study(tmp_path):
    toml = new_study(tmp_path / "study").folder / "study.toml"
    text = toml.read_text().replace("settling_s = 300", "settling_s = 0")
    toml.write_text(text.replace("baseline_s = 180", "baseline_s = 0") + FIELD_DAY)
    return sw.Study(toml.parent)


@pytest.fixture
def plug_in(study, tmp_path, micropython):
    """Switch a simulated wearable on, and flash it if it is new."""
    with contextlib.ExitStack() as running:

        def plug_in(name, **options):
            is_new = not (tmp_path / name).exists()
            wearable = running.enter_context(sw.simulate_wearable(tmp_path / name, **options))
            if is_new:
                sw.flash(study, sw.Target(port=wearable.port), name=name)
            return wearable

        yield plug_in
