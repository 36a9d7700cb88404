"""The lines of the paper's map: each walk's route, the street segments that were walked, and the hot ones."""

import numpy as np
import pandas as pd

from sensewalk.analyses.urban.for_paper.estimates import SEGMENT_COLUMNS
from sensewalk.analyses.urban.hot_spots import SPACING_M
from sensewalk.geo.city_map import CityMap
from sensewalk.geo.frame import WGS84, reprojected
from sensewalk.study.export.gis_layers import Layer, outside_zones
from sensewalk.study.folder import Study
from sensewalk.support.extras import needs_extra

with needs_extra("geo"):
    import shapely

ROUTE_COLUMNS = {
    "session": ("", "The walk, as it is named in the windows"),
    "matched_share": ("", "The share of the line's seconds that are matched to the map; the rest are fixes"),
}

_STRAIGHT_DEG = 1e-7  # about a centimetre: points along a straight way add nothing


def route_layer(study: Study, seconds: pd.DataFrame) -> Layer:
    """A route is broken wherever it has no position."""
    rows, lines = [], []
    for session, walk in seconds.groupby("session"):
        is_placed = walk["lon"].notna()
        legs = walk[is_placed].groupby((~is_placed | (walk["window"].diff() > 1)).cumsum())
        lines.append(
            shapely.MultiLineString([leg[["lon", "lat"]].to_numpy() for _, leg in legs if len(leg) > 1])
        )
        rows.append((walk["participant"].iloc[0], session, walk.loc[is_placed, "is_matched"].mean()))
    shapes = shapely.simplify(np.array(lines, object), _STRAIGHT_DEG, preserve_topology=False)
    table = pd.DataFrame(rows, columns=["participant", *ROUTE_COLUMNS])
    return Layer.of_lines("routes", table, outside_zones(shapes, study))


def segment_layer(study: Study, city: CityMap, estimates: pd.DataFrame) -> Layer:
    """`estimates` has a row for each `segment_id`."""
    segments = city.segments.rename(columns={"name": "street_name", "kind": "way_kind"})
    segments = segments.join(estimates, how="inner").rename_axis("segment_id").reset_index()
    lines = outside_zones(city.in_degrees(segments["geometry"].to_numpy()), study)
    length_m = shapely.length(reprojected(lines, WGS84, city.frame.crs)).round(1)
    return Layer.of_lines("segments", segments.assign(length_m=length_m).filter(SEGMENT_COLUMNS), lines)


def hot_stretch_layer(city: CityMap, segments: Layer, found: pd.DataFrame, places: pd.DataFrame) -> Layer:
    """For each hot spot that was `found`, the parts of the `segments` that run through its `places`."""
    ways = shapely.GeometryCollection(list(reprojected(segments.shapes, WGS84, city.frame.crs)))
    lines = np.empty(len(found), object)
    for at, number in enumerate(found["hot_spot"]):
        own = places[places["hot_spot"] == number]
        reach = shapely.MultiPoint(city.frame.to_metres(own["lon"], own["lat"])).buffer(SPACING_M)
        lines[at] = shapely.line_merge(ways & reach)
    return Layer.of_lines("hot_stretches", found.drop(columns=["lon", "lat"]), city.in_degrees(lines))
