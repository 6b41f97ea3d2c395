"""What training found out about a model."""

from service.core.arrays import StoredFloats, StoredInts
from service.core.base import Notice, Record
from service.core.learners.mpmr import ProbabilityBound
from service.core.spec import TrainingSpec
from service.core.stats.metrics import Metrics


class HeldOut(Record):
    """Each held-out reading, with what was predicted for it by a fit that never saw its blast."""

    rows: StoredInts
    """Positions among the dataset's readings."""
    blast: StoredInts
    fold: StoredInts
    measured: StoredFloats
    censoring: StoredInts
    median: StoredFloats
    upper: StoredFloats
    usbm_median: StoredFloats
    usbm_upper: StoredFloats


class LawSummary(Record):
    """A law and its constants, for PPV in mm/s, D in m and W in kg."""

    formula: str
    k: float
    b: float
    constants: dict[str, float]
    """Every constant of the formula."""
    held: list[str]
    """The constants that were set, because the readings do not fix them."""
    r2_log: float | None
    """The share of the variation of ln PPV that the law explains. Null if PPV does not vary."""
    scatter_ln: float
    """The standard deviation of ln PPV about the line."""
    two_sigma_k: float
    """The k of the line two deviations above the median."""


class Exponents(Record):
    """PPV is proportional to W^charge, and to D^-distance outside the distances measured."""

    charge: float
    distance: float


class Importance(Record):
    """How much the held-out error rises when one input is shuffled."""

    input: str
    rmse_ln_increase: float


class BlendPart(Record):
    """One of the models that `auto` blends. Each includes those before it."""

    name: str
    weight: float
    rmse_ln: float
    """The held-out error of this part alone."""


class NextBlasts(Record):
    """Scores in time order: each run of blasts is predicted by a fit on the earlier ones alone."""

    model: Metrics
    usbm: Metrics
    error_ratio: float
    """The RMSE of ln PPV over USBM's. Under 1 is better than USBM."""
    blasts: int
    """How many were predicted: all but the first 30%."""
    steps: int
    """How many fits predicted them."""


class TrainingReport(Record):
    """How the model was trained, and how it scored beside the site's USBM law on the same rows."""

    settings: TrainingSpec
    """With every option resolved."""
    readings: int
    """How many the model was fitted on, censored ones included."""
    blasts: int
    train: Metrics
    """On the readings that the model was fitted on. It flatters."""
    usbm_train: Metrics
    next_blasts: NextBlasts | None = None
    """The best guide to the blasts to come. Null with under four blasts, for the `paper` recipe,
    and for a model of release 0.1.0."""
    test: Metrics | None
    """On held-out blasts, with later ones trained on too. Null if there are too few."""
    usbm_test: Metrics | None
    independent: Metrics | None
    """On the independent dataset, if one was given."""
    usbm_independent: Metrics | None
    error_ratio: float | None
    """The held-out RMSE of ln PPV over USBM's. Under 1 is better than USBM."""
    beats_usbm: bool
    """Whether the model validated at least as well as USBM."""
    objections: list[Notice]
    """Why the model is never chosen automatically. Empty if it may be."""
    law: LawSummary | None
    """If the model is a law."""
    site_law: LawSummary
    """USBM on the same training readings."""
    exponents: Exponents | None
    """Null for a `paper` model, which has none."""
    convergence: list[float]
    """The lowest training loss after each iteration of the first member, before any polish."""
    evaluations: int
    """The candidates that the stored model's search scored, over all its members."""
    importance: list[Importance]
    """Most important first."""
    parts: list[BlendPart]
    """For `auto`."""
    dropped_features: list[str]
    """Inputs that were offered but that the model does not need."""
    probability_bound: ProbabilityBound | None
    """For `mpmr`."""
    warnings: list[Notice]
