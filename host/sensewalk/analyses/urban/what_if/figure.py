"""The streets of a map, coloured by a model's differences."""

import numpy as np
import pandas as pd
from matplotlib.collections import LineCollection
from matplotlib.colors import CenteredNorm
from matplotlib.figure import Figure

from sensewalk.geo.city_map import CityMap
from sensewalk.geo.layers import Geometries
from sensewalk.report.figures import GREY, styled_figure
from sensewalk.report.route_map import draw_base_map


def difference_map(city: CityMap, lines: Geometries, streets: pd.DataFrame, unit: str) -> Figure:
    """It frames the streets that differ. One whose interval includes zero is a thin grey line."""
    shapes = [np.asarray(line.coords) for line in lines]
    is_clear = ((streets["low"] > 0) | (streets["high"] < 0)).to_numpy()
    clear = [shapes[at] for at in np.flatnonzero(is_clear)]
    with styled_figure(5.6, 8) as figure:
        axes = figure.subplots()
        draw_base_map(axes, np.vstack(clear or shapes), city)
        axes.add_collection(LineCollection(shapes, colors=GREY, linewidths=0.5), autolim=False)
        if clear:
            values = streets.loc[is_clear, "difference"]
            drawn = LineCollection(clear, array=values, cmap="coolwarm", norm=CenteredNorm(), linewidths=2)
            axes.add_collection(drawn, autolim=False)
            figure.colorbar(drawn, ax=axes, label=f"predicted difference ({unit})", shrink=0.6)
        axes.set_title("Streets whose 95 % interval leaves out zero")
    return figure
