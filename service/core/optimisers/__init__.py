"""Derivative-free optimisers. They see bounds and batches of points, never a network."""

from service.core.optimisers.bbo import Bbo
from service.core.optimisers.direct import Direct
from service.core.optimisers.ga import Ga
from service.core.optimisers.pso import Pso
from service.core.optimisers.search import Optimiser
from service.core.optimisers.ssa import Ssa

OPTIMISERS: dict[str, type[Optimiser]] = {
    "ssa": Ssa,
    "ga": Ga,
    "pso": Pso,
    "bbo": Bbo,
    "direct": Direct,
}
