"""What the map of preference claims, and how far it says to trust it. The photos are synthetic."""

from copy import copy

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from scipy.spatial.distance import pdist

from sensewalk import places
from sensewalk.analyses.places.catalogue import BOUNDS
from sensewalk.analyses.places.index import Index
from sensewalk.analyses.places.model import PreferenceModel
from sensewalk.analyses.places.personal_alphabet import personal_alphabet, rating_probabilities
from sensewalk.analyses.places.ratings import ratings_path
from sensewalk.analyses.places.report.city_figure import preference_figure
from sensewalk.analyses.places.report.preference_words import finding, trust_in
from sensewalk.analyses.places.trust import city_trust
from support.places import photo
from support.reports import check_in_browser, opening


@pytest.fixture(scope="module")
def mapped(tiny, tmp_path_factory):
    """Green is liked in Home, but for one photo. Away was never rated, and is red."""
    folder, greens = tmp_path_factory.mktemp("cities"), np.linspace(0, 1, 30)
    for n, green in enumerate(greens):
        photo(folder / f"Home/{n}.jpg", green, n, at=(8 + n / 300, 47))
    for n in range(2):
        path = photo(folder / f"Away/red{n}.jpg", at=(9 + n / 300, 47))
        Image.new("RGB", (48, 32), (250, 20 * n, 0)).save(path, exif=Image.open(path).getexif())
    ratings = pd.DataFrame({"file": [f"{n}.jpg" for n in range(30)], "rating": 1 + np.round(4 * greens)})
    ratings.loc[27, "rating"] = 1
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SENSEWALK_CACHE", str(folder / "cache"))
        places.index([folder / "Home", folder / "Away"], study=folder, encoder=tiny)
        model = places.train(ratings=ratings, output=folder / "me.onnx", study=folder).path
        return places.map_preference(model, study=folder), PreferenceModel(model)


def test_a_city_is_trusted_only_as_far_as_it_was_rated(mapped):
    result, model = mapped
    home, away = (result.cities.set_index("city").loc[name] for name in ("Home", "Away"))
    assert (home["trust"], home["rated_images"], home["unlike_percent"]) == ("tested", 30, 0)
    assert home["error"] == pytest.approx(model.scores["street"].error, abs=1e-5)
    assert (away["trust"], away["rated_images"], away["unlike_percent"]) == ("untested", 0, 100)
    answer, how_sure, _ = opening(result.page)
    assert "like best is in Home" in answer and "untested, for lack of ratings, in Away" in how_sure
    assert "Away: untested" in (result.page.parent / "me_files/preference_map_Away.svg").read_text("utf-8")


def test_a_place_that_was_rated_low_is_not_listed_as_liked(mapped):
    result, _ = mapped
    assert "27.jpg" in result.places["file"][:6].tolist()
    best = pd.read_csv(result.page.parent / "me_files/most_liked_Home.csv")["file"].tolist()
    assert len(best) == 6 and "27.jpg" not in best


@pytest.mark.usefixtures("svg_only")
def test_random_ratings_claim_nothing(rated, tiny, tmp_path):
    table = pd.DataFrame(
        {"file": [f"{n:02}.jpg" for n in range(30)], "lon": 8 + np.arange(30) / 300, "lat": 47}
    )
    table.to_csv(tmp_path / "positions.csv", index=False)
    places.index([rated], study=tmp_path, positions=tmp_path / "positions.csv", encoder=tiny)
    ratings = table.assign(rating=np.random.default_rng(1).integers(1, 6, 30))
    result = places.map_preference(
        places.train(ratings=ratings, output=tmp_path / "m.onnx", study=tmp_path).path, study=tmp_path
    )
    assert result.cities["trust"].tolist() == ["poor"] and "do not yet show" in opening(result.page)[0]


def test_small_differences_look_small_and_no_dot_or_number_hides_another():
    random = np.random.default_rng(0)
    table = pd.DataFrame(
        random.normal((8, 47, 3), (0.001, 0.001, 0.03), (500, 3)), columns=["lon", "lat", "preference"]
    )
    table = table.assign(**dict.fromkeys(BOUNDS, np.nan))
    table.loc[:5, ["lon", "lat"]] = 8, 47
    figure = preference_figure(table, [1, 5], "", numbered=table.index[:6])
    figure.draw_without_rendering()
    dots = figure.axes[0].collections[-1]
    assert np.ptp(dots.get_facecolors(), axis=0).max() < 0.06
    assert pdist(dots.get_offsets()).min() >= 0.999 * dots.get_widths().max()
    numbers = [text.get_bbox_patch().get_window_extent() for text in figure.axes[0].texts[-6:]]
    assert all(box.count_overlaps(numbers) == 1 for box in numbers)


def test_the_colours_span_the_rating_pages_scale_if_someone_used_a_part_of_it(rated, tiny, tmp_path):
    places.index([rated], study=tmp_path, encoder=tiny)
    path = ratings_path(tmp_path, "Ada")
    path.parent.mkdir(parents=True)
    pd.read_csv(rated / "ratings.csv").eval("rating = (rating + 1) // 2").to_csv(path, index=False)
    model = PreferenceModel(places.train(person="Ada", study=tmp_path).path)
    assert (model.scale, model.full_scale) == ([1, 3], [1, 5])


def test_a_model_that_did_not_record_its_ratings_is_of_unknown_trust(mapped):
    result, model = mapped
    earlier = copy(model)
    earlier.rated = model.rated[:0]
    trust = city_trust(earlier, Index(result.page.parents[1]).read())
    assert set(trust["trust"]) == {"unknown"} and "Train it again" in trust_in(trust.iloc[0])
    assert "middle of your scale" in finding(earlier, trust, result.places[:0])


def test_the_personal_alphabet_runs_from_least_to_most_liked():
    predicted = np.random.default_rng(0).uniform(1, 5, 200)
    alphabet = personal_alphabet(predicted, 0.5, [1, 5])
    assert np.all(np.diff(alphabet.characters[np.argsort(predicted)]) >= 0) and len(alphabet.summary) > 8
    assert alphabet.probabilities.argmax(axis=1)[[0, -1]].tolist() == [0, 4]
    assert personal_alphabet(np.full(3, 2.0), 0.5, [1, 5]).characters.tolist() == [1, 1, 1]
    # A normal distribution whose mean absolute deviation is 0.5 has 57.5 % of its mass within 0.5.
    [chances] = rating_probabilities(np.array([3.0]), 0.5, alphabet.levels)
    assert chances[2] == pytest.approx(0.575, abs=0.001) and chances.sum() == pytest.approx(1)


@pytest.mark.slow
def test_the_pages_read_in_a_browser(mapped, chromium):
    page = mapped[0].page
    check_in_browser(chromium, page)
    check_in_browser(chromium, places.alphabet(study=page.parents[1]).page)
