"""Print how well airblast, frequency and the hole-by-hole allowance do.

Each argument is a CSV file with blast_id, distance_m, charge_kg and ppv_mm_s, and any of station,
frequency_hz and airblast_db. With none, only the simulated cases run.
"""

import csv
import sys
from pathlib import Path

import numpy as np
from scipy.optimize import linprog

from service.core.blasting.allowance import lighten
from service.core.blasting.delays import NOMINAL, find_windows
from service.core.blasting.frequency import Frequencies
from service.core.blasting.quantities import to_decibels
from service.core.models.airblast import AirblastLaw
from service.core.readings import Inputs, Readings, number_labels
from service.core.simulation import simulate_airblast, simulate_site

FOLDS, SITES, BLASTS = 5, 400, 1000


def read(path):
    with path.open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file))

    def column(name):
        return np.array([float(row.get(name) or "nan") for row in rows])

    station = np.array([row.get("station", "") for row in rows], object)
    inputs = Inputs(column("distance_m"), column("charge_kg"), station)
    blast = number_labels(row["blast_id"] for row in rows)
    readings = Readings(inputs, column("ppv_mm_s"), np.zeros(len(rows), int), blast)
    return readings, column("frequency_hz"), column("airblast_db")


def held_out(readings, measured):
    known = np.isfinite(measured)
    for fold in range(FOLDS):
        test = readings.blast % FOLDS == fold
        yield known & ~test, known & test


def real_airblast(readings, level_db):
    scaled = np.log(readings.inputs.distance_m / np.cbrt(readings.inputs.charge_kg))
    ours, least_squares, under = [], [], []
    for train, test in held_out(readings, level_db):
        law = AirblastLaw.of(readings.take(train), level_db[train])
        forecast = law.forecast(readings.inputs.take(test))
        line = np.polyfit(scaled[train], level_db[train], 1)
        ours += list(level_db[test] - forecast.median_db)
        least_squares += list(level_db[test] - np.polyval(line, scaled[test]))
        under += list(level_db[test] <= to_decibels(forecast.upper_pa(0.95)))
    errors = (np.sqrt(np.mean(np.square(each))) for each in (ours, least_squares))
    return "error {:.2f} dB, least squares {:.2f} dB, {:.1%} under the bound".format(
        *errors, np.mean(under)
    )


def real_frequency(readings, frequency_hz):
    distance_m, below = readings.inputs.distance_m, []
    for train, test in held_out(readings, frequency_hz):
        found = Frequencies.of(distance_m[train], frequency_hz[train])
        pairs = zip(distance_m[test], frequency_hz[test], strict=True)
        below += [measured < found.lowest(at, at)[0] for at, measured in pairs]
    return f"{sum(below)} of {len(below)} readings below the frequency used"


def simulated_airblast(station_db):
    """Fit on ten blasts of four readings, and score the next fifty."""
    rng, under = np.random.default_rng(1), []
    for seed in range(1000, 1000 + SITES):
        site = simulate_site(seed, blasts=60, readings_per_blast=4)
        stations = {name: rng.normal(0, station_db) for name in sorted(set(site.inputs.station))}
        level_db, past = simulate_airblast(site, rng, stations=stations), site.blast < 10
        forecast = AirblastLaw.of(site.take(past), level_db[past]).forecast(site.inputs.take(~past))
        under.append(np.mean(level_db[~past] <= to_decibels(forecast.upper_pa(0.95))))
    return f"{np.mean(under):.1%} under the bound"


def allowance():
    rng, ratios = np.random.default_rng(1), []
    for _ in range(BLASTS):
        count = rng.integers(2, 60)
        time_ms = rng.integers(0, count * rng.choice([2, 5, 10]), count).astype(float)
        planned, caps = rng.uniform(10, 100, count), rng.uniform(1, 2, count) * rng.uniform(20, 150)
        inside = np.array([(time_ms >= start) & (time_ms < start + 8) for start in time_ms])
        room = [caps[each].min() for each in inside]
        best = -linprog(-np.ones(count), inside, room, bounds=[(0, kg) for kg in planned]).fun
        ratios.append(lighten(find_windows(time_ms, planned, NOMINAL), planned, caps).sum() / best)
    return (
        f"{np.mean(ratios):.1%} of a linear programme's explosive, and at least {min(ratios):.1%}"
    )


def main():
    print(f"Allowance, {BLASTS:,} simulated blasts: {allowance()}")
    for station_db in (0, 3):
        found = simulated_airblast(station_db)
        print(f"Airblast, {SITES} simulated sites, stations differing by {station_db} dB: {found}")
    for path in map(Path, sys.argv[1:]):
        readings, frequency_hz, level_db = read(path)
        if np.isfinite(level_db).any():
            print(f"Airblast, {path.stem}: {real_airblast(readings, level_db)}")
        if np.isfinite(frequency_hz).any():
            print(f"Frequency, {path.stem}: {real_frequency(readings, frequency_hz)}")


if __name__ == "__main__":
    main()
