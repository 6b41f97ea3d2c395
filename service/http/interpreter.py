"""Keep large requests from stopping the others, with which they share one Python interpreter."""

import asyncio
import gc
import sys
import time
from typing import Any

# A small request takes the lock dozens of times, and may wait this long for it each time.
_SWITCH_S = 0.0005
# Everything stops while the collector walks a generation, so the young two are kept small. The old
# one is walked in a quiet moment, and otherwise only as a last resort.
_THRESHOLDS = 20_000, 2, 200
_DUE_AFTER = 10
_LOOK_S = 1.0
_QUIET_SHARE = 0.05


def tune_interpreter() -> None:
    """Call once all is imported, which the collector is then told to leave alone."""
    gc.freeze()
    gc.set_threshold(*_THRESHOLDS)
    sys.setswitchinterval(_SWITCH_S)


async def collect_when_quiet() -> None:
    """Large requests run in threads, so while those are idle few objects are alive to be walked."""
    while True:
        before = _seconds_off_the_loop()
        await asyncio.sleep(_LOOK_S)
        is_quiet = _seconds_off_the_loop() - before < _QUIET_SHARE * _LOOK_S
        if is_quiet and gc.get_count()[2] >= _DUE_AFTER:
            gc.collect()


def _seconds_off_the_loop() -> float:
    return time.process_time() - time.thread_time()


def let_go(items: list[Any]) -> None:
    """Empty a long list bit by bit. Freeing it in one go would hold the lock throughout."""
    while items:
        del items[-1000:]
