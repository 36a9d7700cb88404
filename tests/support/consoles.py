"""Asks a console what its page would ask."""

import http.client
import json
import secrets
from urllib.parse import urlsplit

import sensewalk as sw
from support.wearables import wait_until


def ask(url, route, body=None, **headers):
    """The status, and the reply if it is JSON."""
    address = urlsplit(url)
    connection = http.client.HTTPConnection(address.netloc)
    headers = {"Content-Type": "application/json"} | {k.replace("_", "-"): v for k, v in headers.items()}
    connection.request(
        "GET" if body is None else "POST", address.path + route, body and json.dumps(body), headers
    )
    with connection.getresponse() as response:
        content = response.read()
        return response.status, json.loads(content) if "json" in response.headers["Content-Type"] else None


def state_when(url, condition):
    return wait_until(lambda: condition(state := ask(url, "state")[1]) and state)


def card_when(url, name, condition):
    def matching(state):
        return [card for card in state["devices"] if card["name"] == name and condition(card)]

    return matching(state_when(url, matching))[0]


def mark_for(card, text, **fields):
    session = card["session"]
    to = [{"device": card["name"], "session": session["name"], "participant": session["participant"]}]
    return {"tap": secrets.token_hex(12), "ago_ms": 0, "to": to, "text": text} | fields


def marks_in(study):
    """By device, what its synced session holds, the sheets included."""
    return {
        session.id.partition("-")[0]: [
            mark.text for mark in sw.read_session(study, session).marks if mark.kind != "phase"
        ]
        for session in sw.list_sessions(study)
    }
