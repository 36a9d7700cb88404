import numpy as np
import pandas as pd
import pytest

import sensewalk as sw
from sensewalk.analyses.urban.design import Design
from sensewalk.analyses.urban.effects import feature_effects
from sensewalk.analyses.urban.windows import Question
from sensewalk.formats.tables.times import utc
from support.self_reports import AS_FEATURE, AS_OUTCOME, answered_walks, claims
from support.tables import NOON
from support.walks import add, degrees, wearable_table

pytestmark = pytest.mark.usefixtures("svg_only")


@pytest.mark.parametrize(
    "question", [AS_OUTCOME, AS_FEATURE, Question(label="mood", features=["sound_level_db"])]
)
def test_the_tests_count_answers_and_not_windows(question):
    table = answered_walks(0, walkers=6)
    table["mood"] = table["valence"].gt(4).map({True: "high", False: "low"}).where(table["valence"].notna())
    table["mood_answer_id"] = table["valence_answer_id"]
    answers = table.groupby(["participant", "valence_answer_id"])["valence"].first()
    assert (answers.diff() == 0).any()  # equal neighbours are still two answers
    assert claims(table, question)[0]["windows"].iloc[0] == len(answers) < len(table) / 15


def test_an_answer_is_no_feature_unless_it_is_named():
    terms = set(claims(answered_walks(0, walkers=6), Question(label="label"))[0]["term"])
    assert "sound_level_db" in terms and not any("valence" in term for term in terms)


def test_a_lone_walkers_run_of_like_answers_is_one_piece_of_evidence():
    one = np.zeros(32, int)
    design = Design(one, one, 300.0 * np.arange(32), rated=True)
    # Eight spells of four answers each, in six of which the two go together, as may well be by chance.
    feature = np.repeat([1.0, -1] * 4, 4)
    outcome = feature * np.repeat([1, 1, -1, 1, 1, -1, 1, 1], 4)
    effect = feature_effects(design, outcome, pd.DataFrame({"valence": feature})).iloc[0]
    assert effect["effect"] > 0 and effect["p"] > 0.05


def test_a_planted_effect_is_found():
    effects = claims(answered_walks(1, per_db=-0.3), AS_OUTCOME)[0].set_index("term")
    sound = effects.loc["sound_level_db"]
    assert sound["clear"] and sound["effect"] / sound["per"] == pytest.approx(-0.3, abs=0.1)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("question", "span_s"), [(AS_OUTCOME, np.inf), (AS_OUTCOME, 0), (AS_FEATURE, np.inf)]
)
def test_null_studies_claim_next_to_nothing(question, span_s):
    found = [claims(answered_walks(seed, span_s=span_s), question) for seed in range(40)]
    assert sum(effects["clear"].any() or spots["hot"].any() for effects, spots in found) <= 5


@pytest.mark.slow
def test_answers_are_mapped_where_the_walk_has_no_track(tmp_path):
    study = sw.init(tmp_path / "study")
    add(study, wearable_table())
    lon, lat = degrees(np.arange(6) * 80, 0)
    times = [str(utc(NOON + 70 * at + 33)) for at in range(6)]
    answers = {"participant": "P1", "time": times, "lon": lon, "lat": lat, "valence": [1, 5, 2, 7, 3, 3]}
    sw.import_files(pd.DataFrame(answers), study)
    result = sw.analyze_arousal(study, outcome="valence", quick=True)
    assert result.windows == 6
    assert pd.read_csv(result.files / "spots.csv")["lon"].tolist() == pytest.approx(lon, abs=1e-5)
