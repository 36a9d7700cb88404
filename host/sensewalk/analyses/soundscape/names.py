"""Plain words for indicators, and names for factors from the indicators that lead them."""

import re
from collections import Counter
from typing import NamedTuple

import pandas as pd

from sensewalk.analyses.soundscape.model import SoundscapeModel
from sensewalk_edge.runtime.sound.catalogue import INDICATORS
from sensewalk_edge.runtime.sound.scales import OCTAVE_NAMES

# The paper's four categories, each with the themes after which a factor may be named.
_THEMES = {
    "quality": ("timbre", "brightness", "noisiness", "booming", "roughness", "fluctuation"),
    "loudness": ("loudness", "loudness progression", "dynamic range", "share of energy"),
    "spaciousness": ("direction", "directivity", "diffuseness", "interaural correlation", "energy ratio"),
    "time": ("modulation rate", "modulation depth"),
}
_CATEGORY_OF = {theme: category for category, themes in _THEMES.items() for theme in themes}
_WITHOUT_MORE_OR_LESS = ("timbre", "direction")
_SHAPES = ("crest", "decrease", "flux", "irregularity", "kurtosis", "skewness", "spread")
# For each family of indicators: what it measures, and its theme.
_FAMILIES = {
    **{f"mfcc{order}": (f"mel-cepstral coefficient {order}", "timbre") for order in range(1, 14)},
    **{f"spectral_{shape}": (f"spectral {shape}", "timbre") for shape in _SHAPES},
    **{
        f"spectral_{shape}": (f"spectral {shape}", "brightness")
        for shape in ("brightness", "centroid", "rolloff")
    },
    **{f"spectral_{shape}": (f"spectral {shape}", "noisiness") for shape in ("entropy", "flatness")},
    "booming": ("booming", "booming"),
    "sharpness": ("sharpness", "brightness"),
    "energy_share": ("share of the energy", "share of energy"),
    "roughness": ("roughness", "roughness"),
    "fluctuation": ("fluctuation strength", "fluctuation"),
    **{f"modulation{rank}_rate": (f"modulation {rank} rate", "modulation rate") for rank in (1, 2, 3)},
    **{f"modulation{rank}_depth": (f"modulation {rank} depth", "modulation depth") for rank in (1, 2, 3)},
    "modulation_stochastic_depth": ("modulation stochastic depth", "modulation depth"),
    "la": ("A-weighted level", "loudness"),
    "lz": ("unweighted level", "loudness"),
    "loudness_range": ("loudness range", "dynamic range"),
    "loudness_iso532_2": ("Moore-Glasberg loudness", "loudness"),
    "loudness": ("Zwicker loudness", "loudness"),
    "momentary": ("momentary programme loudness", "loudness"),
    "short_term": ("short-term programme loudness", "loudness progression"),
    "ild": ("level difference between the ears", "direction"),
    "itd": ("time difference between the ears", "direction"),
    "azimuth": ("azimuth", "direction"),
    "elevation": ("elevation", "direction"),
    "iacc": ("correlation of the ears", "interaural correlation"),
    "coherence": ("coherence of the ears", "interaural correlation"),
    "diffuseness": ("diffuseness", "diffuseness"),
    "directivity": ("directivity", "directivity"),
    "directivity_horizontal": ("horizontal directivity", "directivity"),
    "directivity_vertical": ("vertical directivity", "directivity"),
    "ambisonic_energy_ratio": ("Ambisonic energy ratio", "energy ratio"),
}
# By band: broadband, 31 to 125 Hz, 250 Hz to 2 kHz, and 4 to 16 kHz.
_REGISTERS = ("", *["low-frequency"] * 3, *["mid-frequency"] * 4, *["high-frequency"] * 3)
# Shares of the squared loadings: for a register to be named, and for a theme to stand for a factor alone.
_MOST, _MIXED_BELOW = 0.6, 0.4


class FactorName(NamedTuple):
    title: str
    category: str  # empty if the user's own columns lead the factor


def indicator_words(name: str) -> str:
    """`la_1khz_db` is "A-weighted level at 1 kHz". A column of the user's own keeps its name."""
    if name not in INDICATORS:
        return name
    indicator = INDICATORS[name]
    words, _ = _FAMILIES[indicator.family.name]
    octave = re.sub(r"(k?)hz", r" \1Hz", OCTAVE_NAMES[indicator.band - 1])
    return f"{words} at {octave}" if indicator.band else words


def indicator_category(name: str) -> str:
    return _CATEGORY_OF.get(_theme(name), "")


def factor_names(model: SoundscapeModel) -> dict[str, FactorName]:
    """By column of the scores. Factors that would share a title get their first indicator added to it."""
    leading = {str(factor): model.leading_indicators(str(factor)) for factor in model.loadings}
    names = {factor: factor_name(loadings) for factor, loadings in leading.items()}
    uses = Counter(name.title for name in names.values())
    return {
        factor: name._replace(title=f"{name.title} ({indicator_words(leading[factor].index[0])})")
        if uses[name.title] > 1
        else name
        for factor, name in names.items()
    }


def factor_labels(model: SoundscapeModel) -> dict[str, str]:
    """Such as "2: Low-frequency loudness"."""
    return {factor: f"{at}: {name.title}" for at, (factor, name) in enumerate(factor_names(model).items(), 1)}


def factor_name(leading: "pd.Series[float]") -> FactorName:
    """From the loadings of a factor's leading indicators, largest first."""
    weights, themes = leading**2, leading.index.map(_theme)
    categories = leading.index.map(indicator_category)
    if not (category := str(weights.groupby(categories).sum().idxmax())):
        own = leading[themes == ""].head(2)
        return FactorName(" and ".join(f"{name}{' reversed' * (each < 0)}" for name, each in own.items()), "")
    shares = weights.where(categories == category).groupby(themes).sum() / weights.sum()
    title = _theme_in_words(theme := str(shares.idxmax()), leading[themes == theme])
    return FactorName(title[0].upper() + title[1:] + ", mixed" * bool(shares.max() < _MIXED_BELOW), category)


def _theme(indicator: str) -> str:
    return _FAMILIES[INDICATORS[indicator].family.name][1] if indicator in INDICATORS else ""


def _theme_in_words(theme: str, loadings: "pd.Series[float]") -> str:
    registers = (loadings**2).groupby([_REGISTERS[INDICATORS[name].band] for name in loadings.index]).sum()
    register = registers.idxmax() if registers.max() >= _MOST * registers.sum() else ""
    falls = theme not in _WITHOUT_MORE_OR_LESS and (loadings * loadings.abs()).sum() < 0
    return f"{register} {theme}{' reversed' * bool(falls)}".strip()
