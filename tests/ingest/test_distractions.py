"""Columns that resemble the distance, the charge or the PPV, and are not."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from service.core.errors import Refusal
from tests.support.logs import HEADER, ROWS, as_csv

DISTANCES = ["Distance (m)", "Dist", "D (m)", "Distancia (m)", "Seis. Dist. (m)", "R (m)"]
CHARGES = ["Charge per delay (kg)", "Charge (kg)", "MIC", "Q (kg)", "W", "MCPD", "Explosive (kg)"]
PPVS = ["PPV (mm/s)", "PPV", "Vibration (mm/s)", "V (mm/s)", "PVS (mm/s)", "Velocity (mm/s)"]
SOUND = (
    "MicL|Mic L|Mic (dB)|Mic (Pa)|Mic peak|Mic level|MicL PSPL|Mic 1|Noise (dB)|Sound level|LAeq|"
    "Airblast (psi)|Peak (dB)|Peak sound pressure|Air overpressure (kPa)|Vibration level (VdB)|"
    "Microphone|Max noise dB(A)|Mic freq|Peak air (mbar)|Mic Max"
)
ACCELERATION = (
    "Amax (mm/s/s)|Amax (g)|Peak (g)|Vert peak (g)|Vibration (g)|Vibration (mm/s2)|PGA|PPA (m/s²)|"
    "Peak vibration (in/s/s)|Max (cm/s^2)|Peak (mm/sec/sec)|Acc (gal)|Tran (g)|PVS (m/s/s)|"
    "Vibration (mG)|Peak accel.|Vector sum acceleration|Peak displacement (mm)|Vibration (mm·s⁻²)"
)
MINIMA = (
    "Min charge per delay (kg)|Minimum charge (kg)|Charge/delay min (kg)|Qmin (kg)|Min MIC|"
    "Min PPV (mm/s)|PPV min|Vmin (mm/s)|Mean PPV (mm/s)|Lowest PPV|Carga mínima por espera (kg)|"
    "Avg charge per delay (kg)|最小单段药量(kg)|Min vibration (mm/s)|RMS velocity (mm/s)"
)
LIMITS = (
    "PPV limit (mm/s)|Limit (mm/s)|Allowed charge per delay (kg)|Max allowable PPV|Target PPV|"
    "Permitted MIC (kg)|Trigger (mm/s)|PPV threshold (mm/s)|Design PPV (mm/s)|Safe distance (m)|"
    "Licensed MIC (kg)|PPV criterion|Consent PPV (mm/s)|Alarm PPV (mm/s)|Geo range (mm/s)|PPV OK|"
    "% of PPV limit|Exclusion distance (m)|Safe charge per delay (kg)|PPV alert level|PPV (%)"
)
PREDICTIONS = (
    "Predicted PPV (mm/s)|PPV pred|Est. PPV (mm/s)|PPV calc|Forecast vibration (mm/s)|PPV_ANN|"
    "PPV USBM|Expected PPV|PPV 95% (mm/s)|Model PPV|Scaled distance|Simulated PPV (mm/s)|"
    "Recommended MIC (kg)|Planned charge per delay (kg)|Upper bound (mm/s)|Previous PPV (mm/s)"
)
DISTRACTIONS = "|".join([SOUND, ACCELERATION, MINIMA, LIMITS, PREDICTIONS]).split("|")

rng = np.random.default_rng(0)
distance, charge = rng.uniform(50, 900, 12).round(), rng.uniform(5, 200, 12).round(1)
ppv = (900 * (distance / charge**0.5) ** -1.5 * rng.lognormal(0, 0.3, 12)).round(2)
CLEAN = [distance.tolist(), charge.tolist(), ppv.tolist()]


def readings_or_question(read, columns):
    """None for a question about the columns."""
    try:
        rows = zip(*([header, *values] for header, values in columns), strict=True)
        entries = read(as_csv(rows), units="metric").entries
    except Refusal as refusal:
        if refusal.code == "columns_needed":
            return None
        raise
    assert not any(entries.reason + entries.censoring)
    return [entries.distance_m, entries.charge_kg, entries.ppv_mm_s]


@settings(derandomize=True, deadline=None, database=None, max_examples=250)
@given(
    headers=st.tuples(*map(st.sampled_from, (DISTANCES, CHARGES, PPVS))),
    added=st.lists(st.sampled_from(DISTRACTIONS), min_size=1, max_size=6, unique=True),
    random=st.randoms(use_true_random=False),
)
def test_distracting_columns_give_the_same_readings_or_a_question(read, headers, added, random):
    columns = [*zip(headers, CLEAN, strict=True)]
    columns += [(header, [random.randint(2, 1400) / 10 for _ in ppv]) for header in added]
    random.shuffle(columns)
    assert readings_or_question(read, columns) in (CLEAN, None)


@pytest.mark.parametrize("headers", [HEADER[2:], ["D (m)", "Charge (kg)", "Vibration (mm/s)"]])
def test_no_single_distraction_displaces_a_clean_column(read, headers):
    def result(header):
        return readings_or_question(read, [*zip(headers, CLEAN, strict=True), (header, ppv + 90)])

    results = {header: result(header) for header in DISTRACTIONS}
    assert [header for header, found in results.items() if found not in (CLEAN, None)] == []
    assert [h for h in f"{SOUND}|{ACCELERATION}".split("|") if results[h] is None] == []


@pytest.mark.parametrize("kept", ["MIC (kg),Distance (m)", "PPV (mm/s),Distance (m)"])
def test_sound_acceleration_and_minima_are_never_taken_or_proposed(refusal, kept):
    for header in f"{SOUND}|{ACCELERATION}|{MINIMA}".replace(
        "|Avg charge per delay (kg)", ""
    ).split("|"):
        asked = refusal(f"{kept},{header}\n50,300,4\n")
        assert asked.code == "columns_needed"
        assert header not in asked.message.partition("Not placed")[0]


@pytest.mark.parametrize("microphone", ["Mic", "MIC"])
def test_mic_after_the_geophones_channels_is_the_microphone(read, microphone):
    log = f"Dist (m),Charge (kg),Tran,Vert,Long,{microphone}\n300,2,1,3,2,112\n"
    entries = read(log).entries
    assert (entries.charge_kg, entries.details["airblast_db"]) == ([2], [112])


def test_a_lone_mic_with_a_microphones_values_is_asked_about(read, refusal):
    log = "Dist (m),PPV (mm/s),MIC\n300,4,112\n200,7,118\n"
    assert refusal(log).code == "columns_needed"
    assert read(log, columns={"charge_kg": "MIC"}).entries.charge_kg == [112, 118]
    assert read(log.replace("118", "40")).entries.charge_kg == [112, 40]


@pytest.mark.parametrize("header", ["Wind velocity (m/s)", "Vs (m/s)", "PPV (10^-2 cm/s)"])
def test_other_speeds_and_multiples_of_a_unit_are_no_ppv(refusal, header):
    assert refusal(f"Dist (m),MIC (kg),{header}\n300,50,4\n").code == "columns_needed"


def test_a_header_with_its_unit_beats_a_partial_match(read):
    log = "Dist code,Distance (m),MIC,Charge per delay (kg),PPV class,PPV (mm/s)\n1,300,2,50,3,4\n"
    entries = read(log).entries
    assert (entries.distance_m, entries.charge_kg, entries.ppv_mm_s) == ([300], [50], [4])


def with_components(*factors):
    """The sample log, with components that are these multiples of its PPV."""
    rows = [[*row, *(round(row[-1] * factor, 3) for factor in factors)] for row in ROWS]
    return as_csv([[*HEADER, "Tran (mm/s)", "Vert (mm/s)", "Long (mm/s)"], *rows])


@pytest.mark.parametrize("factors", [(0.6, 0.64, 0.48), (0.5, 0.9, 0.6)])
def test_a_ppv_that_is_its_components_vector_sum_is_one(read, factors):
    assert math.hypot(*factors) >= 0.999
    assert read(with_components(*factors)).ppv_kind == "vector"
    largest = read(with_components(*factors), ppv_kind="component").entries.ppv_mm_s
    assert largest == pytest.approx([row[-1] * max(factors) for row in ROWS], abs=1e-3)


def test_a_largest_component_is_never_called_a_vector_sum(read, refusal):
    assert read(with_components(0.5, 1, 0.6)).ppv_kind is None
    assert refusal(with_components(0.5, 1, 0.6), ppv_kind="vector").code == "no_vector_sum"


def test_a_ppv_below_its_components_is_asked_about(read, refusal):
    log = with_components(1, 1.5, 0.6)
    assert refusal(log).code == "columns_needed"
    assert read(log, columns={"ppv_mm_s": "PPV (mm/s)"}).entries.ppv_mm_s[0] == ROWS[0][-1]


def test_a_column_of_ppv_kinds(read, refusal):
    log = "distance_m,charge_kg,ppv_mm_s,ppv_kind\n300,50,4,vector\n200,50,7,PVS\n"
    assert read(log).ppv_kind == "vector"
    mixed = log + "250,50,5,component\n"
    assert refusal(mixed).code == "ppv_kind_needed"
    assert read(mixed, ppv_kind="component").entries.reason == [None] * 3
    assert list(map(bool, read(mixed, ppv_kind="vector").entries.reason)) == [False, False, True]


@pytest.mark.parametrize(
    "header",
    [
        "爆心距(m),单段药量(kg),振速",
        "거리(m),지발당장약량(kg),최대입자속도",
        "Расстояние (м),MIC (кг),PPV",
    ],
)
def test_the_unit_of_ppv_is_asked_for_where_cm_per_s_is_customary(read, refusal, header):
    log = f"{header}\n300,50,0.4\n"
    assert refusal(log).code == "units_needed"
    assert read(log, units="metric").entries.ppv_mm_s == [0.4]
    assert read(log, columns={"ppv_cm_s": header.split(",")[2]}).entries.ppv_mm_s == [4]
