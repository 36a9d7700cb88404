"""Names for the downloads of things that users have named, such as walks and cities."""

import re
from collections.abc import Iterable

_LONGEST_STEM = 60


def file_stems(prefix: str, names: Iterable[str]) -> dict[str, str]:
    """Each name, as far as a file can have it, and different even where case does not count."""
    stems: dict[str, str] = {}
    taken: set[str] = set()
    for name in names:
        stem = plain = prefix + re.sub(r"[^\w-]+", "_", name).strip("_")[:_LONGEST_STEM]
        repeat = 1
        while stem.casefold() in taken:
            repeat += 1
            stem = f"{plain}({repeat})"
        stems[name] = stem
        taken.add(stem.casefold())
    return stems
