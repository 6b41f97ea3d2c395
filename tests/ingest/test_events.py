"""Instantel event exports. The values are invented."""

from datetime import date, time

import pytest

from service.core.errors import Refusal
from service.ingest.events import read_event
from service.ingest.schemas import Hints

EVENT = {
    "Serial Number": "UM10001",
    "Event Time": "12:05:30",
    "Event Date": "March 4, 2024",
    "Scaled Distance": "31.6 (100.0 m, 10.0 kg)",
    "Geo Range": "254.0 mm/s",
    "Tran PPV": "2.100 mm/s",
    "Vert PPV": "3.400 mm/s",
    "Long PPV": "5.250 mm/s",
    "Tran ZC Freq": ">100 Hz",
    "Vert ZC Freq": "41.0 Hz",
    "Long ZC Freq": "18.5 Hz",
    "Peak Vector Sum": "5.900 mm/s",
    "Peak Vector Sum Time": "0.120 sec",
    "Mic PSPL": "112.5 dB(L)",
}


def blastware(event):
    lines = "".join(f'"{key} : {value}"\r\n' for key, value in event.items())
    return f"{lines}\r\n  Tran \t Vert \t Long\r\n" + "0.016\t-0.008\t0.000\r\n" * 5000


def micromate(event):
    lines = "".join(f'"{key.replace(" ", "")}","{value}"\n' for key, value in event.items())
    return f'{lines}"Tran","Vert","Long","MicL"\n"0.016","-0.008","0.000","0.25"\n'


def saved_again_in_german(event):
    return "".join(f"{key};{value.replace('.', ',')};;\n" for key, value in event.items())


def event_of(changes, **hints):
    return read_event(blastware(EVENT | changes).encode(), Hints(**hints))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("write", [blastware, micromate, saved_again_in_german])
def test_the_header_gives_the_reading_and_no_charge(write, encoding):
    event = read_event(write(EVENT).encode(encoding), Hints())
    assert not event.warnings
    assert event.measurement.model_dump(exclude_unset=True) == {
        "ppv_mm_s": 5.25,
        "date": date(2024, 3, 4),
        "time": time(12, 5, 30),
        "instrument": "UM10001",
        "frequency_hz": 18.5,
        "airblast_db": 112.5,
        "transverse_mm_s": 2.1,
        "vertical_mm_s": 3.4,
        "longitudinal_mm_s": 5.25,
        "vector_sum_mm_s": 5.9,
    }


def test_a_site_of_vector_sums_gets_the_vector_sum():
    assert event_of({}, ppv_kind="vector").measurement.ppv_mm_s == 5.9


def test_imperial_units_and_pressures():
    found = event_of(
        {"Tran PPV": "0.500 in/s", "Mic PSPL": "0.0029008 psi(L) at 0.4 sec"}
    ).measurement
    assert (found.ppv_mm_s, found.frequency_hz) == (12.7, 100)
    assert found.airblast_db == pytest.approx(120, abs=1e-3)


@pytest.mark.parametrize("kind", ["component", "vector"])
@pytest.mark.parametrize("peak", ["OORANGE mm/s", "*** mm/s", "254.0 mm/s", ">254 mm/s"])
def test_a_channel_at_its_range_is_censored(peak, kind):
    found = event_of({"Vert PPV": peak, "Peak Vector Sum": peak}, ppv_kind=kind).measurement
    assert (found.ppv_mm_s, found.censoring, found.vertical_mm_s) == (254, "above", None)


@pytest.mark.parametrize(
    "changes", [{"Mic PSPL": "95.0 dB(A)"}, {"Microphone": "A Weighting", "Mic PSPL": "95.0 dB"}]
)
def test_a_weighted_level_is_no_airblast(changes):
    event = event_of(changes)
    assert (event.measurement.airblast_db, event.warnings[0].code) == (None, "impossible_airblast")


@pytest.mark.parametrize(
    "changes",
    [{"Vert  Test Results": "Check"}, {"Event Type": "Histogram"}, {"Tran2 PPV": "9 mm/s"}],
)
def test_a_doubtful_event_says_so(changes):
    assert [warning.code for warning in event_of(changes).warnings] == ["doubtful_event"]


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"distance_m,charge_kg,ppv_mm_s\n300,50,4\n", "not an Instantel"),
        (bytes(range(256)) * 9, "binary"),
        (micromate(EVENT).encode() * 2, "several events"),
        (micromate(EVENT | {"Vert PPV": "N/A"}).encode(), "Vert PPV"),
        (micromate(EVENT | {"Vert PPV": "0.2 g"}).encode(), "not a velocity"),
        (micromate(EVENT | {"Vert PPV": "0.2"}).encode(), "no unit"),
        (micromate(EVENT | {"Vert PPV": "-2 mm/s"}).encode(), "beyond"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_not_one_whole_event_is_refused(content, words):
    with pytest.raises(Refusal, match=words):
        read_event(content, Hints())
