"""A runner's processes, over which the folds and ensemble members of one job are spread."""

import gc
import multiprocessing
import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from importlib import import_module
from typing import Any


class Pool:
    """Starts its processes when they are first needed, and keeps them until it is closed."""

    def __init__(self, processes: int) -> None:
        self._processes = processes
        self._executor: ProcessPoolExecutor | None = None

    def map(self, function: Callable[..., Any], *arguments: Iterable[Any]) -> Iterable[Any]:
        if self._processes == 1:
            return map(function, *arguments)
        if self._executor is None:
            # A forked child of a process with threads may hang.
            context = multiprocessing.get_context("spawn")
            self._executor = ProcessPoolExecutor(self._processes, context, _prepare)
        return self._executor.map(function, *arguments)

    def warm_up(self) -> None:
        """Start every process now, without waiting for it."""
        self.map(abs, range(self._processes))

    def close(self) -> None:
        if self._executor:
            self._executor.shutdown(cancel_futures=True)
            self._executor = None


def exit_after(wait: Callable[[], object]) -> None:
    """End this process, whatever it is doing, once `wait` returns."""

    def watch() -> None:
        wait()
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


@contextmanager
def loading() -> Iterator[None]:
    """For importing much: the garbage collector would take a sixth of the time, and find little."""
    gc.disable()
    yield
    gc.freeze()
    gc.enable()


def _prepare() -> None:
    runner = multiprocessing.parent_process()
    assert runner is not None
    exit_after(runner.join)
    with loading():
        from service.core.learners.warm_up import DEFAULT_SEARCH, rehearse

        import_module("service.core.training.train")
        rehearse(DEFAULT_SEARCH)
