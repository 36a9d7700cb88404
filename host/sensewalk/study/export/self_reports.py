"""The self-reports, as an export gives and describes them."""

import pandas as pd

from sensewalk.study.export.sharing import Sharing
from sensewalk.study.export.tables import Meanings
from sensewalk.study.export.windows import with_codes
from sensewalk.study.export.zone_check import check_zones_against
from sensewalk.study.folder import Study
from sensewalk.study.fusion.self_report_table import ABOUT
from sensewalk.study.fusion.self_reports import measure_of


def shared_self_reports(study: Study, sharing: Sharing, table: pd.DataFrame) -> tuple[pd.DataFrame, Meanings]:
    """The table, and each column's unit and meaning.

    An anonymous export has only the questions that may be shared, and only the reports made on a walk.
    Any other report may have been made at home.
    """
    check_zones_against(study, table["lon"], table["lat"])
    questions = [str(name) for name in table if name not in ABOUT and sharing.allows_question(str(name))]
    if sharing.anonymous:
        about = [name for name in ABOUT if name != "time_utc" and (name != "place" or sharing.allows(name))]
        table = table.loc[table["session"].notna() & table[questions].notna().any(axis=1), about + questions]
    rows = {name: measure_of(study, name, name) for name in questions}
    meanings = ABOUT | {name: (row.unit, row.description) for name, row in rows.items()}
    return with_codes(table, sharing), meanings
