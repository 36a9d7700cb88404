"""Finds the separator, the header and the decimal mark of a table in its first lines."""

import csv
import re
import unicodedata
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice

from sensewalk.errors import InputError

_SEPARATORS = "\t;,|"
_MAX_ROWS = 60
_MAX_TITLE_ROWS = 40

_LINE = re.compile(rb"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
_PLAIN_START = re.compile(rb"([A-Za-z][^,\r\n]*,){3,}[^,\r\n]*\r?\n(\d[^\r\n]*\r?\n){3}")
_NUMERIC = re.compile(r"[-+−]?[.,]?\d[\d.,:/ TZ+-]*([eE][-+]?\d+)?")  # dates and times too
_COMMA_NUMBER = re.compile(r"[-+−]?[\d.\s]*\d,\d+([eE][-+]?\d+)?")
COMMA_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}(,\d{3})+")
_UNIT = re.compile(
    r"[(\[].*[)\]]|[mnuµμ]?s|sec(onds?)?|min|h|hz|m?g|m/\(?s(\^?2|²)?\)?|m[²2]?|km/h|m?v|[km]?ohms?|bpm|dba?"
    r"|(°|deg(rees)?) ?[cf]?(/s)?|%|lu?x|k?pa|a\.u\.|[mµμu]g/m[³3]|-"
    r"|celsius|fahrenheit|pp[mb]|mph|knots|hpa|mb(ar)?|inhg|[\w#]+/c?m\^?[23²³]"
    r"|no_units|ticks|degrees celsius|yyyy.*|local_flux",  # Shimmer's
    re.IGNORECASE,
)


@lru_cache(maxsize=1024)
def column_key(name: str) -> str:
    """What is left of a name without its case, spaces and punctuation: 'EDA (µS)' gives 'eda_us'."""
    plain = unicodedata.normalize("NFKC", name).casefold().replace("μ", "u")
    return re.sub(r"[\W_]+", "_", plain).strip("_")


@dataclass(frozen=True)
class Layout:
    separator: str
    names: list[str]  # "" where a column has none
    units: list[str]  # from a row under the header, if there is one
    rows_above: int  # rows before the first of data
    bytes_above: int
    decimal_comma: bool
    first_row: Sequence[str] = ()

    def is_numeric(self, at: int) -> bool:
        """Whether a column is worth trying as numbers."""
        return at < len(self.first_row) and not re.search(r":|\d[-/]", self.first_row[at])


def find_layout(head: bytes, label: str, wanted: Collection[str] = ()) -> Layout:
    """`wanted` holds the keys of columns that the caller hopes for, which point out the header."""
    if head[:200].count(0) > 4 or head.startswith((b"\xff\xfe", b"\xfe\xff")):
        raise InputError(f"{label} is not a table in UTF-8 text. Save it as 'CSV UTF-8' or as .xlsx.")
    # A program's table, with its header first and nothing that could be a decimal comma, shows all at once.
    is_plain = _PLAIN_START.match(head) and not any(mark in head for mark in (b"\t", b";", b"|", b'"'))
    raw_lines = [line[0] for line in islice(_LINE.finditer(head), 4 if is_plain else _MAX_ROWS)]
    lines = [
        unicodedata.normalize("NFC", line.decode(errors="replace")).lstrip("\ufeff") for line in raw_lines
    ]
    if not any(line.strip(" \r\n" + _SEPARATORS) for line in lines):
        raise InputError(f"{label} is empty. Save or export it again.")

    present = [mark for mark in _SEPARATORS if mark.encode() in head] or [","]
    try:
        splits = [_Split(lines, separator, wanted) for separator in present]
    except csv.Error as error:
        raise InputError(f"{label} is not a table ({error}). Save it as 'CSV UTF-8' or as .xlsx.") from error
    split = max(splits, key=lambda split: split.score)

    if b"CAL" in head[:5000] and (shimmer := _shimmer_capture(split, raw_lines)):
        return shimmer
    first = split.header
    names = [f"column_{number + 1}" for number in range(len(split.rows[first]))]
    units = [""] * len(names)
    if split.has_header:
        names = split.rows[first]
        first += 1
        below = split.rows[first] if first < len(split.rows) else []
        if _are_units(below):
            units = [cell.strip("()[]") for cell in below + units][: len(names)]
            first += 1
    # Without its µ, a heading in µS would read as one in siemens.
    if any("\ufffd" in heading for row in split.rows[split.header : split.header + 2] for heading in row):
        raise InputError(f"{label} is not in UTF-8 text. Save it as 'CSV UTF-8' or as .xlsx.")
    commas = [
        cell for row in split.rows[first:] for cell in row if "," in cell and _COMMA_NUMBER.fullmatch(cell)
    ]
    return Layout(
        split.separator,
        names,
        units,
        first_row=split.rows[first] if first < len(split.rows) else (),
        rows_above=first,
        bytes_above=sum(map(len, raw_lines[: split.lines_before[first]])),
        decimal_comma=any(split.separator == ";" or not COMMA_THOUSANDS.fullmatch(cell) for cell in commas),
    )


