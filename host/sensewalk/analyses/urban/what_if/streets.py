"""A model's difference for each street segment of a map: from the study's usual place, or after a change."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from sensewalk.analyses.urban.transfer import (
    STREET_REACH_M,
    STREET_SPACING_M,
    Surroundings,
    measured_both_ways,
)
from sensewalk.analyses.urban.what_if.model import PlaceModel
from sensewalk.errors import InputError
from sensewalk.geo.city_map import CityMap
from sensewalk.geo.frame import reprojected
from sensewalk.geo.visibility import Indices, expand_ranges
from sensewalk.recording import Floats
from sensewalk.support.extras import needs_extra

with needs_extra("geo"):
    import shapely

_LEAST_KNOWN = 0.5  # of a segment's points
_NO_CHANGE = 1e-3  # of a feature's range: two files of one map differ a little by rounding


def in_frame_of(city: CityMap, other: CityMap) -> CityMap:
    """The other map, in this one's metres."""

    def moved(shapes: Any) -> Any:
        return reprojected(shapes, other.frame.crs, city.frame.crs)

    shapes = moved(np.array([each.geometry for each in other.features], object))
    features = [each._replace(geometry=shape) for each, shape in zip(other.features, shapes, strict=True)]
    outlines = {name: moved(getattr(other, name)) for name in ("buildings", "coverage", "complete", "extent")}
    return replace(other, frame=city.frame, features=features, **outlines)


def with_plan(city: CityMap, plan: CityMap) -> CityMap:
    """The map with all that the plan holds added to it."""
    plan = in_frame_of(city, plan)
    assert city.heights_m is not None and plan.heights_m is not None
    planned = [each._replace(id=f"plan-{each.id}") for each in plan.features]
    return replace(
        city,
        buildings=np.concatenate([city.buildings, plan.buildings]),
        heights_m=np.concatenate([city.heights_m, plan.heights_m]),
        features=[*city.features, *planned],
    )


def open_segments(city: CityMap, walked_m: Floats | None) -> pd.DataFrame:
    """Those in the open air; with `walked_m`, only within reach of those points."""
    segments = city.segments[~city.segments["is_covered"] & (city.segments["length_m"] > 0)]
    if walked_m is not None and len(segments):
        middles = shapely.line_interpolate_point(segments["geometry"].to_numpy(), 0.5, normalized=True)
        segments = segments[KDTree(walked_m).query(shapely.get_coordinates(middles))[0] <= STREET_REACH_M]
    if segments.empty:
        raise InputError("The map has no ways to predict for. Use one that has streets or footways as lines.")
    return segments


def street_differences(
    model: PlaceModel, segments: pd.DataFrame, city: CityMap, changed: CityMap | None
) -> pd.DataFrame:
    """A row for each segment. Both maps are measured at the same points, so their ways need not match."""
    xy_m, bearing_deg, segment = _points_along(segments)
    maps = [each for each in (city, changed) if each]
    measured = [measured_both_ways(Surroundings(each), xy_m, bearing_deg, model.names) for each in maps]
    is_known = np.logical_and.reduce([each.notna() for each in measured])
    if silent := [name for name, known in zip(model.names, is_known.T, strict=True) if not known.any()]:
        raise InputError(
            f"The model needs {', '.join(silent)}, which the map does not give on any street. Use a fuller "
            "map, or fit a model with other `features=`."
        )
    segment = np.tile(segment, 2)
    enough = pd.DataFrame(is_known).groupby(segment).mean() >= _LEAST_KNOWN
    means = [
        each.where(is_known).groupby(segment).mean().where(enough.to_numpy()).to_numpy() for each in measured
    ]

    least, most, usual = (model.of_features(field) for field in ("least", "most", "mean"))
    changes = means[-1] - (means[0] if changed else usual)
    changes[np.abs(changes) < _NO_CHANGE * (most - least)] = 0
    margin = _NO_CHANGE * (most - least)
    is_beyond = np.logical_or.reduce([(each < least - margin) | (each > most + margin) for each in means])
    table = segments.rename(columns={"name": "street_name", "kind": "way_kind"}).reset_index()
    table = (
        table[["segment_id", "street_name", "way_kind", "length_m"]].round(1).join(model.differences(changes))
    )
    return table.assign(
        beyond_study=_named(is_beyond & (changes != 0), model.names),
        unknown=_named(np.isnan(changes), model.names),
        **{name: means[-1][:, at] for at, name in enumerate(model.names)},
        **{f"{name}_change": changes[:, at] for at, name in enumerate(model.names) if changed},
    )


def _points_along(segments: pd.DataFrame) -> tuple[Floats, Floats, Indices]:
    """At least one on each segment, with the bearing there and the segment's number."""
    lines, lengths_m = segments["geometry"].to_numpy(), segments["length_m"].to_numpy()
    counts = np.ceil(lengths_m / STREET_SPACING_M).astype(int)
    line, nth = expand_ranges(np.zeros_like(counts), counts)
    along_m = (nth + 0.5) / counts[line] * lengths_m[line]
    here, ahead = (
        shapely.get_coordinates(shapely.line_interpolate_point(lines[line], along_m + step_m))
        for step_m in (0, 1)
    )
    return here, np.degrees(np.arctan2(*(ahead - here).T)), line


def _named(flags: np.ndarray, names: list[str]) -> list[str]:
    return [", ".join(name for name, is_set in zip(names, row, strict=True) if is_set) for row in flags]
