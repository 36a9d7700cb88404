"""The explorer's first page: the quality of every walk, the worst first."""

import base64
import hashlib
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from sensewalk.report.explorer.files import page_text
from sensewalk.report.explorer.verdicts import WalkQuality, duration_text, lost_signals
from sensewalk.report.explorer.walk_page import start_text
from sensewalk.report.rendering import rendered
from sensewalk.study.folder import Study
from sensewalk.study.fusion.walks import Walk, device_of
from sensewalk.study.quality import GOOD_SHARE
from sensewalk.study.session_pages import page_of
from sensewalk.study.sessions import Session
from sensewalk.support.words import counted

_SCRIPT = Path(__file__).parent / "static" / "overview.js"


def overview_page(
    study: Study,
    judged: list[tuple[Walk, WalkQuality]],
    excluded: list[Session],
    warnings: list[str],
    answer_map: tuple[Figure, str] | None,
    folder: Path,
    scratch: Path,
) -> str:
    """`judged` is in the order of the rows. Files go into `scratch`, which becomes `folder`."""
    walks, measures = [walk for walk, _ in judged], study.measures
    poor = {name for _, each in judged for name, verdict in each.verdicts.items() if not verdict.is_good}
    rows = [
        {
            "name": walk.participant or walk.id,
            "page": f"{folder.name}/{page_of(walk.id)}",
            "start": start_text(study, walk),
            "minutes": (walk.span_s[1] - walk.span_s[0]) / 60,
            "devices": ", ".join(dict.fromkeys(map(device_of, walk.sessions))),
            "sessions": " ".join(session.id for session in walk.sessions),
            "quality": quality,
        }
        for walk, quality in judged
    ]
    people = len({walk.participant for walk in walks} - {None})
    good = sum(quality.grade == "good" for _, quality in judged)
    script = _SCRIPT.read_text("utf-8")
    return page_text(
        "overview.html",
        study.settings.name,
        subtitle=f"{counted(len(walks), 'walk')} by {counted(people, 'participant')}, "
        f"{duration_text(sum(walk.span_s[1] - walk.span_s[0] for walk in walks))} in all. "
        f"Times are in {study.settings.time_zone}.",
        summary=f"Every signal is good in {good:,} of {counted(len(walks), 'walk')}.",
        lost=lost_signals(judged, measures),
        warnings=warnings,
        signals={name: measure.heading for name, measure in measures.streams.items() if name in poor},
        rows=rows,
        good_share=GOOD_SHARE,
        excluded=excluded,
        answer_map=answer_map and _saved_map(*answer_map, scratch),
        folder=folder.name,
        script=script,
        script_source=f"'sha256-{base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()}'",
    )


def _saved_map(figure: Figure, caption: str, scratch: Path) -> dict[str, Any]:
    drawn, name = rendered(figure, with_files=True), "self_reports_map"
    for suffix, content in drawn["files"].items():
        (scratch / f"{name}.{suffix}").write_bytes(content)
    return drawn | {"caption": caption, "name": name}
