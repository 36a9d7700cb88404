"""The table of measures. `Measure` explains the fields, and docs/measures.md how to add a row.

The order counts: a table's headings are matched, and computed measures are worked out, from the top down.
"""

import math
from dataclasses import replace
from functools import partial
from typing import Any

from sensewalk.measures.measure import Averaging, InFiles, Kind, Measure, Measures, Range, Sensor, reason_for
from sensewalk_edge.core.recording.streams import STANDARD_GRAVITY_MS2
from sensewalk_edge.runtime.sound.catalogue import INDICATORS, Indicator
from sensewalk_edge.runtime.sound.definitions import RETIRED
from sensewalk_edge.runtime.sound.scales import OCTAVE_NAMES

UNKNOWN = "unknown"
ARBITRARY = "a.u."
RAW = "raw"  # a converter's counts, which cannot be turned into a unit
RAW_RESISTANCE = "raw-resistance"  # such counts, where they fall as conductance rises

ENERGY, COMMONEST, COUNT = Averaging.ENERGY, Averaging.COMMONEST, Averaging.COUNT
DIRECTION, FIRST, NONE = Averaging.DIRECTION, Averaging.FIRST, Averaging.NONE

_body = partial(Measure, kind=Kind.BODY, shareable=True, is_reserved=True)
_place = partial(Measure, kind=Kind.PLACE, shareable=True)
_movement = partial(Measure, kind=Kind.MOVEMENT, shareable=True, is_reserved=True)
_record = partial(Measure, kind=Kind.RECORD, averaging=COMMONEST, shareable=True, is_reserved=True)
_view = partial(Measure, kind=Kind.PLACE, group="view", is_reserved=True)

_G, _RADIAN = STANDARD_GRAVITY_MS2, math.pi / 180
_ACCELERATIONS = {"m/s2": 1, "g": _G, "mg": _G / 1000, "cm/s2": 0.01}
_TEMPERATURES = {"C": 1, "degC": 1, "degrees Celsius": 1, "F": 5 / 9, "degF": 5 / 9, "K": 1}
_DEGREES = {"deg": 1.0, "degrees": 1.0}
_CONDUCTANCES = {"uS": 1, "microsiemens": 1, "usiemens": 1, "nS": 1e-3, "mS": 1e3, "S": 1e6}
_RESISTANCES = {"kohm": 1e-3, "kohms": 1e-3, "ohm": 1e-6, "ohms": 1e-6, RAW: 1, RAW_RESISTANCE: 1e-6}
_MASSES = {"ug/m3": 1, "ng/m3": 1e-3, "mg/m3": 1000}
_WIDEST_MS2 = (-4000, 4000)  # the widest range of a wearable is 400 g
_ACTIVITIES = (
    *("walking", "running", "stairs_up", "stairs_down", "jumping", "sitting", "standing", "lying"),
    *("cycling", "riding", UNKNOWN),
)
_POSITIONS = (
    *("chest", "forearm", "head", "shin", "thigh", "upperarm", "waist"),
    *("hand", "bag", "back_pocket", "not_worn", UNKNOWN),
)
_MICROPHONE = Sensor((-math.inf, 200), 60, full_scale=120, least_ceiling=80, differs_by="offset")
_DUST_SENSOR = Sensor((0, math.inf), 300, rests_at_zero=True, least_ceiling=500, differs_by="offset")


def _axes(prefix: str) -> dict[str, str]:
    return {f"{prefix}_{axis}": axis for axis in "xyz"}


def _unaveraged(row: Measure) -> Measure:
    """A stream that has no column in the windows: a wave, or what is worked out from the route instead."""
    return replace(row, stream=row.name, averaging=NONE)


def _metered(
    name: str, title: str, unit: str, plausible: Range, headings: str, units: dict[str, float], **fields: Any
) -> Measure:
    """What a meter's table may hold. Its stream is named as its column is, less the unit."""
    row = _place(name, title, unit, plausible=plausible, stream=name.rpartition("_")[0])
    sensor = Sensor(plausible, differs_by=None if fields.get("averaging") == DIRECTION else "offset")
    return replace(row, in_files=InFiles((headings,), units, usual=plausible), sensor=sensor, **fields)


