"""Print each algorithm's CPU seconds and peak memory as the rows grow, in one process (Linux)."""

import os
import resource
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

from benchmarks.running_service import simulated_site
from service.core.spec import TrainingSpec
from service.core.training.algorithms import ALGORITHMS
from service.core.training.train import train

ROWS = (500, 5_000, 50_000)
# A published search runs for many minutes on 50,000 rows. Its time is linear in its length.
SHORT = {"iterations": 5, "epochs": 20}


def measure(spec, rows):
    site = simulated_site(rows)
    start = time.process_time()
    train(site, spec)
    return time.process_time() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def main():
    os.environ["OMP_NUM_THREADS"] = "1"
    print("| Algorithm |", " | ".join(f"{rows:,} rows" for rows in ROWS), "| Peak MB |")
    print("|---" * (len(ROWS) + 2) + "|")
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as fresh:
        for name, algorithm in ALGORITHMS.items():
            for recipe in algorithm.recipes or ["anchored"]:
                known = algorithm.options.model_fields if recipe == "paper" else {}
                options = {key: value for key, value in SHORT.items() if key in known}
                spec = TrainingSpec(algorithm=name, recipe=recipe, options=options)
                runs = list(fresh.map(measure, [spec] * len(ROWS), ROWS))
                label = f"`{name}`" + (", `paper`" if recipe == "paper" else "")
                cells = " | ".join(f"{seconds:.2f}" for seconds, _ in runs)
                print(f"| {label} | {cells} | {runs[-1][1]:.0f} |", flush=True)


if __name__ == "__main__":
    main()
