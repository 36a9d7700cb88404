"""Work on many images, on all cores, in batches that can each be saved."""

import time
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from sensewalk.support.parallel import parallel_map
from sensewalk.support.progress import console, log

Item = TypeVar("Item")
Result = TypeVar("Result")

_REMARK_EVERY_S = 15


def in_batches(
    function: Callable[[Item], Result], items: Sequence[Item], description: str, size: int
) -> Iterator[list[tuple[Item, Result]]]:
    """Yield each batch's items with their results. Decoders and onnxruntime release the lock."""
    if len(items) <= size:  # not worth threads or a progress bar
        yield [(item, function(item)) for item in items]
        return
    batches = [items[at : at + size] for at in range(0, len(items), size)]
    done, remarked_s = 0, time.monotonic()
    for results in parallel_map(
        lambda batch: [(item, function(item)) for item in batch], batches, description, prefer="threads"
    ):
        yield results
        done += len(results)
        if not console.is_terminal and time.monotonic() > remarked_s + _REMARK_EVERY_S:  # a log has no bar
            log.info("%s: %d of %d", description, done, len(items))
            remarked_s = time.monotonic()
