"""Cases that the real sites do not offer, on simulated ones. Each is scored beside a baseline."""

from dataclasses import replace

import numpy as np

from benchmarks import accuracy_tests as tests
from benchmarks.accuracy_tests import USBM, Misses
from service.core.simulation import Ground, simulate_located_site, simulate_site, with_drift
from service.core.spec import TrainingSpec
from service.core.training.train import train, train_site_law

AUTO = TrainingSpec()


def five_blasts(seed, fit=lambda site: train(site, AUTO)):
    ground = Ground(blast_scatter=0.3, station_scatter=0.2)
    site = simulate_site(seed, blasts=105, readings_per_blast=5, ground=ground)
    first, later = site.take(site.blast < 5), site.take(site.blast >= 5)
    return tests.ask(fit(first).model, later), tests.ask(train(first, USBM).model, later)


def in_time(site, steps):
    return tests.next_blasts(site, steps, AUTO), tests.next_blasts_of_usbm(site, steps)


def steady(seed):
    site = simulate_site(seed)
    return in_time(site, tests.steps_of(site, 14))


def drifting(seed):
    site = with_drift(simulate_site(seed), seed)
    return in_time(site, tests.steps_of(site, 14))


def doubled(seed):
    """The 30 blasts after the change, the first of which nothing could foresee."""
    site = simulate_site(seed)
    site = replace(site, ppv_mm_s=site.ppv_mm_s * np.where(site.blast < 30, 1, 2))
    return in_time(site, [(site.blast < blast, site.blast == blast) for blast in range(30, 60)])


def located(seed, pattern):
    site = simulate_located_site(seed, pattern=pattern)
    return tests.unseen_places(site, AUTO), tests.unseen_places(tests.without_positions(site), AUTO)


CASES = {
    "Five blasts | USBM": (five_blasts, 40),
    "Five blasts, the site law | USBM": (lambda seed: five_blasts(seed, train_site_law), 40),
    "Next blasts, steady ground | USBM": (steady, 6),
    "Next blasts, drifting ground | USBM": (drifting, 6),
    "Next blasts, after PPV doubles | USBM": (doubled, 6),
    "Unseen places, patchy ground | No positions": (lambda seed: located(seed, 0.4), 6),
    "Unseen places, even ground | No positions": (lambda seed: located(seed, 0), 6),
}


def print_simulated():
    print("| Simulated case | Baseline | Sites | Error | Pinball | Coverage | Baseline's |")
    print("|---|---|---|---|---|---|---|")
    for name, (case, sites) in CASES.items():
        own, base = map(Misses.join, zip(*map(case, range(sites)), strict=True))
        ratios = f"{own.error / base.error:.3f} | {own.pinball / base.pinball:.3f}"
        print(f"| {name} | {sites} | {ratios} | {own.coverage:.1%} | {base.coverage:.1%} |")
