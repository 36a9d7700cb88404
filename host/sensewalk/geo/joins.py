"""A user's own polygons, lines, points or raster, looked up along a walk. See docs/streets.md."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from sensewalk.errors import InputError
from sensewalk.formats.tables.layout import column_key
from sensewalk.formats.tables.table import read_table
from sensewalk.geo import gis
from sensewalk.geo.frame import WGS84, LocalFrame, reprojected, transformer
from sensewalk.geo.layers import area_around, containing, repaired
from sensewalk.geo.own_layer import OwnLayer
from sensewalk.geo.places import DEGREE_COLUMNS, GRID_COLUMNS, find_pair
from sensewalk.geo.visibility import Indices
from sensewalk.measures import Averaging, Measure
from sensewalk.measures.averaging import average
from sensewalk.measures.table import UNKNOWN
from sensewalk.recording import Floats
from sensewalk.support.extras import needs_extra

with needs_extra("geo"):
    import shapely

Join = Callable[[Floats], np.ndarray]  # from places in a frame's metres to a value for each

_TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".xls", ".ods")
_USUAL_RADIUS_M = 50  # for lines and points
_SAME_TOWN_M = 5000  # a layer with nothing this near a walk says nothing of it
_SAMPLES = 64  # in a disc
_BLOCK_CELLS = 512  # a raster is read in squares of this side


def read_join(name: str, layer: OwnLayer, folder: Path, frame: LocalFrame, near: Floats) -> Join:
    """`near` is the longitude and latitude of the places that will be asked for."""
    path, measure = folder / layer.file, layer.measure(name)
    if not path.exists():
        raise InputError(f"The layer {name} has no file at {path}. Check the name.")
    if not path.name.lower().endswith((*gis.SUFFIXES, *_TABLE_SUFFIXES, "parquet")):
        return partial(_from_raster, path, layer, measure, frame)
    shapes = _shapes(path, layer, area_around(near, _SAME_TOWN_M))
    is_placed = gis.is_placed(shapes.crs, shapely.total_bounds([*shapes.geometries, None]))
    crs = shapes.crs if is_placed else _given_crs(path, layer)
    geometries = repaired(reprojected(shapes.geometries, crs, frame.crs))
    values = None
    if layer.column:
        if shapes.attributes.columns.empty:
            raise InputError(f"{path} has no column called {layer.column}, which the layer {name} asks for.")
        values = _numbers_or_text(shapes.attributes.iloc[:, 0])
        geometries[pd.isna(values)] = None
    return partial(_from_shapes, shapely.STRtree(geometries), values, layer.radius_m, measure)


def _given_crs(path: Path, layer: OwnLayer) -> str:
    if layer.crs is None:
        raise InputError(
            f"{path} does not say which coordinate system it uses. Give the layer a crs, such as EPSG:2056."
        )
    return layer.crs


def _shapes(path: Path, layer: OwnLayer, area: Any) -> gis.Shapes:
    def is_wanted(heading: str) -> bool:
        return layer.column is not None and column_key(heading) == column_key(layer.column)

    if path.name.lower().endswith("parquet"):
        return gis.geoparquet_shapes(path, is_wanted).within(area)
    if path.suffix.lower() in _TABLE_SUFFIXES:
        table = read_table(path, numbers=[name for pair in DEGREE_COLUMNS + GRID_COLUMNS for name in pair])
        degrees = find_pair(table, DEGREE_COLUMNS)
        if not (pair := degrees or find_pair(table, GRID_COLUMNS)):
            raise InputError(f"{path} needs the columns lon and lat, or x and y.")
        table = table.dropna(subset=list(pair))
        points = shapely.points(table[list(pair)].to_numpy(float))
        return gis.Shapes(WGS84 if degrees else None, points, table[[*filter(is_wanted, table.columns)]])
    held = list(gis.layer_kinds(path))
    chosen = [name for name in held if layer.layer is None or name.lower() == layer.layer.lower()]
    if len(chosen) != 1:
        raise InputError(f"{path} has the layers {', '.join(held)}. Give one of them as the layer to join.")
    return gis.layer_shapes(path, chosen[0], is_wanted, area)


def _numbers_or_text(column: pd.Series) -> np.ndarray:
    """A GIS file may hold its numbers as text, which is then read as a table's cells are."""
    if not pd.api.types.is_numeric_dtype(column) and len(column):
        cells = pd.DataFrame({"row": range(len(column)), "value": column.astype("str").to_numpy()})
        column = read_table(cells)["value"]
    if pd.api.types.is_numeric_dtype(column) or column.isna().all():
        return np.asarray(column.to_numpy(float, na_value=np.nan))
    return np.asarray(column.astype("str").to_numpy(object, na_value=None))


