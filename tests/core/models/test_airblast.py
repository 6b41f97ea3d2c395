import numpy as np
import pytest

from service.core.blasting.quantities import to_decibels, to_pascals
from service.core.models.airblast import AirblastLaw
from service.core.readings import Inputs
from service.core.simulation import Air, simulate_airblast, simulate_site

SITE = simulate_site(0, blasts=60, readings_per_blast=5)


def asked(distance_m, charge_kg, station=""):
    distance_m, charge_kg = np.broadcast_arrays(np.array(distance_m, float, ndmin=1), charge_kg)
    return Inputs(distance_m, 1.0 * charge_kg, np.full(len(distance_m), station, object))


def fitted(stations=None, **air):
    return AirblastLaw.of(
        SITE, simulate_airblast(SITE, np.random.default_rng(0), Air(**air), stations)
    )


def test_decibels_and_pascals():
    assert to_pascals(134.0) == pytest.approx(100.2, abs=0.05)
    assert to_decibels(6894.757) == pytest.approx(170.75, abs=0.005)


def test_a_simulated_law_is_recovered():
    constants = fitted(blast_db=0.5, reading_db=0.5).law.constants
    assert constants == {"k": pytest.approx(Air.k, 0.1), "b": pytest.approx(Air.b, abs=0.02)}


def test_with_no_readings_there_is_no_law():
    assert AirblastLaw.of(SITE, np.full(len(SITE), np.nan)) is None


def test_a_slope_that_the_readings_do_not_fix_is_held():
    assert fitted(b=0.1).law.constants["b"] == 1.2


def test_a_few_blasts_that_happen_to_agree_do_not_narrow_the_bound():
    few = SITE.take(SITE.blast < 3)
    levels = simulate_airblast(few, np.random.default_rng(0), Air(blast_db=0, reading_db=0.1))
    forecast = AirblastLaw.of(few, levels).forecast(few.inputs)
    assert (to_decibels(forecast.upper_pa(0.95)) - forecast.median_db).min() > 8


@pytest.mark.parametrize("station_db", [0, 3])
def test_the_bound_holds_on_new_blasts_after_ten_that_err_as_wholes(station_db):
    rng, under = np.random.default_rng(0), []
    for seed in range(80):
        site = simulate_site(seed, blasts=60, readings_per_blast=4)
        stations = {name: rng.normal(0, station_db) for name in sorted(set(site.inputs.station))}
        levels, past = simulate_airblast(site, rng, stations=stations), site.blast < 10
        law = AirblastLaw.of(site.take(past), levels[past])
        upper = law.forecast(site.inputs.take(~past)).upper_pa(0.95)
        under.append(np.mean(levels[~past] <= to_decibels(upper)))
    assert 0.93 <= np.mean(under) <= 0.98


def test_a_loud_station_keeps_its_excess_and_a_quiet_one_loses_its_discount():
    law = fitted(stations={"station-1": 8, "station-2": -8})

    def excess_db(station, distance_m):
        own, other = (law.forecast(asked(distance_m, 100, at)) for at in (station, ""))
        return (own.median_db - other.median_db).item()

    loud, quiet = (law.stations.by_name[f"station-{n}"] for n in (1, 2))
    assert excess_db("station-1", loud.nearest_m) == pytest.approx(excess_db("station-1", 5))
    assert excess_db("station-1", 5) > 5
    assert excess_db("station-2", quiet.nearest_m) < -5
    assert excess_db("station-2", quiet.nearest_m / 3) == pytest.approx(0)
    for station in ("station-1", "station-2", ""):
        upper = law.forecast(asked(np.geomspace(1, 1e5, 500), 100, station)).upper_pa(0.99)
        assert (np.diff(upper) < 0).all()


def test_above_the_heaviest_charge_measured_the_bound_rises_in_proportion():
    law = fitted()
    inputs = asked(300, law.charge_kg[1] * np.array([0.5, 1, 2]))
    forecast = law.forecast(inputs)
    upper = forecast.upper_pa(0.95)
    assert upper[1:] / upper[:-1] == pytest.approx([2 ** (Air.b / 3), 2], rel=0.05)
    assert forecast.exceedance(to_decibels(upper)) == pytest.approx([0.05] * 3)
    assert (law.forecast(inputs, widening=0.5).upper_pa(0.95) > upper).all()
