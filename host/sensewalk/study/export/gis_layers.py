"""Tables with shapes, written for a GIS: as layers of a GeoPackage, or as GeoJSON. All are in WGS 84."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa

from sensewalk.geo.frame import WGS84, LocalFrame, reprojected
from sensewalk.geo.layers import Geometries, indexed_parts
from sensewalk.study.folder import Study
from sensewalk.study.privacy import hidden_circle
from sensewalk.support.extras import needs_extra

with needs_extra("geo"):
    import pyogrio
    import shapely

SUFFIXES = (".gpkg", ".geojson")

_OWN_NAMES = ("fid", "geom")  # of every layer in a GeoPackage
_ZONE_MARGIN = 1.01  # a zone is a circle on a sphere, and is cut out as a polygon on the ellipsoid


@dataclass(frozen=True)
class Layer:
    name: str
    kind: Literal["Point", "MultiLineString"]
    table: pd.DataFrame
    shapes: Geometries  # for each row; None where it has none

    @classmethod
    def of_points(cls, name: str, table: pd.DataFrame) -> "Layer":
        """Of the rows that have `lon` and `lat`."""
        placed = table.dropna(subset=["lon", "lat"])
        return cls(name, "Point", placed, shapely.points(placed[["lon", "lat"]].to_numpy(float)))

    @classmethod
    def of_lines(cls, name: str, table: pd.DataFrame, lines: Geometries) -> "Layer":
        """Of the rows that have any line."""
        parts, row = indexed_parts(lines, 1)
        rows, owner = np.unique(row, return_inverse=True)
        shapes = shapely.multilinestrings(parts, indices=owner) if len(parts) else parts
        return cls(name, "MultiLineString", table.iloc[rows], shapes)


def write_layer(layer: Layer, path: Path) -> None:
    """Add the layer to a GeoPackage, or write it as a GeoJSON file."""
    table = pa.Table.from_pandas(layer.table.rename(columns=_free_name), preserve_index=False)
    # A column with no value at all has no type, which GDAL refuses.
    fields = (field.with_type(pa.string()) if field.type == pa.null() else field for field in table.schema)
    table = table.cast(pa.schema(fields))
    table = table.append_column("geom", pa.array(shapely.to_wkb(layer.shapes), pa.binary()))
    is_package = path.suffix.lower() == ".gpkg"
    pyogrio.write_arrow(
        table,
        path,
        layer=layer.name,
        driver="GPKG" if is_package else "GeoJSON",
        geometry_name="geom",
        geometry_type=layer.kind,
        crs=WGS84,
        dataset_options={"VERSION": "1.2"} if is_package else None,  # older programs warn of later ones
        layer_options=None if is_package else {"RFC7946": "YES", "SIGNIFICANT_FIGURES": "12"},
    )


def _free_name(name: str) -> str:
    return f"{name}_noted" if name.lower() in _OWN_NAMES else name


def outside_zones(lines: Geometries, study: Study) -> Geometries:
    """Lines in degrees, less their parts in the study's privacy zones."""
    lines = lines.copy()
    for zone in study.settings.privacy_zones:
        circle = hidden_circle(zone, study.settings.secret)
        disc = shapely.Point(0, 0).buffer(_ZONE_MARGIN * circle.radius_m + 0.1, quad_segs=32)
        disc = reprojected(disc, LocalFrame(circle.lon, circle.lat).crs, WGS84)
        crossing = shapely.intersects(lines, disc)
        lines[crossing] = shapely.difference(lines[crossing], disc)
    return lines
