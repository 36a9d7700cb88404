import json
import shutil

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from scipy.stats import spearmanr
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, WhiteKernel

from sensewalk import places
from sensewalk.analyses.places.active_learning import choose
from sensewalk.analyses.places.regression import KernelRegressor
from sensewalk.errors import InputError, ModelError
from support.places import ZURICH, photo, tile, tiny_encoder
from support.reports import check_shape, opening

pytestmark = pytest.mark.usefixtures("svg_only")

X, Y = 274_580, 183_590  # a tile in Zurich


def unit(rows):
    return (rows / np.linalg.norm(rows, axis=1, keepdims=True)).astype(np.float32)


def test_the_regressor_is_a_gaussian_process():
    random = np.random.default_rng(0)
    vectors = unit(random.normal(size=(150, 6)))
    ratings = 3 + np.sin(3 * vectors[:, 0]) + random.normal(0, 0.4, 150)
    ours = KernelRegressor().fit(vectors[:100], ratings[:100])
    kernel = (
        ConstantKernel() * RBF((2 * ours.gamma_) ** -0.5, "fixed")
        + WhiteKernel()
        + ConstantKernel(1e3, "fixed")
    )
    theirs = GaussianProcessRegressor(kernel).fit(vectors[:100].astype(float), ratings[:100])
    np.testing.assert_allclose(ours.predict(vectors[100:]), theirs.predict(vectors[100:]), atol=0.05)


@pytest.mark.parametrize("method", ["active", "alphabet"])
def test_the_first_picks_cover_every_kind_of_place(method):
    kinds = np.repeat(range(4), [30, 12, 12, 12])
    vectors = unit(np.eye(8)[kinds] + np.random.default_rng(0).normal(0, 0.05, (len(kinds), 8)))
    order = list(choose(vectors, method, 4))
    assert sorted(kinds[order[:4]]) == [0, 1, 2, 3]
    assert sorted(order) == list(range(len(kinds)))
    assert list(choose(vectors, method, 4, order[:3]))[:9] == order[3:12]


@pytest.mark.parametrize("name", ["me.onnx", "me.model"])
def test_train_and_predict_on_files(cli, rated, tiny, tmp_path, name):
    model, table = tmp_path / name, tmp_path / "out.csv"
    trained = cli(
        "places", "train", rated, "--ratings", rated / "ratings.csv", "-o", model, "--encoder", tiny, "--json"
    )
    assert trained.json["ratings"] == 30
    assert trained.json["spearman"] > 0.9
    for seed, (name, green) in enumerate({"a/grey.png": 0.05, "half.jpg": 0.5, "z.JPG": 0.95}.items(), 100):
        photo(tmp_path / "new" / name, green, seed)
    assert cli("places", "predict", model, tmp_path / "new", "-o", table).code == 0
    predicted = pd.read_csv(table, index_col="file")["preference"].to_dict()
    assert predicted == pytest.approx({"a/grey.png": 1, "half.jpg": 3, "z.JPG": 5}, abs=0.5)


def test_copies_and_neighbours_do_not_flatter_the_score(tiny, tmp_path):
    """Ratings are random by spot, and each spot is photographed four times, nearly alike."""
    random, rows = np.random.default_rng(0), []
    for spot in range(30):
        scene, rating = random.integers(0, 250, (4, 4, 3), np.uint8), random.integers(1, 6)
        for shot in range(4):
            Image.fromarray(scene + shot).resize((32, 32)).save(tmp_path / f"{spot}-{shot}.png")
            rows.append((f"{spot}-{shot}.png", rating, ZURICH[0] + spot / 100, ZURICH[1]))
    pd.DataFrame(rows, columns=["file", "rating", "lon", "lat"]).to_csv(tmp_path / "all.csv", index=False)
    trained = places.train(tmp_path, ratings=tmp_path / "all.csv", output=tmp_path / "m.onnx", encoder=tiny)
    assert trained.spearman < 0.3


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("file,rating\n" + "".join(f"0{n}.jpg,3\n" for n in range(9)), r"All 9 ratings .* are equal \(3\)"),
        ("file,rating\n00.jpg,1\n01.jpg,2\n02.jpg,\n", "rates 2 usable images"),
        ("file,rating\n" + "".join(f"x{n}.jpg,{n}\n" for n in range(9)), "No file in .* is among the images"),
        ("file,rating\n00.jpg,good\n", "row 2, column rating"),
        ("file,rating,person\n00.jpg,1,A\n00.jpg,2,B\n", "person="),
        ("file,rating,format_version\n00.jpg,1,2\n", "newer sensewalk"),
    ],
)
def test_ratings_that_cannot_teach_are_refused(rated, tiny, tmp_path, rows, message):
    (tmp_path / "r.csv").write_text(rows)
    with pytest.raises(InputError, match=message):
        places.train(rated, ratings=tmp_path / "r.csv", output=tmp_path / "m.onnx", encoder=tiny)
    assert not (tmp_path / "m.onnx").exists()


