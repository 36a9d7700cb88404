"""`sensewalk analyze events`: how the body responded around events, and on each stretch."""

from contextlib import nullcontext
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from sensewalk.analyses.urban.events import report as page_of
from sensewalk.analyses.urban.events.findings import EventFindings, find_responses
from sensewalk.analyses.urban.events.responses import Spans
from sensewalk.analyses.urban.lookup import find_column, named_column
from sensewalk.analyses.urban.windows import Question, Windows, understand
from sensewalk.errors import InputError
from sensewalk.formats.output import check_page_path
from sensewalk.formats.tables.table import read_table
from sensewalk.measures import MEASURES, Kind, Measures
from sensewalk.study.folder import Study
from sensewalk.study.fusion import cut_windows, load_timelines
from sensewalk.study.withdrawal.guard import guard_withdrawals
from sensewalk.support.arguments import OneOrMore, several
from sensewalk.support.files import StrPath
from sensewalk.support.outputs import check_outputs, files_folder
from sensewalk.support.results import Result

USUAL_OUTCOMES = ("scr_per_min", "tonic_us", "tonic_raw", "heart_rate_bpm")
LONGEST_SPAN_S = 600


@dataclass(frozen=True)
class EventsResult(Result):
    """Sizes are in the unit that each table's column `unit` gives."""

    report: Path
    files: Path  #: the folder of figures and tables
    conclusions: list[str]
    responses: pd.DataFrame  #: for each event and outcome: the effect, its interval and whether it is clear
    curves: pd.DataFrame  #: the mean change at each time around the events and the matched moments
    by_walker: pd.DataFrame  #: each walker's mean response
    comparisons: pd.DataFrame  #: of stretches and conditions
    left_out: list[str]
    _findings: EventFindings = field(repr=False)
    _spans: Spans = field(repr=False)

    def plot(self) -> Figure:
        """Draw the mean curves around each kind of event; without events, the first outcome's comparisons."""
        if len(self.curves):
            return page_of.curves_figure(self._findings, list(self.curves["event"].unique()), self._spans)
        return page_of.comparisons_figure(self._findings, next(iter(self._findings.windows)))


def analyze_events(
    source: StrPath | pd.DataFrame,
    output: StrPath | None = None,
    *,
    events: OneOrMore[str] = (),
    outcomes: OneOrMore[str] = (),
    factors: OneOrMore[str] = (),
    before_s: float = Spans.before_s,
    response_s: float = Spans.response_s,
    after_s: float = Spans.after_s,
) -> EventsResult:
    """Find how the body responded around events, compare stretches and conditions, and write a report.

    Parameters
    ----------
    source : path, Study or DataFrame
        A study, or a table of windows with `participant`, `elapsed_s` and the outcomes.
    output : path, optional
        The HTML file to write. The default is `events.html`, in a study's `reports/` or else here.
    events : str or list of str
        "mark", "crossing", "park" or "sound"; the default is all of these that the windows allow. Any other
        event begins when a rule becomes true: "COLUMN", "COLUMN=VALUE", "COLUMN>NUMBER" or "COLUMN<NUMBER".
    outcomes : str or list of str
        Columns of numbers. The default is the rate of skin conductance responses, its level and heart rate.
    factors : str or list of str
        Columns of categories to compare. `stretch`, `condition` and `direction` are always compared.
    before_s : float
        The response is measured from the mean of this many seconds before an event.
    response_s : float
        The response is the mean of this many seconds after it. Choose it before you look at the curves.
    after_s : float
        The curves run for this many seconds after an event.

    Returns
    -------
    EventsResult
        The `conclusions`, and the tables `responses`, `curves`, `by_walker` and `comparisons`. `plot()`
        draws the curves.

    Examples
    --------
    >>> windows = pd.read_csv("windows.csv")
    >>> windows["aroused"] = (windows["label"] == "A") * 1
    >>> result = sw.analyze_events(windows, events="sound_level_db>68", outcomes="aroused")
    >>> result.responses["event"].tolist()
    ['sound_level_db>68']
    """
    check_page_path(output)
    spans = Spans(before_s, response_s, after_s)
    if not all(1 <= each <= LONGEST_SPAN_S for each in vars(spans).values()):
        raise InputError(f"`before_s=`, `response_s=` and `after_s=` must be from 1 to {LONGEST_SPAN_S} s.")
    study = None if isinstance(source, pd.DataFrame) or not Path(source).is_dir() else Study(source)
    report = Path(output or (study.reports if study else Path()) / "events.html")
    check_outputs([source], report, files := files_folder(report))
    notes: list[str] = []
    with guard_withdrawals(study, report) if study else nullcontext():
        if study:
            table = cut_windows(load_timelines(study, warnings=notes), keep_excluded=True)
            name = study.settings.name
        else:
            table = read_table(source, ["participant"], numbers=several(outcomes)).reset_index(drop=True)
            name = "a table" if isinstance(source, pd.DataFrame) else Path(source).name
        measures = study.measures if study else MEASURES
        by_outcome = _by_outcome(table, several(outcomes), several(factors), measures, notes)
        found = find_responses(table, by_outcome, several(events), spans)
        if found.responses.empty and found.comparisons.empty:
            raise InputError(
                "The windows have no marks, map, sound levels, stretches or conditions. Say what an event "
                "is, as in `events='dust_ugm3>50'`."
            )
        page_of.events_page(found, spans, name, notes).write(report, with_files=True)
        for path in (report, files) if study else ():
            assert study
            study.record_use(path, {*table["participant"].dropna()})
    tables = (found.responses, found.curves, found.by_walker, found.comparisons)
    responses, curves, by_walker, comparisons = (page_of.with_units(found, each) for each in tables)
    conclusions = page_of.conclusions(found)
    return EventsResult(
        report, files, conclusions, responses, curves, by_walker, comparisons, notes, found, spans
    )


def _by_outcome(
    table: pd.DataFrame, outcomes: list[str], factors: list[str], measures: Measures, notes: list[str]
) -> dict[str, Windows]:
    usual = [name for key in USUAL_OUTCOMES if (name := find_column(table, [key]))]
    by_outcome = {}
    for name in [named_column(table, each) for each in outcomes] or usual:
        if measures[name].kind == Kind.SELF_REPORT:
            raise InputError(f"{name} is a self-report, which has no course in time. Use `analyze arousal`.")
        if not outcomes and table[name].nunique() < 2:
            notes.append(f"{measures[name].heading} is left out, because it is empty or constant.")
            continue
        windows = understand(table, Question(outcome=name, features=(), factors=factors, measures=measures))
        if "elapsed_s" not in windows.table:
            raise InputError(
                "The windows need times. Add a column elapsed_s, with the seconds into the walk."
            )
        lost = windows.lost_walkers.items()
        notes += [f"{who} has no usable {measures[name].title}: {reason}." for who, reason in lost]
        by_outcome[name] = windows
    if not by_outcome:
        raise InputError("There is no skin conductance or heart rate. Name a column with `outcomes=`.")
    return by_outcome
