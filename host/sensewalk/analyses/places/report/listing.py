"""A ranked table of places."""

import pandas as pd

from sensewalk.report.page import Page


def add_listing(page: Page, places: pd.DataFrame, columns: list[str], *, name: str, folded: str = "") -> None:
    table = places[[*columns, "file", "lat", "lon"]]
    table = table.set_axis(pd.RangeIndex(1, len(table) + 1, name="rank")).reset_index()
    degrees = {name: table[name].map("{:.5f}".format, na_action="ignore") for name in ("lat", "lon")}
    page.table(table.assign(**degrees), name=name, saved=table, folded=folded)
