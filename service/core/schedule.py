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
        """Results in order. Only tasks that run in this process can report their own progress."""
        count = len(tasks)
        if count == 1 or self.map is map:
            return [
                task(self.stage(n / count, (n + 1) / count).progress)
                for n, task in enumerate(tasks)
            ]
        results = []
        for result in self.map(_perform, tasks):
            results.append(result)
            self.progress(len(results) / count)
        return results