def _indicator(name: str, indicator: Indicator) -> Measure:
    unit = indicator.family.unit
    return _place(
        f"sound_{name}",
        f"sound indicator {name}",
        {"db": "dB", "hz": "Hz", "lufs": "LUFS", "lu": "LU", "deg": "°"}.get(unit, unit),
        averaging=ENERGY if indicator.is_level else Averaging.MEAN,
        group="sound indicators",
        stream="sound_indicators",
        channel=name,
    )


# fmt: off
_LEADING = (
    # An anonymous export gives participants, sessions and checkpoints as codes.
    _record("participant", "participant",
            description="The participant's ID, or its code in an anonymous export"),
    _record("session", "walk", description="The walk, named after its first session that measured the place"),
    _record("start_s", "start", "s", description="The window's start, from that session's start"),
    _record("end_s", "end", "s", description="The window's end, from that session's start"),
    _record("elapsed_s", "time", "s", description="The window's start, from the first step of the walk"),
    _record("time_utc", "date and time", "UTC", shareable=False,
            description="The date and time, where the recording has them"),
    _record("lon", "longitude", "°", averaging=FIRST,
            description="Longitude, WGS 84; empty with no fix or in a privacy zone"),
    _record("lat", "latitude", "°", averaging=FIRST, goes_with="lon",
            description="Latitude, WGS 84; empty with no fix or in a privacy zone"),
    _movement("heading_deg", "heading", "°", averaging=FIRST,
              description="Direction of travel at the start, clockwise from true north; held in stops"),
    _movement("speed_ms", "speed", "m/s", reveals_position=True, description="Mean speed, from the track",
              effort="speed_ms", other_names={"(gps_|walking_)?(speed|velocity)(_(m_?s|mps))?": 1,
                                              "(gps_|walking_)?(speed|velocity)_km_?h": 1 / 3.6,
                                              "(gps_|walking_)?(speed|velocity)_mph": 0.44704}),
    _movement("stopped", "stops", description="Whether most of the window lies in a stop"),
    _movement("activity", "activity", averaging=COMMONEST, categories=_ACTIVITIES,
              made_by="motion", description="As marked, or else from the accelerometer or the track"),
    _movement("position", "position", averaging=COMMONEST, categories=_POSITIONS,
              made_by="motion", description="Where the device was worn: as marked, given or detected"),
    _record("event_mark", "mark", averaging=Averaging.ANY, shareable=False,
            description="The text of an event that someone marked in the window"),
    _record("baseline_from", "source of the baseline", categories=("marked baseline", "whole walk"),
            description="The time whose mean is taken from each column that ends in _vs_baseline"),
    _record("checkpoint", "checkpoint", description="The last checkpoint left"),
    _record("stretch", "stretch", description="The two checkpoints between which the window lies"),
    _record("quality", "quality", description="'good', or what is missing and why"),
    _record("excluded", "exclusion",
            description="Why the window is not part of the walk; keep the empty ones for analysis"),
    _record("device", "device", shareable=False, description="The device that measured the place"),
    _record("wearable", "wearable", shareable=False, description="The device that measured the body"),
    _record("clock_uncertainty_s", "clock uncertainty", "s",
            description="How far the walk's recordings may be out of step"),
)

