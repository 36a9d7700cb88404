"""The figures in docs/urban-arousal.md, docs/events.md and docs/isovists.md.

It takes about half an hour of one core.
Name parts to run only those, such as `false_claims power`, and add outcomes such as `moments` to
simulate only those.
"""

import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats

from harness import data_folder
from sensewalk.analyses.urban.power import power as planner
from sensewalk.analyses.urban.workflow import analyze_arousal
from sensewalk.geo.isovists import MEASURES
from sensewalk.workflows.isovist import isovist

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support.walk_studies import OUTCOMES, Form, claims, event_claims, zurich_tracks

FIRST_SEED = 20_000  # the method was developed on lower ones
KINDS = [kind for kind in OUTCOMES if kind in sys.argv[1:]] or list(OUTCOMES)


def isovist_errors():
    reference = pd.read_csv(data_folder() / "maps/zurich/isovist_reference.csv")
    points = reference[["east", "north"]].assign(bearing_deg=reference["grid_bearing_deg"])
    views = isovist(data_folder() / "maps/zurich/centre_lv95.gpkg", points, crs="EPSG:2056")
    for name in MEASURES:
        errors = (views[name] / reference[name].replace(0, np.nan) - 1).abs()
        print(f"{name}: worst error {errors.max():.3%}")


def zurich_tables():
    for name, quick in (("paper_table_5s", False), ("esum_data_rate5s_sesnor_loss_corrected", True)):
        with tempfile.TemporaryDirectory() as folder:
            table = data_folder() / f"physio/esum/tables/{name}.csv.gz"
            result = analyze_arousal(table, Path(folder, "report.html"), label="EDA_label", quick=quick)
        scores = {key: value for key, value in vars(result).items() if key.startswith("accuracy")}
        print(name, {key: f"{value:.1%}" for key, value in (scores | result.other_accuracies).items()})


def simulated(kind, studies, tracks=None, judge=claims, **options):
    seeds = range(FIRST_SEED, FIRST_SEED + studies)
    return pd.DataFrame(judge(kind, Form.drawn(seed, **options), seed, tracks) for seed in seeds)


def share(found):
    low, high = stats.binomtest(int(found.sum()), len(found)).proportion_ci(method="wilson")
    return f"{found.sum()} of {len(found)}, {found.mean():.1%} ({low:.1%} to {high:.1%})"


def false_claims():
    tracks = zurich_tracks(data_folder())
    for kind in KINDS:
        families = {
            "varied forms": simulated(kind, 100),
            "held-out forms": simulated(kind, 100, held_out=True),
            "Zurich tracks": simulated(kind, 100, tracks),
        }
        for name, results in {**families, "all": pd.concat(families)}.items():
            parts = results[["effect", "hot_spot"]].sum().to_dict()
            print(f"Nothing planted, {kind}, {name}: {share(results['anything'])}, {parts}", flush=True)


def power():
    for kind in KINDS:
        effect = 0.6 if kind in ("ratings", "moments") else 0.3
        results = simulated(kind, 60, walkers=20, effect=effect, hot_spot=2)
        found = [share(results[name]) for name in ("effect_found", "hot_spot_found")]
        print(f"Both planted, {kind}: effect {found[0]}; hot spot {found[1]}", flush=True)


def changes():
    """With the changes of each feature too, which are tested in groups."""
    tracks = zurich_tracks(data_folder())
    for kind in ("responses", "heart rate"):
        results = simulated(kind, 100, tracks, partial(claims, changes=True))
        print(f"Nothing planted, with changes, {kind}: {share(results['anything'])}", flush=True)


def events():
    tracks = zurich_tracks(data_folder())
    for kind in ("responses", "heart rate", "conductance level"):
        null = [simulated(kind, 60, each, event_claims, held_out=each is None) for each in (None, tracks)]
        print(f"Events, nothing planted, {kind}: {share(pd.concat(null)['anything'])}")
        results = simulated(kind, 40, None, event_claims, walkers=20, response=1, on_stretch=2)
        found = [share(results[name]) for name in ("response_found", "stretch_found")]
        print(f"Events, both planted, {kind}: response {found[0]}; stretch {found[1]}", flush=True)


def planning():
    print(planner(studies=200).to_string())
    print(planner(20, effect_points=0, hot_spot_points=0, studies=200).to_string())


if __name__ == "__main__":
    for part in (isovist_errors, zurich_tables, false_claims, power, changes, events, planning):
        if part.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            part()
