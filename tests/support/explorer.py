"""Reading the walk explorer's files."""

import base64
import json
import re
import zlib
from html import unescape
from pathlib import Path
from urllib.parse import unquote

import numpy as np


def linked_from(page):
    paths = re.findall(r'<a href="([^"#][^"]*)"', page.read_text("utf-8"))
    return [(page.parent / unquote(path)).resolve() for path in paths]


def words_of(*pages):
    """What a person reads there, without the plots."""
    html = " ".join(re.search(r"<main>.*</main>", page.read_text("utf-8"), re.S)[0] for page in pages)
    return " ".join(unescape(re.sub(r"<[^>]+>", " ", html)).split())


def words_of_walks(reported):
    return words_of(*linked_from(reported.path))


def plan_of(page):
    """What a walk's script is told to draw."""
    return json.loads(re.search(r'id="plan">(.*?)</script>', page.read_text("utf-8"), re.S)[1])


def unpacked(data):
    """A data script's content, or that of the script at a path, with its arrays."""

    def array(each):
        packed = each.get("float32")
        return np.frombuffer(zlib.decompress(base64.b64decode(packed)), "<f4") if packed else each

    text = (
        data.read_text().partition(", ")[2].removesuffix(");\n")
        if isinstance(data, Path)
        else json.dumps(data)
    )
    return json.loads(text, object_hook=array)
