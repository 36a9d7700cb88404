"""Reads the context of each row of a table: participant, walk, time, position and activity."""

import numpy as np
import pandas as pd

from sensewalk.analyses.urban import columns
from sensewalk.analyses.urban.lookup import NO, YES, find_column, named_column, numbers_of, text_of
from sensewalk.errors import InputError
from sensewalk.formats.tables.column import Column
from sensewalk.formats.tables.layout import column_key
from sensewalk.formats.tables.table import one_spelling
from sensewalk.formats.tables.times import clock_times
from sensewalk.geo.places import DEGREE_COLUMNS, GRID_COLUMNS, find_pair, local_metres, without_lost_fixes
from sensewalk.measures import MEASURES
from sensewalk.recording import Floats

_INTENSITY_BANDS = 10
_LONGEST_PAUSE_MIN = 60
_GIVE_SECONDS = "Add a column elapsed_s, with the seconds into the walk."


def who_when_where(source: pd.DataFrame, window_s: float, notes: list[str]) -> pd.DataFrame:
    participant = walk = one_spelling(source[named_column(source, "participant")])
    if (name := find_column(source, columns.WALK)) and source[name].groupby(participant).nunique().max() > 1:
        walk = participant + ", " + source[name].astype("str").fillna("?")
    table = pd.DataFrame({"participant": participant, "walk": walk}).assign(**_positions(source))
    if (elapsed_s := _elapsed(source, walk, window_s, notes)) is not None:
        table["elapsed_s"] = elapsed_s
        if not find_column(source, columns.WALK):
            _part_at_pauses(table, notes)
    table = table.assign(**_activity(source) | _effort(source))
    if stretch := find_column(source, columns.STRETCH):
        table["stretch"] = source[stretch]
    if street := find_column(source, ["street_name"]):
        table["street_name"] = source[street]
    if heading := find_column(source, columns.HEADING):
        table["heading_deg"] = numbers_of(source[heading])
    for key in columns.MATCHED:
        if matched := find_column(source, [key]):
            table[key] = numbers_of(source[matched])
    return table


def _part_at_pauses(table: pd.DataFrame, notes: list[str]) -> None:
    """Start a new walk after a long pause, because a person settles again at the start of each walk."""
    ordered = table.sort_values("elapsed_s")
    resumes = ordered.groupby("walk")["elapsed_s"].diff() > 60 * _LONGEST_PAUSE_MIN
    if not resumes.any():
        return
    walk_number = (resumes.groupby(ordered["walk"], dropna=False).cumsum() + 1).reindex(table.index)
    table["walk"] += ", " + walk_number.astype("str")
    table["elapsed_s"] -= table.groupby("walk")["elapsed_s"].transform("min").where(walk_number > 1, 0)
    notes.append(
        f"The table has no session column, so each pause of over {_LONGEST_PAUSE_MIN} min was taken as the "
        "start of a new walk."
    )


def _activity(source: pd.DataFrame) -> dict[str, pd.Series]:
    """An intensity, such as accelerometer counts, is binned. A level for each value would overfit."""
    name = find_column(source, ["activity"])
    if name and pd.api.types.is_numeric_dtype(source[name]) and source[name].nunique() > columns.MOST_LEVELS:
        bands = np.ceil(_INTENSITY_BANDS * source[name].rank(pct=True)).astype("str").fillna("")
        return {"activity": bands, "intensity": numbers_of(source[name])}
    activity = text_of(source, name)
    return {"activity": one_spelling(activity)} if (activity != "").any() else {}


def _effort(source: pd.DataFrame) -> dict[str, pd.Series]:
    numeric = [name for name in source if pd.api.types.is_numeric_dtype(source[name])]
    found = {
        role: numbers_of(source[name])
        for name in reversed(numeric)  # the first one stands
        if (role := MEASURES[str(name)].effort) and source[name].notna().any()
    }
    for keys, meanings in ((columns.MOVING, (0.0, 1.0)), (columns.STOPPED, (1.0, 0.0))):
        if name := find_column(source, keys):
            words = text_of(source, name).str.strip()
            says = [words.str.fullmatch(pattern, case=False) for pattern in (YES, NO)]
            found["stopped"] = pd.Series(np.select(says, meanings, np.nan), source.index)
    return {role: values for role, values in found.items() if values.notna().any()}


def _elapsed(source: pd.DataFrame, walk: pd.Series, window_s: float, notes: list[str]) -> pd.Series | None:
    name = find_column(source, columns.TIME)
    if name is None:
        name = find_column(source, columns.WINDOW_NUMBER)
        if name is None or not pd.api.types.is_numeric_dtype(source[name]):
            return None
        notes.append(
            f"The table has no times, so {name} was read as the number of each {window_s:g} s window."
        )
        seconds = numbers_of(source[name]) * window_s
    elif pd.api.types.is_numeric_dtype(source[name]):
        seconds = numbers_of(source[name])
        step = seconds.sort_values().groupby(walk).diff().where(lambda steps: steps > 0).median()
        if not column_key(name).endswith("_s") and (step < 0.1 or step > 600):
            raise InputError(f"{name} moves in steps of {step:.3g}, so it is not in seconds. {_GIVE_SECONDS}")
    else:
        cells = Column.of_text("The table", name, source.index, source[name].astype("str").to_numpy(object))
        seconds = pd.Series(clock_times(cells, None, lambda _: _GIVE_SECONDS).seconds, source.index)
    if seconds.isna().all():
        return None
    if pd.DataFrame({"walk": walk, "time": seconds}).dropna().duplicated().mean() > 0.2:
        notes.append(
            f"{name} repeats within a participant, so it was not used. If people walked twice, add a "
            "session column."
        )
        return None
    return seconds if column_key(name) == "elapsed_s" else seconds - seconds.groupby(walk).transform("min")


def _positions(source: pd.DataFrame) -> dict[str, Floats]:
    keyed = source.rename(columns=lambda name: column_key(str(name)))
    degrees = find_pair(keyed, DEGREE_COLUMNS)
    if not (pair := degrees or find_pair(keyed, GRID_COLUMNS)):
        return {}
    x, y = without_lost_fixes(numbers_of(keyed[pair[0]]), numbers_of(keyed[pair[1]]))
    if degrees and {"matched_lon", "matched_lat"} <= {*keyed}:  # a place on a way is better than a raw fix
        matched = [numbers_of(keyed[name]) for name in ("matched_lon", "matched_lat")]
        x, y = np.where(np.isfinite(x + y + matched[0] + matched[1]), matched, [x, y])
    known = np.isfinite(x + y)
    if not known.any():
        return {}
    x, y = np.where(known, x, np.nan), np.where(known, y, np.nan)
    # No walk fits in one square metre, so an x and y that do are degrees under another name.
    if not degrees and (np.ptp(x[known]) >= 1 or np.ptp(y[known]) >= 1 or np.abs(y[known]).max() > 90):
        return {"x_m": x, "y_m": y}
    if (farthest := np.abs(y[known]).max()) > 90:
        raise InputError(
            f"{pair[1]} reaches {farthest:g}, so it is not in degrees. If the positions are in metres, "
            "name the columns x and y. Leave the cells empty where there is no GPS fix."
        )
    x_m, y_m = local_metres(x, y).T
    return {"x_m": x_m, "y_m": y_m, "lon": x, "lat": y}
