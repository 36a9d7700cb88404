"""How often `what-if` refuses a study in which the map does nothing, and how well it recovers green's effect.

    python benchmarks/accuracy_what_if.py [STUDIES] [FIRST_SEED]

The walks are synthetic tours of central Helsinki, with shared stops and a GPS error of 6 m, and are really
matched to the map. Each study draws one of the tours, its walkers and the form of their bodies.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

from harness import data_folder
from sensewalk.analyses.urban.what_if.fitting import USUAL_FEATURES, fit_model
from sensewalk.errors import StudyError
from sensewalk.geo.city_map import read_map

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.city_studies import mapped_study, measured_walks, tour
from support.walk_studies import OUTCOMES, Form

TOURS_M, WALKERS = (2000, 3000, 4500), 24
# The outcomes, what `Form` fixes, and the effect of green. The hot spot and the effect of a field of sound
# are what places do that the map does not show.
CASES = {
    "nothing": (list(OUTCOMES), {}, 0),
    "places that matter for other reasons": (list(OUTCOMES), {"effect": 0.5, "hot_spot": 2}, 0),
    "green lowers heart rate by 6 bpm": (["heart rate"], {"effect": 0.15, "walkers": 20}, -6),
    "green prevents 60 % of responses": (["responses"], {"effect": 0.15, "walkers": 20}, 0.6),
}


def one_study(kind, fixed, green, seed, tours):
    form = Form.drawn(seed, joined=1, **fixed)
    windows, truth = mapped_study(kind, form, seed, tours[seed // 6 % len(tours)], USUAL_FEATURES, green)
    try:
        model = fit_model(windows, USUAL_FEATURES)[0]
    except StudyError:
        return {"saved": False}
    result = {"saved": model.beats_baselines, "passes on walkers": model.unseen_walkers.low > 0}
    if "green_nearby" in model.names:
        effect = model.effects().set_index("feature").loc["green_nearby"]
        result["green covered"] = effect["low"] <= truth <= effect["high"]
        result["green covered, of the saved"] = result["green covered"] if model.beats_baselines else np.nan
        result["estimate / truth"] = effect["effect"] / truth if truth else np.nan
    return result


def measure(case, seeds, tours):
    kinds, fixed, green = CASES[case]
    results = pd.DataFrame([one_study(kinds[seed % len(kinds)], fixed, green, seed, tours) for seed in seeds])
    columns = (results[name].dropna().astype(float) for name in results)
    return "; ".join(f"{each.name}: {each.mean():.1%} of {len(each)}" for each in columns if len(each))


def walked_tours(first_seed):
    city = read_map(data_folder() / "maps/helsinki/Helsinki.osm.pbf")
    return [
        measured_walks(city, tour(city, seed, length_m), WALKERS, seed)
        for seed, length_m in enumerate(TOURS_M, first_seed)
    ]


if __name__ == "__main__":
    count, first = [*map(int, sys.argv[1:]), *(200, 1000)[len(sys.argv) - 1 :]]
    tours = walked_tours(first)
    for case, (_, _, green) in CASES.items():
        print(
            f"With {case}. {measure(case, range(first, first + count // (2 if green else 1)), tours)}",
            flush=True,
        )
