"""Synthetic studies on a map: a small town with parks along one street, and tours of a real city."""

from dataclasses import replace

import numpy as np
import pandas as pd
import shapely
import shapely.ops
from scipy import signal
from scipy.sparse import csgraph, csr_array
from shapely import LineString, box

from sensewalk.analyses.urban.transfer import Surroundings, measured_both_ways
from sensewalk.analyses.urban.windows import understand
from sensewalk.geo.along_walk import Atlas
from sensewalk.geo.isovists import isovists
from sensewalk.study.folder import Study
from sensewalk.workflows.import_files import import_files
from support.maps import FRAME, write_osm
from support.routes import noisy_track
from support.studies import new_study
from support.tables import NOON, saved
from support.walk_studies import OUTCOMES, WINDOW_S, walk_study

PARKS_X_M = (100, 370, 620, 900, 1150)
GREEN_BPM = -8  # what a walker's heart rate does in a park of the small town
SPEED_MS = 1.5
TOWN = (
    (LineString([(0, 0), (450, 0)]), {"highway": "footway", "name": "West Street"}),
    (LineString([(450, 0), (900, 0)]), {"highway": "footway", "name": "=Middle Street"}),
    (LineString([(900, 0), (1350, 0)]), {"highway": "footway", "name": "East Street"}),
    (LineString([(1350, 0), (1350, 300)]), {"highway": "footway", "name": "Lonely Lane"}),
    (LineString([(0, 400), (200, 400)]), {"highway": "footway", "name": "Grey Road"}),
    (LineString([(700, 400), (900, 400)]), {"highway": "footway", "name": "Other Road"}),
    *((box(x, -70, x + 130, 70), {"leisure": "park"}) for x in PARKS_X_M),
)


def write_town(path, *more):
    return write_osm(path, *TOWN, *more, extent_m=2000)


def with_settings(study, top="", tables=""):
    path = study.folder / "study.toml"
    path.write_text(f"{top}\n{path.read_text()}\n{tables}")
    return Study(study.folder)


def town_study(folder, walkers=6):
    """They walk the street both ways, and P0 alone goes on up Lonely Lane. Parks calm the heart."""
    study = new_study(folder / "study")
    write_town(study.folder / "town.osm")
    parks = shapely.union_all([shape for shape, tags in TOWN if "leisure" in tags])
    for seed in range(walkers):
        route = LineString([(0, 0), (1350, 0), (1350, 300)][: 2 if seed else 3])
        time_s, xy_m = noisy_track(route.reverse() if seed % 2 else route, seed, speed_ms=SPEED_MS, error_m=2)
        discs = shapely.buffer(shapely.points(xy_m), 50, quad_segs=4)
        green, random = shapely.area(discs & parks) / shapely.area(discs), np.random.default_rng(seed)
        lon, lat = FRAME.to_degrees(xy_m).T
        columns = {
            "time_s": NOON + 86_400 * seed + time_s,
            "lon": lon,
            "lat": lat,
            "sound_level_db": np.where(time_s % 10 < 5, 50, 70) + random.normal(0, 0.2, len(time_s)),
            "heart_rate_bpm": 80 + seed + GREEN_BPM * green + random.normal(0, 2, len(time_s)),
            "skin_temperature_c": 31 + random.normal(0, 0.05, len(time_s)),
        }
        path = saved(pd.DataFrame(columns), folder / f"walk{seed}.csv")
        import_files([path], study.folder, participant=f"P{seed}")
    return with_settings(study, 'map = "town.osm"')


def tour(city, seed, length_m):
    """The shortest ways from one random junction to the next, with no street walked twice if that can be."""
    segments, random = city.segments[~city.segments["is_unlikely"]], np.random.default_rng(seed)
    inner = city.extent.buffer(-120)
    segments = segments[shapely.within(segments["geometry"].to_numpy(), inner)]
    ends = np.sort(segments[["from_node", "to_node"]], axis=1)
    segments = segments.assign(low=ends[:, 0], high=ends[:, 1]).drop_duplicates(["low", "high"])
    cost = pd.Series(segments["length_m"].to_numpy(), pd.MultiIndex.from_frame(segments[["low", "high"]]))
    by_ends = {(row.low, row.high): row for row in segments.itertuples()}

    def graph():
        return csr_array((cost, (segments["low"], segments["high"])), (ends.max() + 1,) * 2)

    component = csgraph.connected_components(graph(), directed=False)[1]
    junctions = np.flatnonzero(component == np.bincount(component).argmax())
    node, parts = random.choice(junctions), []
    while not parts or LineString(np.vstack(parts)).length < length_m:
        toward = csgraph.dijkstra(graph(), False, random.choice(junctions), return_predecessors=True)[1]
        while toward[node] >= 0:
            segment = by_ends[key := (min(node, toward[node]), max(node, toward[node]))]
            parts.append(shapely.get_coordinates(segment.geometry)[:: 1 if segment.from_node == node else -1])
            cost[key] *= 10
            node = toward[node]
    return shapely.ops.substring(LineString(np.vstack(parts)), 0, length_m)


