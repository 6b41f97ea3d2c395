"""Simulated sites whose true law is known, for the demo and for checking the methods."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

import numpy as np

from service.core.arrays import Floats
from service.core.blasting.quantities import to_decibels
from service.core.readings import BELOW, EXACT, NO_STATION, Inputs, Readings


@dataclass(frozen=True)
class Ground:
    """The truth behind a simulated site: PPV = k·W^a·D^-b, with scatter in ln PPV."""

    k: float = 800.0
    b: float = 1.6
    a: float = 0.8
    reading_scatter: float = 0.25
    blast_scatter: float = 0.15
    station_scatter: float = 0.3

    def log_median(self, distance_m: Floats, charge_kg: Floats) -> Floats:
        log_ppv: Floats = np.log(self.k * charge_kg**self.a * distance_m**-self.b)
        return log_ppv


Design = Callable[[Floats, np.random.Generator], tuple[dict[str, Floats], Floats]]
"""Given each blast's charge, draws its other inputs and their effect on ln PPV."""


def no_design(charge_kg: Floats, rng: np.random.Generator) -> tuple[dict[str, Floats], Floats]:
    return {}, np.zeros_like(charge_kg)


def total_charge(charge_kg: Floats, rng: np.random.Generator) -> tuple[dict[str, Floats], Floats]:
    """A near-perfect proxy of the charge per delay that has no effect of its own."""
    total_kg = 20 * charge_kg * rng.lognormal(0, 0.03, len(charge_kg))
    return {"total_charge_kg": total_kg}, np.zeros_like(charge_kg)


def quarry_design(charge_kg: Floats, rng: np.random.Generator) -> tuple[dict[str, Floats], Floats]:
    """A quarry's design and rock inputs, of which GSI, burden and powder factor matter."""

    def draw(low: float, high: float, decimals: int) -> Floats:
        return rng.uniform(low, high, len(charge_kg)).round(decimals)

    gsi, burden_m, powder_factor = draw(35, 75, 0), draw(2.5, 4.5, 1), draw(0.45, 0.85, 2)
    features = {
        "burden_m": burden_m,
        "spacing_m": (burden_m * draw(1.1, 1.4, 2)).round(1),
        "stemming_m": draw(2.0, 3.5, 1),
        "hole_depth_m": draw(8, 15, 1),
        "n_holes": draw(30, 160, 0),
        "powder_factor_kg_m3": powder_factor,
        "gsi": gsi,
        "rmr": gsi + draw(0, 10, 0),
        "ucs_mpa": draw(40, 140, 0),
        "rock_density_kg_m3": draw(2450, 2750, 0),
    }
    effect = (
        0.3 * np.tanh((gsi - 55) / 8)
        + 0.7 * np.log(burden_m / 3.5)
        - 0.5 * np.log(powder_factor / 0.65)
    )
    return features, effect


def simulate_site(
    seed: int,
    *,
    blasts: int = 60,
    readings_per_blast: int = 3,
    stations: int = 6,
    ground: Ground | None = None,
    design: Design = no_design,
    censored_share: float = 0.0,
) -> Readings:
    """Draw a site's records. With no `stations`, every reading is taken somewhere new.

    `censored_share` sets the trigger level so that this share of the readings lies below it.
    """
    ground = ground or Ground()
    rng = np.random.default_rng(seed)
    blast = np.repeat(np.arange(blasts), readings_per_blast)
    charge_kg = np.exp(rng.uniform(np.log(30), np.log(400), blasts)).round(1)
    features, design_effect = design(charge_kg, rng)

    places = stations or len(blast)
    place = (np.arange(len(blast)) + (blast if stations else 0)) % places
    typical_m = rng.permutation(np.geomspace(150, 1000, places))
    distance_m = (typical_m[place] * rng.lognormal(0, 0.25, len(blast))).round(1)
    names = [f"station-{number + 1}" if stations else NO_STATION for number in place]

    ppv_mm_s = np.exp(
        ground.log_median(distance_m, charge_kg[blast])
        + (design_effect + rng.normal(0, ground.blast_scatter, blasts))[blast]
        + rng.normal(0, ground.station_scatter, places)[place]
        + rng.normal(0, ground.reading_scatter, len(blast))
    )
    trigger_mm_s = np.quantile(ppv_mm_s, censored_share)
    inputs = Inputs(
        distance_m,
        charge_kg[blast],
        np.array(names, dtype=object),
        {name: values[blast] for name, values in features.items()},
    )
    censoring = np.where(ppv_mm_s < trigger_mm_s, BELOW, EXACT)
    return Readings(inputs, np.maximum(ppv_mm_s, trigger_mm_s), censoring, blast)