_OF_MOVEMENT = (
    *map(_unaveraged, (
        _movement("acceleration", "acceleration", "m/s²", plausible=_WIDEST_MS2, is_main=True,
                  description="Acceleration on the device's own axes, gravity included",
                  in_files=InFiles(("acc(el(eration|erometer)?)?_?{}", "gf{}",
                                    # Shimmer's, the widest range first
                                    ".*_(accel_wr|wide_range_accelerometer|lis2dw12_acc)_{}_cal",
                                    ".*_(accel_ln|low_noise_accelerometer|acc(el)?)_{}_cal", "a_?{}"),
                                   _ACCELERATIONS, "", (7, 13), _axes("acc"), (0.9, 4100))),
        _movement("linear_acceleration", "linear acceleration", "m/s²", plausible=_WIDEST_MS2,
                  description="Acceleration on the device's own axes, without gravity",
                  in_files=InFiles(("linear_?(acc(eleration)?)?_{}", "a{}"), _ACCELERATIONS, "m/s2", (0, 40),
                                   _axes("linear"))),
        _movement("gravity", "gravity", "m/s²",
                  in_files=InFiles(("gravity_?{}",), _ACCELERATIONS, "m/s2", (7, 13), _axes("gravity"))),
        _movement("angular_velocity", "angular velocity", "rad/s", plausible=(-80, 80),
                  in_files=InFiles(("gyro(scope)?_?{}|w{}|.*_gyro(scope)?_{}_cal",),
                                   {"rad/s": 1, "deg/s": _RADIAN, "dps": _RADIAN}, "", (0, 15),
                                   _axes("gyro"))),
        _movement("magnetic_field", "magnetic field", "µT",
                  in_files=InFiles(("mag(netic_field|netometer)?_{}|b{}",),
                                   {"uT": 1, "T": 1e6, "G": 100, "gauss": 100, "nT": 1e-3}, "", (5, 5000),
                                   _axes("mag"))),
    )),
    _movement("device_steps", "steps by the maker's own counter", "count", stream="steps", is_reserved=False),
    _movement("device_cadence_spm", "cadence by a watch", "steps/min", plausible=(0, 400), stream="cadence",
              is_reserved=False,
              in_files=InFiles(("cadence|step_rate",), {"steps/min": 1, "spm": 1, "strides/min": 2})),
    _movement("stroke_rate_rpm", "rate of pedalling or strokes", "1/min", stream="stroke_rate",
              is_reserved=False, in_files=InFiles(("stroke_rate",), {"1/min": 1, "rpm": 1})),
    _movement("steps", "steps", "count", averaging=COUNT, made_by="motion", goes_with="activity",
              effort="cadence", is_reserved=False),
    _movement("cadence_spm", "cadence", "steps/min", made_by="motion", goes_with="activity",
              effort="cadence", other_names={"cadence": 1}),
    _movement("intensity", "intensity of movement", effort="intensity", is_reserved=False,
              other_names={"activity_counts|effort|mets?|enmo": 1}),
    # The cut points for a position must meet the acceleration that was measured there.
    *(replace(row, goes_with="position") for row in (
        _movement("detected_position", "detected position", averaging=COMMONEST, categories=_POSITIONS,
                  made_by="motion", description="The position that the movement suggests"),
        _movement("enmo_mg", "ENMO", "mg", description="Euclidean norm minus one; empty while not worn",
                  effort="intensity"),
        _movement("mad_mg", "MAD", "mg", description="Mean amplitude deviation; empty while not worn"),
        _record("calibration_error_before_mg", "calibration error as recorded", "mg", averaging=NONE),
        _record("calibration_error_mg", "calibration error", "mg", averaging=NONE),
    )),
    _movement("activity_intensity", "intensity of activity", averaging=COMMONEST,
              categories=("sedentary", "light", "moderate", "vigorous"), effort="intensity",
              description="By Hildebrand's cut points for the wrist or hip; empty elsewhere and on rides"),
    _record("graded_as", "position whose cut points apply", averaging=NONE),
    _movement("activity_measured", "measured activity", averaging=COMMONEST,
              description="The activity before any mark corrected it"),
    _movement("position_measured", "measured position", averaging=COMMONEST,
              description="The position before any mark corrected it"),
    # It speaks for activity, position and cadence.
    replace(reason_for(_movement("acceleration", "")), averaging=COMMONEST, goes_with="activity"),
)