def _from_shapes(
    index: Any, values: np.ndarray | None, radius_m: float | None, measure: Measure, xy_m: Floats
) -> np.ndarray:
    is_text = values is not None and values.dtype == object
    result = np.full(len(xy_m), UNKNOWN, object) if is_text else np.full(len(xy_m), np.nan)
    around = shapely.box(*(xy_m.min(axis=0) - _SAME_TOWN_M), *(xy_m.max(axis=0) + _SAME_TOWN_M))
    if not len(index.query(around)):
        return result
    dimensions, points = shapely.get_dimensions(index.geometries).max(), shapely.points(xy_m)
    radius_m = radius_m or (0 if dimensions == 2 else _USUAL_RADIUS_M)

    is_class = measure.averaging == Averaging.COMMONEST
    if values is not None and (is_text or dimensions == 1 or (is_class and dimensions == 0)):
        place, shape = _smallest_last(index, *index.query_nearest(points, max_distance=max(radius_m, 1e-6)))
        result[place] = values[shape]
        return result
    if dimensions == 2:
        samples_m = _discs(xy_m, radius_m)
        sample, shape = _smallest_last(index, *containing(index, samples_m.reshape(-1, 2)))
        found = np.full(samples_m[..., 0].size, 0.0 if values is None else np.nan)
        found[sample] = 1 if values is None else values[shape]
        by_place = found.reshape(len(xy_m), -1)
        return by_place.mean(axis=1) if values is None else _disc_means(by_place, measure)

    place, shape = index.query(points, "dwithin", distance=radius_m)
    if dimensions == 1:
        discs = shapely.buffer(points, radius_m)
        lengths_m = shapely.length(shapely.intersection(discs[place], index.geometries[shape]))
        return np.bincount(place, lengths_m, len(xy_m)).astype(float)
    counts = np.bincount(place, minlength=len(xy_m)).astype(float)
    if values is None:
        return counts
    divisor = np.where(counts > 0, counts, np.nan)
    return average(measure, values[shape], lambda each: np.bincount(place, each, len(xy_m)) / divisor)


def _smallest_last(index: Any, place: Indices, shape: Indices) -> tuple[Indices, Indices]:
    """The pairs in an order in which the smallest of nested polygons, as in a noise map, is written last."""
    order = np.argsort(-shapely.area(index.geometries[shape]), kind="stable")
    return place[order], shape[order]


def _discs(xy_m: Floats, radius_m: float) -> Floats:
    """(places, samples, 2): points spread evenly over a disc around each place, like sunflower seeds."""
    seeds = np.arange(_SAMPLES if radius_m else 1)
    offsets_m = radius_m * np.sqrt((seeds + 0.5) / len(seeds)) * np.exp(1j * np.pi * (3 - np.sqrt(5)) * seeds)
    return np.asarray(xy_m[:, None] + np.column_stack([offsets_m.real, offsets_m.imag]))


def _disc_means(samples: Floats, measure: Measure) -> Floats:
    """For classes, the commonest. Unknown where the layer has values for less than half of the disc."""
    known = np.isfinite(samples).sum(axis=1)
    divisor = np.where(2 * known >= samples.shape[1], known, np.nan)
    if measure.averaging == Averaging.COMMONEST:
        commonest = np.argmax([(samples == each[:, None]).sum(axis=1) for each in samples.T], axis=0)
        return np.where(np.isnan(divisor), np.nan, samples[np.arange(len(samples)), commonest])
    return average(measure, samples, lambda each: np.nansum(each, axis=1) / divisor)


def _from_raster(path: Path, layer: OwnLayer, measure: Measure, frame: LocalFrame, xy_m: Floats) -> Floats:
    with needs_extra("geo"):
        import rasterio
    try:
        with rasterio.open(path) as raster:
            if layer.band > raster.count:
                raise InputError(f"{path} has no band {layer.band}: it has {raster.count}.")
            to_raster = transformer(frame.crs, raster.crs.to_wkt() if raster.crs else _given_crs(path, layer))
            is_class = measure.averaging == Averaging.COMMONEST
            samples_m = _discs(xy_m, layer.radius_m or 0)
            x, y = to_raster.transform(*samples_m.reshape(-1, 2).T)
            in_cells = np.reshape((~raster.transform)[:6], (2, 3)) @ [x, y, np.ones_like(x)]
            column, row = np.nan_to_num(in_cells, nan=-1, posinf=-1, neginf=-1)
            values = _cells(raster, layer.band, column, row)
            if not is_class and not layer.radius_m:  # steps between cells would read as steep slopes
                smooth = _bilinear(raster, layer.band, column, row)
                values = np.where(np.isnan(smooth), values, smooth)
    except rasterio.errors.RasterioError as error:
        raise InputError(
            f"{path} is not a readable raster or GIS file ({error}). Export it again."
        ) from error
    return _disc_means(values.reshape(len(xy_m), -1), measure)


def _bilinear(raster: Any, band: int, column: Floats, row: Floats) -> Floats:
    across, down = (column - 0.5) % 1, (row - 0.5) % 1
    columns, rows = (
        column + np.array([[-0.5], [0.5], [-0.5], [0.5]]),
        row + np.array([[-0.5], [-0.5], [0.5], [0.5]]),
    )
    weights = np.array([(1 - across) * (1 - down), across * (1 - down), (1 - across) * down, across * down])
    return np.asarray(
        (_cells(raster, band, columns.ravel(), rows.ravel()).reshape(4, -1) * weights).sum(axis=0)
    )


def _cells(raster: Any, band: int, column: Floats, row: Floats) -> Floats:
    """The value of the cell at each position, or NaN. Only the blocks that hold them are read."""
    values = np.full(len(row), np.nan)
    inside = np.flatnonzero((column >= 0) & (column < raster.width) & (row >= 0) & (row < raster.height))
    rows, columns = row[inside].astype(int), column[inside].astype(int)
    blocks = rows // _BLOCK_CELLS * raster.width + columns // _BLOCK_CELLS
    for block in np.unique(blocks):
        own = blocks == block
        top, left = rows[own].min(), columns[own].min()
        cells = raster.read(
            band, window=((top, rows[own].max() + 1), (left, columns[own].max() + 1)), masked=True
        )
        values[inside[own]] = cells[rows[own] - top, columns[own] - left].astype(float).filled(np.nan)
    return np.asarray(values * raster.scales[band - 1] + raster.offsets[band - 1])
