"""A site's measurements over a period, against the limits of its receptors."""

from datetime import date as Date
from typing import Literal, NotRequired

from pydantic import with_config
from typing_extensions import TypedDict

from service.compliance.findings import Outcome
from service.compliance.verdicts import Verdict
from service.core.base import Notice, Record
from service.core.blasting.limits import LimitCurve
from service.db.datasets import PpvKind
from service.db.log import ReadingStatus
from service.ingest.units import System


# A plain dictionary, because a long log has a hundred thousand of them.
@with_config(use_attribute_docstrings=True)
class JudgedReading(TypedDict):
    """A reading against a receptor's limits. An imperial report adds the twins."""

    id: int
    status: ReadingStatus
    counted: bool
    """False if it is held, withdrawn, or undated in a report on a period."""
    blast_id: str | None
    date: Date | None
    """Its own or, failing that, the date of its blast's other readings."""
    time: str | None
    instrument: str | None
    distance_m: float
    charge_kg: float
    ppv_mm_s: float
    """As logged. If censored, the level that it lay beyond."""
    censoring: Literal["below", "above"] | None
    frequency_hz: float | None
    level_mm_s: float | None
    """The figure held against the limit: the PPV, or its other kind if the limit is on that."""
    limit_mm_s: float | None
    """At this reading's frequency or distance."""
    vibration: Outcome | None
    """`undecided` if the reading shows neither that the limit was met nor that it was passed.
    `over_maximum` is above the level that the standard allows for no blast."""
    airblast_db: float | None
    limit_db: float | None
    airblast: Outcome | None
    note: str | None
    """What left the level or the limit in doubt."""
    forecast_mm_s: float | None
    """The median that the site would have answered before the blast. It decides nothing."""
    forecast_upper_mm_s: float | None
    forecast_airblast_db: float | None
    forecast_airblast_upper_db: float | None
    corrected_from_mm_s: float | None
    """If it was corrected, the highest PPV of its earlier versions. The next two are their lowest
    frequency and their highest airblast."""
    corrected_from_hz: float | None
    corrected_from_db: float | None
    reason: str | None
    """Why it is held, or why it was last changed."""
    distance_ft: NotRequired[float]
    charge_lb: NotRequired[float]
    ppv_in_s: NotRequired[float]
    level_in_s: NotRequired[float | None]
    limit_in_s: NotRequired[float | None]
    forecast_in_s: NotRequired[float | None]
    forecast_upper_in_s: NotRequired[float | None]
    corrected_from_in_s: NotRequired[float | None]


class Tally(Record):
    """The blasts measured at a receptor, against one limit. Each takes its worst reading."""

    verdict: Verdict
    """`met` speaks only of the blasts measured. `undecided` means that it hangs on readings that
    are themselves undecided, held or undated."""
    standard: str | None
    """Its id in GET /limits, or null for the site's own limit."""
    blasts_measured: int
    blasts_within: int
    blasts_undecided: int
    blasts_over: int
    blasts_over_maximum: int
    """Those of `blasts_over` that passed the maximum too."""
    share_within: float | None
    """`blasts_within` over `blasts_measured`."""
    share_required: float
    consecutive_blasts: int | None
    """If set, the share holds for any so many measured blasts in a row."""
    most_over_in_a_run: int | None
    """In the worst such run, which may begin before the period."""


class VibrationTally(Tally):
    limit: LimitCurve
    """In mm/s."""
    maximum_mm_s: float | None
    """What no blast may pass, where some may pass the limit."""
    limit_kind: PpvKind
    """What was held against the limit."""


class AirblastTally(Tally):
    limit_db: float
    maximum_db: float | None


class ReadingCounts(Record):
    used: int
    censored: int
    held: int
    withdrawn: int
    corrected: int
    """Those of the above whose measurements were changed after they were logged."""
    undated: int
    """In a report on a period they are not among the above, and count nowhere else."""


class AgainstForecast(Record):
    """The counted readings that had a forecast of PPV."""

    readings: int
    over_upper: int
    """How many passed its upper bound. About one in twenty should."""
    median_ratio: float | None
    """Of measured to forecast, for those that are not censored."""


class ReceptorCompliance(Record):
    name: str
    station: str | None
    """Whose readings count for it."""
    verdict: Verdict
    """The worse of those for vibration and airblast."""
    blasts_fired: int
    """At the whole site, as far as the log knows."""
    blasts_monitored: int
    """Those with a counted reading here."""
    blasts_not_triggered: int
    """Those of `blasts_monitored` whose readings were all below the trigger."""
    counts: ReadingCounts
    vibration: VibrationTally | None
    """Null if the receptor has no such limit."""
    airblast: AirblastTally | None
    highest_ppv: JudgedReading | None
    """Of the counted readings that triggered."""
    highest_airblast: JudgedReading | None
    forecasts: AgainstForecast
    exceedances: list[JudgedReading]
    """Every counted reading over a limit."""
    in_doubt: list[JudgedReading]
    """Counted readings that are undecided, and held or undated ones that may be over a limit."""
    set_aside: list[JudgedReading]
    """Readings that were over a limit until they were withdrawn or corrected."""
    readings: list[JudgedReading]
    """All of the station's, in order of time."""
    warnings: list[Notice]


class Compliance(Record):
    """Measurements against the limits that the receptors have today."""

    site: str
    first_day: Date | None
    last_day: Date | None
    units: System
    ppv_kind: PpvKind
    simulated: bool
    log_entry: int
    """The log's newest entry. A report with the same number rests on the same readings."""
    verdict: Verdict
    """The worst of the receptors', in the order `not_met`, `undecided`, `not_measured`, `met`."""
    blasts_fired: int
    """Those with a reading at any station. The log knows of no others."""
    counts: ReadingCounts
    """Of the readings at all stations."""
    receptors: list[ReceptorCompliance]
    warnings: list[Notice]
