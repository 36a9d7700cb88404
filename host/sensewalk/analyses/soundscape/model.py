"""A fitted soundscape model: its stored form, its leading indicators and its scores."""

import json
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
import pandas as pd
import pydantic

from sensewalk.analyses.soundscape.factors import LEAST_UNIQUENESS
from sensewalk.analyses.soundscape.scaling import Scale, is_usable, scaled
from sensewalk.errors import ModelError, from_newer_version
from sensewalk.support.files import StrPath, write_text
from sensewalk_edge.runtime.sound.definitions import names_today
from sensewalk_edge.runtime.sound.scales import Array
from sensewalk_edge.runtime.sound.stage import Field

FORMAT_VERSION = 2
Method = Literal["fa", "pca"]

_KIND = "sensewalk soundscape model"


class IndicatorFit(pydantic.BaseModel, frozen=True, allow_inf_nan=False):
    name: str
    expected: tuple[float, float] | None
    in_octaves: bool
    mean: float  # this and the spread are of the scaled values
    spread: pydantic.PositiveFloat
    loadings: Annotated[list[float], pydantic.Field(min_length=1)]


class SoundscapeModel(pydantic.BaseModel, frozen=True):
    kind: str = _KIND
    format_version: int = FORMAT_VERSION
    method: Method
    varimax: bool
    frames: int  # this and the next four describe the corpus that it was fitted on
    recordings: int
    calibrated: bool | None
    pascal_per_unit: float | None = None  # this and the field are known only for audio
    field: Field | None = None
    indicators: Annotated[list[IndicatorFit], pydantic.Field(min_length=1)]

    @pydantic.model_validator(mode="after")
    def _is_consistent(self) -> Self:
        ranges = [(each.expected, each.in_octaves) for each in self.indicators if each.expected]
        if any(high <= low or (in_octaves and low <= 0) for (low, high), in_octaves in ranges):
            raise ValueError("an expected range is impossible")
        if len({len(each.loadings) for each in self.indicators}) != 1:
            raise ValueError("the indicators have different numbers of loadings")
        return self

    @property
    def names(self) -> list[str]:
        return [each.name for each in self.indicators]

    @cached_property
    def loadings(self) -> pd.DataFrame:
        """Indicators by factors."""
        rows = [each.loadings for each in self.indicators]
        return pd.DataFrame(rows, self.names, [f"factor_{at + 1}" for at in range(len(rows[0]))])

    @property
    def explained_variance(self) -> "pd.Series[float]":
        """Each factor's share of the variance of all indicators."""
        return (self.loadings**2).mean()

    @property
    def relative_loadings(self) -> pd.DataFrame:
        """The paper's equation 3: each factor's loadings, scaled so that their squares add up to 1."""
        return (self.loadings / (self.loadings**2).sum() ** 0.5).fillna(0)

    def leading_indicators(self, factor: str) -> "pd.Series[float]":
        """The loadings, largest first, of the fewest indicators that hold half of the factor's variance."""
        loadings = self.loadings[factor].sort_values(key=abs, ascending=False, kind="stable")
        held = np.cumsum(loadings.to_numpy() ** 2)
        return loadings.iloc[: 1 + int(np.searchsorted(held, held[-1] / 2))]

    def scores(self, values: Array, *, as_published: bool = False) -> Array:
        """(frames, `names`) to (frames, factors), from the indicators that each frame has.

        `as_published` is the paper's product of indicators and loadings, whose factors correlate strongly.
        """
        scales = [Scale(each.name, each.expected, each.in_octaves) for each in self.indicators]
        standard = scaled(values, scales)
        standard -= [each.mean for each in self.indicators]
        standard /= [each.spread for each in self.indicators]
        absent = np.isnan(standard)
        standard[absent] = 0
        loadings = self.loadings.to_numpy()
        if as_published:
            scores = standard @ loadings
        elif self.method == "pca":
            scores = standard @ np.linalg.pinv(loadings).T
        else:
            scores = _expected_factors(standard, absent, loadings)
        return np.where(is_usable(values)[:, None], scores, np.nan)

    def error_without(self, name: str, *, as_published: bool = False) -> Array:
        """How far each factor's score typically moves (root mean square) if one indicator is missing."""
        loadings, at = self.loadings.to_numpy(), self.names.index(name)
        if as_published:
            return np.asarray(abs(loadings[at]))
        if self.method == "pca":
            return np.asarray(abs(np.linalg.pinv(loadings)[:, at]))
        weighted, precision = _weights(loadings)
        without = precision - np.outer(loadings[at], weighted[at])
        return np.asarray(np.sqrt(abs(np.diag(np.linalg.inv(without) - np.linalg.inv(precision)))))

    def save(self, path: StrPath) -> None:
        write_text(path, self.model_dump_json(indent=1) + "\n")

    @classmethod
    def load(cls, path: StrPath) -> "SoundscapeModel":
        try:
            stored = json.loads(Path(path).read_bytes())
            if stored["kind"] != _KIND:
                raise KeyError("kind")
            if stored["format_version"] > FORMAT_VERSION:
                raise ModelError(from_newer_version(path))
            return cls.model_validate(_from_version_1(stored) if stored["format_version"] == 1 else stored)
        except (ValueError, KeyError, TypeError, RecursionError) as error:
            raise ModelError(
                f"{path} is not a soundscape model, or is damaged. "
                "Make one with `sw.analyze_soundscape(save_model=...)`."
            ) from error


def _from_version_1(stored: dict[str, Any]) -> dict[str, Any]:
    """Its indicators follow the first definitions."""
    names = names_today([each["name"] for each in stored["indicators"]], 1)
    indicators = [each | {"name": name} for each, name in zip(stored["indicators"], names, strict=True)]
    return stored | {"format_version": FORMAT_VERSION, "indicators": indicators}


def _weights(loadings: Array) -> tuple[Array, Array]:
    """What each indicator says of each factor, and the precision with which all of them give the factors."""
    weighted = loadings / np.maximum(1 - (loadings**2).sum(axis=1, keepdims=True), LEAST_UNIQUENESS)
    return weighted, np.eye(loadings.shape[1]) + loadings.T @ weighted


def _expected_factors(standard: Array, absent: Array, loadings: Array) -> Array:
    """Thomson's regression scores. An absent indicator carries no weight, rather than an average value."""
    weighted, precision = _weights(loadings)
    evidence = standard @ weighted
    scores = np.linalg.solve(precision, evidence.T).T
    holed = np.flatnonzero(absent.any(axis=1))
    patterns = pd.Series([row.tobytes() for row in np.packbits(absent[holed], axis=1)])
    for alike in patterns.groupby(patterns).indices.values():
        rows = holed[alike]
        lacking = absent[rows[0]]
        scores[rows] = np.linalg.solve(
            precision - loadings[lacking].T @ weighted[lacking], evidence[rows].T
        ).T
    return scores
