"""Results as text for the terminal."""

from collections.abc import Mapping, Sequence
from pathlib import Path


def text_table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    cells = [[_printable(cell) for cell in row] for row in [header, *rows]]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)


def _printable(cell: object) -> str:
    """Users' text must not move the cursor or change the colours."""
    return "".join(letter if letter.isprintable() else " " for letter in str("-" if cell is None else cell))


def duration_text(seconds: float) -> str:
    minutes, second = divmod(round(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{second:02}"


def listed(heading: str, items: Sequence[str]) -> list[str]:
    """A line, or none if there is nothing to list."""
    return [f"{heading}: {', '.join(items)}."] if items else []


def tallied(heading: str, counts: Mapping[str, int]) -> list[str]:
    return listed(heading, [f"{name} {count:,}" for name, count in counts.items()])


def wrote(*paths: Path | None) -> list[str]:
    return [f"Wrote {path}." for path in paths if path]


def saved_or_not(output: Path | None) -> str:
    return f"Wrote {output}." if output else "Save them with -o FILE."
