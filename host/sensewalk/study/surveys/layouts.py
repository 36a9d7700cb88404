"""Where ODK, Qualtrics and REDCap put the participant, the time, the position and the answers."""

import json
import re
from collections import Counter
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from sensewalk.errors import InputError
from sensewalk.formats.tables.cells import Cells
from sensewalk.formats.tables.column import Column
from sensewalk.formats.tables.layout import column_key
from sensewalk.measures.circumplex import ATTRIBUTES
from sensewalk.study.sheets.headings import PARTICIPANT_HEADINGS
from sensewalk.support.words import counted, some

Columns = dict[str, Column]  # by key
Flags = NDArray[np.bool_]

ODK, QUALTRICS, REDCAP = "ODK", "Qualtrics", "REDCap"
PARTICIPANT = (
    *PARTICIPANT_HEADINGS,
    "participantid",
    "participant_code",
    "respondent",
    "respondent_id",
    "pid",
)
TIME = ("timestamp", "time", "time_utc", "datetime", "date_time", "answered_at", "time_s", "start_time")
TOOL_HEADINGS = (
    *("submissiondate", "key", "startdate", "enddate", "recordeddate", "responseid"),
    "submission_time",
    *("record_id", "redcap_event_name", "redcap_repeat_instance", "redcap_survey_identifier"),
)

_ODK_SERVER = (
    *("submissiondate", "key", "submitterid", "submittername", "attachmentspresent", "attachmentsexpected"),
    *("reviewstate", "deviceid", "edits", "formversion", "submission_time"),
)
_ODK_RECORDS = (
    *("start", "end", "starttime", "endtime", "today", "deviceid", "subscriberid"),
    *("simserial", "phonenumber", "username", "email", "audit", "instanceid", "instancename"),
)
_QUALTRICS_RECORDS = (
    *("startdate", "enddate", "status", "ipaddress", "progress", "duration_in_seconds", "finished"),
    *("recordeddate", "responseid", "recipientlastname", "recipientfirstname", "recipientemail"),
    *("externalreference", "externaldatareference", "locationlatitude", "locationlongitude"),
    *("distributionchannel", "userlanguage", "responseset"),
)
# Its checks for fraud, and its questions of the types Timing and Meta Info.
_QUALTRICS_TECHNICAL = re.compile(
    r"q_(recaptcha|relevantid|duplicate|ballotbox|url|datapolicy).*"
    r"|q.*_(first_click|last_click|page_submit|click_count|browser|version|operating_system|resolution)"
)
_QUALTRICS_TRIALS = r"(?i)1|2|8|9|12|17|.*(preview|test|spam).*"  # as codes or as words
_REDCAP_RECORDS = r"redcap_.*|event_name|repeat_(instrument|instance)|survey_identifier|data_access_group"
_REDCAP_TIME = r"(.*_)?(timestamp|time|datetime)"


@dataclass
class Form:
    """Questions that were answered together. The columns also hold the participant and the place."""

    time: Column
    columns: Columns
    time_zone: str | None = None  # where the export states one
    skipped: dict[str, Flags] = field(default_factory=dict)  # rows that are no answers, by the reason


def tool_of(keys: list[str]) -> str | None:
    """The survey tool whose export has these headings."""
    if {"submissiondate", "key"} <= set(keys) or {"submission_time", "uuid"} <= set(keys):  # or KoboToolbox
        return ODK
    if {"startdate", "enddate"} <= set(keys) and {"responseid", "recordeddate", "finished"} & set(keys):
        return QUALTRICS
    has_status = any(re.fullmatch("(.+_)?complete", key) for key in keys)
    is_marked = keys[0] == "record_id" or any(key.startswith(("redcap_", "survey_timestamp")) for key in keys)
    is_survey = any(f"{key.removesuffix('timestamp')}complete" in keys for key in keys if "_timestamp" in key)
    return REDCAP if is_survey or (is_marked and has_status) else None


