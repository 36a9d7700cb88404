import http.client
import json
import shutil

import pandas as pd
import pytest
from playwright.sync_api import expect, sync_playwright

from sensewalk import places
from sensewalk.analyses.places.model import check_up_to_date
from sensewalk.errors import InputError, ModelError
from sensewalk.workflows.withdraw import withdraw
from support.places import photo, tile
from support.reports import QUIET
from support.studies import new_study


@pytest.fixture(scope="module")
def browser(chromium):
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture
def page(browser):
    expect.set_options(timeout=30_000)
    with browser.new_context(has_touch=True) as context:
        yield context.new_page()


@pytest.fixture
def study(rated, tiny, tmp_path):
    places.index([rated], study=tmp_path, encoder=tiny)
    return tmp_path


def shown(page):
    expect(page.locator("body")).to_have_attribute("aria-busy", "false")
    return page.locator("#file").text_content()


def saved(study, person="Ada"):
    table = pd.read_csv(study / f"places/ratings/{person}.csv")
    return list(zip(table["file"], table["rating"].fillna(0), strict=True))


def test_a_sitting_with_keys_taps_undo_and_a_restart(page, study, cli):
    with places.rating_page("Ada", study=study, count=6) as server:
        page.goto(server.url)
        first = shown(page)
        assert page.locator("#picture").evaluate("image => image.naturalWidth") == 48
        expect(page.locator("#undo")).to_be_disabled()
        page.keyboard.press("4")
        second = shown(page)
        assert saved(study) == [(first, 4)]
        page.get_by_text("Not much").tap()
        shown(page)
        expect(page.locator("#count")).to_have_text("2 of 6")
        page.keyboard.press("u")
        assert shown(page) == second
        assert saved(study) == [(first, 4)]
        page.keyboard.press("s")
        third = shown(page)
    page.keyboard.press("5")
    expect(page.locator("#message")).to_contain_text("Not saved")

    with places.rating_page("ada", study=study, count=6) as server:
        page.goto(server.url)
        assert shown(page) == third
        expect(page.locator("#count")).to_have_text("1 of 6")
        for expected in (second, first):
            page.keyboard.press("Backspace")
            assert shown(page) == expected
        for _ in range(6):
            page.keyboard.press(str(1 + int(shown(page)[:2]) // 6))
        expect(page.locator("#message")).to_contain_text("enough for a model")
    assert len(dict(saved(study))) == 6

    for file in (study / "rated").glob("*.jpg"):  # ratings follow the picture, not its name
        file.rename(file.with_name(f"renamed-{file.name}"))
    places.index(study=study)
    trained = cli("places", "train", "--person", "ADA", "--study", study, "--json").json
    assert trained["ratings"] == 6
    predicted = places.predict(trained["path"], study / "rated").table["preference"]
    assert predicted.iloc[-1] > predicted.iloc[0] + 2


def test_a_file_name_stays_text_and_the_end_is_shown(page, tiny, tmp_path):
    name = "=1+1,\"<img src=x onerror=document.title='run'>.jpg"
    places.index([photo(tmp_path / "photos" / name).parent], study=tmp_path, encoder=tiny)
    with places.rating_page("Ada", study=tmp_path) as server:
        page.goto(server.url)
        assert shown(page) == name
        assert page.locator("img").count() == 1
        page.keyboard.press("3")
        expect(page.locator("#message")).to_contain_text("last image")
    assert saved(tmp_path) == [(f"'{name}", 3)]


def ask(server, route, body=None, *, secret=None, **headers):
    connection = http.client.HTTPConnection("127.0.0.1", server.port)
    headers = {"Content-Type": "application/json"} | {k.replace("_", "-"): v for k, v in headers.items()}
    path = f"/{secret or server.secret}/{route}"
    connection.request("GET" if body is None else "POST", path, body and json.dumps(body), headers)
    with connection.getresponse() as response:
        return response.status


def test_only_the_page_itself_is_served(study):
    with places.rating_page("Ada", study=study) as server:
        assert server.url.startswith("http://127.0.0.1:") and not server.phone_url
        answer = {"image": server.session.state()["image"], "rating": 5}
        assert ask(server, "image/0", secret="guess") == 403
        assert ask(server, "rate", answer, secret="guess") == 403
        assert ask(server, "state", Host=f"other.example:{server.port}") == 403
        assert ask(server, "rate", answer, Origin="https://other.example") == 403
        assert ask(server, "rate", answer, Content_Type="text/plain") == 403
        assert ask(server, "../index.parquet") == ask(server, "image/30") == 404
        for rating in (0, 6, 2.5, "5", True):
            assert ask(server, "rate", answer | {"rating": rating}) == 400
        assert server.session.rated == 0
        assert ask(server, "rate", answer) == 200
        assert ask(server, "rate", answer) == 409  # as from a second tab
    assert len(saved(study)) == 1


def test_people_are_kept_apart(study):
    with places.rating_page("Ada", study=study) as ada, places.rating_page("Bo", study=study) as bo:
        ada.session.answer(ada.session.state()["image"], 5)
        assert (ada.session.rated, bo.session.rated) == (1, 0)
        with pytest.raises(InputError, match="already rating"), places.rating_page("Ada", study=study):
            pass
    with pytest.raises(InputError, match="cannot name"), places.rating_page("../Ada", study=study):
        pass


def test_a_double_tap_rates_one_photo(page, study):
    with places.rating_page("Ada", study=study) as server:
        page.goto(server.url)
        first = shown(page)
        # Timed in the page, from the moment when the next photo is there.
        page.evaluate(
            """() => new MutationObserver((_, observer) => {
                observer.disconnect();
                setTimeout(() => document.querySelector("[data-rating='4']").click(), 100);
            }).observe(document.getElementById("file"), { childList: true })"""
        )
        page.get_by_text("Quite").click()
        expect(page.locator("#last")).to_have_text("Saved 4 for the last one.")
        shown(page)
        page.keyboard.press("Enter")
        shown(page)
    assert saved(study) == [(first, 4)]


def test_enough_is_said_only_of_ratings_that_make_a_model(page, study):
    with places.rating_page("Ada", study=study, count=3) as server:
        for ratings, said in ([3, 3, 3], "needs 5 ratings"), ([3, 3], "that differ"), ([4], "enough"):
            for rating in ratings:
                rate(server, rating)
            page.goto(server.url)
            expect(page.locator("#message")).to_contain_text(said)
    assert places.train(person="Ada", study=study).ratings == 6


def test_ratings_of_the_street_do_not_count_for_the_view_from_above(study):
    for x in range(6):
        tile(study / "tiles", 274_000 + x, 183_000, x / 6)
    places.index([study / "tiles"], study=study)
    with places.rating_page("Ada", study=study, view="street", count=5) as server:
        for rating in range(1, 6):
            rate(server, rating)
    with places.rating_page("Ada", study=study, view="aerial", count=5) as server:
        state = server.session.state()
    assert (state["rated"], state["goal"]) == (0, 5) and state["lack"]


@pytest.mark.soak
@pytest.mark.parametrize(("width", "height"), [(390, 664), (844, 340), (568, 260)])
def test_on_a_phone_the_photo_is_large_and_every_button_in_view(page, study, width, height):
    page.set_viewport_size({"width": width, "height": height})
    with places.rating_page("Ada", study=study, count=1) as server:
        page.goto(server.url)
        shown(page)
        page.get_by_text("Quite").tap()
        expect(page.locator("#message")).to_contain_text("All is saved")
        assert page.locator("#picture").bounding_box()["height"] > 0.7 * min(width, height)
        for button in page.get_by_role("button").all():
            expect(button).to_be_in_viewport(ratio=0.99)


def rate(server, rating):
    return ask(server, "rate", {"image": server.session.state()["image"], "rating": rating})


def test_corrections_to_the_file_stand_while_the_page_is_open(study):
    with places.rating_page("Ada", study=study) as server:
        for rating in (1, 2, 3):
            rate(server, rating)
        table = pd.read_csv(path := study / "places/ratings/Ada.csv")
        table.assign(rating=[5, 2, 3], remark="checked").drop(index=1).to_csv(path, sep=";", index=False)
        rate(server, 4)
        assert [rating for _, rating in saved(study)] == [5, 3, 4] and server.session.rated == 3
        assert list(pd.read_csv(path)["remark"].dropna()) == ["checked"] * 2

        shown_now = server.session.state()["image"]
        path.write_text(faulty := "file,rating\na.jpg,good\n")
        assert ask(server, "rate", {"image": shown_now, "rating": 1}) == 410 and path.read_text() == faulty


def test_an_open_page_does_not_bring_back_someone_who_withdrew(rated, tiny, tmp_path):
    study = new_study(tmp_path / "study")
    places.index([rated], study=study, encoder=tiny)
    with places.rating_page("Ada", study=study) as server:
        rate(server, 4)
        answer = {"image": server.session.state()["image"], "rating": 5}
        withdraw("Ada", study, confirmed=True)
        assert ask(server, "rate", answer) == ask(server, "undo", answer) == 410
    assert not list(study.folder.glob("places/ratings/*.csv"))


def test_a_photo_that_cannot_be_shown_is_nobodys_skip(study):
    photos = sorted((study / "rated").glob("*.jpg"))
    for path in photos[2:]:
        path.unlink()
    photos[1].write_bytes(b"damaged since it was indexed")
    with places.rating_page("Ada", study=study) as server:
        while (image := server.session.state()["image"]) is not None:
            rate(server, 3 if ask(server, f"image/{image}") == 200 else None)
    assert saved(study) == [(photos[0].name, 3)]


def test_a_model_that_is_older_than_its_ratings_is_not_used(study):
    with places.rating_page("Ada B", study=study) as server:
        for rating in (1, 2, 3, 4, 5):
            rate(server, rating)
        model = places.train(person="Ada B", study=study).path
        rate(server, None)
        check_up_to_date(model)
        rate(server, 5)
    with pytest.raises(ModelError, match=r"places.train\(person='Ada B'"):
        places.map_preference(person="Ada B", study=study)
    with pytest.raises(ModelError, match="have changed"):
        places.map_preference(model, study=study)
    with pytest.raises(ModelError, match="have changed"):
        places.predict(model, study / "rated")
    assert len(places.predict(shutil.copy(model, study / "kept.onnx"), study / "rated").table)
