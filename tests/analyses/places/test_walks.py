import json

import numpy as np
import pandas as pd
import pytest

from sensewalk import places
from sensewalk.analyses.places.index import Index
from sensewalk.errors import InputError, StudyError
from sensewalk.workflows.fuse import fuse
from sensewalk.workflows.withdraw import withdraw
from support.places import photo, tile
from support.studies import add_walk, new_study
from support.tables import NOON, walk_table

pytestmark = pytest.mark.usefixtures("svg_only")


def at(second, north_m=0):
    return walk_table()["lon"][second], 47.4 + north_m / 111_195


def clock(second, zone="Europe/Zurich"):
    return f"{pd.Timestamp(NOON + second, unit='s', tz='UTC').tz_convert(zone):%Y:%m:%d %H:%M:%S}"


@pytest.fixture
def study(tmp_path):
    study = new_study(tmp_path / "study")
    add_walk(study, 0, "P1")
    return study


def test_photos_land_and_preference_reaches_the_windows(cli, study, rated, tiny, tmp_path):
    folder = tmp_path / "photos"
    photo(folder / "local.jpg", 1, 1, taken=clock(100))
    photo(folder / "zoned.jpg", 0, 2, taken=clock(200, "UTC"), offset="+00:00", at=at(200, 50))
    photo(folder / "last-year.jpg", 0.5, 3, taken=clock(-3e7), at=at(400, 10))
    photo(folder / "elsewhere.jpg", 1, 4, taken=clock(300), at=at(300, 500))
    places.index([folder], study=study.folder, encoder=tiny)
    with pytest.raises(InputError, match="No walker has a model"):
        places.join(study=study.folder)
    places.train(rated, ratings=rated / "ratings.csv", person="P1", study=study.folder, encoder=tiny)

    [walk] = cli("places", "join", "--study", study.folder, "-o", tmp_path / "t.csv", "--json").json["walks"]
    assert (walk["photos_by_time"], walk["photos_by_position"]) == (2, 1)
    assert pd.read_csv(tmp_path / "t.csv")[["file", "time_s", "matched_by"]].to_numpy().tolist() == [
        ["local.jpg", 100, "time"],
        ["zoned.jpg", 200, "time"],
        ["last-year.jpg", 400, "position"],
    ]
    preference = fuse(study.folder).windows.set_index("start_s")["preference"]
    np.testing.assert_allclose(preference[[100, 200, 300, 400]], [5, 1, np.nan, 3], atol=0.5)

    early = places.join(study=study.folder, clock_offset_s=-60).photos.set_index("file")
    assert early["time_s"]["local.jpg"] == 40


def test_aerial_imagery_covers_the_stretches_with_no_photo(study, model, tiny, tmp_path):
    x, y = 274_523, 183_548  # the walk's first whole tile
    for step, green in enumerate(np.linspace(0, 1, 8)):
        photo(tmp_path / f"town/{step}.jpg", green, step, at=tile(tmp_path / "town", x + step, y + 9, green))
    lon, _ = tile(tmp_path / "town", x + 2, y, 1)
    places.index([tmp_path / "town"], study=study.folder, encoder=tiny)
    places.join(model, study=study.folder)
    windows = fuse(study.folder).windows.dropna(subset="preference")
    assert set(windows["preference_basis"]) == {"aerial"}
    assert windows["preference"].min() > 4
    assert windows["lon"].mean() == pytest.approx(lon, abs=1e-4)


def test_with_two_walkers_out_an_unplaced_photo_needs_a_folder(study, model, tiny, tmp_path, caplog):
    add_walk(study, 1, "P2")
    photo(tmp_path / "photos/whose.jpg", seed=1, taken=clock(100))
    photo(tmp_path / "photos/p2/mine.jpg", seed=2, taken=clock(100))
    places.index([tmp_path / "photos"], study=study.folder, encoder=tiny)
    landed = places.join(model, study=study.folder).photos
    assert landed[["participant", "file"]].to_numpy().tolist() == [["P2", "p2/mine.jpg"]]
    assert "several people walked" in caplog.text


