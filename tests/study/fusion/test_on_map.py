import numpy as np
import pandas as pd
import pytest
from shapely import LineString, box

import sensewalk as sw
from sensewalk.geo.frame import LocalFrame
from sensewalk.study.folder import Study
from sensewalk.study.privacy import in_privacy_zone
from support.maps import write_osm
from support.studies import add_walk, write_sheet

# The walk goes 900 m east from this frame's origin, so its fixes are 4 m south of Long Lane.
FRAME = LocalFrame(8.5, 47.4)
TOWN = (
    (LineString([(-50, 4), (200, 4)]), {"highway": "footway", "name": "Home Close"}),
    (LineString([(200, 4), (500, 4), (1000, 4)]), {"highway": "footway", "name": "Long Lane"}),
    (LineString([(500, 4), (500, 200)]), {"highway": "residential", "maxspeed": "30"}),
    (box(600, -200, 1000, 200), {"leisure": "park"}),
    (box(250, -30, 450, 2), {"building": "yes", "height": "20"}),
)


def with_settings(study, top="", tables=""):
    path = study.folder / "study.toml"
    path.write_text(f"{top}\n{path.read_text()}\n{tables}")
    return Study(study.folder)


@pytest.fixture
def mapped(study):
    write_osm(study.folder / "town.osm", *TOWN, frame=FRAME, extent_m=1500)
    add_walk(study, 0, "P1")
    return with_settings(study, 'map = "town.osm"')


def test_windows_have_the_matched_position_beside_the_fix_and_what_was_there(mapped):
    windows = sw.fuse(mapped.folder).windows.set_index("start_s")
    north_m = FRAME.to_metres(windows["matched_lon"], windows["matched_lat"])[:, 1]
    assert north_m == pytest.approx(4, abs=0.05) and (windows["lat"] == 47.4).all()
    row = windows.loc[400]
    assert row[["match", "way_id", "segment_id", "street_name"]].tolist() == ["way", "2", "2#1", "Long Lane"]
    assert row["segment_along_m"] == pytest.approx(102, abs=3)
    assert windows.loc[[100, 500], "green_nearby"].tolist() == pytest.approx([0, 1])
    assert windows.loc[[100, 500], "in_green"].tolist() == [0, 1]
    assert windows["trees_nearby"].isna().all()


def test_a_changed_map_is_read_again(mapped):
    sw.fuse(mapped.folder)
    renamed = [(shape, tags | {"name": "New Street"}) for shape, tags in TOWN]
    write_osm(mapped.folder / "town.osm", *renamed, frame=FRAME, extent_m=1500)
    assert set(sw.fuse(mapped.folder).windows["street_name"]) == {"New Street"}


def test_a_map_that_cannot_be_read_does_not_stop_fusion(mapped):
    (mapped.folder / "town.osm").unlink()
    fused = sw.fuse(mapped.folder)
    assert "There is no map at" in fused.warnings[0] and len(fused.windows) == 120


def test_a_typed_column_does_not_replace_one_from_the_map(mapped):
    session = sw.fuse(mapped.folder).windows["session"][0]
    write_sheet(mapped, "session,participant,match", f"{session},P1,pair 3")
    windows = sw.fuse(mapped.folder).windows
    assert set(windows["match"]) == {"way"} and (windows == "pair 3").all().sum() == 1


def test_nothing_from_the_map_tells_of_a_privacy_zone(mapped, tmp_path):
    sw.fuse(mapped.folder)  # so that there is a cached result from before the zone
    study = with_settings(mapped, tables="[[privacy_zones]]\nlat = 47.4\nlon = 8.5012\nradius_m = 125\n")
    windows = sw.fuse(study.folder).windows
    hidden = windows[windows["lon"].isna()]
    assert len(hidden) > 20 and hidden.loc[:, "match":"sky_view"].isna().all(axis=None)
    assert not in_privacy_zone(windows["matched_lon"], windows["matched_lat"], study).any()

    sw.export(tmp_path / "out", study.folder)
    written = b"".join(path.read_bytes() for path in (tmp_path / "out").rglob("*") if path.is_file())
    assert b"Long Lane" in written and b"Home Close" not in written


def test_own_layers_are_columns_and_stay_private_unless_they_are_shareable(mapped, tmp_path):
    benches = FRAME.to_degrees(np.array([[300.0, 10], [310, 10]]))
    pd.DataFrame(benches, columns=["lon", "lat"]).to_csv(mapped.folder / "benches.csv", index=False)
    layers = (
        '[layers.benches]\nfile = "benches.csv"\nshareable = true\n[layers.homes]\nfile = "benches.csv"\n'
    )
    with_settings(mapped, tables=layers)
    windows = sw.fuse(mapped.folder).windows.set_index("start_s")
    assert windows.loc[[100, 200], "benches"].tolist() == windows.loc[[100, 200], "homes"].tolist() == [0, 2]

    sw.export(tmp_path / "out", mapped.folder, anonymous=True)
    shared = pd.read_csv(tmp_path / "out" / "windows.csv")
    assert "benches" in shared and "homes" not in shared


def test_an_anonymous_export_tells_nothing_of_where_one_person_walked(mapped, tmp_path):
    ground = np.column_stack([np.arange(-50.0, 1000, 5), np.zeros(210)])
    heights = pd.DataFrame(FRAME.to_degrees(ground), columns=["lon", "lat"]).assign(z=0.05 * ground[:, 0])
    heights.to_csv(mapped.folder / "ground.csv", index=False)
    with_settings(mapped, tables='[layers.elevation]\nfile = "ground.csv"\ncolumn = "z"\n')
    telling = ["lon", "matched_lon", "street_name", "heading_deg", "green_nearby", "slope"]
    assert sw.fuse(mapped.folder).windows[telling].notna().any().all()

    assert "fewer than 5 people" in sw.export(tmp_path / "out", mapped.folder, anonymous=True).notes[-1]
    assert pd.read_csv(tmp_path / "out" / "windows.csv")[telling].isna().all(axis=None)
    assert pd.read_csv(tmp_path / "out" / "location.csv")["lon"].isna().all()
