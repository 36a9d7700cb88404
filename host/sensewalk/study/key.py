"""The study's key. It lives with the user, not in the folder, so that a copy of a study does not carry it."""

import base64
import binascii
import hashlib
import os
import secrets
import textwrap
from pathlib import Path

import platformdirs

from sensewalk.errors import InputError, StudyError
from sensewalk.study.folder import Study
from sensewalk.study.stored import read_record, record_text
from sensewalk.support.files import replacing

_KEY_BYTES = 16
_CHECK_BYTES = 4
_REMEDY = "Run `sensewalk key` on a computer that has it, and `sensewalk key --enrol` here."


def key_path(study: Study) -> Path:
    folder = os.environ.get("SENSEWALK_KEYS") or platformdirs.user_config_path("sensewalk") / "keys"
    return Path(folder, f"{study.settings.id}.key")


def read_key(study: Study) -> bytes:
    if not key_path(study).exists():
        raise StudyError(f"This computer does not have the study's key. {_REMEDY}")
    return bytes.fromhex(read_record(key_path(study), _REMEDY)["key_hex"])


def new_key(study: Study) -> None:
    _save(study, secrets.token_bytes(_KEY_BYTES))


def key_phrase(study: Study) -> str:
    """The key in a form that can be typed, with a check that catches a slip or another study's key."""
    key = read_key(study)
    return "-".join(textwrap.wrap(base64.b32encode(key + _check(study, key)).decode(), 4))


def enrol(study: Study, phrase: str) -> None:
    try:
        decoded = base64.b32decode("".join(filter(str.isalnum, phrase)), casefold=True, map01="I")
    except (binascii.Error, ValueError):
        decoded = b""
    key = decoded[:_KEY_BYTES]
    if decoded[_KEY_BYTES:] != _check(study, key):
        raise InputError("That is not this study's key. Check the typing against `sensewalk key`.")
    _save(study, key)


def _check(study: Study, key: bytes) -> bytes:
    return hashlib.sha256(study.settings.id.encode() + key).digest()[:_CHECK_BYTES]


def _save(study: Study, key: bytes) -> None:
    with replacing(key_path(study)) as scratch:
        scratch.touch(mode=0o600)
        scratch.write_text(record_text({"key_hex": key.hex()}), "utf-8")
