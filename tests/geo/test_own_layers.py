"""A user's own polygons, lines, points and rasters, joined to a walk due east from FRAME's origin."""

import numpy as np
import pandas as pd
import pyogrio.raw
import pytest
import rasterio
import shapely
from shapely import LineString, Point, box

import sensewalk as sw
from sensewalk.errors import InputError
from sensewalk.geo.frame import reprojected, transformer
from support.maps import FRAME, track_along

ROUTE = LineString([(0, 0), (400, 0)])
WAYS = pd.DataFrame({"geometry": [reprojected(ROUTE, FRAME.crs, "EPSG:4326")]})
SYSTEMS = ["EPSG:4326", "EPSG:2056", "EPSG:3857"]


def joined(name="own", **layer):
    """The table at 100 m and at 300 m."""
    return sw.streets(WAYS, track_along(ROUTE, 1), layers={name: layer}).loc[[100, 300]]


def write_shapes(path, crs, shapes, values):
    wkb = shapely.to_wkb(reprojected(np.array(shapes), FRAME.crs, crs))
    pyogrio.raw.write(
        str(path), wkb, [np.array(values)], ["Value"], crs=crs, geometry_type=shapes[0].geom_type
    )
    return path


def write_raster(path, crs, value_at, *, says_crs=True):
    """It covers 500 m around the origin. `value_at` takes metres east and north."""
    west, south, east, north = reprojected(box(-500, -500, 500, 500), FRAME.crs, crs).bounds
    grid = rasterio.Affine((east - west) / 200, 0, west, 0, (south - north) / 200, north)
    centres = np.meshgrid(*(np.linspace(*ends, 401)[1::2] for ends in ((west, east), (north, south))))
    cells = value_at(*transformer(crs, FRAME.crs).transform(*centres)).astype("f4")
    with rasterio.open(
        path, "w", "GTiff", 200, 200, 1, crs if says_crs else None, grid, "float32", -9999
    ) as file:
        file.write(cells, 1)
    return path


@pytest.mark.parametrize("crs", SYSTEMS)
def test_polygons_give_their_value_or_their_share_of_the_disc(tmp_path, crs):
    file = write_shapes(tmp_path / "a.gpkg", crs, [box(0, -99, 200, 99), box(50, 0.5, 150, 60)], [50.0, 70])
    assert joined(file=file, column="value")["own"].tolist() == pytest.approx([50, np.nan], nan_ok=True)
    assert joined(file=file, radius_m=30)["own"].tolist() == [1, 0]
    levels = joined("noise_db", file=file, column="value", radius_m=30)["noise_db"]
    assert levels[100] == pytest.approx(10 * np.log10((1e5 + 1e7) / 2), abs=0.3)


@pytest.mark.parametrize("crs", SYSTEMS)
def test_lines_give_their_length_and_points_their_count_in_true_metres(tmp_path, crs):
    lines = write_shapes(tmp_path / "a.shp", crs, [LineString([(0, 30), (200, 30)])], ["tram"])
    assert joined(file=lines)["own"].tolist() == pytest.approx([80, 0], abs=1)
    assert joined(file=lines, column="value")["own"].tolist() == ["tram", "unknown"]
    points = write_shapes(tmp_path / "b.fgb", crs, [Point(100, y) for y in (10, 48, 53)], [1, 3, 50])
    assert joined(file=points)["own"].tolist() == [2, 0]
    assert joined(file=points, column="value")["own"].tolist() == pytest.approx([2, np.nan], nan_ok=True)


@pytest.mark.parametrize("crs", SYSTEMS)
def test_a_raster_of_elevation_gives_the_slope_and_no_data_is_unknown(tmp_path, crs):
    file = write_raster(tmp_path / "a.tif", crs, lambda x, _: np.where(x < 250, 400 + 0.05 * x, -9999))
    table = joined("elevation", file=file)
    assert table["elevation"].tolist() == pytest.approx([405, np.nan], abs=0.15, nan_ok=True)
    assert table["slope"].tolist() == pytest.approx([0.05, np.nan], abs=0.005, nan_ok=True)


def test_a_raster_is_averaged_over_the_radius_and_may_be_given_its_system(tmp_path):
    file = write_raster(tmp_path / "a.tif", "EPSG:2056", lambda _, y: 0.8 * (y > 0), says_crs=False)
    with pytest.raises(InputError, match="Give the layer a crs"):
        joined(file=file)
    assert joined(file=file, radius_m=60, crs="EPSG:2056")["own"].tolist() == pytest.approx(
        [0.4] * 2, abs=0.04
    )


@pytest.mark.parametrize("order", [1, -1])
def test_the_smallest_of_nested_polygons_gives_its_text(tmp_path, order):
    bands = [box(-99, -99, 999, 99), box(50, -9, 150, 9)]
    file = write_shapes(tmp_path / "a.gpkg", "EPSG:2056", bands[::order], ["50-55", "70-75"][::order])
    assert joined(file=file, column="value")["own"].tolist() == ["70-75", "50-55"]


def test_numbers_that_were_saved_as_text_are_numbers(tmp_path):
    shapes = [box(50, -9, 150, 9), box(250, -9, 350, 9), box(0, 50, 9, 59), box(0, 70, 9, 79)]
    file = write_shapes(tmp_path / "a.shp", "EPSG:2056", shapes, ["55,5", "NA", "", "60"])
    assert joined(file=file, column="value")["own"].tolist() == pytest.approx([55.5, np.nan], nan_ok=True)


def test_a_class_is_the_commonest_within_the_radius(tmp_path):
    raster = write_raster(tmp_path / "a.tif", "EPSG:2056", lambda _, y: np.where(abs(y) < 10, 1, 7))
    shapes = write_shapes(
        tmp_path / "a.gpkg", "EPSG:2056", [box(0, -99, 400, 99), box(0, -10, 400, 10)], [7, 1]
    )
    for layer in ({"file": raster}, {"file": shapes, "column": "value"}):
        assert joined(**layer, averaging="commonest")["own"].tolist() == [1, 1]
        assert joined(**layer, averaging="commonest", radius_m=60)["own"].tolist() == [7, 7]


def test_a_layer_of_another_town_says_unknown_and_warns(tmp_path, caplog):
    file = write_shapes(tmp_path / "a.gpkg", "EPSG:2056", [Point(50_000, 0)], [1])
    assert joined(file=file)["own"].isna().all()
    assert "The layer own has no value along the walks" in caplog.text


@pytest.mark.parametrize(
    ("layer", "message"),
    [
        ({"column": "lden"}, "no column called lden"),
        ({"radius": 5}, "Its settings are"),
        ({"file": "no.tif"}, "no file"),
    ],
)
def test_a_mistake_is_named(tmp_path, layer, message):
    file = write_shapes(tmp_path / "a.gpkg", "EPSG:2056", [Point(0, 0)], [1])
    with pytest.raises(InputError, match=message):
        joined(**{"file": file} | layer)
