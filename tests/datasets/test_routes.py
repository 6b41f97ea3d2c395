import csv
import io
import json

import numpy as np
import pytest
import sqlalchemy as sa

from service.core.errors import Refusal
from service.datasets.demo import store_demo
from service.datasets.lineage import load_readings
from service.db.base import Base
from service.db.datasets import DatasetRow
from service.registry.features import input_aliases, resolve_features
from tests.support.logs import HEADER, ROWS, as_csv, as_xlsx

RECORD = {"distance_m": 300, "charge_kg": 120, "ppv_mm_s": 4.1}
MIXED = as_csv([HEADER, *ROWS, ["B4", "Farm", 1500, 200, "<0.5"], ["B5", "Farm", "NA", 90, 1]])


def records_of(client, dataset, **params):
    return client.get(f"/datasets/{dataset['id']}/records", params=params).json()["items"]


def stored_rows(database):
    with database.read() as session:
        counts = (sa.select(sa.func.count()).select_from(t) for t in Base.metadata.sorted_tables)
        return sum(session.scalar(count) for count in counts)


def test_the_law_is_the_least_squares_line_and_the_file_is_kept(client, upload):
    book = as_xlsx([HEADER, *ROWS])
    reply = upload(book, name="Журнал; 1.xlsx")
    dataset = reply.json()
    distance, charge, ppv = np.array([row[2:] for row in ROWS]).T
    slope, intercept = np.polyfit(np.log(distance / np.sqrt(charge)), np.log(ppv), 1)
    assert reply.status_code == 201
    assert (dataset["usbm"]["k"], dataset["usbm"]["b"]) == pytest.approx(
        (np.exp(intercept), -slope)
    )
    assert client.get(reply.headers["location"]).json() == dataset
    download = client.get(f"/datasets/{dataset['id']}/file")
    assert download.content == book
    assert download.headers["content-disposition"].endswith("%3B%201.xlsx")


def test_every_row_is_accounted_for_and_pages_in_order(client, upload):
    dataset = upload(MIXED).json()
    assert dataset["rows"] == {
        "received": 8,
        "used": 6,
        "censored": 1,
        "rejected": 1,
        "excluded": 0,
    }
    assert dataset["rejected"] == [
        {
            "part": 1,
            "line": 9,
            "reason": "The distance is missing, and no positions or stored blast give it.",
        }
    ]
    first = client.get(f"/datasets/{dataset['id']}/records?limit=5").json()
    rest = records_of(client, dataset, cursor=first["next_cursor"])
    assert [record["line"] for record in first["items"] + rest] == list(range(2, 10))
    (censored,) = records_of(client, dataset, status="censored")
    assert (censored["ppv_mm_s"], censored["censoring"]) == (0.5, "below")


def test_a_dry_run_shows_the_same_and_stores_nothing(upload, database):
    dry = upload(MIXED, "/datasets?dry_run=true")
    assert (dry.status_code, stored_rows(database)) == (200, 0)
    shown, stored = dry.json(), upload(MIXED).json()
    assert shown.pop("records")[0]["distance_m"] == 310.5
    stored["usbm"]["model_id"] = None
    assert shown == {name: stored[name] for name in shown}


@pytest.mark.parametrize(
    ("content", "fields", "status", "cause"),
    [
        (b"Dist,MIC,PPV\n300,50,4\n", {}, 422, "`units`"),
        (b"distance_m,charge_kg,ppv_mm_s\n0,50,4\n", {}, 422, "Line 2"),
        (None, {"columns": "{"}, 422, "columns"),
        (None, {"columns": '{"charge_kg": "\\ud800"}'}, 422, "columns"),
        (None, {"units": "furlongs"}, 422, "units"),
        (None, {"trigger_mm_s": "nan"}, 422, "trigger_mm_s"),
        (None, {"unit": "metric"}, 422, "unit: Unknown field"),
        (None, {"site": "a/b"}, 422, "site"),
        (None, {"site": "a\0"}, 422, "site"),
        (b"a," * 300 + b"\n1,2,3\n", {}, 413, "200 columns"),
    ],
)
def test_a_refused_upload_names_the_cause_and_stores_nothing(
    upload, database, content, fields, status, cause
):
    reply = upload(content, **fields)
    assert (reply.status_code, stored_rows(database)) == (status, 0)
    assert cause in reply.json()["detail"]


