"""What the columns of a table of windows mean. Names are compared as `column_key` leaves them."""

import re

from sensewalk.formats.layout import column_key

WALK = ("walk", "session")
TIME = ("elapsed_s", "start_s", "time_s", "time_utc", "time", "timestamp")
WINDOW_NUMBER = ("window", "index")
COUNT = ("scr_count", "eda_peaks", "nscr")
STRETCH = ("stretch", "checkpoint")
HEADING = ("heading_deg", "bearing_deg")
FACTORS = ("condition", "direction")
VIEW = ("area_m2", "perimeter_m", "compactness", "occlusivity_m")
MOST_LEVELS = 20  # of a factor or an activity

# Measured on the body, so they would give the label away; or bookkeeping, which says nothing of a place.
_NOT_FEATURES = re.compile(
    r"(^|_)(eda|gsr|n?scrs?|scl|phasic|tonic|skin|thermopile|heart|hr|hrv|ibi|bvp|ppg|rmssd|arousal|aroused)(_|$)"
    r"|(^|_)(label|rating\d*|usable|confidence|cadence|heading|bearing|id|unnamed)(_|$)"
    r"|^(column_\d+|\d*|end_s|quality|steps|speed|speed_ms|course_deg|stopped|moved_m|amplitude_sum_us|clock_.*)$"
)

# What the backpack measures, with the factor from each other spelling's unit to its own.
BACKPACK = {
    "sound_level_db": {"sound_level": 1, "sound_db": 1, "laeq_db": 1, "sound": 1},
    "dust_ugm3": {"dust_ug_m3": 1, "dust_mg_m3": 1000},
    "air_temperature_c": {"air_temperature": 1, "tempen": 1},
    "humidity_pct": {"humidity": 1, "rh": 1},
    "illuminance_lx": {"illuminance": 1, "light_lx": 1, "light": 1},
}

_WORDS = {
    "sound_level_db": ("sound level", "dB"),
    "dust_ugm3": ("dust", "µg/m³"),
    "air_temperature_c": ("air temperature", "°C"),
    "humidity_pct": ("humidity", "%"),
    "illuminance_lx": ("light", "lx"),
    "area_m2": ("visible area", "m²"),
    "perimeter_m": ("view perimeter", "m"),
    "compactness": ("view compactness", ""),
    "occlusivity_m": ("view occlusivity", "m"),
    "heart_rate_bpm": ("heart rate", "bpm"),
}


def may_be_feature(name: str) -> bool:
    key = column_key(name)
    return not _NOT_FEATURES.search(key) and key not in (*WALK, *TIME, *WINDOW_NUMBER, *COUNT, *STRETCH)


def in_words(name: str) -> str:
    return _WORDS.get(name, (name, ""))[0]


def unit_of(name: str) -> str:
    return _WORDS.get(name, (name, ""))[1]


def with_unit(name: str) -> str:
    return f"{in_words(name)} ({unit_of(name)})" if unit_of(name) else in_words(name)