def _shimmer_capture(split: "_Split", raw_lines: list[bytes]) -> Layout | None:
    """ShimmerCapture heads a column with four rows: the device, the signal, its kind, and the unit."""
    filled = [at for at, row in enumerate(split.rows) if any(row)]
    kinds = next((n for n, at in enumerate(filled[2:-2], 2) if {"CAL", "UNCAL"} & set(split.rows[at])), None)
    if kinds is None:
        return None
    *headings, units, first_row = (split.rows[at] for at in filled[kinds - 2 : kinds + 3])
    if any(map(_NUMERIC.fullmatch, headings[2] + units)):
        return None
    names = ["_".join(words) if all(words) else "" for words in zip(*headings, strict=False)]
    first = filled[kinds + 2]
    return Layout(
        split.separator,
        names,
        (units + [""] * len(names))[: len(names)],
        rows_above=first,
        bytes_above=sum(map(len, raw_lines[: split.lines_before[first]])),
        decimal_comma=split.separator != "," and any("," in cell for cell in first_row),
        first_row=first_row,
    )


def _are_units(cells: list[str]) -> bool:
    filled = [cell for cell in cells if cell]
    units = [cell for cell in filled if _UNIT.fullmatch(cell) and cell != "-"]
    if any(map(_NUMERIC.fullmatch, filled)) or 2 * len(units) <= len(filled) - filled.count("-"):
        return False
    return any(len(unit) > 1 or unit in ("s", "%") for unit in units)  # lone letters may be data: sex M


class _Split:
    """The first lines as one separator would cut them, and how much that looks like a table."""

    def __init__(self, lines: list[str], separator: str, wanted: Collection[str]) -> None:
        self.separator = separator
        self.rows: list[list[str]] = []
        self.lines_before = [0]
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
        for row in reader:
            self.rows.append(list(map(str.strip, row)))
            self.lines_before.append(reader.line_num)

        ranks, data_rows = [], 0
        for at, row in enumerate(self.rows[:_MAX_TITLE_ROWS]):
            words = [cell for cell in row if cell and not _NUMERIC.fullmatch(cell)]
            matches = len({column_key(word) for word in words}.intersection(wanted))
            numbers = sum(map(bool, row)) - len(words)
            is_heading = matches or (len(words) > numbers and not self._is_comment(at))
            ranks.append((matches, len(words)) if is_heading else (0, 0))
            data_rows = data_rows + 1 if numbers > max(1, len(words)) else 0
            if data_rows > 3 and (max(ranks)[0] or data_rows == len(ranks)):
                break
        matches, word_count = max(ranks)
        self.has_header = word_count > 0
        filled = [at for at, row in enumerate(self.rows) if any(row) and not self._is_comment(at)] or [0]
        self.header = ranks.index(max(ranks)) if self.has_header else filled[0]
        width = len(self.rows[self.header])
        alike = [len(self.rows[at]) == width for at in filled if at >= self.header]
        self.score = (matches, width > 1, round(sum(alike) / len(alike), 1) if alike else 0, word_count)

    def _is_comment(self, at: int) -> bool:
        """A line after #, unless it heads the rows under it as NumPy writes a header."""
        row, below = self.rows[at], self.rows[at + 1 : at + 2] or [[]]
        if not row or not row[0].startswith("#"):
            return False
        is_last = not "".join(below[0]).startswith("#")
        return not is_last or len(row) != len(below[0]) or (len(row) == 1 and len(row[0].split()) > 2)
