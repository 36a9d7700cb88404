"""Tells one state of sensewalk's code from another, where a version number may not."""

import hashlib
from functools import cache
from pathlib import Path

import sensewalk
import sensewalk_edge


@cache
def code_digest() -> str:
    hashed = hashlib.sha256()
    for package in (sensewalk, sensewalk_edge):
        for path in sorted(Path(package.__path__[0]).rglob("*.py")):
            hashed.update(path.read_bytes())
    return hashed.hexdigest()[:12]
