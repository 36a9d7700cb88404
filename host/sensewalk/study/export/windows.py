"""The fused windows, as an export gives and describes them."""

from collections.abc import Callable, Iterator

import pandas as pd

from sensewalk.measures import Averaging, Measure
from sensewalk.study.export.sharing import Sharing
from sensewalk.study.export.tables import Meanings
from sensewalk.study.folder import Study
from sensewalk.study.fusion import Timeline, cut_windows, load_timelines
from sensewalk.study.fusion.self_report_table import SelfReportTable

NOT_INDEPENDENT = (
    "Do not fit a plain regression or mixed model to the windows. Neighbouring windows are alike, and "
    "everyone settles, climbs and stops at the same places, so such a model often gives p < .001 for an "
    "effect that is not there."
)

_AVERAGED = {
    Averaging.MEAN: "the window's mean",
    Averaging.ENERGY: "the window's mean, as energy",
    Averaging.DIRECTION: "the window's mean direction",
    Averaging.COUNT: "the number in the window",
    Averaging.COMMONEST: "what holds for most of the window",
}


def exported_windows(
    study: Study, sharing: Sharing, add_walk: Callable[[Timeline], None], reports: SelfReportTable
) -> tuple[pd.DataFrame, Meanings]:
    """Windows of 5 s, excluded ones too, and each column's unit and meaning.

    On the way it fills `reports`, and gives `add_walk` what may be shared of each walk.
    """
    typed: dict[str, str] = {}
    typed_rows: dict[str, Measure] = {}

    def timelines() -> Iterator[Timeline]:
        for timeline in load_timelines(study):
            typed.update(timeline.typed)
            typed_rows.update({name: timeline.measures[name] for name in timeline.typed})
            reports.add(timeline)
            add_walk(shared := sharing.timeline(timeline))
            yield shared

    windows = cut_windows(timelines(), keep_excluded=True)
    if sharing.anonymous:
        windows = pd.DataFrame(
            {name: windows[name] for name in windows.columns if sharing.allows_column(name, typed)}
        )
        windows = with_codes(windows, sharing)
    rows = {name: typed_rows.get(name) or study.measures[name] for name in windows.columns}
    return windows, {name: (row.unit, _meaning(row, windows[name])) for name, row in rows.items()}


def with_codes(table: pd.DataFrame, sharing: Sharing) -> pd.DataFrame:
    """For an anonymous export, the table with codes for its participants and sessions."""
    if not sharing.anonymous:
        return table
    coded = table.assign(
        participant=_coded(table["participant"], sharing.participant),
        session=_coded(table["session"], sharing.session),
    )
    # In time order, the rows would give away who came first.
    return coded.sort_values(["participant", "session"], ignore_index=True, kind="stable")


def _coded(names: pd.Series, code_of: Callable[[str], str | None]) -> pd.Series:
    return names.map({name: code_of(name) for name in names.dropna().unique()}).astype("str")


def _meaning(measure: Measure, values: pd.Series) -> str:
    averaging = measure.averaging if pd.api.types.is_numeric_dtype(values) else Averaging.COMMONEST
    return measure.description or f"{measure.heading}: {_AVERAGED[averaging]}"
