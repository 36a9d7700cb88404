"""The methods section. Each sentence is there only if its step left a result in this study."""

from collections import defaultdict
from collections.abc import Iterator
from importlib.metadata import version

from sensewalk.analyses.urban.adjustment import has_rows_for_curves
from sensewalk.analyses.urban.effects import MISFIT
from sensewalk.analyses.urban.findings import Findings
from sensewalk.analyses.urban.for_paper.estimates import Analysis
from sensewalk.analyses.urban.for_paper.walks import Walks
from sensewalk.analyses.urban.hot_spots import FEWEST_WALKERS
from sensewalk.analyses.urban.report.methods import methods
from sensewalk.analyses.urban.transfer import Surroundings
from sensewalk.analyses.urban.windows import DEFAULT_WINDOW_S
from sensewalk.measures import Kind
from sensewalk.signals.eda.analysis import SMALLEST_RESPONSE_US, USABLE_SHARE
from sensewalk.signals.eda.detection import DEFAULT_TAU
from sensewalk.signals.eda.moments import STANDS_OUT_S, USUAL_SPAN_S
from sensewalk.study.export import rare_places
from sensewalk.study.export.sharing import Sharing
from sensewalk.study.folder import Study
from sensewalk.study.fusion.sheets import read_sheets
from sensewalk.study.fusion.walks import device_of
from sensewalk.study.sessions import Session
from sensewalk.support.words import counted

_HEART_SOURCES = {
    "ecg": "an ECG, whose QRS complexes were found after Elgendi (2013)",
    "beat_interval": "the beat intervals that a device gave, less ectopic and missed beats",
    "ppg": "the optical pulse wave, by tracking its spectral peak",
    "heart_rate": "the rate that a device gave",
}
# Whom a sentence cites, and the source.
_SOURCES = {
    "Benedek and Kaernbach": "Benedek M, Kaernbach C (2010). A continuous measure of phasic electrodermal "
    "activity. Journal of Neuroscience Methods 190:80–91.",
    "Benedikt": "Benedikt ML (1979). To take hold of space: isovists and isovist fields. Environment and "
    "Planning B 6:47–65.",
    "Elgendi": "Elgendi M (2013). Fast QRS detection with an optimized knowledge-based method. PLoS ONE "
    "8:e73557.",
    "Hildebrand": "Hildebrand M et al. (2014), doi:10.1249/mss.0000000000000289; and (2017), "
    "doi:10.1111/sms.12795.",
    "OpenStreetMap": "Map data © OpenStreetMap contributors, under the Open Database License.",
    "thermofeel": "thermofeel, by ECMWF: https://github.com/ecmwf/thermofeel.",
}


def methods_text(
    study: Study, sharing: Sharing, walks: Walks, analysis: Analysis | None, view: Surroundings | None
) -> str:
    """As Markdown."""
    sections = {
        "Recordings": _recordings(study, sharing, walks),
        "Signals": _signals(walks),
        "Routes and surroundings": _places(study, sharing, walks, view),
        "Analysis": _analysis(walks, analysis, view),
    }
    texts = {title: text for title, sentences in sections.items() if (text := " ".join(sentences))}
    cited = [source for name, source in _SOURCES.items() if any(name in text for text in texts.values())]
    texts |= {"Sources": "\n".join(f"- {source}" for source in cited)} if cited else {}
    return "# Methods\n" + "".join(f"\n## {title}\n\n{text}\n" for title, text in texts.items())


def _recordings(study: Study, sharing: Sharing, walks: Walks) -> Iterator[str]:
    windows = walks.windows
    hours = (windows["excluded"] == "").sum() * DEFAULT_WINDOW_S / 3600
    yield (
        f"The data are {counted(windows['session'].nunique(), 'walk')} by "
        f"{counted(windows['participant'].nunique(), 'participant')}, {hours:.1f} h in all."
    )
    by_kind: dict[str, list[Session]] = defaultdict(list)
    for session in walks.sessions:
        by_kind[_origin(session)].append(session)
    for kind, sessions in sorted(by_kind.items()):
        yield f"{counted(len(sessions), 'recording')} came from {kind}{_devices(sessions, study, sharing)}."
    if moved := sum(bool(each.clock_offset_s or each.clock_drift_ppm) for each in walks.sessions):
        yield f"The clock of {counted(moved, 'recording')} was corrected."
    if {device_of(each).casefold() for each in walks.sessions} & set(read_sheets(study).corrections):
        yield "Readings were corrected for the offsets between devices."
    yield (
        f"Each walk's recordings were aligned at 1 Hz and cut into windows of {DEFAULT_WINDOW_S:g} s, with "
        f"no lag. A window has a value where {USABLE_SHARE:.0%} of it was usable."
    )
    if walks.has("sound_level_db"):
        yield "Sound levels were averaged as energy."
    if reasons := sorted(set(windows["excluded"]) - {""}):
        yield f"Windows were excluded for these reasons: {', '.join(reasons)}."
    if len(reports := walks.self_reports):
        yield f"Participants made {counted(len(reports), 'self-report')}."


def _origin(session: Session) -> str:
    raw = session.raw
    if raw.kind != "imported":
        return f"sensewalk's {raw.kind}"
    return "plain tables" if raw.format == "table" else f"files in the {raw.format} format"


