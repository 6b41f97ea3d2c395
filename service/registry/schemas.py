"""Model versions as the API shows them."""

from datetime import datetime

from service.core.base import Record
from service.core.training.report import TrainingReport
from service.db.datasets import PpvKind


class ModelSummary(Record):
    """A model version. It never changes."""

    id: str
    site: str
    version: int
    """Its number at the site, from 1."""
    dataset_id: str
    job_id: str | None
    """Null for a site law, which is fitted when its dataset is stored."""
    algorithm: str
    recipe: str | None
    """Null for a law."""
    error_ratio: float | None
    """Held-out error of ln PPV over that of the site's USBM law. Under 1 is better."""
    beats_usbm: bool
    """Whether it validated at least as well as USBM."""
    automatic: bool
    """Whether the site made it by itself. Only the latest of these versions are kept."""
    created_at: datetime


class Range(Record):
    low: float
    high: float


class Model(TrainingReport, ModelSummary):
    """A model version, with its lineage, its inputs and how it did on held-out blasts."""

    chosen: bool
    """Whether the site serves it now."""
    libraries: dict[str, str]
    """The versions of the software that trained it."""
    simulated: bool
    """Whether its dataset is simulated."""
    ppv_kind: PpvKind
    """Whether it predicts the largest component or the vector sum."""
    features: list[str]
    """The inputs that a prediction needs, besides distance and charge."""
    stations: list[str]
    """The stations that it tells apart."""
    ranges: dict[str, Range]
    """Of each input and of `ppv_mm_s`, in training."""
    monotone: bool
    """Whether its 95% bound is sure to rise with charge and fall with distance, as design answers
    require."""
