"""The model of place and arousal, and its file. docs/what-if.md describes the format."""

import json
from pathlib import Path
from typing import Annotated, Literal, Self

import numpy as np
import pandas as pd
import pydantic
from scipy import stats

from sensewalk.analyses.urban.effects import CONFIDENCE
from sensewalk.errors import InputError
from sensewalk.measures import MEASURES, Kind
from sensewalk.recording import Floats
from sensewalk.support.files import write_text

FORMAT_VERSION = 1
# What any map can give: the field of view, and the numbers among the surroundings.
MAP_FEATURES = tuple(
    each.name
    for each in MEASURES
    if each.group == "view"
    or (each.kind == Kind.PLACE and each.goes_with == "lon" and each.averaging == "mean")
)

_MOST_BYTES = 1_000_000


class _Part(pydantic.BaseModel):
    model_config = pydantic.ConfigDict(frozen=True, allow_inf_nan=False)


class Feature(_Part):
    """All are in the feature's own unit, and the slope and allowance are for one such unit."""

    name: str
    mean: float  # over the study's walks
    least: float
    most: float
    slope: float
    allowance: float  # the slope that errors in the adjustment for effort could make


class Uncertainty(_Part):
    """Of the slopes, when either the walkers or the streets are taken as a sample."""

    covariance: list[list[float]]
    freedom: list[Annotated[float, pydantic.Field(ge=1)]]  # degrees of freedom, for each slope


class Score(_Part):
    """The share of the baseline's squared error that the model removes, with its 95 % interval."""

    groups: int  # how many walkers, or streets, were held out in turn
    gain: float
    low: float
    high: float


class PlaceModel(_Part):
    format: Literal["sensewalk place model"] = "sensewalk place model"
    format_version: int = FORMAT_VERSION
    outcome: str
    unit: str
    features: list[Feature] = pydantic.Field(min_length=1)
    by_walker: Uncertainty
    by_street: Uncertainty
    unseen_walkers: Score
    unseen_streets: Score

    @pydantic.model_validator(mode="after")
    def _fits_together(self) -> Self:
        if len(set(self.names).intersection(MAP_FEATURES)) < (count := len(self.names)):
            raise ValueError("a feature is repeated, or is not a measure of a map")
        for each in (self.by_walker, self.by_street):
            if {len(each.freedom), len(each.covariance), *map(len, each.covariance)} != {count}:
                raise ValueError("its uncertainty is not of as many features")
            if (np.diag(each.covariance) < 0).any():
                raise ValueError("a variance is negative")
        return self

    @property
    def names(self) -> list[str]:
        return [feature.name for feature in self.features]

    @property
    def beats_baselines(self) -> bool:
        return self.unseen_walkers.low > 0 and self.unseen_streets.low > 0

    def of_features(self, field: str) -> Floats:
        return np.array([getattr(feature, field) for feature in self.features], float)

    def differences(self, changes: Floats) -> pd.DataFrame:
        """For each row of changes in the features: the outcome's `difference`, from `low` to `high`."""
        difference = changes @ self.of_features("slope")
        margin = np.maximum(_margin(changes, self.by_walker), _margin(changes, self.by_street))
        margin += np.abs(changes @ self.of_features("allowance"))
        return pd.DataFrame(
            {"difference": difference, "low": difference - margin, "high": difference + margin}
        )

    def effects(self) -> pd.DataFrame:
        """The difference for one unit of each feature, with the others held fixed."""
        table = self.differences(np.eye(len(self.features))).rename(columns={"difference": "effect"})
        table.insert(0, "feature", self.names)
        return table.assign(least=self.of_features("least"), most=self.of_features("most"))


def _margin(changes: Floats, uncertainty: Uncertainty) -> Floats:
    covariance = np.array(uncertainty.covariance)
    error = np.sqrt(((changes @ covariance) * changes).sum(axis=1).clip(0))
    # The degrees of freedom are those of the slopes that the error comes from.
    shares = changes**2 * np.diag(covariance) + 1e-300
    freedom = shares.sum(axis=1) / (shares / uncertainty.freedom).sum(axis=1)
    return np.asarray(stats.t.ppf((1 + CONFIDENCE) / 2, freedom) * error)


def write_model(model: PlaceModel, path: Path) -> None:
    write_text(path, model.model_dump_json(indent=1) + "\n")


def read_model(path: Path) -> PlaceModel:
    if not path.is_file():
        raise InputError(f"There is no study or model at {path}. Check the name.")
    try:
        content = json.loads(path.read_bytes()) if path.stat().st_size <= _MOST_BYTES else None
    except (ValueError, RecursionError):
        content = None
    if not isinstance(content, dict) or content.get("format") != PlaceModel.model_fields["format"].default:
        raise InputError(f"{path} is not a model of place. Name a study, or a file that `what-if` saved.")
    if content.get("format_version") != FORMAT_VERSION:
        raise InputError(f"{path} was saved by a newer version of sensewalk. Upgrade to read it.")
    try:
        return PlaceModel.model_validate(content)
    except pydantic.ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"])) or "as a whole"
        raise InputError(f"{path} is damaged ({where}: {first['msg']}). Save the model again.") from error