def _devices(sessions: list[Session], study: Study, sharing: Sharing) -> str:
    """What is known of them, in brackets. An anonymous text names no device, and no private stream."""
    known = study.measures.streams
    streams = dict.fromkeys(name for session in sessions for name in session.raw.streams if name in known)
    titles = [known[name].title for name in streams if known[name].shareable or sharing.allows(name)]
    parts = [", ".join(titles)]
    if not sharing.anonymous:
        names = sorted({device_of(each) for each in sessions} - {each.raw.format for each in sessions})
        places = sorted({each.position for each in sessions if each.position})
        parts += [
            f"{what} {', '.join(each)}"
            for what, each in (("devices", names), ("worn at the", places))
            if each
        ]
    return f" ({'; '.join(filter(None, parts))})" if any(parts) else ""


def _signals(walks: Walks) -> Iterator[str]:
    if walks.has("scr_count"):
        yield (
            "Skin conductance was screened for artifacts, and split into a level and responses by continuous "
            "decomposition (Benedek and Kaernbach 2010) with time constants of "
            f"{DEFAULT_TAU[0]:g} and {DEFAULT_TAU[1]:g} s. Responses had to stand out from the noise."
        )
    if walks.has("tonic_us") and walks.has("scr_count"):
        yield f"The smallest response that counted was {SMALLEST_RESPONSE_US:g} µS."
    if walks.has("tonic_raw"):
        yield "For uncalibrated conductance, the smallest response followed from the recording's own range."
    if walks.has("moment_count"):
        yield (
            "A moment of arousal is a response that rises further than the walker's conductance usually does "
            f"in {STANDS_OUT_S:g} s, judged over the {USUAL_SPAN_S / 60:g} minutes around it."
        )
    if walks.has("slow_arousal"):
        yield (
            "The slow level of arousal is the output of the model that comes with sensewalk, which has not "
            "been validated on walkers."
        )
    if walks.has("heart_source"):
        used = set(walks.windows["heart_source"])
        yield f"Heart rate came from {'; and from '.join(v for k, v in _HEART_SOURCES.items() if k in used)}."
    if walks.has("steps"):
        yield "Steps and activity were found in the acceleration by a sensewalk motion model."
    if walks.has("enmo_mg"):
        yield "ENMO and the mean amplitude deviation were computed from the unfiltered acceleration."
    if walks.has("activity_intensity"):
        yield "Intensity was graded by the cut points of Hildebrand et al. (2014, 2017)."
    if walks.has("utci_c"):
        yield "The Universal Thermal Climate Index was computed with thermofeel."


def _places(study: Study, sharing: Sharing, walks: Walks, view: Surroundings | None) -> Iterator[str]:
    if not walks.has("lon"):
        return
    yield "Lone jumps of the GPS fix were dropped, and short gaps were interpolated."
    if view and study.map_path:
        from sensewalk.geo import surroundings  # which needs the extra

        is_osm = any(end in study.map_path.name.lower() for end in (".osm", ".pbf"))
        name = "" if sharing.anonymous else f" ({study.map_path.name})"
        yield f"The map was {'an extract of OpenStreetMap' if is_osm else 'a GIS file'}{name}."
        if walks.has("segment_id"):
            share = walks.seconds.loc[walks.seconds["lon"].notna(), "is_matched"].mean()
            yield (
                "Fixes were matched to its ways by a hidden Markov model with an autoregressive GPS error, "
                f"which placed {share:.1%} of them. The summary tables take distance and speed along the "
                "matched route."
            )
        measures = (study.measures[name] for name in walks.environment if name not in study.settings.layers)
        if mapped := [each.title for each in measures if each.goes_with == "lon" and each.kind == Kind.PLACE]:
            yield f"The map gave these measures: {', '.join(mapped)}."
        if any(name.endswith("_in_view") for name in walks.environment):
            yield f"The view was the half circle ahead, up to a building or {surroundings.VIEW_M:g} m."
    for name, layer in study.settings.layers.items():
        if walks.has(name):
            source = "a layer of the team's own" if sharing.anonymous else layer.file
            within = f", within {layer.radius_m:g} m" if layer.radius_m else ""
            yield f"{study.measures[name].heading} was taken from {source}{within}."
    if study.settings.privacy_zones:
        yield "Positions inside privacy zones were removed."
    if sharing.anonymous:
        yield (
            f"The shared files omit the segments that fewer than {rare_places.FEWEST_WALKERS} people walked, "
            f"and the positions that fewer came within {rare_places.NEAR_M} m of. The totals, segments and "
            "hot spots were computed before that."
        )


def _analysis(walks: Walks, analysis: Analysis | None, view: Surroundings | None) -> Iterator[str]:
    if analysis is None:
        yield f"The tables were made with sensewalk {version('sensewalk')}."
        return
    windows, seen = analysis.windows, analysis.seen
    findings = Findings(windows, view, "", spots=analysis.spots, has_curves=has_rows_for_curves(seen.design))
    findings.ratings = len(seen.outcome) if seen.design.rated else 0
    outcome = "whether a window held any skin conductance response"
    if windows.outcome_name:
        outcome = windows.measures[windows.outcome_name].label
    *paragraphs, software = methods(findings, f"The outcome was {outcome}.")
    yield from (text.replace("Exact isovists", "Exact isovists (Benedikt 1979)") for text in paragraphs)
    if analysis.spots is None:
        effort = ", and for effort" if seen.design.effort else ""
        yield f"The outcome was adjusted by least squares for each walk's level and for time{effort}."
    if view and walks.has("segment_id"):
        yield (
            "A street segment's estimate is the mean of its walkers' adjusted means. With at least "
            f"{FEWEST_WALKERS} walkers it has a 95 % t interval, widened by {MISFIT:.0%} of what effort "
            "explains there, and not corrected for the number of segments."
        )
    yield software
