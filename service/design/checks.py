"""The bounds that a design question holds to its limits: one for each quantity and confidence."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np

from service.core.arrays import Floats, Ints
from service.core.base import Notice
from service.core.blasting.inversion import UpperBound, tied_to_law
from service.core.blasting.quantities import QuantityName, to_pascals
from service.core.readings import Inputs
from service.predictions.cases import Case
from service.predictions.operations import answer, select_predictor
from service.predictions.predictor import Predictor, confidence_of
from service.predictions.schemas import ModelSelector, Prediction
from service.predictions.serving_models import ServingModels

_CAPPED = Notice(
    code="capped_by_site_law",
    message="Above the largest charge measured, the answer is held to the growth of the site's "
    "USBM law, which here is stricter than the model.",
)
_MAXIMUM_GOVERNS = Notice(
    code="maximum_governs",
    message="The standard also has a higher level that no blast may pass. Met at a higher "
    "confidence, that is the stricter here.",
)


@dataclass(frozen=True, slots=True)
class Check:
    """One bound, and the limits that some of the cases set on it."""

    quantity: QuantityName
    is_maximum: bool
    bound: UpperBound
    rows: Ints
    limits: Floats
    """In the bound's own terms: Pa, or mm/s of the kind that the model predicts."""

    @property
    def notices(self) -> list[Notice]:
        """For an answer that this check governs."""
        return [_MAXIMUM_GOVERNS] if self.is_maximum else []


@dataclass(frozen=True, slots=True)
class Designer:
    """The predictor that answers a design question, with what it needs to."""

    serving: ServingModels
    selector: ModelSelector
    predictor: Predictor

    @classmethod
    def chosen(cls, serving: ServingModels, selector: ModelSelector, cases: Sequence[Case]) -> Self:
        return cls(serving, selector, select_predictor(serving, selector, cases))

    def upper(self, inputs: Inputs, confidence: float | None = None) -> Floats:
        return self.predictor.levels(self.selector, inputs, confidence)[1]

    def bound(self, quantity: QuantityName, confidence: float | None = None) -> UpperBound:
        confidence = confidence or confidence_of(self.selector)
        facts, law = self.serving.facts, self.serving.fallback
        if quantity == "airblast":
            airblast = facts.profile.airblast
            assert airblast
            return lambda at: airblast.forecast(at, facts.airblast_widening).upper_pa(confidence)
        upper = partial(self.upper, confidence=confidence)
        if self.predictor is law:
            return upper
        heaviest_kg = self.predictor.ranges["charge_kg"][1]
        return tied_to_law(
            upper, lambda at: law.levels(self.selector, at, confidence)[1], heaviest_kg
        )

    def checks(self, cases: Sequence[Case]) -> list[Check]:
        found: dict[tuple[QuantityName, bool, float], dict[int, float]] = defaultdict(dict)
        for row, case in enumerate(cases):
            for criterion in case.limits.criteria if case.limits else ():
                quantity, level, _, is_maximum = criterion
                ratio = self.predictor.vector_ratio(case.limits)
                limit = to_pascals(level) if quantity == "airblast" else level / ratio
                found[quantity, is_maximum, confidence_of(self.selector, criterion)][row] = limit
        return [
            Check(
                quantity,
                is_maximum,
                self.bound(quantity, confidence),
                np.array(list(limits)),
                np.array(list(limits.values())),
            )
            for (quantity, is_maximum, confidence), limits in found.items()
        ]

    def predict(self, cases: Sequence[Case]) -> list[Prediction]:
        return answer(self.serving, self.predictor, self.selector, cases)

    def explain(self, cases: Sequence[Case]) -> list[Prediction]:
        """As `predict`, with a warning where the design bound lies above the predicted one."""
        replies, inputs = self.predict(cases), self.predictor.inputs(cases)
        for row in np.flatnonzero(self.bound("vibration")(inputs) > 1.001 * self.upper(inputs)):
            replies[row]["warnings"].append(_CAPPED)
        return replies
