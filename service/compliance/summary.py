"""Sum up one receptor's readings."""

from collections import Counter
from collections.abc import Iterable, Sequence
from statistics import median
from typing import Any

from service.compliance.findings import OVER_MAXIMUM, WITHIN, Findings
from service.compliance.period import Logged
from service.compliance.receptors import Judged, Watched
from service.compliance.schemas import (
    AgainstForecast,
    AirblastTally,
    JudgedReading,
    ReadingCounts,
    ReceptorCompliance,
    VibrationTally,
)
from service.compliance.verdicts import Graded, Grades, ShareRule, grade_blasts, worst
from service.core.blasting.quantities import QuantityName


def sum_up(
    watched: Watched, readings: Sequence[Logged], before: Sequence[Logged], blasts_fired: int
) -> ReceptorCompliance:
    """`before` are the station's last readings before the period."""
    judged, earlier = list(map(watched.judge, readings)), list(map(watched.judge, before))
    vibration = airblast = None
    if felt := watched.limits.vibration:
        vibration = VibrationTally(
            **_tally(watched, "vibration", judged, earlier),
            limit=felt.curve,
            maximum_mm_s=felt.maximum,
            limit_kind=felt.kind,
        )
    if heard := watched.limits.airblast:
        airblast = AirblastTally(
            **_tally(watched, "airblast", judged, earlier),
            limit_db=heard.limit_db,
            maximum_db=heard.maximum,
        )
    counted = [each for each in judged if each.shown["counted"]]
    triggered = [each for each in counted if each.shown["censoring"] != "below"]
    monitored = len({each.logged.blast for each in counted})
    notable = [each for each in judged if each.logged.earlier or _may_be_over(each.findings)]
    # The readings are sound as they were built, and checking a long log's would double the time.
    return ReceptorCompliance.model_construct(
        name=watched.receptor.name,
        station=watched.station,
        verdict=worst(tally.verdict for tally in (vibration, airblast) if tally),
        blasts_fired=blasts_fired,
        blasts_monitored=monitored,
        blasts_not_triggered=monitored - len({each.logged.blast for each in triggered}),
        counts=count_readings(readings),
        vibration=vibration,
        airblast=airblast,
        highest_ppv=_highest(triggered, "ppv_mm_s"),
        highest_airblast=_highest(counted, "airblast_db"),
        forecasts=_against_forecast(each.shown for each in counted),
        exceedances=[at.shown for at in notable if at.logged.is_counted and _is_over(at.findings)],
        in_doubt=[each.shown for each in notable if _is_in_doubt(each)],
        set_aside=[each.shown for each in notable if _was_set_aside(watched, each)],
        readings=[each.shown for each in judged],
        warnings=watched.notices,
    )


def count_readings(readings: Sequence[Logged]) -> ReadingCounts:
    inside = [each for each in readings if each.is_inside]
    statuses = Counter(each.entry.status for each in inside)
    return ReadingCounts(
        used=statuses["used"],
        censored=statuses["censored"],
        held=statuses["held"],
        withdrawn=statuses["withdrawn"],
        corrected=sum(bool(each.earlier) for each in inside),
        undated=sum(each.date is None for each in readings),
    )


def _tally(
    watched: Watched, quantity: QuantityName, judged: Sequence[Judged], earlier: Sequence[Judged]
) -> dict[str, Any]:
    """The fields of `Tally`."""
    published = watched.rule.standard if quantity == "vibration" else watched.rule.airblast_standard
    rule = ShareRule.of(published, watched.rule.never_exceed)
    grades, before = _grades(quantity, judged), _grades(quantity, earlier)
    measured, within = len(grades.least), grades.most.count(WITHIN)
    over = measured - grades.least.count(WITHIN)
    return {
        "verdict": rule.verdict(grades, before),
        "standard": published and published.id,
        "blasts_measured": measured,
        "blasts_within": within,
        "blasts_undecided": measured - within - over,
        "blasts_over": over,
        "blasts_over_maximum": grades.least.count(OVER_MAXIMUM),
        "share_within": within / measured if measured else None,
        "share_required": rule.share,
        "consecutive_blasts": rule.run,
        "most_over_in_a_run": rule.run and rule.most_over(grades.least, before.least),
    }


def _grades(quantity: QuantityName, judged: Iterable[Judged]) -> Grades:
    return grade_blasts(
        Graded(logged.blast, finding, shown["counted"])
        for logged, findings, shown in judged
        if (finding := getattr(findings, quantity)) and shown["status"] != "withdrawn"
    )


def _may_be_over(findings: Findings) -> bool:
    vibration, airblast = findings
    return bool((vibration and vibration.most) or (airblast and airblast.most))


def _is_over(findings: Findings) -> bool:
    return any(finding.least for finding in findings if finding)


def _is_in_doubt(judged: Judged) -> bool:
    if judged.logged.is_counted:
        return judged.shown["vibration"] == "undecided"
    return judged.shown["status"] != "withdrawn" and _may_be_over(judged.findings)


def _was_set_aside(watched: Watched, judged: Judged) -> bool:
    versions = list(map(watched.limits.judge, judged.logged.earlier))
    if judged.shown["status"] == "withdrawn":
        return any(map(_is_over, [*versions, judged.findings]))
    pairs = (pair for version in versions for pair in zip(version, judged.findings, strict=True))
    return any(old.least > (new.least if new else WITHIN) for old, new in pairs if old)


def _highest(judged: Iterable[Judged], field: str) -> JudgedReading | None:
    measured: list[Any] = [each.shown for each in judged if each.shown.get(field)]
    highest: JudgedReading | None = max(measured, key=lambda shown: shown[field], default=None)
    return highest


def _against_forecast(counted: Iterable[JudgedReading]) -> AgainstForecast:
    readings = over = 0
    ratios = []
    for each in counted:
        if (forecast := each["forecast_mm_s"]) and (upper := each["forecast_upper_mm_s"]):
            readings += 1
            over += each["censoring"] != "below" and each["ppv_mm_s"] > upper
            if not each["censoring"]:
                ratios.append(each["ppv_mm_s"] / forecast)
    ratio = median(ratios) if ratios else None
    return AgainstForecast(readings=readings, over_upper=over, median_ratio=ratio)
