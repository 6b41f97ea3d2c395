"""The `paper` recipe: min-max scaling and linear PPV, as published. It promises no shape."""

from dataclasses import dataclass
from typing import Literal, Self

import numpy as np

from service.core.arrays import Floats
from service.core.base import Record
from service.core.learners.functions import Function
from service.core.learners.learner import LearningTask
from service.core.models.scaling import Scale, Scaling
from service.core.models.site_law import completed_log_ppv, fit_site_law
from service.core.readings import Inputs, Readings


class PaperCurve(Record):
    kind: Literal["paper"] = "paper"
    scaling: Scaling
    function: Function
    lowest_mm_s: float
    range_mm_s: float

    def median(self, inputs: Inputs) -> Floats:
        x = self.scaling.apply(inputs.columns())
        return self.lowest_mm_s + self.range_mm_s * self.function(x)


@dataclass(frozen=True)
class PaperSetup:
    scaling: Scaling
    target: Scale
    problem: LearningTask

    @classmethod
    def of(cls, readings: Readings) -> Self:
        columns = readings.inputs.columns()
        scaling = Scaling.of({name: Scale.min_max(values) for name, values in columns.items()})
        ppv = np.exp(completed_log_ppv(readings, fit_site_law(readings)))
        target = Scale.min_max(ppv)
        y = (ppv - target.centre) / target.spread
        return cls(scaling, target, LearningTask(scaling.apply(columns), y, np.ones(len(y))))

    def curve(self, function: Function) -> PaperCurve:
        return PaperCurve(
            scaling=self.scaling,
            function=function,
            lowest_mm_s=self.target.centre,
            range_mm_s=self.target.spread,
        )
