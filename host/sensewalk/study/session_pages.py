"""Where the explorer keeps its files for each session, so that a withdrawal can find them."""

import re
from pathlib import Path

from sensewalk.study.folder import Study


def page_of(session: str) -> str:
    """The page of the walk that the session leads."""
    return f"session-{session}.html"


def samples_of(session: str) -> str:
    return f"session-{session}.js"


def pages_in(folder: Path) -> list[Path]:
    """With their samples, and any that a killed command left half written."""
    names = (page_of("*"), samples_of("*"), f".partial-*-{page_of('*')}")
    return [path for name in names for path in folder.glob(name)]


def pages_showing(study: Study, raw_id: str) -> list[Path]:
    """Those in `reports/` of a raw session, or of any part of it."""
    own = re.compile(rf"(\.partial-\w+-)?session-{re.escape(raw_id)}(-part\d+)?")
    folders = study.reports.rglob("*_files")
    return sorted(path for folder in folders for path in pages_in(folder) if own.fullmatch(path.stem))
