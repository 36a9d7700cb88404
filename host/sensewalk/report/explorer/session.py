"""What a walk's page says of one session in words and figures."""

from typing import Any

import numpy as np
import pandas as pd

from sensewalk.formats.positions import stated_position
from sensewalk.formats.tables.window_table import UNKNOWN
from sensewalk.recording import Gap, Recording
from sensewalk.report.explorer.verdicts import duration_text
from sensewalk.report.session_figure import stream_title
from sensewalk.signals.activity.riding import RIDING
from sensewalk.study.fusion.seconds import NO_FIX
from sensewalk.study.quality import Quality
from sensewalk.support.words import counted

_LABEL_KINDS = ("position", "activity")


def session_facts(recording: Recording, windows: dict[str, pd.DataFrame], quality: Quality) -> dict[str, Any]:
    """`windows` holds what each of the device's models logged, by the model's name."""
    motion, gaps = windows.get("motion", pd.DataFrame()), _gaps(recording, quality)
    # A stream with no reading at all, such as a receiver's course, would make the whole session a gap.
    empty = [name for name, stream in recording.streams.items() if not np.isfinite(stream.values).any()]
    notes = [
        f"{stream_title(name, quality.measures)} has no readings." for name in empty if name != "location"
    ]
    counted_gaps = [gap for gap in gaps if gap.stream == "location" or gap.stream not in empty]
    return {
        "figures": _key_figures(recording, motion, counted_gaps),
        "notes": [*quality.notes, *notes, *_activities(motion), *_provenance(recording.provenance)],
        "gaps": [[gap.stream, float(gap.start_s), float(gap.end_s), gap.reason] for gap in gaps],
        "marks": [[float(mark.time_s), mark.kind, mark.text] for mark in recording.marks],
    }


def _key_figures(recording: Recording, motion: pd.DataFrame, gaps: list[Gap]) -> dict[str, str]:
    figures = {"Duration": duration_text(recording.duration_s)}
    for kind in _LABEL_KINDS:
        if kind in motion and len(known := motion[kind][motion[kind] != UNKNOWN]):
            figures[f"Main {kind}"] = known.mode()[0]
    if position := stated_position(recording):
        figures.pop("Main position", None)
        figures["Given position"] = position
        if len(detected := motion.get("detected_position", pd.Series()).replace(UNKNOWN, None).mode()):
            figures["Detected position"] = detected[0]
    if "steps" in motion:
        figures["Steps"] = f"{motion['steps'].sum():,.0f}"
    figures["Gaps"] = str(len(_joined(gaps)))
    if no_fix := _joined([gap for gap in gaps if gap.stream == "location"]):
        figures["No GPS fix"] = duration_text(sum(end_s - start_s for start_s, end_s in no_fix))
    if others := _joined([gap for gap in gaps if gap.stream != "location"]):
        figures["Lost in gaps"] = duration_text(sum(end_s - start_s for start_s, end_s in others))
    return figures


def _gaps(recording: Recording, quality: Quality) -> list[Gap]:
    """With every loss of the fix, since many brief ones add up."""
    gaps = [gap for gap in recording.gaps if (gap.stream, gap.reason) != ("location", NO_FIX)]
    gaps += [Gap("location", start_s, end_s, NO_FIX) for start_s, end_s in quality.lost_fixes]
    return sorted(gaps, key=lambda gap: gap.start_s)


def _joined(gaps: list[Gap]) -> list[tuple[float, float]]:
    """Gaps, in time order, that overlap count once: a power cut leaves one in every stream."""
    spans: list[tuple[float, float]] = []
    for gap in gaps:
        if spans and gap.start_s <= spans[-1][1]:
            spans[-1] = spans[-1][0], max(spans[-1][1], gap.end_s)
        else:
            spans.append((gap.start_s, gap.end_s))
    return spans


def _activities(motion: pd.DataFrame) -> list[str]:
    if "activity" not in motion or motion.empty:
        return []
    shares = motion["activity"].value_counts(normalize=True)
    listed = ", ".join(f"{name} {share:.0%}" for name, share in shares.items())
    rides = ["Rides were found afterwards from the track, and add no steps."] * (RIDING in shares)
    return [f"Activities in {counted(len(motion), 'window')}: {listed}.", *rides]


def _provenance(provenance: dict[str, Any]) -> list[str]:
    if "device" not in provenance or "board" not in provenance:
        return [f"Read as {provenance.get('format', 'a table')}."]
    is_simulated = bool(provenance.get("simulated"))
    sentences = [f"Recorded by {provenance['device']}, a {'simulated ' * is_simulated}{provenance['board']}."]
    if models := provenance.get("models"):
        sentences.append(f"Models: {', '.join(f'{name} {model_id}' for name, model_id in models.items())}.")
    # A simulated clock may run faster than a real one. Its bound is then only a crystal's tolerance.
    if (uncertainty_s := provenance.get("clock_uncertainty_s")) and not is_simulated:
        sentences.append(
            f"Times are within {uncertainty_s:.3f} s of the clock with which they were synchronised."
        )
    return sentences + [
        f"{stream_title(name)}: the sensor delivered {sensor['delivered_rate_hz']:.1f} Hz, with "
        f"{counted(sensor['errors'], 'error')} and {counted(sensor['bridged'], 'short hole')} bridged."
        for name, sensor in provenance.get("sensors", {}).items()
        if sensor["samples"]
    ]
