"""What the rating page asks of its server."""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from http import HTTPStatus
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import pydantic

from sensewalk.analyses.places.rating_session import SCALE, RatingSession
from sensewalk.errors import SensewalkError
from sensewalk.formats.media.photos import UnusableImageError
from sensewalk.support.web import Site, page_app, posted

if TYPE_CHECKING:
    from flask import Flask

_Reply = tuple[dict[str, Any], HTTPStatus]


@dataclass(frozen=True, kw_only=True)
class RatingServer(Site):
    """A rating page that is being served, at `url` and perhaps at `phone_url`."""

    session: RatingSession


class _Answer(pydantic.BaseModel, strict=True):
    image: int | None  # the one that the page shows
    rating: Annotated[int, pydantic.Field(ge=SCALE[0], le=SCALE[-1])] | None = None


def rating_app(session: RatingSession) -> "Flask":
    app, lock = page_app(Path(__file__).with_name("rating_page")), threading.Lock()

    def state_after(act: Callable[[], bool]) -> _Reply:
        with lock:
            try:
                is_done = act()
                return session.state(), HTTPStatus.OK if is_done else HTTPStatus.CONFLICT
            except OSError as error:
                return {"error": f"Not saved: {error.strerror}."}, HTTPStatus.INSUFFICIENT_STORAGE
            except SensewalkError as error:  # they withdrew, or their file was saved with a fault
                return {"error": f"Not saved. {error}"}, HTTPStatus.GONE

    @app.get("/state")
    def state() -> _Reply:
        return state_after(lambda: True)

    @app.post("/rate")
    def rate() -> _Reply:
        answer = posted(_Answer)
        return state_after(lambda: session.answer(answer.image, answer.rating))

    @app.post("/undo")
    def undo() -> _Reply:
        answer = posted(_Answer)
        return state_after(lambda: session.undo(answer.image))

    @app.get("/image/<int(max=999999999):number>")
    def image(number: int) -> Any:
        try:
            return session.jpeg(number), {"Content-Type": "image/jpeg"}
        except (IndexError, UnusableImageError):
            return {"error": "That image cannot be read."}, HTTPStatus.NOT_FOUND

    return app
