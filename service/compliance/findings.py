"""One reading against one limit.

A reading may give only a range for the level: no trigger, an overload, or another kind of PPV than
the limit's. Without a frequency the limit may be a range too. So a finding has the least and the
most that the reading can mean, and only one whose most is within the limit counts as within it.
"""

import math
from dataclasses import dataclass
from typing import Literal, NamedTuple

from service.core.blasting.frequency import ASSUMED_FREQUENCY_HZ
from service.core.blasting.limits import AIRBLAST_STANDARDS, STANDARDS, LimitCurve, Standard
from service.core.profile import GREATEST_VECTOR_RATIO
from service.core.readings import ABOVE, BELOW, EXACT
from service.db.datasets import PpvKind
from service.ingest.schemas import COMPONENTS
from service.predictions.rules import Rule
from service.sites.values import ReadingValues

Outcome = Literal["within", "undecided", "over", "over_maximum"]

WITHIN, OVER, OVER_MAXIMUM = range(3)
"""Grades. The last is for a standard that lets some blasts pass its limit, up to a maximum."""

# A reading of 1.25 in/s must not pass a limit of 31.75 mm/s by the last bit of a float.
_SLACK = 1 + 1e-9

_OVERLOAD = "The instrument overloaded, so the true level was higher."
_HIGH_TRIGGER = "The trigger was set too high to show that the limit was met."
_NO_VECTOR_SUM = "The limit is on the vector sum, which was not logged and may be higher."
_NO_COMPONENTS = "This is the vector sum. The largest component was not logged and may be lower."
_NO_FREQUENCY = "No frequency was logged, so the limit is the {} of the curve."
_NO_FREQUENCY_LOWEST, _NO_FREQUENCY_HIGHEST = map(_NO_FREQUENCY.format, ("lowest", "highest"))
_OUTSIDE_STANDARD = "The standard gives no limit at this frequency."


class Finding(NamedTuple):
    level: float
    """The figure that was held against the limit."""
    limit: float
    least: int
    """The grade that is certain."""
    most: int
    """The worst grade that is possible."""
    note: str = ""

    @property
    def outcome(self) -> Outcome:
        if self.least == WITHIN:
            return "undecided" if self.most else "within"
        return "over" if self.least == OVER else "over_maximum"


class Findings(NamedTuple):
    """None where there is no such limit, or no such measurement."""

    vibration: Finding | None
    airblast: Finding | None


@dataclass(frozen=True, slots=True)
class VibrationLimit:
    curve: LimitCurve
    maximum: float | None
    kind: PpvKind
    """What is held against it."""
    log_kind: PpvKind
    standard: Standard | None

    def judge(self, values: ReadingValues) -> Finding:
        level, highest, level_note = self._level(values)
        strictest, laxest, limit_note = self._limit(values)
        lowest = level
        if values.censoring == BELOW:
            lowest = 0.0
            level_note = _HIGH_TRIGGER if highest > strictest * _SLACK else ""
        elif values.censoring == ABOVE:
            lowest, highest, level_note = level * _SLACK**2, math.inf, _OVERLOAD
        least, most = _grade(lowest, laxest, self.maximum), _grade(highest, strictest, self.maximum)
        if least and limit_note == _NO_FREQUENCY_LOWEST:
            limit_note = _NO_FREQUENCY_HIGHEST
        note = f"{level_note} {limit_note}".strip()
        return Finding(level, laxest if least else strictest, least, most, note)

    def _level(self, values: ReadingValues) -> tuple[float, float, str]:
        """The figure for the limit's kind of PPV, and the most that it can have been."""
        ppv = values.ppv_mm_s or 0.0
        details = values.details if values.censoring == EXACT else {}
        parts = [details[name] for name in COMPONENTS if name in details]
        is_whole = len(parts) == len(COMPONENTS)
        if self.kind == "component" and self.log_kind == "vector":
            if not is_whole:
                return ppv, ppv, _NO_COMPONENTS
            ppv /= GREATEST_VECTOR_RATIO
        level = max([ppv, *parts])
        if self.kind == "vector" and "vector_sum_mm_s" in details:
            level = max(level, details["vector_sum_mm_s"])
        elif self.kind == "vector" and self.log_kind == "component":
            most = max(math.hypot(*parts), level) if is_whole else GREATEST_VECTOR_RATIO * level
            return level, most, _NO_VECTOR_SUM
        return level, level, ""

    def _limit(self, values: ReadingValues) -> tuple[float, float, str]:
        """The strictest and the laxest limit that may apply to the reading."""
        curve, frequency_hz = self.curve, values.details.get("frequency_hz")
        if curve.needs_frequency and not frequency_hz:
            highest = max(value for _, value in curve.points)
            return curve.lowest_from(ASSUMED_FREQUENCY_HZ), highest, _NO_FREQUENCY_LOWEST
        limit = curve.at(values.distance_m or 0.0, frequency_hz)
        covered = self.standard and self.standard.frequency_range_hz
        if covered and frequency_hz and not covered[0] <= frequency_hz <= covered[1]:
            return limit, max(limit, curve.at(0.0, covered[0])), _OUTSIDE_STANDARD
        return limit, limit, ""


@dataclass(frozen=True, slots=True)
class AirblastLimit:
    limit_db: float
    maximum: float | None

    def judge(self, values: ReadingValues) -> Finding | None:
        if (level_db := values.details.get("airblast_db")) is None:
            return None
        grade = _grade(level_db, self.limit_db, self.maximum)
        return Finding(level_db, self.limit_db, grade, grade)


class MeasuredLimits(NamedTuple):
    """A receptor's limits, as they apply to measurements."""

    vibration: VibrationLimit | None
    airblast: AirblastLimit | None

    def judge(self, values: ReadingValues) -> Findings:
        vibration, airblast = self
        return Findings(
            vibration.judge(values) if vibration else None,
            airblast.judge(values) if airblast else None,
        )


def measured_limits(rule: Rule, log_kind: PpvKind) -> MeasuredLimits:
    """A frequency that the rule states is an assumption for design, so it plays no part here."""
    vibration = airblast = None
    if rule.curve:
        standard = rule.standard
        # Only a standard that says so is on the component where the log holds the vector sum.
        kind = "component" if standard and standard.quantity == "component" else log_kind
        most = STANDARDS[standard.maximum].limit.at(0.0) if standard and standard.maximum else None
        kind = "vector" if rule.on_vector else kind
        vibration = VibrationLimit(rule.curve, most, kind, log_kind, standard)
    if rule.limit_db:
        loudest = rule.airblast_standard and rule.airblast_standard.maximum
        most = AIRBLAST_STANDARDS[loudest].limit_db if loudest else None
        airblast = AirblastLimit(rule.limit_db, most)
    return MeasuredLimits(vibration, airblast)


def _grade(level: float, limit: float, maximum: float | None) -> int:
    if maximum and level > maximum * _SLACK:
        return OVER_MAXIMUM
    return OVER if level > limit * _SLACK else WITHIN
