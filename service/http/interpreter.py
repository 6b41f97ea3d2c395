"""Keep large requests from stopping the others, with which they share one Python interpreter."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

# A small request takes the lock dozens of times, and may wait this long for it each time.
_SWITCH_S = 0.0005
# Everything stops while the collector walks a generation, so the young two are kept small.
_YOUNG, _MIDDLE, _OLD = 20_000, 2, 100
_NEVER = 2**30

_large_jobs = 0


def tune_interpreter() -> None:
    """Call once all is imported, which the collector is then told to leave alone."""
    gc.freeze()
    gc.set_threshold(_YOUNG, _MIDDLE, _OLD)
    sys.setswitchinterval(_SWITCH_S)


@contextmanager
def no_full_collection() -> Iterator[None]:
    """For work that holds millions of objects. Use it from the event loop."""
    global _large_jobs
    _large_jobs += 1
    gc.set_threshold(_YOUNG, _MIDDLE, _NEVER)
    try:
        yield
    finally:
        _large_jobs -= 1
        if not _large_jobs:
            gc.set_threshold(_YOUNG, _MIDDLE, _OLD)


def let_go(items: list[Any]) -> None:
    """Empty a long list bit by bit. Freeing it in one go would hold the lock throughout."""
    while items:
        del items[-1000:]
