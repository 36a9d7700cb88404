"""A figure as a page shows it, on any screen, and as files to download."""

import base64
import io
import re
import warnings
from typing import Any

from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine

from sensewalk.report.figures import FAINT, GREY, INK, PALETTE, PARK, PHONE_WIDTH_IN, WATER

_PNG_DPI = 200
_RASTER_DPI = 150  # of the parts of an SVG or PDF file that have too many points to be vectors
_LEAST_TEXT_PX = 10
_COLUMN_PX = 912  # a figure of the page's width, at its own size
_LEAST_PANEL_IN = 1.5
_NO_DATE = {"svg": {"Date": None}, "pdf": {"CreationDate": None}, "png": {}}

# No hue changes on a dark page, so a caption's "orange" stays true.
_LIGHT_INK = "#e4e8ee"
_ON_DARK = {
    "#ffffff": "#14181e",
    "#000000": _LIGHT_INK,
    INK: _LIGHT_INK,
    GREY: "#717b88",
    FAINT: "#2b323c",
    WATER: "#18344a",
    PARK: "#1d3324",
    PALETTE[0]: "#2f96d6",
    PALETTE[7]: "#8f80e8",
    PALETTE[8]: "#c4588d",
}
_DARK_STYLE = (
    "<style>@media (prefers-color-scheme: dark) {"
    f"svg {{fill: {_LIGHT_INK}}} text {{fill: #000}}"  # matplotlib leaves a black fill unsaid
    f'text[style*="fill: {INK}"] {{fill: {_LIGHT_INK} !important}}'
    + "".join(
        f':not(text)[style*="{part}: {light}"] {{{part}: {dark} !important}}'
        for light, dark in _ON_DARK.items()
        for part in ("fill", "stroke")
    )
    + "}</style></svg>"
).encode()


def rendered(figure: Figure, *, with_files: bool) -> dict[str, Any]:
    """What the page's template needs of a figure and, `with_files`, the bytes of its `files` by suffix."""
    svg = _saved(figure, "svg")
    smallest_pt = min(map(float, re.findall(rb"font(?:-size)?: (?:\w+ )*([\d.]+)px", svg)), default=9)
    least_width_px = min(round(72 * figure.get_figwidth() * _LEAST_TEXT_PX / smallest_pt), _COLUMN_PX)
    drawn: dict[str, Any] = {"svg_base64": _for_page(svg), "least_width_px": least_width_px}
    if with_files:
        layout = figure.get_layout_engine()
        figure.set_layout_engine(None)  # laying out again would double the time of each further format
        drawn["files"] = {"svg": svg, "pdf": _saved(figure, "pdf"), "png": _saved(figure, "png")}
        figure.set_layout_engine(layout)
        if isinstance(layout, ConstrainedLayoutEngine) and (narrow := _for_phone(figure)):
            drawn["phone_svg_base64"] = _for_page(narrow)
    return drawn


def _saved(figure: Figure, suffix: str) -> bytes:
    file, dpi = io.BytesIO(), _PNG_DPI if suffix == "png" else _RASTER_DPI
    options: dict[str, Any] = {"pil_kwargs": {"compress_level": 1}} if suffix == "png" else {}
    figure.savefig(file, format=suffix, dpi=dpi, metadata=_NO_DATE[suffix], **options)
    if suffix == "svg":  # a control character in a user's label would make it unreadable as XML
        return re.sub(rb"[\x00-\x08\x0b\x0c\x0e-\x1f]", b" ", file.getvalue())
    return file.getvalue()


def _for_page(svg: bytes) -> str:
    return base64.b64encode(svg.replace(b"</svg>", _DARK_STYLE)).decode()


def _for_phone(figure: Figure) -> bytes | None:
    """The figure laid out again in a narrow column, unless its panels or labels would not fit there."""
    places = {axes: place for axes in figure.axes if axes.get_visible() and (place := axes.get_subplotspec())}
    width_in, height_in = figure.get_size_inches()
    if not places or width_in <= PHONE_WIDTH_IN or any(place.colspan.start for place in places.values()):
        return None
    is_map = all(axes.get_aspect() != "auto" for axes in places)
    # A map shrinks both ways, but its title and colour bar keep their height.
    narrow_height_in = min(height_in, height_in * PHONE_WIDTH_IN / width_in + 0.6) if is_map else height_in
    figure.set_size_inches(PHONE_WIDTH_IN, narrow_height_in)
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # that it does not fit
        svg = _saved(figure, "svg")
    fits = figure.get_tightbbox().width < PHONE_WIDTH_IN + 0.05 and all(
        axes.get_position().width * PHONE_WIDTH_IN >= _LEAST_PANEL_IN for axes in places
    )
    figure.set_size_inches(width_in, height_in)
    return svg if fits else None
