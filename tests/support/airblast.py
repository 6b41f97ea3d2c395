"""Simulated airblast: P = k·(D/W^(1/3))^-b, with normal errors in dB."""

import numpy as np

K_PA, SLOPE = 3000.0, 1.1


def true_db(inputs, slope=SLOPE):
    return 20 * np.log10(K_PA * (inputs.distance_m / inputs.charge_kg ** (1 / 3)) ** -slope / 20e-6)


def simulate_airblast(readings, rng, blast_db=6.0, reading_db=3.0, stations=None, slope=SLOPE):
    """`stations` gives some stations an excess in dB."""
    shared = rng.normal(0, blast_db, readings.blast_count)[readings.blast]
    excess = [(stations or {}).get(name, 0) for name in readings.inputs.station]
    return (
        true_db(readings.inputs, slope) + shared + excess + rng.normal(0, reading_db, len(shared))
    )