_OF_THE_BODY = (
    # A railed sensor keeps its values, for the verdict on quality.
    _unaveraged(_body("eda", "skin conductance", "µS", plausible=(-50, math.inf), is_main=True,
                      in_files=InFiles(("eda(_scl)?|gsr|(skin_)?conductance|.*_gsr_skin_conductance_cal",
                                        ".*_gsr(_skin_resistance)?_cal"),
                                       _CONDUCTANCES | _RESISTANCES, usual=(1e-4, 150),
                                       rates_hz=(0.01, 4100)))),
    _body("scr_count", "skin conductance responses", averaging=COUNT,
          description="Skin conductance responses that begin in the window"),
    replace(reason_for(_body("scr_count", "")), title="eda"),
    _body("scr_per_min", "rate of skin conductance responses", "1/min",
          description="Skin conductance responses per usable minute"),
    _body("moment_count", "moments of arousal", averaging=COUNT,
          description="Responses that begin in the window and stand out from the walker's others"),
    _body("scr_amplitude_sum_us", "summed response amplitude", "µS",
          description="The sum of those responses' amplitudes"),
    _body("tonic_us", "skin conductance level", "µS", made_by="conductance_level",
          description="Mean skin conductance level"),
    _body("tonic_raw", "uncalibrated skin conductance level", is_uncalibrated=True,
          description="Mean level of uncalibrated skin conductance, in the sensor's own unit"),
    _body("scr_amplitude_sum_raw", "uncalibrated summed response amplitude", is_uncalibrated=True,
          description="The sum of the responses' amplitudes, in that unit"),
    _body("arousal_label", "arousal", averaging=COMMONEST, categories=("N", "A"),
          description="A with any response, N with none"),
    _body("arousal_level", "level of arousal", averaging=COMMONEST, categories=("N", "LA", "HA"),
          description="N with no response, LA with 1 to 5, HA with more"),
    _body("slow_arousal", "slow level of arousal",
          description="From 0 to 1: arousal beyond what effort explains, judged with hindsight"),
    _body("device_arousal", "arousal by the device's model"),
    _body("device_confidence", "confidence of the device's model", is_reserved=False),
    _body("device_state", "state by the device's model", averaging=COMMONEST,
          categories=("aroused", "calm", "exertion", "settling", UNKNOWN)),
    *map(_unaveraged, (
        _body("ppg", "pulse wave", ARBITRARY, is_main=True, description="Optical pulse wave",
              in_files=InFiles(("ppg|bvp|.*_ppg(_a\\d+)?_cal", ".*_ppg(_a\\d+)?_uncal"),
                               {ARBITRARY: 1, "mV": 1, "no units": 1, RAW: 1}, ARBITRARY,
                               rates_hz=(0.9, 4100))),
        _body("ppg_red", "pulse wave, red", ARBITRARY),
        _body("ppg_infrared", "pulse wave, infrared", ARBITRARY),
        _body("bvp_1hz", "pulse wave, once a second", ARBITRARY,
              description="One value a second of the optical pulse wave"),
    )),
    _body("skin_temperature_c", "skin temperature", "°C", plausible=(-45, 80), stream="skin_temperature",
          is_main=True, sensor=Sensor((0, 50), 120),
          in_files=InFiles(("(.*_)?skin_temp(erature)?(_cal)?",), _TEMPERATURES, "C", (-20, 60))),
    _body("thermopile_temperature_c", "thermopile temperature", "°C", stream="thermopile_temperature",
          is_reserved=False),
    _body("heart_rate_bpm", "heart rate", "bpm", plausible=(15, 300), stream="heart_rate", made_by="pulse",
          is_main=True, sensor=Sensor((25, 250), 120),
          in_files=InFiles(("heart_?rate|hr|pulse_rate|.*_ppgtohr(_.*)?_cal",),
                           {"bpm": 1, "1/min": 1}, "bpm", (25, 230))),
    _body("rmssd_ms", "heart rate variability (RMSSD)", "ms", made_by="pulse", goes_with="heart_rate_bpm"),
    _body("device_rmssd_ms", "pulse rate variability (RMSSD) by the maker's software", "ms",
          plausible=(0, 1000), stream="device_rmssd", is_reserved=False,
          in_files=InFiles(("(prv|device)_rmssd",), {"ms": 1})),
    _body("heart_source", "source of the heart rate", averaging=COMMONEST, goes_with="heart_rate_bpm",
          categories=("ecg", "beat_interval", "ppg", "heart_rate"),
          description="The stream that gave the heart rate and its variability"),
    # A chest strap's values, which take the place of those three once a walk's devices are joined.
    _body("strap_heart_rate_bpm", "heart rate by a strap", "bpm", averaging=NONE),
    *(_body(f"strap_{name}", f"{title} by a strap", averaging=NONE, goes_with="strap_heart_rate_bpm")
      for name, title in [("rmssd_ms", "RMSSD"), ("heart_source", "source of the heart rate")]),
    _unaveraged(_body("ecg", "electrocardiogram (ECG)", "mV", description="One lead of an electrocardiogram",
                      in_files=InFiles(("e[ck]g(_?(lead_?)?(ii|2))?|lead_?(ii|2)",
                                        "e[ck]g_?(raw|signal|(lead_?|ch(annel)?_?)?(i|iii|\\d))|lead_?(i|1)",
                                        # Shimmer's, lead II first
                                        ".*_ecg_ll_ra(_\\d+bit)?_cal",
                                        ".*_ecg_(l[al]|vx)_\\w\\w(_\\d+bit)?_cal"),
                                       {"mV": 1, "uV": 1e-3, "V": 1e3, ARBITRARY: 1, RAW: 1}, RAW,
                                       rates_hz=(0.9, 20_000)))),
    _unaveraged(_body("beat_interval", "beat interval", "s", plausible=(0.15, 5),
                      description="Time since the previous heart beat, as the device found it",
                      in_files=InFiles(("(rr|pp)(_?intervals?)?|rri|ppi|ibi|beat_interval"
                                        "|.*_ppg_ibi(_.*)?_cal",),
                                       {"s": 1, "ms": 1e-3}, usual=(0.25, 2.4), rates_hz=(0, 5)))),
    # The wrist warms a watch, so this is neither the air's temperature nor the skin's.
    _record("device_temperature_c", "temperature of the device", "°C", averaging=Averaging.MEAN,
            plausible=(-60, 90), stream="device_temperature", is_reserved=False,
            in_files=InFiles(("device_temp(erature)?",), _TEMPERATURES, usual=(-40, 60))),
    # A sleeve may cover the sensor, so it says little about the place.
    _record("wrist_light_lx", "light at the wrist", "lx", averaging=Averaging.MEAN, stream="wrist_light",
            is_reserved=False),
)