def forms_in(cells: Cells, columns: list[Column], roles: dict[str, str]) -> list[Form]:
    """`roles` has the heading that a mapping gives for the participant, the time, the date, lon or lat."""
    mapped = {cells.place(heading): role for role, heading in roles.items()}
    named = [
        (mapped.get(at, key), column)
        for at, (key, column) in enumerate(zip(cells.keys, columns, strict=True))
        if (at in mapped or key not in roles) and cells.layout.names[at]
    ]
    tool = tool_of(cells.keys)
    if tool == REDCAP:
        return _redcap(cells, named, columns[cells.find("record_id") or 0])
    if tool == ODK:
        return [_odk(cells, named)]
    return [_qualtrics(cells, _by_key(cells, named)) if tool else _plain(cells, _by_key(cells, named))]


def take(columns: Columns, *keys: str) -> Column | None:
    return next((columns.pop(key) for key in keys if key in columns), None)


def matching(column: Column, pattern: str) -> Flags:
    return np.array([bool(re.fullmatch(pattern, cell or "")) for cell in column.text().to_pylist()], bool)


def _by_key(cells: Cells, named: list[tuple[str, Column]]) -> Columns:
    if twice := [key for key, count in Counter(key for key, _ in named).items() if count > 1]:
        raise InputError(f"{cells.label} has more than one column called {twice[0]}. Rename one.")
    return dict(named)


def _with_cells(column: Column, cells: list[str | None]) -> Column:
    return replace(column, cells=pa.array(cells, pa.string()))


def _plain(cells: Cells, columns: Columns) -> Form:
    time = take(columns, "time", *TIME, "date")
    assert time, cells.label  # the table was recognised by it
    return Form(time, columns)


def _odk(cells: Cells, named: list[tuple[str, Column]]) -> Form:
    """A question's heading is the path of its groups, joined by hyphens.

    KoboToolbox joins them by slashes, and begins the headings of its own columns with an underscore.
    """
    own = [(key, column) for key, column in named if key not in _ODK_SERVER and column.name != "Status"]
    own = [(key, column) for key, column in own if key != column_key(column.name) or column.name[0] != "_"]
    columns: Columns = {}
    names = [column_key(re.split("[-/]", column.name)[-1]) for _, column in own]
    for name, (key, column) in zip(names, own, strict=True):
        if key != column_key(column.name):  # it is mapped
            columns[key] = column
        else:
            is_part = name in ("latitude", "longitude", "altitude", "accuracy")  # of a geopoint
            columns.setdefault(name if names.count(name) == 1 and not is_part else key, column)
    # A field of the type `time` has no date.
    day = next((columns[key] for key in ("date", "today", "start", "end") if key in columns), None)
    if day and "time" in columns and matching(columns["time"], r"\d\d:\d\d.*").any():
        columns["date"] = _with_cells(day, [cell and cell[:10] for cell in day.text().to_pylist()])
    if not (time := take(columns, "time", *TIME, "start", "starttime", "end", "endtime")):
        raise InputError(
            f"{cells.label} does not say when its forms were filled in: SubmissionDate is when they reached "
            "the server. Add the field `start` to the form. If each was sent at once, run "
            f"`sw.map_file({cells.label!r}, sw.Mapping(...))` with `columns={{'time': 'SubmissionDate'}}`"
        )
    form = Form(time, {key: column for key, column in columns.items() if key not in _ODK_RECORDS})
    if review := dict(named).get("reviewstate"):
        form.skipped["rejected in review"] = matching(review, "(?i)rejected")
    return form


