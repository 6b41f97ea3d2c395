"""Refuses a job at submission if it has too little data, or would take too much time or memory."""

from service.core.errors import Refusal
from service.core.spec import TrainingSpec
from service.core.training.algorithms import BlendAlgorithm, LearnedAlgorithm, find_algorithm
from service.core.training.fitting import INNER_FOLDS
from service.core.training.splits import STEPS

LEAST_READINGS = 8
LEAST_BLASTS = 3
MAX_FEATURES = 100
# Multiply-adds. One core does the order of 1e10 a second, so this is about an hour.
MAX_OPERATIONS = 4e13
MAX_SEARCH_BYTES = 600e6
# The options to which a learner's memory, and its work, are proportional.
_SIZES = ("population", "hidden", "centres")
_WORK = ("iterations", "budget", "epochs", *_SIZES, "members")


def can_learn(rows: int, blasts: int) -> bool:
    return rows >= LEAST_READINGS and blasts >= LEAST_BLASTS


def check_feasible(spec: TrainingSpec, rows: int, blasts: int, features: int) -> None:
    algorithm = find_algorithm(spec.algorithm)
    algorithm.resolve(spec.recipe, spec.options)
    if not isinstance(algorithm, LearnedAlgorithm):
        return
    if not can_learn(rows, blasts) and not isinstance(algorithm, BlendAlgorithm):
        raise Refusal(
            "too_few_blasts",
            f"`{spec.algorithm}` needs at least {LEAST_READINGS} readings from {LEAST_BLASTS}"
            f" blasts, and the dataset has {rows} from {blasts}. Use `auto`, which gives the"
            " site's law until there are more.",
        )
    if features > MAX_FEATURES:
        raise Refusal("too_many_features", f"Name at most {MAX_FEATURES} `features`.")

    learner = algorithm.learner(spec)
    cost = learner.cost(rows, features + 2)
    if cost.bytes > MAX_SEARCH_BYTES:
        raise Refusal(
            "too_much_memory",
            f"The search would need {cost.bytes / 1e6:,.0f} MB, and the limit is"
            f" {MAX_SEARCH_BYTES / 1e6:.0f} MB. Lower {_options(algorithm, _SIZES)}.",
        )
    fits = 1 if spec.validation.method == "holdout" else spec.validation.folds + 1
    if isinstance(algorithm, BlendAlgorithm):
        fits = 3 * fits + INNER_FOLDS
    if spec.recipe == "anchored":
        fits += STEPS
    operations = fits * learner.members * cost.operations
    if operations > MAX_OPERATIONS:
        raise Refusal(
            "too_much_work",
            f"The job would take {operations / MAX_OPERATIONS:,.1f} times the most work that is"
            f" allowed. Lower {_options(algorithm, _WORK)}, or use fewer folds.",
        )


def _options(algorithm: LearnedAlgorithm, names: tuple[str, ...]) -> str:
    declared = algorithm.options.model_fields
    return " or ".join(f"`options.{name}`" for name in names if name in declared)
