"""Print, as Markdown, each optimiser's time and loss beside its peers' on one core (Linux).

An evaluation is one candidate. Ours counts a candidate that the loss gave up on part-way, as the
search takes the same course as if it had been scored in full.
"""

import os
import statistics

from threadpoolctl import threadpool_limits

from benchmarks.optimisers.runs import Run, run_evosax, run_mealpy, run_ppvcast, run_scipy_direct
from benchmarks.optimisers.workloads import SEARCHES, WORKLOADS
from benchmarks.peers import peer_python
from service.core.optimisers import OPTIMISERS, Direct
from service.core.optimisers.search import Optimiser

COLUMNS = [
    "Workload",
    "Optimiser",
    "Evaluations",
    "Seconds",
    "Peer seconds",
    "Speed-up",
    "Loss",
    "Peer loss",
]


def settings(name: str, optimiser: str, **changes: object) -> Optimiser:
    workload = WORKLOADS[name]
    size = {"population": workload.population, "iterations": workload.iterations}
    return OPTIMISERS[optimiser](**size | changes)


def print_header(title: str, *more_columns: str) -> None:
    columns = [*COLUMNS, *more_columns]
    print(f"\n{title}\n\n| {' | '.join(columns)} |\n{'|---' * len(columns)}|")


def print_row(name: str, optimiser: str, ours: Run, peer: Run, *more: str) -> float:
    """Returns the speed-up at equal evaluations."""
    seconds = peer.seconds_for(ours.evaluations)
    cells = [name, optimiser, f"{ours.evaluations:,}", f"{ours.seconds:.3f}", f"{seconds:.3f}"]
    cells += [f"{seconds / ours.seconds:.1f}", f"{ours.loss:.2g}", f"{peer.loss:.2g}", *more]
    print(f"| {' | '.join(cells)} |", flush=True)
    return seconds / ours.seconds


def against_mealpy() -> None:
    title = "mealpy, stopped early and its time scaled to equal evaluations"
    print_header(title, "Peer stopped at", "Our loss there")
    for name in "AB":
        for optimiser in "ssa", "ga", "pso", "bbo":
            peer = run_mealpy(name, optimiser)
            variants = ("paper", "original") if optimiser == "ssa" else ()
            for changes in [{"variant": variant} for variant in variants] or [{}]:
                options = settings(name, optimiser, **changes)
                ours = run_ppvcast(name, options)
                as_long = round(options.iterations * peer.evaluations / ours.evaluations)
                short = run_ppvcast(name, options.model_copy(update={"iterations": as_long}))
                label = " ".join([optimiser, *changes.values()])
                print_row(name, label, ours, peer, f"{peer.evaluations:,}", f"{short.loss:.2g}")


def against_evosax() -> None:
    print_header("evosax, after its compilation")
    speed_ups = []
    for name in SEARCHES:
        for optimiser in "ga", "pso":
            ours = run_ppvcast(name, settings(name, optimiser))
            speed_ups.append(print_row(name, optimiser, ours, run_evosax(name, optimiser)))
    print(f"\nGeometric mean speed-up: {statistics.geometric_mean(speed_ups):.2f}")


def against_scipy() -> None:
    print_header("scipy.optimize.direct")
    for budget in 20_000, Direct().budget:
        peer = run_scipy_direct("B", budget)
        print_row("B", "direct", run_ppvcast("B", Direct(budget=peer.evaluations)), peer)


def main() -> None:
    for peer in "mealpy", "evosax":
        peer_python(peer)
    # The peers' processes inherit the single core, and size their thread pools to it.
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    with threadpool_limits(1):
        against_mealpy()
        against_evosax()
        against_scipy()


if __name__ == "__main__":
    main()
