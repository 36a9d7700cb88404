"""The console's server, without a browser. Every address here is a loopback address."""

import socket
import threading
from types import SimpleNamespace
from urllib.parse import urlsplit

import pytest

import sensewalk as sw
from sensewalk.console import actions
from sensewalk.console.rehearsal import rehearsal_of
from sensewalk.errors import InputError, StudyError
from sensewalk.kit import fleet
from sensewalk.study.sheets.sheet import LABELS, RATINGS
from sensewalk.study.stored import read_record, write_record
from sensewalk.support.web import network_address
from sensewalk.workflows.field_sheets import correct_participant
from support.consoles import ask, card_when, mark_for, marks_in, state_when
from support.studies import add_walk
from support.wearables import record, wait_for_recording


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


def test_the_phones_network_is_told_from_the_computers_other_interfaces(monkeypatch):
    def interfaces(addresses):
        listed = {
            name: [SimpleNamespace(family=socket.AF_INET6 if ":" in at else socket.AF_INET, address=at)]
            for name, at in addresses.items()
        }
        states = {name: SimpleNamespace(isup=name != "unplugged") for name in addresses}
        monkeypatch.setattr("psutil.net_if_addrs", lambda: listed)
        monkeypatch.setattr("psutil.net_if_stats", lambda: states)

    others = {
        "lo": "127.0.0.1",
        "docker0": "172.17.0.1",
        "vEthernet (WSL)": "172.28.0.1",
        "utun3": "10.8.0.2",
    }
    others |= {"unplugged": "192.168.0.5", "en1": "169.254.3.3", "awdl0": "fe80::1"}
    interfaces(others)
    with pytest.raises(InputError, match="on no local network"):
        network_address()
    interfaces(others | {"Wi-Fi": "172.20.10.2"})
    assert network_address() == "172.20.10.2"
    interfaces(others | {"Wi-Fi": "172.20.10.2", "eth0": "10.0.0.7"})
    with pytest.raises(InputError, match=r"as 172\.20\.10\.2 and 10\.0\.0\.7"):
        network_address()


def test_what_a_phone_sends_late_follows_a_corrected_id_and_a_withdrawal(study):
    add_walk(study, 1, "P10")
    (session,) = [each.id for each in sw.list_sessions(study)]
    card = {"name": "anna", "session": {"name": session, "participant": "P10"}}
    correct_participant(study, [session], "P01", was="P10")
    with sw.serve(study) as console:
        ask(console.url, "mark", mark_for(card, "1", kind="checkpoint", answers={"calm": 2}))
        state_when(console.url, lambda state: LABELS.rows(study))
        assert [row["participant"] for row in RATINGS.rows(study) + LABELS.rows(study)] == ["P01", "P01"]
        sw.withdraw("P01", study, confirmed=True)
        late = mark_for(card, "2", kind="checkpoint", answers={"calm": 3})
        assert "has withdrawn" in ask(console.url, "mark", late)[1]["error"]
    assert not RATINGS.rows(study) and not LABELS.rows(study) and not list(study.console_notes.iterdir())


@pytest.mark.soak
def test_a_command_waits_for_a_device_on_which_the_console_works(study, plug_in, monkeypatch):
    has_port = threading.Event()

    def hold_the_port(device):
        has_port.set()
        threading.Event().wait(4)  # longer than a command waits for a port that is busy

    def slow_sync(study, target):
        fleet.on_each(study, target, hold_the_port)
        return "Synced."

    monkeypatch.setattr(actions, "_sync", slow_sync)
    port = plug_in("anna").port
    sw.start(study, participant="P01")
    with sw.serve(study) as console:
        for target in (sw.Target("anna"), sw.Target(port=port)):
            card_when(console.url, "anna", lambda card: card["is_live"] and not is_working(card))
            has_port.clear()
            ask(console.url, "press", {"actions": ["sync"], "devices": {"anna": None}})
            assert has_port.wait(60)
            assert sw.mark(study, target, text="from a terminal").results["anna"]


