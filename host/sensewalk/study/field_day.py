"""`[field_day]` in study.toml: the console's mark buttons, and the questions asked at a checkpoint."""

import re
from typing import Annotated, Any

import pydantic

_MOST_STEPS = 11

_Text = Annotated[str, pydantic.StringConstraints(strip_whitespace=True, min_length=1, max_length=200)]


class MarkButton(pydantic.BaseModel):
    model_config = pydantic.ConfigDict(extra="forbid")

    text: _Text  # as for `mark`
    kind: str = ""
    title: str = ""  # on the button, if not the text

    @pydantic.model_validator(mode="before")
    @classmethod
    def _text_alone(cls, stated: Any) -> Any:
        return {"text": stated} if isinstance(stated, str) else stated


class Question(pydantic.BaseModel):
    model_config = pydantic.ConfigDict(extra="forbid")

    name: str  # its column is rating_<name>
    text: str = ""
    lowest: int = 1
    highest: int = 5
    lowest_means: str = ""
    highest_means: str = ""

    @pydantic.field_validator("name")
    @classmethod
    def _names_a_column(cls, name: str) -> str:
        if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_ ]*", name):
            raise ValueError(
                f"'{name}' cannot name a column. Use a to z, then also digits, and put the wording in text"
            )
        return name

    @pydantic.model_validator(mode="after")
    def _fits_a_phone(self) -> "Question":
        if not 0 < self.highest - self.lowest < _MOST_STEPS:
            raise ValueError(f"from lowest to highest there must be 2 to {_MOST_STEPS} answers")
        return self


class FieldDay(pydantic.BaseModel):
    model_config = pydantic.ConfigDict(extra="forbid")

    marks: list[MarkButton] = [MarkButton(text=text) for text in ("Crossing", "Loud noise", "Talking")]
    questions: list[Question] = []

    @pydantic.field_validator("questions")
    @classmethod
    def _named_once(cls, questions: list[Question]) -> list[Question]:
        names = ["_".join(each.name.lower().split()).removeprefix("rating_") for each in questions]
        if twice := [name for name in names if names.count(name) > 1]:
            raise ValueError(f"two questions are named {twice[0]}")
        return questions
