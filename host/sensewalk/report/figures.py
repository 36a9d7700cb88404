"""The look that all figures share."""

import io
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib
from cycler import cycler
from matplotlib.figure import Figure

# Okabe and Ito's colours, which stay apart for colour-blind readers, then four more for long legends.
PALETTE = (
    *("#0072b2", "#d55e00", "#009e73", "#e69f00", "#cc79a7", "#56b4e9", "#f0e442", "#332288"),
    *("#882255", "#999933", "#44aa99"),
)
GREY = "#b8bec6"  # unknown, missing, or a baseline
INK = "#1c2430"  # text and axes. A dark page makes it light, so text on a coloured cell is "black" or "white"
FAINT = "#e2e5e9"  # buildings, and bands behind the data
WATER, PARK = "#cfe4f3", "#dcebd5"
PAGE_WIDTH_IN = 9.5
PHONE_WIDTH_IN = 4.3  # in the 358 px that a 390 px phone leaves, text of 9 pt is then over 10 px

_STYLE: dict[Any, Any] = {
    "font.size": 9,
    **dict.fromkeys(("text.color", "axes.labelcolor", "axes.edgecolor", "xtick.color", "ytick.color"), INK),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlelocation": "left",
    "axes.prop_cycle": cycler(color=PALETTE),
    "legend.frameon": False,
    "text.parse_math": False,  # users' labels may hold dollar signs
}
# Text stays text in a saved figure, so that it can be searched and edited. Publishers refuse Type 3 fonts.
_SAVING: dict[Any, Any] = {"svg.fonttype": "none", "pdf.fonttype": 42, "svg.hashsalt": "sensewalk"}
_style_lock = threading.RLock()  # matplotlib has one style for all threads, and a Dask worker may have many


class _SharedStyleFigure(Figure):
    def savefig(self, *arguments: Any, **options: Any) -> None:
        # Ticks are made only now, and would take the style that another thread has set.
        with _style_lock, matplotlib.rc_context(_SAVING):
            super().savefig(*arguments, **options)

    def _repr_png_(self) -> bytes:
        """A notebook shows the figure, whether or not pyplot has been set up."""
        self.savefig(image := io.BytesIO(), format="png", dpi=100)
        return image.getvalue()


@contextmanager
def styled_figure(height_in: float, width_in: float = PAGE_WIDTH_IN) -> Iterator[Figure]:
    """A new figure; whatever is drawn inside the block takes the shared style."""
    with _style_lock, matplotlib.rc_context(_STYLE):
        yield _SharedStyleFigure(figsize=(width_in, height_in), layout="constrained")