def with_drift(site: Readings, seed: int, scatter: float = 0.3, memory: float = 15) -> Readings:
    """The site, with a level that wanders and keeps 1/e of itself after `memory` blasts."""
    kept = np.exp(-1 / memory)
    level = np.random.default_rng([seed, 1]).normal(0, scatter, site.blast_count)
    for blast in range(1, len(level)):
        level[blast] = kept * level[blast - 1] + np.sqrt(1 - kept**2) * level[blast]
    return replace(site, ppv_mm_s=site.ppv_mm_s * np.exp(level[site.blast]))


def simulate_located_site(
    seed: int, *, blasts: int = 40, stations: int = 40, pattern: float = 0.4
) -> Readings:
    """A pit amid its stations, of which a third read each blast.

    `pattern` is the deviation of ln PPV that the ground adds, in patches some 300 m across.
    """
    rng, ground = np.random.default_rng(seed), Ground(station_scatter=0.15)
    blast, place = np.nonzero(
        rng.permuted(np.tile(np.arange(stations) % 3 == 0, (blasts, 1)), axis=1)
    )
    bearing, radius_m = rng.uniform(0, 2 * np.pi, stations), rng.uniform(350, 1200, stations)
    places = radius_m[:, None] * np.column_stack([np.cos(bearing), np.sin(bearing), 0 * bearing])
    faces = rng.uniform(-150, 150, (blasts, 3)) * [1, 1, 0]
    waves, phases = rng.normal(0, 1 / 300, (3, 50)), rng.uniform(0, 2 * np.pi, 50)
    of_place = pattern * np.sqrt(2 / 50) * np.cos(places @ waves + phases).sum(axis=1)
    distance_m = np.linalg.norm(places[place] - faces[blast], axis=1)
    charge_kg = np.exp(rng.uniform(np.log(30), np.log(400), blasts))[blast]
    ppv_mm_s = np.exp(
        ground.log_median(distance_m, charge_kg)
        + rng.normal(0, ground.blast_scatter, blasts)[blast]
        + (of_place + rng.normal(0, ground.station_scatter, stations))[place]
        + rng.normal(0, ground.reading_scatter, len(blast))
    )
    names = np.array([f"station-{number + 1}" for number in place], dtype=object)
    inputs = Inputs(distance_m, charge_kg, names, {}, np.hstack([faces[blast], places[place]]))
    return Readings(inputs, ppv_mm_s, np.full(len(blast), EXACT), blast)


@dataclass(frozen=True)
class Air:
    """The truth behind simulated airblast: P = k·(D/W^(1/3))^-b in Pa, with scatter in dB."""

    k: float = 3000.0
    b: float = 1.1
    blast_db: float = 6.0
    reading_db: float = 3.0


def simulate_airblast(
    readings: Readings,
    rng: np.random.Generator,
    air: Air | None = None,
    stations: Mapping[str, float] | None = None,
) -> Floats:
    """A level in dB for each reading. `stations` gives some of them an excess in dB."""
    air, inputs = air or Air(), readings.inputs
    level = to_decibels(air.k * (inputs.distance_m / np.cbrt(inputs.charge_kg)) ** -air.b)
    level += [(stations or {}).get(name, 0) for name in inputs.station]
    level += rng.normal(0, air.blast_db, readings.blast_count)[readings.blast]
    return level + rng.normal(0, air.reading_db, len(readings))
