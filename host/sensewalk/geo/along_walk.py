"""Everything that a map and a user's own layers say along a walk: what `streets` and `fuse` both add."""

from collections.abc import Callable, Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from sensewalk.geo.city_map import CityMap
from sensewalk.geo.frame import LocalFrame
from sensewalk.geo.joins import read_join
from sensewalk.geo.matching.match import OPEN_AREA
from sensewalk.geo.own_layer import ELEVATION, OwnLayer
from sensewalk.geo.streets import on_streets
from sensewalk.geo.surroundings import Surveyor
from sensewalk.geo.visibility import Indices
from sensewalk.measures.table import UNKNOWN
from sensewalk.recording import Floats
from sensewalk.support.progress import log

Columns = dict[str, np.ndarray]

_STEP_M = 4  # the surroundings are measured again after this distance, or on another segment
_BEARING_REACH_M = 10  # on either side
_OF_THE_OPEN_AIR = ("_in_view", "sky_view")


class Atlas:
    """A map, if there is one, and the user's layers. `near` is the longitude and latitude of the walks."""

    def __init__(
        self, city: CityMap | None, layers: Mapping[str, OwnLayer], folder: Path, near: Floats
    ) -> None:
        self._city, self._surveyor = city, Surveyor(city) if city else None
        self._frame = city.frame if city else LocalFrame(*near[np.isfinite(near).all(axis=1)][0])
        self._joins = {
            name: read_join(name, each, folder, self._frame, near) for name, each in layers.items()
        }
        near_m = self._frame.to_metres(*near[np.isfinite(near).all(axis=1)].T)
        for name, join in self._joins.items():
            if all(_says_nothing(join(xy_m)) for xy_m in (near_m[:: len(near_m) // 20 + 1], near_m)):
                log.warning(
                    "The layer %s has no value along the walks. Check that %s covers them, and its "
                    "coordinate system.",
                    name,
                    layers[name].file,
                )

    def along(
        self,
        time_s: Floats,
        lon: Floats,
        lat: Floats,
        is_hidden: Callable[[Floats, Floats], np.ndarray] | None = None,
    ) -> Columns:
        """A value for each fix, in order of time. They are taken at the matched position, or else at the fix.

        A fix that is missing, or is matched to a hidden position, gets "" or NaN in every column.
        """
        columns: Columns = {}
        segment, is_covered, is_off_ground = (
            np.full(len(lon), -1),
            np.zeros(len(lon), bool),
            np.zeros(len(lon), bool),
        )
        if city := self._city:
            columns = _arrays(on_streets(city, time_s, lon, lat))
            is_matched = np.isfinite(columns["matched_lon"])
            lon, lat = np.where(is_matched, [columns["matched_lon"], columns["matched_lat"]], [lon, lat])
            segment = city.segments.index.get_indexer(pd.Index(columns["segment_id"], object))
            is_covered, is_bridge = (
                np.append(city.segments[name], False)[segment] for name in ("is_covered", "is_bridge")
            )
            is_off_ground = is_covered | is_bridge
            kinds = np.append(city.segments["kind"].to_numpy(object), UNKNOWN)[segment]
            columns["way_kind"] = np.where(columns["match"] == OPEN_AREA, OPEN_AREA, kinds)

        xy_m = self._frame.to_metres(lon, lat)
        is_shown = np.isfinite(xy_m[:, 0]) & (True if is_hidden is None else ~is_hidden(lon, lat))
        if not is_shown.any():
            return {}
        stations, station = _stations(xy_m, is_shown, segment)
        measured = {name: join(xy_m[stations]) for name, join in self._joins.items()}
        if ELEVATION in measured:
            measured[ELEVATION] = np.where(is_off_ground[stations], np.nan, measured[ELEVATION])
        if self._surveyor:
            around = _arrays(self._surveyor.measure(xy_m[stations], _bearings_deg(xy_m[stations])))
            for name in (name for name in around if name.endswith(_OF_THE_OPEN_AIR)):
                around[name] = np.where(is_covered[stations], np.nan, around[name])
            measured = around | measured
        columns |= {name: values[station] for name, values in measured.items()}
        return {
            name: np.where(is_shown, each, "" if each.dtype == object else np.nan)
            for name, each in columns.items()
        }


def _says_nothing(values: np.ndarray) -> bool:
    return bool((pd.isna(values) | (values == UNKNOWN)).all())


def _arrays(table: pd.DataFrame) -> Columns:
    return {str(name): column.to_numpy() for name, column in table.items()}


def _stations(xy_m: Floats, is_shown: np.ndarray, segment: Indices) -> tuple[Indices, Indices]:
    """The fixes at which the surroundings are measured, and which of those speaks for each fix."""
    shown = np.flatnonzero(is_shown)
    walked_m = np.cumsum(np.abs(np.diff(xy_m[shown] @ [1, 1j], prepend=0)))
    is_new = (np.diff((walked_m - walked_m[0]) // _STEP_M, prepend=-1) != 0) | (
        np.diff(segment[shown], prepend=-2) != 0
    )
    first = np.flatnonzero(is_new)
    middles = (first + np.append(first[1:], len(shown)) - 1) // 2
    station = np.zeros(len(xy_m), np.intp)
    station[shown] = np.cumsum(is_new) - 1
    return shown[middles], station


def _bearings_deg(xy_m: Floats) -> Floats:
    """The direction of travel, which a stop does not change."""
    points = xy_m @ [1, 1j]
    walked_m = np.cumsum(np.abs(np.diff(points, prepend=points[0])))
    course = np.interp(walked_m + _BEARING_REACH_M, walked_m, points) - np.interp(
        walked_m - _BEARING_REACH_M, walked_m, points
    )
    return np.where(course == 0, np.nan, 90 - np.degrees(np.angle(course)))
