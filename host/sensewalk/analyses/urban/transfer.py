"""Models for use beyond the study. Each is offered only if it beats the baselines on unseen walkers."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from sensewalk.analyses.urban.columns import VIEW
from sensewalk.analyses.urban.hot_spots import RADIUS_M
from sensewalk.analyses.urban.labels import AROUSED, two_classes
from sensewalk.analyses.urban.windows import Windows
from sensewalk.formats.tables.layout import column_key
from sensewalk.learning.rep_tree import REPTreeClassifier
from sensewalk.learning.validation import FOLDS, Task, UnseenScore, out_of_fold, unseen_score
from sensewalk.measures import MEASURES
from sensewalk.recording import Floats
from sensewalk_edge.runtime.environment import FEATURES_VERSION, STREAM_OF_FEATURE

if TYPE_CHECKING:
    from sensewalk.geo.city_map import CityMap

STREET_REACH_M = 500  # farther from the route, the town may be of another kind
STREET_SPACING_M = 20
FEWEST_WINDOWS_IN_A_LEAF = 50  # some minutes of walking: a leaf's share must mean something


@dataclass(frozen=True)
class Surroundings:
    """The map, and the field of view that is measured on it."""

    city: "CityMap"
    angle_deg: float = 180
    range_m: float = 100


@dataclass(frozen=True)
class Candidate:
    features: pd.DataFrame  # what it was trained on
    walkers: int
    score: UnseenScore
    tree: REPTreeClassifier | None  # None unless it beats the baselines


def try_model(windows: Windows, features: pd.DataFrame, description: str) -> Candidate | None:
    """A tree pruned on whole walkers, on the windows that have every feature that most windows have."""
    table = windows.labelled
    features = features.loc[table.index]
    features = features.loc[:, features.notna().mean() >= 0.5].dropna()
    table = table.loc[features.index]
    labels = two_classes(table["aroused"])
    task = Task.of(features, labels, table["participant"], table.get("elapsed_s"))
    if task.obstacle or task.people_count < 2:
        return None
    tree = REPTreeClassifier(min_samples_leaf=min(FEWEST_WINDOWS_IN_A_LEAF, max(2, len(table) // 50)))
    shares = out_of_fold(
        tree,
        task,
        task.person_folds(FOLDS),
        description,
        fit_options=lambda rows: {"groups": task.people[rows]},
    )
    score = unseen_score(task, shares)
    fitted = tree.fit(task.samples, labels.to_numpy(str), task.people) if score.beats_baselines else None
    return Candidate(features, task.people_count, score, fitted)


def backpack_features(features: pd.DataFrame) -> pd.DataFrame:
    """Those that the backpack measures, under its names and in its units."""
    found = {}
    for name, values in features.items():
        if known := MEASURES.recognised(column_key(str(name))):
            measure, factor = known
            if measure.name not in found or measure.name == name:
                found[measure.name] = values * factor
    return pd.DataFrame(found, features.index).filter(STREAM_OF_FEATURE)


def export_for_backpack(candidate: Candidate, window_s: float, path: Path) -> None:
    from sensewalk.learning.export import Head, export_model
    from sensewalk_edge.runtime.onnx_model import ModelInfo

    assert candidate.tree is not None
    info = ModelInfo(
        name="place_arousal",
        features=FEATURES_VERSION,
        feature_names=list(candidate.features),
        rate_hz=1,
        window_s=window_s,
        training={
            "walkers": candidate.walkers,
            "windows": len(candidate.features),
            "accuracy_unseen": candidate.score.accuracy,
            "accuracy_majority": candidate.score.majority,
        },
    )
    export_model(path, info, {"place_arousal": Head(candidate.tree.estimator_)}, candidate.features)


def predict_streets(candidate: Candidate, windows: Windows, surroundings: Surroundings) -> pd.DataFrame:
    """The chance of an aroused window on nearby streets that nobody walked, averaged over both ways."""
    assert candidate.tree is not None
    city, walked = surroundings.city, windows.table[["x_m", "y_m"]].dropna().to_numpy()
    xy_m, bearing_deg = city.street_points(
        STREET_SPACING_M, walked.min(axis=0) - STREET_REACH_M, walked.max(axis=0) + STREET_REACH_M
    )
    distance_m = KDTree(walked).query(xy_m)[0]
    wanted = (distance_m > RADIUS_M) & (distance_m <= STREET_REACH_M)
    xy_m = xy_m[wanted]
    views = measured_both_ways(surroundings, xy_m, bearing_deg[wanted], list(candidate.features))
    chances, sound = np.full(len(views), np.nan), views.notna().all(axis=1).to_numpy()
    if sound.any():
        shares = candidate.tree.predict_proba(views[sound].to_numpy())
        chances[sound] = shares[:, list(candidate.tree.classes_).index(AROUSED)]
    streets = pd.DataFrame(
        np.hstack([city.frame.to_degrees(xy_m), xy_m]), columns=["lon", "lat", "x_m", "y_m"]
    )
    return streets.assign(arousal=chances.reshape(2, -1).mean(axis=0)).dropna()


def measured_both_ways(
    surroundings: Surroundings, xy_m: Floats, bearing_deg: Floats, names: Sequence[str]
) -> pd.DataFrame:
    """These measures of the map at each point, and then at each again facing the other way."""
    from sensewalk.geo.isovists import OK, isovists
    from sensewalk.geo.surroundings import Surveyor

    city, both_ways = surroundings.city, (np.tile(xy_m, (2, 1)), np.append(bearing_deg, bearing_deg + 180))
    parts = []
    if any(name in VIEW for name in names):
        views = isovists(city, *both_ways, angle_deg=surroundings.angle_deg, range_m=surroundings.range_m)
        parts.append(views[list(VIEW)].where(views["isovist_status"] == OK))
    if any(name not in VIEW for name in names):
        parts.append(Surveyor(city).measure(*both_ways))
    return pd.concat(parts, axis=1)[list(names)]
