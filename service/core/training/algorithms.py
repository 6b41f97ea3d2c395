"""Every algorithm that a job may name, with its options."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field

from pydantic import JsonValue, ValidationError

from service.core.base import Request
from service.core.errors import Refusal
from service.core.learners.elm import Elm
from service.core.learners.learner import Learner
from service.core.learners.mpmr import Mpmr
from service.core.learners.networks import Backpropagation, BboAnn, DirectAnn, GaAnn, PsoAnn, SsaAnn
from service.core.models.laws import FORMS, fit_law
from service.core.readings import Readings
from service.core.schedule import Schedule
from service.core.spec import Recipe, TrainingSpec
from service.core.training.fitting import Fit, Subsets, fit_blend, fit_learner

LEARNERS: dict[str, type[Learner]] = {
    "ssa-ann": SsaAnn,
    "ga-ann": GaAnn,
    "pso-ann": PsoAnn,
    "bbo-ann": BboAnn,
    "direct-ann": DirectAnn,
    "ann": Backpropagation,
    "elm": Elm,
    "mpmr": Mpmr,
}


class NoOptions(Request):
    """A law has no settings."""


@dataclass(frozen=True)
class Algorithm(ABC):
    name: str
    summary: str
    options: type[Request]
    recipes: tuple[Recipe, ...]
    """Empty for a law, which is fitted in one way whatever recipe is named."""
    anchored: Mapping[str, JsonValue] = field(default_factory=dict)
    """The defaults that differ under the `anchored` recipe."""

    def resolve(self, recipe: Recipe, options: Mapping[str, JsonValue]) -> Request:
        """The given options, completed by the recipe's defaults."""
        if self.recipes and recipe not in self.recipes:
            raise Refusal("unknown_recipe", f"`{self.name}` has no `{recipe}` recipe.")
        defaults = self.anchored if recipe == "anchored" else {}
        try:
            return self.options.model_validate({**defaults, **options})
        except ValidationError as error:
            faults = [f"options.{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors()]
            known = ", ".join(self.options.model_fields) or "none"
            message = f"{'; '.join(faults[:5])}. The options of `{self.name}` are: {known}."
            raise Refusal("invalid_options", message) from None

    @abstractmethod
    def fit(
        self, spec: TrainingSpec, readings: Readings, subsets: Subsets, schedule: Schedule
    ) -> list[Fit]:
        """One fit on each subset of the rows."""


class LawAlgorithm(Algorithm):
    def fit(
        self, spec: TrainingSpec, readings: Readings, subsets: Subsets, schedule: Schedule
    ) -> list[Fit]:
        return [Fit(fit_law(readings.take(rows), self.name)) for rows in subsets.all]


class LearnedAlgorithm(Algorithm):
    def learner(self, spec: TrainingSpec) -> Learner:
        learner = self.resolve(spec.recipe, spec.options)
        assert isinstance(learner, Learner)
        return learner

    def fit(
        self, spec: TrainingSpec, readings: Readings, subsets: Subsets, schedule: Schedule
    ) -> list[Fit]:
        return fit_learner(
            self.learner(spec), spec.recipe, readings, subsets.all, spec.seed, schedule
        )


class BlendAlgorithm(LearnedAlgorithm):
    def fit(
        self, spec: TrainingSpec, readings: Readings, subsets: Subsets, schedule: Schedule
    ) -> list[Fit]:
        return fit_blend(self.learner(spec), readings, subsets, spec.seed, schedule)


_AUTO = BlendAlgorithm(
    "auto",
    "The site law, station effects, the inputs that earn their place and SSA-trained networks,"
    " weighted on held-out blasts. The options are those of its networks.",
    SsaAnn,
    ("anchored",),
    # The networks' weight in the blend already shrinks them, so they need less decay.
    SsaAnn.anchored | {"decay": 1.0},
)

ALGORITHMS: dict[str, Algorithm] = {
    "auto": _AUTO,
    **{
        name: LearnedAlgorithm(
            name, learner.__doc__ or "", learner, ("anchored", "paper"), learner.anchored
        )
        for name, learner in LEARNERS.items()
    },
    **{name: LawAlgorithm(name, form.formula, NoOptions, ()) for name, form in FORMS.items()},
}


def find_algorithm(name: str) -> Algorithm:
    if name not in ALGORITHMS:
        raise Refusal("unknown_algorithm", f"`algorithm` must be one of: {', '.join(ALGORITHMS)}.")
    return ALGORITHMS[name]
