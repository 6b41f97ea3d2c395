"""A period's blasts against a limit, by its own rule: all, a share, or so many in any run.

The rule is tried twice. If the certain grades break it, it was not met. If the worst possible
grades keep it, it was met. In between, the readings do not decide.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, Self, get_args

from service.compliance.findings import OVER_MAXIMUM, WITHIN, Finding
from service.core.blasting.limits import PublishedLimit

Verdict = Literal["not_met", "undecided", "not_measured", "met"]
"""From the worst to the best."""


class Graded(NamedTuple):
    """A reading's finding, with its blast's number."""

    blast: int
    finding: Finding
    is_counted: bool
    """False for one that may yet count, being held or undated."""


class Grades(NamedTuple):
    """Each blast takes its worst reading's grade. The lists are in order of time."""

    least: list[int]
    most: list[int]
    """Of the same blasts."""
    at_worst: list[int]
    """If every reading that may yet count, and may be over the limit, did and was."""


def grade_blasts(readings: Iterable[Graded]) -> Grades:
    least: dict[int, int] = {}
    most: dict[int, int] = {}
    at_worst: dict[int, int] = {}
    for blast, finding, is_counted in readings:
        if is_counted:
            least[blast] = max(least.get(blast, WITHIN), finding.least)
            most[blast] = max(most.get(blast, WITHIN), finding.most)
        if is_counted or finding.most:
            at_worst[blast] = max(at_worst.get(blast, WITHIN), finding.most)
    return Grades(*(list(grades.values()) for grades in (least, most, at_worst)))


@dataclass(frozen=True, slots=True)
class ShareRule:
    share: float = 1.0
    run: int | None = None
    """The share holds for any so many blasts in a row, and not for the period as a whole."""

    @classmethod
    def of(cls, published: PublishedLimit | None, never_exceed: bool) -> Self:
        if published is None or never_exceed:
            return cls()
        return cls(published.share_of_blasts, published.consecutive_blasts)

    def verdict(self, grades: Grades, earlier: Grades) -> Verdict:
        """`earlier` are the blasts just before the period, in which a run may begin."""
        if not self._holds(grades.least, earlier.least):
            return "not_met"
        if not self._holds(grades.at_worst, earlier.at_worst):
            return "undecided"
        return "met" if grades.least else "not_measured"

    def most_over(self, grades: Sequence[int], earlier: Sequence[int]) -> int:
        """How many blasts are over the limit, in all or in the worst run that ends in one."""
        over = [grade > WITHIN for grade in (*earlier, *grades)]
        if not self.run:
            return sum(over[len(earlier) :])
        ends = (end for end in range(len(earlier), len(over)) if over[end])
        return max((sum(over[max(end + 1 - self.run, 0) : end + 1]) for end in ends), default=0)

    def _holds(self, grades: Sequence[int], earlier: Sequence[int]) -> bool:
        allowed = math.floor(round((1 - self.share) * (self.run or len(grades)), 9))
        return OVER_MAXIMUM not in grades and self.most_over(grades, earlier) <= allowed


def worst(verdicts: Iterable[Verdict]) -> Verdict:
    found: Verdict = min(verdicts, key=get_args(Verdict).index, default="not_measured")
    return found
