"""The console's server, without a browser. Every address here is a loopback address."""

import socket
from urllib.parse import urlsplit

import pytest

import sensewalk as sw
from sensewalk.errors import InputError, StudyError
from sensewalk.study.sheets.sheet import RATINGS
from support.consoles import ask, card_when, mark_for, marks_in, state_when


def test_without_the_secret_or_from_another_site_nothing_is_served(study):
    with sw.serve(study) as console:
        assert console.url.startswith("http://127.0.0.1:") and not console.phone_url
        stranger = console.url.replace(console.secret, "guess")
        for route in ("", "state", "page.js", "phone", "bokeh/bokeh.min.js"):
            assert (ask(console.url, route)[0], ask(stranger, route)[0]) == (200, 403)
        assert ask(console.url, "state", Host=f"other.example:{console.port}")[0] == 403
        assert ask(console.url, "radio", {"ble": True}, Origin="https://other.example")[0] == 403
        assert ask(console.url, "radio", {"ble": True}, Content_Type="text/plain")[0] == 403
        assert ask(console.url, "radio", {"ble": "yes"})[0] == 400
        assert ask(console.url, "../app.py")[0] == ask(console.url, "..%2Fapp.py")[0] == 404
        assert not ask(console.url, "state")[1]["ble"]
        with pytest.raises(StudyError, match=console.secret), sw.serve(study):
            pass
    with sw.serve(study) as again:
        assert again.secret != console.secret


def test_a_phone_is_served_only_on_request(study):
    try:
        socket.create_server(("127.0.0.2", 0)).close()
    except OSError:
        pytest.skip("this computer has no second loopback address")
    with sw.serve(study) as console, pytest.raises(ConnectionError):
        ask(console.url.replace("127.0.0.1", "127.0.0.2"), "state")
    with sw.serve(study, phone_address="127.0.0.2") as console:
        assert urlsplit(console.phone_url).hostname == "127.0.0.2"
        assert ask(console.phone_url, "phone")[1]["url"] == console.phone_url
        assert ask(console.phone_url.replace(console.secret, "guess"), "phone")[0] == 403
    with pytest.raises(InputError, match="not an address"), sw.serve(study, phone_address="my phone"):
        pass


def test_a_faulty_question_is_named_and_the_last_good_settings_stay(study):
    toml = study.folder / "study.toml"
    with sw.serve(study) as console:
        toml.write_text(toml.read_text().replace('name = "calm"', 'name = "calm", highest = 100'))
        state = state_when(console.url, lambda state: state["troubles"])
    assert "2 to 11 answers" in state["troubles"][0]
    assert [question["highest"] for question in state["field_day"]["questions"]] == [5]


def test_what_is_sent_twice_is_done_once(study, plug_in):
    plug_in("anna", speed=3)
    with sw.serve(study) as console:
        url = console.url
        card_when(url, "anna", lambda card: card["link"])
        for _ in range(2):
            assert ask(url, "start", {"participant": "P01", "devices": ["anna"]})[0] == 200
        assert "P01" in ask(url, "start", {"participant": "P02", "devices": ["anna"]})[1]["error"]
        card = card_when(url, "anna", lambda card: card["session"] and card["session"]["elapsed_ms"] > 2000)

        crossing, visit = mark_for(card, "Crossing"), {"text": "1", "kind": "checkpoint"}
        for mark in (
            *(crossing, crossing, mark_for(card, "Crossing")),
            mark_for(card, **visit, ago_ms=1100),
            mark_for(card, **visit, answers={"calm": 2}),
            mark_for(card, **visit, answers={"calm": 4}),
        ):
            assert ask(url, "mark", mark)[0] == 200
        assert ask(url, "mark", mark_for(card, **visit, answers={"calm": 6}))[0] == 409
        state_when(url, lambda state: all(mark["state"] == "device" for mark in state["marks"]))
        sw.mark(study, text="from a terminal")

        for _ in range(2):
            ask(url, "press", {"actions": ["stop", "sync"], "devices": {"anna": card["session"]["name"]}})
        card_when(url, "anna", lambda card: card["synced"])
    assert {name: sorted(texts) for name, texts in marks_in(study).items()} == {
        "anna": ["1", "Crossing", "from a terminal"]
    }
    assert [(row["participant"], row["rating_calm"]) for row in RATINGS.rows(study)] == [("P01", "4")]