def _qualtrics(cells: Cells, columns: Columns) -> Form:
    """Under the headings stand the questions' texts and, in CSV, a row of JSON with the time zone."""
    ends = columns["enddate"].text().to_pylist()
    above = next((at for at, cell in enumerate(ends) if re.search(r"^\d|\d:\d\d", cell or "")), len(ends))
    zone = None
    for cell in ends[:above]:
        if (cell or "").startswith("{"):
            try:
                zone = json.loads(cell).get("timeZone")
            except ValueError as error:
                raise InputError(
                    f"{cells.label}: the row of import IDs is damaged. Export it again."
                ) from error
    texts = {key: column.text()[0].as_py() or "" for key, column in columns.items()} if above else {}
    columns = {key: replace(c, rows=c.rows[above:], cells=c.cells[above:]) for key, c in columns.items()}
    for key, text in texts.items():  # a matrix's row is headed "The question - Pleasant"
        statement = column_key(text.rpartition(" - ")[2])
        if statement in (*ATTRIBUTES, *PARTICIPANT) and statement not in columns and key != "participant":
            columns[statement] = columns.pop(key)

    time = take(columns, "time") or columns["startdate"]
    asked = (key for key in columns if key not in _QUALTRICS_RECORDS)
    form = Form(time, {key: columns[key] for key in asked if not _QUALTRICS_TECHNICAL.fullmatch(key)})
    form.time_zone = "UTC" if zone == "Z" else zone
    reference = take(columns, "externalreference", "externaldatareference")
    if (
        reference
        and reference.cells.null_count < len(reference.cells)
        and not form.columns.keys() & PARTICIPANT
    ):
        form.columns["participant"] = reference
    if status := columns.get("status"):
        form.skipped["a preview, a test or spam"] = matching(status, _QUALTRICS_TRIALS)
    if {"locationlatitude", "locationlongitude"} <= columns.keys() and not any(
        key in columns for key in ("lat", "latitude")
    ):
        # Only the offline app reads the GPS. Any other position is that of the IP address's town.
        by_gps = matching(status, "(?i)16|offline") if status else np.zeros(len(time.rows), bool)
        for role, key in (("lon", "locationlongitude"), ("lat", "locationlatitude")):
            given = columns[key].text().to_pylist()
            kept = [cell if is_true else None for cell, is_true in zip(given, by_gps, strict=True)]
            form.columns[role] = _with_cells(columns[key], kept)
        if kept != given:
            cells.notes.append(
                f"{cells.label}: positions that Qualtrics guessed from IP addresses were not read."
            )
    return form


def _redcap(cells: Cells, named: list[tuple[str, Column]], records: Column) -> list[Form]:
    """The record's ID comes first. Each instrument ends with its status, and a survey has a timestamp."""
    ids = records.text().to_pylist()
    participant = records
    if given := next((column for key, column in named if key in PARTICIPANT), None):
        # It is asked once, on enrolment, and is empty in the rows of a repeating instrument.
        known = {record: who for record, who in zip(ids, given.text().to_pylist(), strict=True) if who}
        participant = _with_cells(given, [known.get(record) for record in ids])
    forms, untimed, instrument = [], list[str](), list[tuple[str, Column]]()
    for key, column in [*named, ("complete", participant)]:
        if column is records or key in PARTICIPANT or re.fullmatch(_REDCAP_RECORDS, key):
            continue
        if not re.fullmatch("(.+_)?complete", key):
            instrument.append((key, column))
            continue
        columns, instrument = _by_key(cells, instrument), []
        times = [name for name in columns if re.fullmatch(_REDCAP_TIME, name)]
        if not (
            time := take(
                columns,
                "time",
                *(n for n in times if matching(columns[n], r".*\d:\d\d.*|\d{5}[.,]\d+").any()),
            )
        ):
            untimed += [each.name for name, each in columns.items() if name not in times]
            continue
        unfinished = matching(time, r"\[not completed\]")
        given_times = [
            None if no else cell for cell, no in zip(time.text().to_pylist(), unfinished, strict=True)
        ]
        columns["participant"] = participant
        forms.append(Form(_with_cells(time, given_times), columns, skipped={"not completed": unfinished}))
    if not forms:
        raise InputError(
            f"{cells.label} has no instrument with a time. Export it with the survey timestamp fields."
        )
    if untimed:
        cells.notes.append(
            f"{cells.label}: {counted(len(untimed), 'field')} of instruments with no time, such as "
            f"{some(untimed)}, were not read. Import what is known of each person as a participant list."
        )
    return forms
