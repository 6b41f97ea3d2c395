"""Spreads independent fits over processes, and reports progress as they finish."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self, TypeVar

Progress = Callable[[float], None]
OrderedMap = Callable[..., Iterable[Any]]
"""The built-in `map`, or a pool's."""

Result = TypeVar("Result")
Task = Callable[[Progress], Result]


def ignore_progress(fraction: float) -> None:
    pass


def _perform(task: Task[Result]) -> Result:
    return task(ignore_progress)


@dataclass(frozen=True)
class Schedule:
    map: OrderedMap = map
    progress: Progress = ignore_progress

    def stage(self, start: float, end: float) -> Self:
        """The same schedule, for the work between two fractions of the whole."""
        return replace(self, progress=lambda done: self.progress(start + done * (end - start)))

    def run(self, tasks: Sequence[Task[Result]]) -> list[Result]:
        """Results in order. A lone task runs here, where it can report its own progress."""
        if len(tasks) == 1:
            return [tasks[0](self.progress)]
        results = []
        for result in self.map(_perform, tasks):
            results.append(result)
            self.progress(len(results) / len(tasks))
        return results
