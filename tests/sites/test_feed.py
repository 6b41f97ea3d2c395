"""What joins a site's log, what counts as sent before, and what is held."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from tests.support.quarry import codes
from tests.support.site_log import HISTORY, LoggedSite, record


def counts(reply):
    return tuple(reply[name] for name in ("added", "unchanged", "held", "rejected"))


def numbers(readings):
    fields = ("blast_id", "station", "date", "distance_m", "charge_kg", "ppv_mm_s", "status")
    return [tuple(reading[name] for name in fields) for reading in readings]


def test_a_site_exists_from_its_first_reading_which_keeps_every_detail(empty):
    details = {"time": "14:05:00", "instrument": "UM1", "frequency_hz": 22, "airblast_db": 112}
    details |= {"blast_x_m": 1000, "blast_y_m": 0, "station_x_m": 1000, "station_y_m": 300}
    sent = record(date="2024-03-04", burden_m=3.0, **details)

    assert empty.add([sent]) == {
        "added": 1,
        "unchanged": 0,
        "held": 0,
        "rejected": 0,
        "warnings": [],
    }

    (reading,) = empty.readings()
    assert {name: reading[name] for name in details} == details
    assert (reading["features"], reading["forecast"]) == ({"burden_m": 3.0}, None)
    (station,) = empty.request("GET", "/stations")["items"]
    assert station == {"name": "station-1", "x_m": 1000, "y_m": 300, "z_m": None}
    assert empty.predict()["source"] == "site_usbm"


def test_the_law_is_least_squares_on_the_whole_log(empty):
    empty.add(HISTORY[:60])
    empty.upload(HISTORY[60:])
    law = empty.client.get(f"/models/{empty.shown()['fallback_model_id']}").json()["law"]
    scaled = [np.log(each["distance_m"] / each["charge_kg"] ** 0.5) for each in HISTORY]
    slope, intercept = np.polyfit(scaled, np.log([each["ppv_mm_s"] for each in HISTORY]), 1)
    assert (law["k"], law["b"]) == pytest.approx((np.exp(intercept), -slope))


@pytest.mark.parametrize("left_out", [(), ("blast_id",), ("station",), ("blast_id", "station")])
def test_the_growing_spreadsheet_and_its_new_rows_give_the_same_log(client, left_out):
    rows = [{k: v for k, v in each.items() if k not in left_out} for each in HISTORY]
    whole, parts = LoggedSite(client, "whole"), LoggedSite(client, "parts")
    for end in (30, 75, 120):
        whole.upload(rows[:end])
    for start, end in ((0, 30), (30, 75), (75, 120), (30, 75)):
        parts.add(rows[start:end])
    assert numbers(whole.readings()) == numbers(parts.readings())
    assert whole.shown()["readings"] == len(rows)
    assert whole.allowed()["charge_kg"] > 0


def test_untidy_rows_are_neither_lost_nor_counted_twice(empty):
    no_trigger = {"distance_m": 900, "charge_kg": 50, "ppv_mm_s": 0.5, "censoring": "below"}
    rows = [
        record(date="2023-05-02"),
        record(date="2023-05-02"),  # A copy.
        record(date="2023-05-02", ppv_mm_s=4.4),  # A second instrument.
        record(station="farm", date="2023-05-02", charge_kg=100),  # Another charge.
        no_trigger,
        no_trigger,  # Two unnamed seismographs that agree.
    ]
    assert counts(empty.add(rows)) == (5, 1, 0, 0)
    assert counts(empty.add(rows)) == (0, 6, 0, 0)
    assert counts(empty.add([record(date="2024-05-06", ppv_mm_s=3.5)])) == (1, 0, 0, 0)


def test_a_resend_with_more_detail_completes_the_reading(empty):
    empty.add([record(None)])
    assert empty.add([record("B1", "STATION-1.", frequency_hz=30)])["corrected"] == 1
    (reading,) = empty.readings()
    assert (reading["blast_id"], reading["station"], reading["frequency_hz"]) == (
        "B1",
        "station-1",
        30,
    )


def test_a_contradiction_is_held_until_it_is_confirmed(site):
    before, changed = site.allowed(), HISTORY[0] | {"ppv_mm_s": 2 * HISTORY[0]["ppv_mm_s"]}

    reply = site.add([changed])

    assert (counts(reply), codes(reply)) == ((0, 0, 1, 0), ["readings_held"])
    assert (site.shown()["held"], codes(site.shown())) == (1, ["readings_held"])
    assert site.allowed() == before
    assert counts(site.add([changed])) == (0, 1, 0, 0)
    assert site.confirm() == 1
    (reading,) = site.readings(blast_id=changed["blast_id"], station=changed["station"])
    assert (reading["id"], reading["ppv_mm_s"]) == (1, changed["ppv_mm_s"])
    assert (site.shown()["readings"], site.shown()["held"]) == (len(HISTORY), 0)


@pytest.mark.parametrize(
    ("decision", "statuses"), [("keep_both", "used"), ("withdraw", "withdrawn")]
)
def test_a_held_reading_may_be_kept_beside_the_other_or_withdrawn(empty, decision, statuses):
    empty.add([record()])
    empty.add([record(ppv_mm_s=5)])
    empty.confirm(decision=decision)
    assert [each["status"] for each in empty.readings()] == ["used", statuses]


def test_a_changed_cell_in_a_resent_log_with_no_ids_is_held(empty):
    rows = [{k: each[k] for k in ("distance_m", "charge_kg", "ppv_mm_s")} for each in HISTORY]
    empty.add(rows)
    rows[7] = rows[7] | {"ppv_mm_s": rows[7]["ppv_mm_s"] + 1}
    assert counts(empty.add(rows)) == (0, len(rows) - 1, 1, 0)


@pytest.mark.parametrize("factor", [0.7, 1 / 10, 1 / 25.4])
def test_a_small_or_a_wrong_unit_upload_hardly_raises_the_charge(site, run_jobs, factor):
    before = site.allowed()["charge_kg"]
    first, second = site.blasts_at(factor, 2)

    dataset = site.upload(first + second)
    job = site.client.post("/jobs", json={"dataset_id": dataset["id"], "choose": "always"}).json()
    run_jobs()

    assert dataset["log"]["held"] == (0 if factor > 0.5 else 6)
    assert dataset["rows"]["used"] == 6
    assert "small_part_of_log" in codes(site.client.get(f"/jobs/{job['id']}").json())
    assert site.allowed()["charge_kg"] < 1.15 * before


def test_a_long_log_in_the_wrong_unit_is_held_and_its_model_not_served(site, run_jobs):
    before = site.allowed()
    wrong = [
        each | {"blast_id": f"x{each['blast_id']}", "ppv_mm_s": each["ppv_mm_s"] / 25.4}
        for each in HISTORY
    ]
    body = {"dataset_id": site.upload(wrong)["id"], "algorithm": "usbm", "choose": "always"}
    job = site.client.post("/jobs", json=body).json()
    run_jobs()
    assert "worse_on_log" in codes(site.client.get(f"/jobs/{job['id']}").json())
    assert (site.shown()["held"], site.allowed()) == (len(wrong), before)


def test_sending_held_readings_again_in_the_right_unit_replaces_them(site):
    (right,) = site.blasts_at(1, 1)
    site.add([each | {"ppv_mm_s": each["ppv_mm_s"] / 25.4} for each in right])
    assert counts(site.add(right)) == (3, 0, 0, 0)
    assert site.shown()["held"] == 0


def test_loud_readings_are_never_held(site):
    assert counts(site.add(site.blasts_at(25.4, 1)[0])) == (3, 0, 0, 0)


def test_a_first_upload_in_the_wrong_unit_is_named_until_its_law_is_confirmed(empty):
    wrong = [each | {"ppv_mm_s": each["ppv_mm_s"] / 25.4} for each in HISTORY]
    replies = [empty.upload(wrong), empty.add(wrong), empty.shown()]
    assert all("implausible_law" in codes(reply) for reply in replies)
    assert codes(empty.request("POST", "/law/confirm")) == []
    assert empty.allowed()["charge_kg"] > 0


def test_a_log_is_replaced_on_purpose(empty, run_jobs):
    empty.add([each | {"ppv_mm_s": each["ppv_mm_s"] * 25.4} for each in HISTORY])
    empty.train(run_jobs, algorithm="usbm")
    other = LoggedSite(empty.client, "other")
    other.add(HISTORY)

    assert counts(empty.add(HISTORY, replace_log=True)) == (len(HISTORY), 0, 0, 0)

    assert empty.allowed()["charge_kg"] == other.allowed()["charge_kg"]
    assert len(empty.readings(status="withdrawn")) == len(HISTORY)
    assert empty.request("GET", "/history")["items"][0]["action"] == "log_replaced"


def test_an_upload_may_stay_out_of_the_log_and_so_do_its_children(site):
    dataset = site.upload([record("apart")], add_to_log=False)
    site.client.post(f"/datasets/{dataset['id']}/records", json={"records": [record("also")]})
    assert (dataset["log"], site.shown()["readings"]) == (None, len(HISTORY))


def test_another_kind_of_ppv_stays_out_of_the_log(site):
    body = {"records": [record()], "ppv_kind": "vector"}
    assert site.request("POST", "/readings", 422, json=body)["code"] == "mixed_ppv_kinds"
    dataset = site.client.post("/datasets", json={"site": "pit", **body}).json()
    assert (codes(dataset)[0], site.shown()["readings"]) == ("mixed_ppv_kinds", len(HISTORY))


def test_the_site_completes_what_a_row_leaves_out(site):
    site.request("PUT", "/stations/Station-1", json={"x_m": 0, "y_m": 400})
    lowest = min(each["ppv_mm_s"] for each in HISTORY if each["station"] == "station-2")
    site.add([record("new", "station-3")])
    rows = [
        {
            "blast_id": "new",
            "station": "station-1",
            "ppv_mm_s": 2,
            "blast_x_m": 300,
            "blast_y_m": 0,
        },
        {"blast_id": "unknown", "station": "station-2", "distance_m": 900, "ppv_mm_s": 1},
    ]
    reply = site.add(rows)
    site.add([{"blast_id": "new", "station": "station-2", "distance_m": 900, "censoring": "below"}])
    _, placed, untriggered = site.readings(blast_id="NEW")
    assert (placed["distance_m"], placed["charge_kg"]) == (500, 120)
    assert (untriggered["status"], untriggered["ppv_mm_s"]) == ("censored", lowest)
    assert (reply["rejected"], reply["rejections"][0]["line"]) == (1, 2)


def test_a_site_remembers_how_files_with_these_headers_were_read(empty):
    header = "Shot,Dist,Q1,Q2,PPV\n"
    empty.add_file(header + "1,1000,100,900,0.2\n", units="imperial", columns='{"charge_kg": "Q1"}')

    reply = empty.add_file(header + "2,1000,110,900,0.2\n")

    assert "read_as_before" in codes(reply)
    assert [each["distance_m"] for each in empty.readings()] == [304.8, 304.8]
    assert empty.add_file("Shot,Distance,MIC,PPV\n3,300,50,4\n", 422)["code"] == "units_needed"


def test_a_remembered_code_page_serves_later_files_but_not_those_in_utf_8(empty):
    def send(line, codec, **fields):
        content = f"Shot,Station,Distance (m),MIC (kg),PPV (mm/s)\n{line}\n".encode(codec)
        empty.request("POST", "/readings", files={"file": ("log.csv", content)}, data=fields)

    send("1,Škola Třebeš,300,120,4", "cp1250", encoding="windows-1250")
    send("2,Škola Třebeš,300,120,4", "utf-8")
    send("3,Škola Třebeš,300,120,4", "cp1250")
    assert {each["station"] for each in empty.readings()} == {"Škola Třebeš"}


def test_appends_that_fork_a_dataset_all_reach_the_log_once(empty):
    parent = empty.upload(HISTORY)

    def append(number):
        body = {"records": [record(f"fork-{number % 6}")]}
        empty.client.post(f"/datasets/{parent['id']}/records", json=body).raise_for_status()

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(append, range(12)))
    assert empty.shown()["readings"] == len(empty.readings()) == len(HISTORY) + 6


def test_excluding_and_deleting_withdraw_only_what_nothing_else_has(empty):
    first = empty.upload([*HISTORY[:9], HISTORY[0]])
    second = empty.upload(HISTORY[6:12])
    body = {"lines": [2, 10], "reason": "Loose"}
    child = empty.client.post(f"/datasets/{first['id']}/exclusions", json=body).json()
    assert [(r["id"], r["reason"]) for r in empty.readings(status="withdrawn")] == [
        (2, "Excluded: Loose")
    ]

    empty.client.delete(f"/datasets/{child['id']}").raise_for_status()
    empty.client.delete(f"/datasets/{first['id']}").raise_for_status()
    assert [each["id"] for each in empty.readings(status="used")] == list(range(7, 13))
    empty.client.delete(f"/datasets/{second['id']}").raise_for_status()
    assert empty.upload(HISTORY[9:12])["log"]["added"] == 3


def test_readings_are_filtered_and_paged(empty):
    empty.add([record(f"B{day}", date=f"2024-03-{day:02}") for day in range(1, 6)])
    first = empty.request("GET", "/readings", params={"from": "2024-03-02", "limit": 2})
    rest = empty.readings(cursor=first["next_cursor"], to="2024-03-04", station="STATION-1")
    assert [each["blast_id"] for each in first["items"] + rest] == ["B2", "B3", "B4"]
    assert empty.readings(station="elsewhere") == []


def test_a_deleted_site_leaves_nothing_and_others_stay(site, run_jobs, client):
    other = LoggedSite(client, "other")
    other.add(HISTORY)
    model_id = site.train(run_jobs)["model_id"]
    site.upload(site.blasts_at(1, 1)[0])

    site.request("DELETE", status=204)

    for body in ({"site": "pit"}, {"model_id": model_id}):
        assert (
            client.post("/predict", json={"distance_m": 1, "charge_kg": 1, **body}).status_code
            == 404
        )
    for path in ("/datasets", "/datasets?kind=snapshot", "/models", "/jobs"):
        assert {each["site"] for each in client.get(path).json()["items"]} <= {"other"}
    assert site.add(HISTORY)["added"] == other.shown()["readings"]