_OF_THE_ROUTE = (
    _unaveraged(_place("location", "location", "°", is_main=True, reveals_position=True,
                       in_files=InFiles(("{}",), _DEGREES, "deg", roles={"lon": "lon", "lat": "lat"}))),
    reason_for(_record("place", "")),
    _record("visit_ahead", "next visit to a checkpoint", averaging=NONE),
    _place("altitude_m", "altitude", "m", plausible=(-2000, 20_000), stream="altitude", reveals_position=True,
           in_files=InFiles(("altitude|height|elevation",), {"m": 1, "ft": 0.3048}), effort="altitude_m",
           other_names={"(gps_)?(alt(itude)?|ele(vation)?)(_m)?": 1,
                        "(gps_)?(alt(itude)?|ele(vation)?)_ft": 0.3048}),
    _place("slope", "slope", effort="slope", reveals_position=True,
           other_names={"(slope|grade|gradient|incline|climb)(_(pct|percent|deg|m|m_?s))?": 1}),
    *map(_unaveraged, (
        _movement("speed", "speed", "m/s", plausible=(0, 350), reveals_position=True,
                  in_files=InFiles(("speed|velocity",), {"m/s": 1, "km/h": 1 / 3.6, "knots": 1852 / 3600})),
        _movement("course", "course", "°", plausible=(0, 360), reveals_position=True,
                  description="Direction of travel, clockwise from true north",
                  in_files=InFiles(("course|bearing|direction",), _DEGREES)),
    )),
)

