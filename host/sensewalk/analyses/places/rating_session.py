"""One person's rating session: which image comes next, and what an answer or an undo does."""

import io
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from sensewalk.analyses.places.active_learning import Method, choose
from sensewalk.analyses.places.catalogue import read_picture
from sensewalk.analyses.places.images import Images
from sensewalk.analyses.places.ratings import LEAST_RATINGS, RatingLog, images_rated
from sensewalk.formats.media.photos import UnusableImageError

SCALE = range(1, 6)

_SHOWN_SIDE = 1600
_GEOTIFF_SIDE = 512


class RatingSession:
    """Images are known to the page by their row number, and never by a path."""

    def __init__(self, images: Images, log: RatingLog, goal: int, method: Method) -> None:
        self._images = images.distinct()
        self._log, self._goal = log, goal
        # One for each row of the log; None where the image is not among these.
        self._answered: list[int | None] = []
        self._unreadable: set[int] = set()
        self._follow_the_file()
        seen = [number for number in self._answered if number is not None]
        self._coming: Iterator[int] = choose(self._images.vectors, method, goal, seen)
        self._queue = [self._next()]  # the last is on show; those before it were put back by undo

    @property
    def rated(self) -> int:
        """Of these images alone: ratings of the street say nothing of the view from above."""
        is_rated = self._log.rows["rating"].notna()
        return sum(number is not None and has for number, has in zip(self._answered, is_rated, strict=True))

    def _lack(self) -> str:
        """Why these ratings would not yet make a model, which learns each view apart."""
        by_view = defaultdict(list)
        for number, rating in zip(self._answered, self._log.rows["rating"], strict=True):
            if number is not None and pd.notna(rating):
                by_view[self._images.table["view"][number]].append(rating)
        enough = [ratings for ratings in by_view.values() if len(ratings) >= LEAST_RATINGS]
        if not enough:
            return f"a model needs {LEAST_RATINGS} ratings" + " of one view" * (len(by_view) > 1)
        return "" if any(len(set(ratings)) > 1 for ratings in enough) else "a model needs ratings that differ"

    def state(self) -> dict[str, Any]:
        self._follow_the_file()
        shown, done = self._queue[-1], (set(self._answered) | self._unreadable) - {None}
        return {
            "person": self._log.path.stem,
            "image": shown,
            "file": None if shown is None else self._images.table["file"][shown],
            "rated": self.rated,
            "goal": min(self._goal, self.rated + len(self._images) - len(done)),
            "lack": self._lack(),
            "can_undo": bool(self._answered) and self._answered[-1] is not None,
        }

    def answer(self, image: int | None, rating: int | None) -> bool:
        """Rate or skip the image on show. False if the page shows another, as a second tab may."""
        self._follow_the_file()
        if image is None or image != self._queue[-1]:
            return False
        if rating is not None or image not in self._unreadable:  # what nobody saw is not their skip
            self._log.add(self._images.table.iloc[image], rating)
            self._answered.append(image)
        self._queue.pop()
        self._queue = self._queue or [self._next()]
        return True

    def undo(self, image: int | None) -> bool:
        """Take back the last answer, also one from before a restart, and show its image again."""
        if not self.state()["can_undo"] or image != self._queue[-1]:
            return False
        self._log.remove_last()
        self._queue.append(self._answered.pop())
        return True

    def jpeg(self, image: int) -> bytes:
        """Upright, in a form that every browser shows, and with no EXIF."""
        row = self._images.table.iloc[image]
        try:
            picture = read_picture(row, _GEOTIFF_SIDE if row.is_part else _SHOWN_SIDE // 2)
        except UnusableImageError:
            self._unreadable.add(image)
            raise
        picture.thumbnail((_SHOWN_SIDE, _SHOWN_SIDE))
        content = io.BytesIO()
        picture.save(content, "JPEG", quality=90)
        return content.getvalue()

    def _next(self) -> int | None:
        for number in self._coming:
            if Path(self._images.table["path"][number]).exists():
                return number
            self._unreadable.add(number)
        return None

    def _follow_the_file(self) -> None:
        if self._log.refresh():
            numbers = {image: number for number, image in enumerate(self._images.table["image"])}
            answered = images_rated(self._log.rows, self._images.table, self._log.path)
            self._answered = [numbers.get(image) for image in answered]
