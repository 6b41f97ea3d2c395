"""Corrections and withdrawals, one by one and in any order against a plain dictionary."""

import random

import pytest

from tests.support.site_log import HISTORY, record


def test_a_correction_keeps_its_history_and_a_resend_does_not_undo_it(empty):
    empty.add([record(frequency_hz=20)])

    corrected = empty.put("b1", "Station-1", ppv_mm_s=5.0, reason="Misread")

    assert empty.put("B1", "station-1", ppv_mm_s=5.0) == corrected
    assert empty.add([record(frequency_hz=20)])["unchanged"] == 1
    assert empty.readings() == [corrected]
    assert (corrected["distance_m"], corrected["frequency_hz"]) == (300, 20)
    history = empty.request("GET", "/readings/1/history")["items"]
    assert [(each["ppv_mm_s"], each["reason"]) for each in history] == [(4.1, None), (5, "Misread")]


def test_a_withdrawn_reading_leaves_the_fit_until_it_is_put_back(site):
    before = site.allowed()["charge_kg"]
    site.put("wild", "station-1", distance_m=300, charge_kg=120, ppv_mm_s=100)
    lowered = site.allowed()["charge_kg"]

    site.withdraw("wild", "station-1", reason="Kicked")
    site.withdraw("wild", "station-1")
    site.add([record("wild", ppv_mm_s=100)])

    assert lowered < site.allowed()["charge_kg"] == pytest.approx(before, rel=1e-4)
    assert site.put("wild", "station-1", ppv_mm_s=100)["status"] == "used"
    site.withdraw("never", "station-1", 404)


def test_a_correction_that_is_far_too_quiet_is_held_beside_the_reading(site):
    first = HISTORY[0]
    place = first["blast_id"], first["station"]
    held = site.put(*place, ppv_mm_s=first["ppv_mm_s"] / 25.4)
    assert (held["status"], held["contradicts"], site.shown()["readings"]) == (
        "held",
        1,
        len(HISTORY),
    )
    assert site.put(*place, ppv_mm_s=first["ppv_mm_s"] * 1.1)["id"] == 1
    assert site.shown()["held"] == 0


def test_an_ambiguous_name_is_refused_and_an_id_or_a_date_settles_it(empty):
    empty.add(
        [
            record(date="2023-01-09"),
            record(date="2024-01-08"),
            record("B2"),
            record("B2", ppv_mm_s=5),
        ]
    )

    assert empty.put("B1", "station-1", 409, ppv_mm_s=6)["code"] == "several_blasts"
    assert empty.put("B2", "station-1", 409, ppv_mm_s=6)["code"] == "several_readings"
    empty.put("B1", "station-1", ppv_mm_s=6, date="2024-01-08")
    empty.request("PUT", "/readings/4", json={"ppv_mm_s": 7, "station": "farm"})
    empty.request("DELETE", "/readings/3", 204)

    found = [(each["ppv_mm_s"], each["station"], each["status"]) for each in empty.readings()]
    assert found[1:] == [
        (6, "station-1", "used"),
        (4.1, "station-1", "withdrawn"),
        (7, "farm", "used"),
    ]


def test_a_date_is_corrected_and_a_reused_blast_id_is_added(empty):
    empty.add([record(date="2023-01-09")])
    assert empty.put("B1", "station-1", ppv_mm_s=4.1, date="2023-01-10")["id"] == 1
    assert (
        empty.put("B1", "station-1", 422, ppv_mm_s=5, date="2024-01-08")["code"] == "no_usable_rows"
    )
    empty.put("B1", "station-1", distance_m=200, charge_kg=90, ppv_mm_s=5, date="2024-01-08")
    assert [each["date"] for each in empty.readings()] == ["2023-01-10", "2024-01-08"]


SIMULATED_EVENT = """\
"Event Time : 14:05:09"
"Event Date : March 4, 2024"
"Serial Number : BE00001"
"Tran PPV : 3.10 mm/s"
"Vert PPV : 4.20 mm/s"
"Long PPV : 2.50 mm/s"
"Tran ZC Freq : 30 Hz"
"Vert ZC Freq : 22 Hz"
"Long ZC Freq : 41 Hz"
"Peak Vector Sum : 4.90 mm/s"
"""