_matched = partial(_record, averaging=FIRST, goes_with="lon", reveals_position=True, is_reserved=False)
_mapped = partial(_place, goes_with="lon", reveals_position=True)

# From the study's map, at the matched position. docs/streets.md defines them.
_FROM_THE_MAP = (
    _matched("match", "match to the map", categories=("way", "open area", "unmatched"),
             description="Whether the walker was on a way, in a square or park, or where nothing fits"),
    _matched("matched_lon", "matched longitude", "°", description="Longitude as matched to the map, WGS 84"),
    _matched("matched_lat", "matched latitude", "°", description="Latitude as matched to the map, WGS 84"),
    _matched("way_id", "way", description="The way's ID in the map"),
    _matched("segment_id", "street segment", description="The part of that way between two junctions"),
    _matched("segment_along_m", "distance along the segment", "m",
             description="From the segment's first point, whichever way the walker goes"),
    _matched("street_name", "street", description="The way's name, or that of the road that it runs along"),
    _mapped("way_kind", "kind of way", averaging=COMMONEST,
            description="Such as sidewalk, crossing, steps, residential or open area"),
    _mapped("road_class", "class of the nearest road", averaging=COMMONEST),
    _mapped("road_speed_limit_kmh", "speed limit of the nearest road", "km/h", group="traffic"),
    _mapped("road_distance_m", "distance to the nearest road", "m", group="traffic"),
    _mapped("crossings_nearby", "crossings within 20 m", group="traffic"),
    _mapped("signals_nearby", "traffic signals within 20 m", group="traffic"),
    _mapped("in_green", "share of the time in a park or other green", group="green"),
    _mapped("green_nearby", "share of green within 50 m", group="green"),
    _mapped("green_in_view", "share of green in view", group="green"),
    _mapped("trees_nearby", "trees within 50 m", group="green"),
    _mapped("trees_in_view", "trees in view", group="green"),
    _mapped("water_nearby", "share of water within 50 m", group="water"),
    _mapped("water_in_view", "share of water in view", group="water"),
    _mapped("shopfronts_nearby", "shopfronts within 50 m", group="shopfronts"),
    _mapped("shopfronts_in_view", "shopfronts in view", group="shopfronts"),
    _mapped("sky_view", "sky view factor", description="From 0 to 1, among buildings of known height"),
)