def test_json_records_with_twins_censoring_and_inputs(client):
    records = [
        {**RECORD, "blast_id": 7, "station": "a\0b", "date": "2024-03-04", "burden_ft": 10},
        {"distance_ft": 1000, "charge_lb": 100, "ppv_in_s": 0.02, "censoring": "below"},
        {"distance_m": 900, "charge_kg": 50, "censoring": "below", "gsi": 55},
    ]
    dataset = client.post("/datasets", json={"site": "north", "records": records}).json()
    first, second, third = records_of(client, dataset)
    assert (first["blast_id"], first["station"], first["date"]) == ("7", "a b", "2024-03-04")
    assert first["features"] == {"burden_m": 3.048, "gsi": None}
    metric = [second[name] for name in RECORD]
    assert metric == pytest.approx([304.8, 45.359237, 0.508])
    assert (third["status"], third["ppv_mm_s"]) == ("censored", second["ppv_mm_s"])
    assert client.get(f"/datasets/{dataset['id']}/file").status_code == 404


@pytest.mark.parametrize(
    "change",
    [
        *({"distance_m": bad} for bad in (np.nan, np.inf, True, 0, -1, "3", 1e308, 10**400, None)),
        {"charge_lb": 5},
        {"gsi": "high"},
        {"gsi": True},
        {"gsi": 1e308},
        {"date": "soon"},
    ],
    ids=lambda change: str(change)[:30],
)
def test_a_bad_json_record_is_refused_by_name(client, change):
    body = json.dumps({"site": "north", "records": [RECORD, RECORD | change]})
    reply = client.post("/datasets", content=body, headers={"content-type": "application/json"})
    assert reply.status_code == 422
    assert "records.1" in reply.json()["detail"]
    assert next(iter(change)) in reply.json()["detail"]


def test_the_documented_form_answers_no_question_for_the_user(client, upload):
    body = client.get("/openapi.json").json()["paths"]["/datasets"]["post"]["requestBody"]
    fields = body["content"]["multipart/form-data"]["schema"]["properties"]
    examples = {name: fields[name]["examples"][0] for name in fields.keys() - {"file", "site"}}
    assert upload(b"Dist,MIC,PPV\n300,50,4\n", **examples).json()["code"] == "units_needed"


def test_other_bodies_are_refused(client):
    assert client.post("/datasets", content=b"300,50,4").status_code == 415
    assert client.post("/datasets", files={"site": (None, "north")}).status_code == 422
    malformed = client.post("/datasets", content=b"{", headers={"content-type": "application/json"})
    assert "Invalid JSON" in malformed.json()["detail"]


def test_records_that_fix_no_law_are_still_stored(client):
    records = [RECORD | {"censoring": "below"}]
    dataset = client.post("/datasets", json={"site": "north", "records": records}).json()
    assert client.get(f"/datasets/{dataset['id']}/statistics").json()["censored"] == 1
    assert dataset["usbm"] is None
    assert "no_site_law" in [warning["code"] for warning in dataset["warnings"]]


def test_adding_and_excluding_make_new_datasets(client, upload):
    parent = upload().json()
    more = (
        b"Shot,Monitor,Dist (m),MIC (kg),PPV (mm/s),GSI\nB4,farm.,905,200,1.25,55\nB9,New,9,9,9,\n"
    )
    grown = upload(more, f"/datasets/{parent['id']}/records").json()
    assert (grown["parent_id"], grown["rows"]["used"], grown["blasts"]) == (parent["id"], 8, 5)
    records = records_of(client, grown)
    assert [record["features"]["gsi"] for record in records] == [None] * 6 + [55, None]
    assert records[6]["station"] == "Farm"

    def exclude(**request):
        return client.post(
            f"/datasets/{grown['id']}/exclusions", json={"reason": "test", **request}
        )

    assert exclude(lines=[3]).json()["code"] == "part_needed"
    assert exclude(lines=[3, 99], part=2).json()["code"] == "unknown_lines"
    assert exclude(flags=["duplicate"]).json()["code"] == "invalid_exclusion"
    child = exclude(lines=[2, 3], part=2).json()
    assert child["exclusions"] == [{"part": 2, "lines": [2, 3], "reason": "test"}]
    assert child["rows"] == {"received": 8, "used": 6, "censored": 0, "rejected": 2, "excluded": 2}
    assert child["usbm"]["k"] == parent["usbm"]["k"] != grown["usbm"]["k"]
    assert client.get(f"/datasets/{child['id']}/file?part=2").content == more
    assert client.get(f"/datasets/{child['id']}/file").content == as_csv([HEADER, *ROWS])
    assert client.get(f"/datasets/{parent['id']}").json() == parent
    listed = client.get("/datasets?site=north").json()["items"]
    assert [item["id"] for item in listed] == [child["id"], grown["id"], parent["id"]]