def walked(route, seed, stops_m):
    """One walker's true places and fixes each second. Every second walker goes backwards."""
    random = np.random.default_rng([seed, 3])
    metres = np.arange(int(route.length))[:: -1 if seed % 2 else 1]
    seconds = np.full(len(metres), 1 / (1.35 * random.lognormal(0, 0.07)))
    seconds[np.isin(metres, stops_m)] += random.uniform(10, 50, len(stops_m))
    time_s = np.arange(0, seconds.sum())
    along_m = np.interp(time_s, np.cumsum(seconds), metres)
    true_m = shapely.get_coordinates(shapely.line_interpolate_point(route, along_m))
    error_m = noisy_track(LineString([(0, 0), (1e-9, 0)]), seed, stop=(0, len(time_s)))[1][: len(time_s)]
    return true_m, true_m + error_m


def measured_walks(city, route, walkers, seed):
    """For each walker, the windows' fixes, what the map says at their matched places, and the true green."""
    atlas = Atlas(city, {}, None, city.frame.to_degrees(shapely.get_coordinates(route)))
    stops_m = np.random.default_rng(seed).choice(int(route.length), int(route.length / 400), replace=False)
    walks = []
    for number in range(walkers):
        true_m, fixes_m = walked(route, 1000 * seed + number, stops_m)
        seconds = pd.DataFrame(
            atlas.along(np.arange(len(true_m), dtype=float), *city.frame.to_degrees(fixes_m).T)
        )
        first = seconds.iloc[::WINDOW_S].reset_index(drop=True)
        windows = seconds.select_dtypes(float).groupby(seconds.index // WINDOW_S).mean()
        bearing_deg = np.degrees(np.arctan2(*np.gradient(true_m[::WINDOW_S], axis=0).T))
        eyes_m = city.frame.to_metres(first["matched_lon"], first["matched_lat"])
        eyes_m = np.where(np.isnan(eyes_m), fixes_m[::WINDOW_S], eyes_m)
        windows["area_m2"] = isovists(city, eyes_m, bearing_deg)["area_m2"]
        middles_m = true_m[np.minimum(np.arange(2, len(true_m) + 2, WINDOW_S), len(true_m) - 1)]
        green = measured_both_ways(Surroundings(city), middles_m, bearing_deg, ["green_nearby"])
        windows["true_green"] = green["green_nearby"].to_numpy()[: len(windows)]
        windows[["x", "y"]], windows["segment_id"] = fixes_m[::WINDOW_S], first["segment_id"]
        windows["path_x"], windows["path_y"] = true_m[::WINDOW_S].T
        walks.append(windows.drop(columns=["matched_lon", "matched_lat", "segment_along_m"]))
    return walks


def mapped_study(kind, form, seed, walks, features, green=0):
    """The windows of bodies that lag effort, as `walk_study` makes them, on walks from `measured_walks`.

    `green` is the planted effect of a place that is all green, which the body follows 10 s late. It is in
    beats a minute for heart rate. For responses, it is the share of them that such a place prevents.
    """
    paths = [walk[["path_x", "path_y"]].to_numpy() + 1e-6 * number for number, walk in enumerate(walks)]
    table = walk_study(kind, form, seed, paths)[0]
    walker = (table.groupby("participant")[["x", "y"]].transform("first") @ [1, 1j]).to_numpy()
    starts = np.array([path[0] @ [1, 1j] for path in paths])
    rows = pd.MultiIndex.from_arrays(
        [np.abs(walker[:, None] - starts).argmin(axis=1), table["elapsed_s"] // WINDOW_S]
    )
    kept = np.exp(-WINDOW_S / 10)
    felt = [
        each.assign(felt=signal.lfilter([1 - kept], [1, -kept], each["true_green"].fillna(0)))
        for each in walks
    ]
    mapped = pd.concat(felt, keys=range(len(walks))).reindex(rows).set_axis(table.index)
    table = table.assign(**mapped[[*features, "x", "y", "segment_id"]])
    true_effect = green
    if kind == "heart rate":
        table["heart_rate_bpm"] += green * mapped["felt"]
    elif green:
        is_used = table["excluded"] == ""
        true_effect = -100 * green * (table.loc[is_used, "label"] == "A").mean()
        table.loc[np.random.default_rng([seed, 4]).random(len(table)) < green * mapped["felt"], "label"] = "N"
    return understand(table, replace(OUTCOMES[kind], features=list(features))), true_effect