def is_working(card):
    return any(job["state"] in ("waiting", "running") for job in card["jobs"])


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
        assert ask(url, "mark", mark_for(card, too_long_for_a_device := "犬" * 100))[0] == 200

        for _ in range(2):
            ask(url, "press", {"actions": ["stop", "sync"], "devices": {"anna": card["session"]["name"]}})
        card_when(url, "anna", lambda card: card["synced"])
    assert {name: sorted(texts) for name, texts in marks_in(study).items()} == {
        "anna": ["1", "Crossing", "from a terminal", too_long_for_a_device]
    }
    assert [(row["participant"], row["rating_calm"]) for row in RATINGS.rows(study)] == [("P01", "4")]


@pytest.mark.soak
def test_a_walk_outlives_the_console_but_not_a_withdrawal(study, plug_in):
    with plug_in("anna"):
        sw.start(study, participant="Walker-7")
        with sw.serve(study) as first:
            card_when(first.url, "anna", lambda card: card["is_live"] and card["signals"])
    with sw.serve(study) as second:
        assert second.url == first.url
        card = card_when(second.url, "anna", lambda card: not card["link"])
        ask(second.url, "mark", mark_for(card, "Crossing"))
    with sw.serve(study) as third:  # from its marks the page counts the checkpoints
        assert [mark["text"] for mark in ask(third.url, "state")[1]["marks"]] == ["Crossing"]
    assert [(row["participant"], row["label"]) for row in LABELS.rows(study)] == [("Walker-7", "Crossing")]
    sw.withdraw("walker-7", study, confirmed=True)
    assert not any(b"Walker" in note.read_bytes() for note in study.console_notes.iterdir())


@pytest.mark.soak
def test_a_mark_whose_delivery_a_crash_cut_short_counts_once(study, plug_in):
    wearable = plug_in("anna")
    sw.start(study, participant="P01")
    with sw.serve(study) as console:
        card = card_when(
            console.url, "anna", lambda card: card["link"] and card["session"]["elapsed_ms"] > 2000
        )
        ask(console.url, "mark", mark_for(card, "Crossing"))
        state_when(console.url, lambda state: state["marks"][0]["state"] == "device")
    (note,) = study.console_notes.glob("*.json")
    write_record(note, read_record(note) | {"state": "waiting"})
    with sw.serve(study):
        assert len(LABELS.rows(study)) == 1
    wait_for_recording(wearable.port, 4)
    sw.stop(study)
    sw.sync(study)
    assert marks_in(study) == {"anna": ["Crossing"]}


@pytest.mark.soak
def test_a_recording_in_which_a_sensor_gave_nothing_is_not_good(study, tmp_path):
    with sw.simulate_backpack(tmp_path / "pack", speed=5, faults=[("light", "unplugged", 0, 1e6)]) as pack:
        sw.flash(study, sw.Target(port=pack.port), name="pack")
        record(study, pack, 60)
        sw.sync(study)
    with sw.serve(study) as console:
        (recording,) = state_when(console.url, lambda state: state["recordings"])["recordings"]
    assert "No light was recorded." in recording["faults"] and "sound level" in recording["good"]
    assert not recording["is_too_short"]


@pytest.mark.soak
def test_a_recording_that_ends_before_the_dust_sensor_is_warm_is_called_too_short(study, tmp_path):
    with sw.simulate_backpack(tmp_path / "pack") as pack:
        sw.flash(study, sw.Target(port=pack.port), name="pack")
        record(study, pack, 3)
        sw.sync(study)
    with sw.serve(study) as console:
        (recording,) = state_when(console.url, lambda state: state["recordings"])["recordings"]
    assert recording["is_too_short"] and "Record for a minute" in recording["faults"][0]


def test_a_rehearsal_needs_no_study_and_takes_over_no_folder(tmp_path):
    rehearsal = rehearsal_of(tmp_path)
    assert rehearsal.folder == tmp_path / "rehearsal" and rehearsal.settings.field_day.questions
    assert rehearsal_of(tmp_path).settings.id == rehearsal_of(rehearsal.folder).settings.id
    sw.init(tmp_path / "river-rehearsal")
    with pytest.raises(StudyError, match="holds something else"):
        rehearsal_of(sw.init(tmp_path / "river").folder)