@pytest.mark.parametrize(("kind", "ppv_mm_s"), [("component", 4.2), ("vector", 4.9)])
def test_an_event_export_is_a_reading_of_the_sites_kind(empty, kind, ppv_mm_s):
    empty.request("POST", "/readings", json={"records": [record()], "ppv_kind": kind})

    def put(status=200, **form):
        files = {"file": ("event.txt", SIMULATED_EVENT)}
        return empty.request("PUT", "/blasts/B1/readings/farm", status, files=files, data=form)

    assert "distance" in put(422)["detail"]
    assert "distance_m" in put(422, distance_m="-1")["detail"]
    reading = put(distance_ft="1000")
    assert put() == reading
    assert (reading["ppv_mm_s"], reading["frequency_hz"], reading["time"]) == (
        ppv_mm_s,
        22,
        "14:05:09",
    )
    assert (reading["distance_m"], reading["charge_kg"], reading["file_name"]) == (
        304.8,
        120,
        "event.txt",
    )


def test_a_snapshot_keeps_the_readings_that_its_model_saw(site, run_jobs):
    dataset_id = site.train(run_jobs)["dataset_id"]
    first = HISTORY[0]
    site.put(first["blast_id"], first["station"], ppv_mm_s=99)
    site.withdraw(HISTORY[1]["blast_id"], HISTORY[1]["station"])
    records = site.client.get(f"/datasets/{dataset_id}/records?limit=1000").json()["items"]
    assert [each["ppv_mm_s"] for each in records] == [each["ppv_mm_s"] for each in HISTORY]
    exported = site.client.get(f"/datasets/{dataset_id}/records.csv").text
    again = site.add_file(exported)
    assert (again["added"], again["held"]) == (0, 0)


class Dictionary:
    """The rules of the log, for readings that all have a blast and a station."""

    def __init__(self):
        self.used, self.held, self.ever = {}, {}, set()

    def send(self, key, ppv):
        if (key, ppv) in self.ever:
            return
        self.ever.add((key, ppv))
        if key in self.used:
            self.held.setdefault(key, []).append(ppv)
        else:
            self.used[key] = ppv

    def put(self, key, ppv):
        if ppv not in (self.used.get(key), *self.held.get(key, ())):
            self.ever.add((key, ppv))
            self.used[key] = ppv
            self.held.pop(key, None)

    def withdraw(self, key):
        self.used.pop(key, None)
        self.held.pop(key, None)

    def confirm(self):
        self.used |= {key: values[-1] for key, values in self.held.items()}
        self.held = {}


@pytest.mark.parametrize("seed", range(4))
def test_any_order_of_changes_agrees_with_a_dictionary(empty, seed):
    draw, expected = random.Random(seed), Dictionary()
    keys = [(f"B{blast}", station) for blast in range(3) for station in ("farm", "school")]
    levels = [3.9, 4.1, 4.3, 4.5]
    empty.add([record("first")])
    expected.send(("first", "station-1"), 4.1)
    batches = []
    for _ in range(40):
        key, ppv = draw.choice(keys), draw.choice(levels)
        step = draw.choice(["add", "upload", "resend", "put", "withdraw", "confirm"])
        if step == "put":
            empty.put(*key, distance_m=300, charge_kg=120, ppv_mm_s=ppv)
            expected.put(key, ppv)
        elif step == "withdraw":
            empty.withdraw(*key, 204 if any(key == seen for seen, _ in expected.ever) else 404)
            expected.withdraw(key)
        elif step == "confirm":
            empty.confirm()
            expected.confirm()
        else:
            if step != "resend" or not batches:
                batches.append([(each, draw.choice(levels)) for each in draw.sample(keys, 2)])
            batch = draw.choice(batches) if step == "resend" else batches[-1]
            send = empty.upload if step == "upload" else empty.add
            send([record(*each, ppv_mm_s=level) for each, level in batch])
            for each, level in batch:
                expected.send(each, level)

        found = {status: [] for status in ("used", "held", "withdrawn")}
        for each in empty.readings():
            found[each["status"]].append(((each["blast_id"], each["station"]), each["ppv_mm_s"]))
        held = [(key, ppv) for key, values in expected.held.items() for ppv in values]
        assert sorted(found["used"]) == sorted(expected.used.items()), step
        assert sorted(found["held"]) == sorted(held), step
    shown = empty.shown()
    assert (shown["readings"], shown["held"]) == (len(expected.used), len(held))