def test_other_weights_are_refused(model, rated, tmp_path):
    with pytest.raises(ModelError, match="train the model again"):
        places.predict(model, rated, encoder=str(tiny_encoder(tmp_path / "other.onnx", 2)))


def test_a_picked_sheet_trains_once_filled_in_and_is_never_overwritten(rated, tiny, tmp_path):
    path = tmp_path / "sheet.csv"
    places.pick(rated, count=8, encoder=tiny, output=path)
    sheet = pd.read_csv(path)
    sheet.assign(rating=sheet["file"].str[:2].astype(int)).to_csv(path, index=False)
    edited = sheet["file"][0]
    photo(rated / edited, int(edited[:2]) / 29, int(edited[:2]), at=ZURICH)  # geotagged afterwards
    trained = places.train(rated, ratings=path, output=tmp_path / "m.onnx", encoder=tiny)
    assert trained.ratings == 8
    assert spearmanr(places.predict(trained.path, rated).table["preference"], range(30)).statistic > 0.9
    with pytest.raises(InputError, match="may hold ratings"):
        places.pick(rated, encoder=tiny, output=path)


@pytest.fixture
def town(tmp_path):
    """Two rows of tiles that grow more likeable eastwards. Only the northern row has photos."""
    for step, green in enumerate(np.linspace(0, 1, 8)):
        photo(
            tmp_path / f"town/{step}.jpg", green, 200 + step, at=tile(tmp_path / "town", X + step, Y, green)
        )
        tile(tmp_path / "town", X + step, Y + 1, green)
    return tmp_path / "town"


def test_the_map_combines_views_and_aerial_fills_the_gaps(cli, model, town, tiny, tmp_path):
    photo(town / "<img src=x onerror=alert(1)>.jpg", 1, 300, at=ZURICH)
    photo(town / "nowhere.jpg", 1, 301)
    places.index([town], study=tmp_path, city="<b>Town</b>", encoder=tiny)
    result = cli("places", "map", model, "--study", tmp_path, "--json").json
    assert (result["places"], result["without_position"]) == (17, 1)

    features = json.loads((tmp_path / "reports/green.geojson").read_text())["features"]
    table = pd.json_normalize(features).rename(columns=lambda name: name.rpartition(".")[2])
    both, aerial, street = (table[table["basis"] == basis] for basis in ("both", "aerial", "street"))
    assert (len(both), len(aerial)) == (8, 8)
    assert street["coordinates"].item() == pytest.approx(ZURICH)
    means = (both["street_preference"] + both["aerial_preference"]) / 2
    np.testing.assert_allclose(both["preference"], means, atol=1e-3)
    west_to_east = aerial.sort_values("file")["preference"]
    np.testing.assert_allclose(west_to_east, np.linspace(1, 5, 8), atol=0.7)

    page = (tmp_path / "reports/green.html").read_text()
    assert "&lt;img src=x" in page
    assert "<img src=x" not in page
    assert "<b>Town" not in page
    check_shape(tmp_path / "reports/green.html", "Cities of Indexes")
    assert "1 of the 26 images" in opening(tmp_path / "reports/green.html")[2]


def test_an_aerial_head_travels_to_a_city_with_no_photos(model, rated, town, tiny, tmp_path, caplog):
    for step in range(3):
        tile(tmp_path / "far", 1000 + step, Y, step / 2)
    assert set(places.predict(model, tmp_path / "far").table["head"]) == {"street"}
    assert "rough guess" in caplog.text

    places.index([rated, town, shutil.copytree(rated, tmp_path / "copy")], study=tmp_path, encoder=tiny)
    trained = places.train(ratings=rated / "ratings.csv", output=tmp_path / "two.onnx", study=tmp_path)
    assert trained.heads["aerial"].examples == 8
    far = places.predict(trained.path, tmp_path / "far").table
    assert set(far["head"]) == {"aerial"}
    np.testing.assert_allclose(far["preference"], [1, 3, 5], atol=0.7)