_OF_THE_PLACE = (
    # Levels with a median below 5 dB count from a recorder's full scale.
    _place("sound_level_db", "sound level", "dB", averaging=ENERGY, plausible=(-20, 195), sensor=_MICROPHONE,
           group="sound levels", stream="sound_level", channel="laeq_db", is_main=True, is_reserved=True,
           other_names={"sound(_level|_db)?|laeq_db": 1},
           in_files=InFiles(("sound(_pressure)?(_level)?",), {"dB": 1, "dBA": 1}, usual=(5, 140))),
    *(_place(f"sound_level_lzeq{key}_db", f"unweighted sound level{words}", "dB", averaging=ENERGY,
             group="sound levels", stream="sound_level", channel=f"lzeq{key}_db", sensor=_MICROPHONE)
      for key, words in [("", ""), *((f"_{band}", f" in the {band} octave") for band in OCTAVE_NAMES)]),
    _place("sound_level_dbfs", "uncalibrated sound level", "dBFS", averaging=ENERGY, is_uncalibrated=True,
           plausible=(-160, math.inf), stream="uncalibrated_sound_level",
           description="A-weighted level, relative to full scale"),
    _unaveraged(_place("sound_indicators", "sound indicators")),
    *(_indicator(name, INDICATORS[RETIRED.get(name, name)]) for name in (*INDICATORS, *RETIRED)),
    _place("dust_ugm3", "dust", "µg/m³", plausible=(-500, 50_000), group="dust", stream="dust",
           channel="pm2_5", is_main=True, is_reserved=True, sensor=_DUST_SENSOR,
           other_names={"dust_ug_m3": 1, "dust_mg_m3": 1000},
           in_files=InFiles(("dust", "pm_?2_?5"), {"ug/m3": 1, "mg/m3": 1000})),
    *(_place(f"dust_pm{size}_ugm3", f"PM{size}", "µg/m³", group="dust", stream="dust", channel=f"pm{size}",
             sensor=_DUST_SENSOR) for size in (1, 4, 10)),
    _place("air_temperature_c", "air temperature", "°C", plausible=(-90, 80), stream="air_temperature",
           is_main=True, is_reserved=True, other_names={"air_temperature|tempen": 1},
           sensor=Sensor((-40, 70), 120, most_noise=0.2, differs_by="offset"),
           in_files=InFiles(("air_temp(erature)?", "(ambient|dry_bulb)_temp(erature)?"), _TEMPERATURES, "C",
                            (-60, 60))),
    _place("humidity_pct", "humidity", "%", plausible=(0, 110), stream="humidity", is_main=True,
           is_reserved=True, other_names={"humidity|rh": 1}, group="weather",
           sensor=Sensor((0, 110), 120, full_scale=99.95, most_noise=1, differs_by="offset"),
           in_files=InFiles(("(relative_)?humidity", "rh|rel_hum(idity)?"), {"%": 1, "fraction": 100}, "%",
                            (1.01, 101))),
    _place("illuminance_lx", "light", "lx", plausible=(0, 250_000), stream="illuminance", is_main=True,
           is_reserved=True, in_files=InFiles(("illuminance|light",), {"lx": 1, "lux": 1}),
           other_names={"illuminance|light(_lx)?": 1},
           sensor=Sensor((0, 200_000), 120, rests_at_zero=True, least_ceiling=10_000, differs_by="gain")),
    _place("air_pressure_hpa", "air pressure", "hPa", plausible=(200, 1300), stream="air_pressure",
           sensor=Sensor((200, 1300), differs_by="offset"),
           in_files=InFiles(("(air_)?pressure|p", "station_pressure", "barometric_pressure"),
                            {"hPa": 1, "mbar": 1, "mb": 1, "kPa": 10, "Pa": 0.01, "inHg": 33.8639},
                            usual=(300, 1100))),
)