def test_a_studys_privacy_zones_and_withdrawals_hold(study, rated, tiny, tmp_path):
    with (study.folder / "study.toml").open("a") as settings:
        settings.write("\n[[privacy_zones]]\nlon = 8.5\nlat = 47.4\nradius_m = 100\n")
    photo(tmp_path / "photos/home.jpg", seed=1, at=at(10), taken=clock(10))
    photo(tmp_path / "photos/park.jpg", seed=2, at=at(500))
    places.index([tmp_path / "photos"], study=study.folder, encoder=tiny)
    places.train(rated, ratings=rated / "ratings.csv", person="P1", study=study.folder, encoder=tiny)
    assert places.join(study=study.folder).photos["file"].tolist() == ["park.jpg"]
    assert places.pick(study=study.folder)["file"].tolist() == ["park.jpg"]
    mapped = places.map_preference(person="P1", study=study.folder)
    assert [each["properties"]["file"] for each in json.loads(mapped.geojson.read_text())["features"]] == [
        "park.jpg"
    ]

    withdraw("P1", study.folder, confirmed=True)
    assert not list(study.folder.rglob("places-P1*"))
    with pytest.raises(StudyError, match="withdrawn"), places.rating_page("P1", study=study.folder):
        pass


def test_withdrawal_takes_the_downloads_of_a_map_made_from_the_models_file(study, rated, tiny, tmp_path):
    photo(tmp_path / "photos/park.jpg", seed=2, at=at(500))
    places.index([tmp_path / "photos"], study=study.folder, encoder=tiny)
    trained = places.train(
        rated, ratings=rated / "ratings.csv", person="P1", study=study.folder, encoder=tiny
    )
    places.map_preference(trained.path, study=study.folder)
    withdraw("P1", study.folder, confirmed=True)
    assert not list(study.folder.rglob("places-P1*"))


def test_withdrawal_takes_a_walkers_photos_out_of_the_index_for_good(cli, study, tiny, tmp_path):
    add_walk(study, 1, "P2")
    folder = tmp_path / "photos"
    photo(folder / "on-the-walk.jpg", seed=1, taken=clock(100), at=at(100, 20))
    photo(folder / "unplaced.jpg", seed=2, taken=clock(200))
    photo(folder / "p1/undated.jpg", seed=3)
    photo(folder / "elsewhere.jpg", seed=4, taken=clock(300), at=at(300, 500))
    photo(folder / "last-year.jpg", seed=5, taken=clock(-3e7), at=at(400))
    photo(folder / "P2/together.jpg", seed=6, taken=clock(100), at=at(100))
    places.index([folder], study=study.folder, encoder=tiny)
    before = Index(study.folder).read()
    assert withdraw("P1", study.folder).photos == 3
    assert len(Index(study.folder).read()) == 6

    assert cli("withdraw", "P1", "--study", study.folder, "--yes", "--json").json["photos"] == 3
    others = ["elsewhere.jpg", "last-year.jpg", "P2/together.jpg"]
    after = Index(study.folder).read()
    assert after.table["file"].tolist() == others
    np.testing.assert_array_equal(after.vectors, before.vectors[before.table["file"].isin(others)])

    (folder / "on-the-walk.jpg").rename(folder / "renamed.jpg")
    photo(folder / "p1/found-later.jpg", seed=7)
    places.index(study=study.folder)
    assert Index(study.folder).read().table["file"].tolist() == others


def test_a_studys_buildings_are_drawn_under_their_own_city_alone(study, model, tiny, tmp_path):
    house = [[[8.5, 47.4], [8.5002, 47.4], [8.5002, 47.4002], [8.5, 47.4]]]
    (study.folder / "map.geojson").write_text(json.dumps({"type": "Polygon", "coordinates": house}))
    settings = study.folder / "study.toml"
    settings.write_text('buildings = "map.geojson"\n' + settings.read_text())
    photo(tmp_path / "here/a.jpg", seed=1, at=at(10))
    photo(tmp_path / "far/b.jpg", seed=2, at=(103.8, 1.3))
    places.index([tmp_path / "here", tmp_path / "far"], study=study.folder, encoder=tiny)
    places.map_preference(model, study=study.folder)
    maps = sorted(study.reports.glob("green_files/preference_map_*.svg"))
    assert [(' style="fill: #e2e5e9' in each.read_text("utf-8")) for each in maps] == [
        False,
        True,
    ]  # far, here