def test_nothing_to_map_is_said(model, rated, tiny, tmp_path):
    places.index([rated], study=tmp_path, encoder=tiny)
    with pytest.raises(InputError, match="has a position"):
        places.map_preference(model, study=tmp_path)


def test_more_like_this_gives_other_spots(cli, town, tiny, tmp_path):
    photo(town / "again.jpg", 1, 400, at=tile(town, X + 7, Y, 1))
    places.index([town], study=tmp_path, encoder=tiny)
    found = cli("places", "like", "7.jpg", "-n", 2, "--study", tmp_path, "--json").json["matches"]
    assert [each["file"] for each in found] == ["6.jpg", "5.jpg"]
    holiday = photo(tmp_path / "holiday.png", 0, 401)
    assert places.like(holiday, study=tmp_path, output=tmp_path / "like.html")["file"][0] == "0.jpg"
    check_shape(tmp_path / "like.html")
    assert opening(tmp_path / "like.html")[0].startswith("0.jpg, in town, looks most like")


def test_cities_share_one_alphabet(cli, tiny, tmp_path):
    for city, lon in (("a", 8), ("b", 9)):
        for n in range(12):
            photo(tmp_path / f"{city}/{n % 2}-{n}.jpg", n % 2, 100 * lon + n, at=(lon + n / 1000, 47))
    places.index([tmp_path / "a", tmp_path / "b"], study=tmp_path, encoder=tiny)
    result = cli("places", "alphabet", "--words", 2, "--size", 4, "--study", tmp_path, "--json").json
    table = pd.read_csv(result["table"])
    assert table.groupby([table["file"].str[0], "word"]).size().tolist() == [12, 12]
    assert table["word"].nunique() == 2
    assert table.groupby("character")["colour"].nunique().max() == 1
    assert Image.open(result["mosaics"][0]).height == 4 * 160
    check_shape(tmp_path / "reports/alphabet.html", "Cities of Indexes")
    assert "a and b overlap by 100%" in opening(tmp_path / "reports/alphabet.html")[0]


def test_a_pyramid_is_mapped_at_its_finest_zoom(model, tiny, tmp_path):
    tile(tmp_path / "tiles", X // 2, Y // 2, 0.1, zoom=18)
    tile(tmp_path / "tiles", X // 2 + 1, Y // 2, 0.2, zoom=18)
    for x, y in np.ndindex(2, 2):
        tile(tmp_path / "tiles", X + x, Y + y, 0.5)
    places.index([tmp_path / "tiles"], study=tmp_path, encoder=tiny)
    mapped = places.map_preference(model, study=tmp_path).places
    assert sorted(mapped["file"].str[:2]) == ["18", "19", "19", "19", "19"]
    assert set(mapped["basis"]) == {"aerial (untrained)"}


def test_results_replace_earlier_results_and_never_the_users_files(model, rated, tiny, tmp_path):
    table = tmp_path / "town.csv"
    table.write_text("file,lon,lat\n00.jpg,8.54,47.37\n")
    (tmp_path / "town.geojson").write_text('{"type": "FeatureCollection", "features": []}')
    ratings = (rated / "ratings.csv").rename(tmp_path / "ratings.txt")
    before = {path: path.read_bytes() for path in (table, tmp_path / "town.geojson", ratings)}
    places.index([rated], study=tmp_path, positions=table, encoder=tiny)
    for command in (
        lambda: places.map_preference(model, study=tmp_path, output=tmp_path / "town.html"),
        lambda: places.alphabet(study=tmp_path, output=tmp_path / "town.html"),
        lambda: places.predict(model, rated, positions=table, output=table),
        lambda: places.train(rated, ratings=ratings, output=ratings, encoder=tiny),
    ):
        with pytest.raises(InputError, match=r"would replace|same name|table's name"):
            command()
    assert {path: path.read_bytes() for path in before} == before
    first, second = (places.map_preference(model, study=tmp_path).geojson for _ in range(2))
    assert first == second
    assert len(json.loads(second.read_text())["features"]) == 1


def test_aerial_pictures_with_no_georeference_can_be_picked(rated, tiny):
    assert len(places.pick(rated, view="aerial", count=7, encoder=tiny)) == 7