def test_vector_sums_are_not_mixed_with_components(upload):
    parent = upload().json()
    reply = upload(b"distance_m,charge_kg,PVS\n300,50,4\n", f"/datasets/{parent['id']}/records")
    assert reply.json()["code"] == "mixed_ppv_kinds"


def test_only_data_that_nothing_uses_is_deleted(client, upload):
    parent = upload().json()
    child = client.post(f"/datasets/{parent['id']}/records", json={"records": [RECORD]}).json()
    assert client.delete(f"/datasets/{parent['id']}").status_code == 409
    assert client.delete(f"/datasets/{child['id']}").status_code == 204
    assert client.delete(f"/datasets/{parent['id']}").status_code == 204
    site = client.get("/sites/north").json()
    assert (site["readings"], site["fallback_model_id"], site["newest_dataset_id"]) == (
        0,
        None,
        None,
    )

    chosen = upload().json()
    client.put("/sites/north/model", json={"model_id": chosen["usbm"]["model_id"]})
    assert client.delete(f"/datasets/{chosen['id']}").status_code == 409


def test_the_export_is_safe_in_a_spreadsheet_and_can_be_uploaded_again(client, upload):
    dataset = upload(MIXED.replace(b"Farm", b"=1+1").replace(b"B3", b"@a;=b")).json()
    exported = client.get(f"/datasets/{dataset['id']}/records.csv").content
    rows = list(csv.DictReader(io.StringIO(exported.decode("utf-8-sig"))))
    assert (rows[1]["station"], rows[4]["blast_id"]) == ("'=1+1", "'@a;=b")
    again = upload(exported).json()
    assert (again["rows"], again["usbm"]["k"]) == (dataset["rows"], dataset["usbm"]["k"])


def test_an_export_brings_back_no_excluded_row_and_no_bookkeeping(client, upload):
    path = f"/datasets/{upload(MIXED).json()['id']}/exclusions"
    fewer = client.post(path, json={"lines": [2], "reason": "Loose geophone"}).json()
    again = upload(client.get(f"/datasets/{fewer['id']}/records.csv").content).json()
    assert (again["rows"]["used"], again["features"]) == (fewer["rows"]["used"], fewer["features"])


def test_inputs_by_our_name_or_the_header(upload, database):
    log = "Dist (m),MIC (kg),PPV,Burden (ft),Humidity,Freq,SD\n9,9,x,1,1,1,1\n300,50,4,10,,20,42\n"
    dataset_id = upload(log.encode()).json()["id"]
    with database.read() as session:
        dataset = session.get(DatasetRow, dataset_id)
        features = load_readings(session, dataset.id).inputs.features
    np.testing.assert_equal(features, {"burden_m": [3.048], "humidity": [np.nan]})
    assert resolve_features(dataset, None) == ["burden_m"]
    assert (
        resolve_features(dataset, ["Humidity", "Burden (ft)", "burden_m"]) == list(features)[::-1]
    )
    assert input_aliases(dataset)["Burden (ft)"] == ("burden_m", 0.3048)
    for name, cause in {
        "Freq": "after the blast",
        "SD": "worked out",
        "PPV": "PPV",
        "x": "not a",
    }.items():
        with pytest.raises(Refusal, match=cause):
            resolve_features(dataset, [name])


def test_the_demo_is_labelled_and_has_the_inputs_of_both_papers(client, database):
    demo = client.get(f"/datasets/{store_demo(database).id}").json()
    assert demo["simulated"]
    assert [warning["code"] for warning in demo["warnings"]] == ["simulated_data"]
    statistics = client.get(f"/datasets/{demo['id']}/statistics").json()
    assert {"gsi", "ucs_mpa", "rmr", "burden_m"} < set(statistics["cosine_amplitude"])
    assert statistics["readings"] == demo["rows"]["used"] == 180
