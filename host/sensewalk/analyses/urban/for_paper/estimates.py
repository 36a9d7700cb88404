"""The outcome on each street segment, and the hot spots, after the adjustment for time and effort."""

import re
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import stats
from scipy.spatial import KDTree

from sensewalk.analyses.urban.adjustment import Adjustment
from sensewalk.analyses.urban.columns import VIEW
from sensewalk.analyses.urban.effects import CONFIDENCE, MISFIT
from sensewalk.analyses.urban.hot_spots import FEWEST_WALKERS, find_spots, group_hot_spots
from sensewalk.analyses.urban.observations import Observations, observations_of
from sensewalk.analyses.urban.windows import Windows
from sensewalk.geo.places import local_metres

SEGMENT_COLUMNS = {
    "segment_id": ("", "The part of a way between two junctions"),
    "way_id": ("", "The way's ID in the map"),
    "street_name": ("", "The way's name, or that of the road that it runs along"),
    "way_kind": ("", "Such as sidewalk, crossing, steps or residential"),
    "length_m": ("m", "The segment's length outside privacy zones"),
    "walkers": ("count", "The people who walked on it"),
    "walkers_measured": ("count", "Those of them who have a usable outcome there"),
    "mean": ("", "The mean of those walkers' mean outcomes, with no adjustment"),
    "excess": ("", "The same after the adjustment for time and effort; 0 is a walker's usual level"),
    "excess_low": ("", "The lower end of its 95 % interval by walker, not corrected for the many segments"),
    "excess_high": ("", f"The upper end. Both are empty with fewer than {FEWEST_WALKERS} walkers measured"),
}
HOT_SPOT_COLUMNS = {
    "hot_spot": ("", "The hot spot's number, from the strongest"),
    "street_name": ("", "The street at its middle"),
    "length_m": ("m", "The length of the stretch that was found"),
    "walkers": ("count", "The walkers who were measured there"),
    "excess": ("", "The outcome there, beyond what time and effort explain"),
    "p": ("", "The p value, corrected for all the places that were tested"),
    "lon": ("°", "The longitude of its middle, WGS 84"),
    "lat": ("°", "The latitude of its middle, WGS 84"),
}


@dataclass(frozen=True)
class Analysis:
    """The windows as `analyze arousal` sees them."""

    windows: Windows
    seen: Observations

    @classmethod
    def of(cls, windows: Windows) -> "Analysis":
        return cls(windows, observations_of(windows))

    @property
    def source_rows(self) -> pd.Index:
        """For each row of `windows.table`, its label in the table that was analysed."""
        return self.windows.timeline.index[self.windows.timeline["kept"]]

    def as_shown(self, shown: pd.DataFrame) -> "Analysis":
        """Without what the map says where `shown` hides the position, since that would tell the place."""
        features, measures = self.windows.features.copy(), self.windows.measures
        bases = {name: re.sub("_change(_size)?$", "", name) for name in map(str, features)}
        telling = [name for name, base in bases.items() if base in VIEW or measures[base].reveals_position]
        features.loc[shown.loc[self.source_rows, "lon"].isna().to_numpy(), telling] = np.nan
        return Analysis.of(replace(self.windows, features=features))

    def by_window(self) -> pd.DataFrame:
        """`outcome`, `adjusted` and `by_effort`, for the source's usable rows."""
        model = Adjustment(self.seen.design, self.seen.outcome)
        columns = {"outcome": self.seen.outcome, "adjusted": model.adjusted, "by_effort": model.by_effort}
        used = self.seen.of_window >= 0
        return pd.DataFrame(columns).iloc[self.seen.of_window[used]].set_axis(self.source_rows[used])

    @cached_property
    def spots(self) -> pd.DataFrame | None:
        """As `analyze arousal` finds them. None if no outcome has a position."""
        table = self.windows.table
        if "lon" not in table or table[["lon", "outcome"]].dropna().empty:
            return None
        return find_spots(self.seen)

    def hot_spots(self, shown: pd.DataFrame) -> pd.DataFrame:
        """Each with the position and street of the nearest window that has a position in `shown`."""
        if self.spots is None:
            return pd.DataFrame(columns=["hot_spot", "lon", "lat"])
        found = group_hot_spots(self.spots).reset_index(drop=True)
        middles, placed = self.windows.table.iloc[found["window"]], shown.dropna(subset=["lon", "lat"])
        xy_m = local_metres(*np.vstack([each[["lon", "lat"]] for each in (middles, placed)]).astype(float).T)
        at = placed.iloc[KDTree(xy_m[len(found) :]).query(xy_m[: len(found)])[1]].reset_index(drop=True)
        at = at.reindex(columns=["lon", "lat", "matched_lon", "matched_lat", "street_name"])
        position = {name: at[f"matched_{name}"].fillna(at[name]) for name in ("lon", "lat")}
        return found.assign(street_name=at["street_name"].astype("str"), **position).filter(HOT_SPOT_COLUMNS)

    def hot_places(self) -> pd.DataFrame:
        """The `hot_spot`, `lon` and `lat` of points all along the hot stretches."""
        if self.spots is None:
            return pd.DataFrame(columns=["hot_spot", "lon", "lat"])
        hot = self.spots[self.spots["hot"]]
        return self.windows.table.iloc[hot["window"]][["lon", "lat"]].assign(hot_spot=hot["hot_spot"].array)


def segment_estimates(seconds: pd.DataFrame, by_window: pd.DataFrame | None) -> pd.DataFrame:
    """A row for each `segment_id` of the seconds. Every walker counts once, however long they stayed.

    Each second takes the value of its `window`, so a segment that is shorter than a window has one too.
    """
    table = seconds.groupby("segment_id")["participant"].nunique().to_frame("walkers")
    if by_window is None:
        return table
    visits = (
        seconds.join(by_window, on="window", how="inner")
        .groupby(["segment_id", "participant"])
        .agg(**{name: (name, "mean") for name in by_window}, length_s=("window", "size"))
    )
    # A few walkers may agree by chance, as when none has a response. So their spread is taken to be at
    # least that of all visits of about the same length.
    alike = np.log2(visits["length_s"]).round()
    visits["usual_variance"] = (visits["adjusted"] ** 2).groupby(alike).transform("mean")
    by_segment = visits.groupby("segment_id")
    means, count = by_segment.mean(), by_segment.size()
    error = np.sqrt(np.maximum(by_segment["adjusted"].var(), means["usual_variance"]) / count)
    margin = stats.t.ppf((1 + CONFIDENCE) / 2, count - 1) * error + MISFIT * means["by_effort"].abs()
    margin = margin.where(count >= FEWEST_WALKERS)
    return table.assign(
        walkers_measured=count.reindex(table.index, fill_value=0),
        mean=means["outcome"],
        excess=means["adjusted"],
        excess_low=means["adjusted"] - margin,
        excess_high=means["adjusted"] + margin,
    )