_FROM_METERS = (
    _metered("wind_speed_ms", "wind speed", "m/s", (0, 75), "(wind|air)_?(speed|velocity)|wind",
             {"m/s": 1, "km/h": 1 / 3.6, "mph": 0.44704, "knots": 1852 / 3600, "kt": 1852 / 3600,
              "fpm": 0.00508}, group="weather"),
    _metered("wind_direction_deg", "wind direction", "°", (0, 360), "wind_?dir(ection)?", _DEGREES,
             averaging=DIRECTION),
    _metered("globe_temperature_c", "globe temperature", "°C", (-60, 100),
             "(black_)?globe(_temp(erature)?)?|t_?g|t_?globe", _TEMPERATURES, group="weather"),
    _metered("wet_bulb_temperature_c", "wet-bulb temperature", "°C", (-60, 60),
             "(psychro_)?wet_?bulb(_temp(erature)?)?", _TEMPERATURES),
    _metered("wbgt_c", "wet-bulb globe temperature", "°C", (-60, 60), "wbgt|wet_?bulb_globe_temp(erature)?",
             _TEMPERATURES),
    _metered("dew_point_c", "dew point", "°C", (-90, 50), "dew_?point(_temp(erature)?)?", _TEMPERATURES),
    _metered("surface_temperature_c", "surface temperature", "°C", (-60, 100), "surface_temp(erature)?",
             _TEMPERATURES),
    _metered("mean_radiant_temperature_c", "mean radiant temperature", "°C", (-60, 130),
             "t?_?mrt|mean_radiant_temp(erature)?", _TEMPERATURES, made_by="thermal_comfort"),
    _place("utci_c", "UTCI", "°C", made_by="thermal_comfort", description="Universal Thermal Climate Index"),
    _metered("solar_radiation_wm2", "solar radiation", "W/m²", (-20, 2000),
             "(solar|global)(_(radiation|irradiance))?|irradiance|ghi", {"W/m2": 1, "kW/m2": 1000}),
    # Gas sensors read a little below zero in clean air. Masses are converted for 20 °C and 1013 hPa.
    _metered("no2_ppb", "NO₂", "ppb", (-100, 20_000), "no2|nitrogen_dioxide",
             {"ppb": 1, "ppm": 1000, "ug/m3": 1 / 1.9125}),
    _metered("ozone_ppb", "ozone", "ppb", (-100, 20_000), "o3|ozone",
             {"ppb": 1, "ppm": 1000, "ug/m3": 1 / 1.9957}),
    _metered("co_ppm", "carbon monoxide", "ppm", (-5, 5000), "co|carbon_monoxide",
             {"ppm": 1, "ppb": 1e-3, "mg/m3": 1 / 1.1642}),
    _metered("co2_ppm", "CO₂", "ppm", (150, 50_000), "co2|carbon_dioxide", {"ppm": 1}),
    _metered("voc_ppb", "volatile organic compounds", "ppb", (0, 100_000), "t?vocs?",
             {"ppb": 1, "ppm": 1000}),
    _metered("black_carbon_ugm3", "black carbon", "µg/m³", (-50, 1000), "e?bc|black_carbon|ir_bcc", _MASSES),
    _metered("particle_number_cm3", "particle number", "1/cm³", (0, 1e8),
             "ufp|pnc|particle_(number|count)|ultrafine_particles", {"1/cm3": 1, "#/cm3": 1, "pt/cm3": 1}),
    # The backpack gives these as channels of its dust. A meter's table has a column for each.
    *(replace(_metered(f"dust_pm{size}_ugm3", f"PM{size}", "µg/m³", (-500, 50_000),
                       f"(dust_)?pm_?{size}(_0)?", _MASSES), group="dust", sensor=_DUST_SENSOR)
      for size in (1, 4, 10)),
    _metered("breathing_rate_bpm", "breathing rate", "breaths/min", (2, 120),
             "(breathing|respirat(ion|ory))_rate", {"bpm": 1, "breaths/min": 1, "brpm": 1}, kind=Kind.BODY),
    _metered("spo2_pct", "oxygen saturation", "%", (40, 100), "spo2|oxygen_saturation", {"%": 1},
             kind=Kind.BODY),
    _metered("core_temperature_c", "core temperature", "°C", (25, 45), "core(_body)?_temp(erature)?",
             _TEMPERATURES, kind=Kind.BODY),
)

_FROM_ANALYSES = (
    _view("area_m2", "visible area", "m²"),
    _view("perimeter_m", "view perimeter", "m"),
    _view("compactness", "view compactness"),
    _view("occlusivity_m", "view occlusivity", "m"),
    _place("preference", "predicted preference"),
    _record("preference_basis", "basis of the predicted preference", is_reserved=False),
    *(_place(f"soundscape_{n}", f"soundscape factor {n}", group="soundscape") for n in range(1, 100)),
)
# fmt: on

MEASURES = Measures(
    [
        *(replace(row, is_leading=True) for row in _LEADING),
        *(*_OF_MOVEMENT, *_OF_THE_BODY, *_OF_THE_ROUTE, *_OF_THE_PLACE, *_FROM_METERS, *_FROM_ANALYSES),
        *_FROM_THE_MAP,
    ]
)
