"""The processor time that `auto` and the site law take to train, by readings and by stations."""

import time

from threadpoolctl import threadpool_limits

from service.core.simulation import no_design, quarry_design, simulate_site
from service.core.spec import TrainingSpec
from service.core.training.train import train, train_site_law

CASES = [
    (100, 12, no_design),
    (100, 12, quarry_design),
    (5000, 12, no_design),
    (5000, 12, quarry_design),
    (6000, 20, no_design),
    (6000, 400, no_design),
]


def seconds(function, *arguments):
    start = time.process_time()
    function(*arguments)
    return time.process_time() - start


def main():
    threadpool_limits(1)
    train(simulate_site(0), TrainingSpec())  # Loads the compiled kernels.
    print(
        "| Readings | Stations | Further inputs | `auto`, s | Site law, ms |\n|---|---|---|---|---|"
    )
    for rows, stations, design in CASES:
        site = simulate_site(
            7, blasts=rows // 5, readings_per_blast=5, stations=stations, design=design
        )
        auto, law = seconds(train, site, TrainingSpec()), seconds(train_site_law, site)
        inputs = len(site.inputs.features)
        print(f"| {rows:,} | {stations} | {inputs} | {auto:.2f} | {1000 * law:.0f} |")


if __name__ == "__main__":
    main()
