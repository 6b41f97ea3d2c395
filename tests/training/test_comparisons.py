import json
from pathlib import Path

import numpy as np
import pytest

from service.core.errors import Refusal
from service.core.simulation import quarry_design, simulate_site
from service.datasets.demo import store_demo
from service.registry.operations import load_held_out
from service.training.comparison_plan import plan_runs
from service.training.comparison_schemas import ComparisonRequest
from tests.support.quarry import Site, codes
from tests.support.sites import submit

EXAMPLES = Path(__file__).parents[2] / "examples"
HOLDOUT = {"method": "holdout", "test_fraction": 0.4}
ELM = {"algorithm": "elm", "options": {"members": 1}}


@pytest.fixture
def site(client, database):
    return Site(client, database)


def compare(site, *candidates, **more):
    body = {"kind": "compare", "candidates": candidates, **more}
    return submit(site.client, site.dataset["id"], body)


def leaderboard(client, job_id):
    return client.get(f"/jobs/{job_id}/leaderboard").raise_for_status().json()


def children(client, job_id):
    return client.get("/jobs", params={"parent_id": job_id, "limit": 1000}).json()["items"]


def test_a_comparison_ranks_real_models_on_the_same_splits(site, client, database, run_jobs):
    later = Site(client, database, "later", simulate_site(9, blasts=10, design=quarry_design))
    job_id = compare(
        site,
        ELM | {"grid": {"hidden": [2, 6]}, "ablate": ["gsi"]},
        {"algorithm": "indian-standard"},
        validation=HOLDOUT | {"dataset_id": later.dataset["id"]},
        repeats=2,
        seed=7,
    )
    assert client.get(f"/jobs/{job_id}/leaderboard").json()["code"] == "no_leaderboard"
    run_jobs()
    board = leaderboard(client, job_id)
    entries = {entry["name"]: entry for entry in board["entries"]}
    assert list(entries) == ["elm", "usbm", "indian-standard"]
    assert board["seeds"] == [7, 8]

    splits = {7: set(), 8: set()}
    errors = []
    for entry in [*entries.values(), board["ablations"][0]["entry"]]:
        for setting in entry["settings"]:
            for seed, model_id in zip(board["seeds"], setting["model_ids"], strict=True):
                model = client.get(f"/models/{model_id}").json()
                assert (model["algorithm"], model["settings"]["seed"]) == (entry["algorithm"], seed)
                assert setting["options"].items() <= model["settings"]["options"].items()
                assert ("gsi" in model["features"]) == (entry["name"] == "elm")
                with database.read() as session:
                    held_out = load_held_out(session, model_id)
                splits[seed].add(tuple(held_out.rows))
                if entry["name"] == "usbm":
                    errors.extend(np.log(held_out.measured / held_out.median))
    assert [len(each) for each in splits.values()] == [1, 1]
    assert splits[7] != splits[8]
    usbm = entries["usbm"]["scores"]
    assert usbm["test"]["rmse_ln"] == pytest.approx(np.sqrt(np.mean(np.square(errors))))
    assert [usbm[part]["readings"] for part in ("train", "test", "independent")] == [108, 144, 30]
    assert board["ablations"][0]["effect"]["error_ratio"] > 1

    assert site.predict()["source"] == "site_usbm"
    site.choose(entries["elm"]["model_id"])
    assert site.predict()["model_id"] == entries["elm"]["model_id"]


def test_the_same_request_gives_the_same_scores(site, client, run_jobs):
    jobs = [compare(site, ELM, validation=HOLDOUT) for _ in range(2)]
    run_jobs()
    first, second = (leaderboard(client, job_id) for job_id in jobs)
    assert first["pairs"] == second["pairs"]
    assert first["entries"][0]["scores"] == second["entries"][0]["scores"]


def test_a_candidate_whose_run_is_cancelled_is_shown_as_failed(site, client, run_jobs):
    job_id = compare(site, ELM)
    (run,) = (job for job in children(client, job_id) if job["request"]["algorithm"] == "elm")
    client.post(f"/jobs/{run['id']}/cancel").raise_for_status()
    run_jobs()
    board = leaderboard(client, job_id)
    assert [(entry["name"], entry["error"]) for entry in board["entries"]] == [
        ("usbm", None),
        ("elm", "Seed 0: The run was cancelled."),
    ]
    assert "failed_settings" in codes(board)
    assert "The run was cancelled." in client.get(f"/jobs/{job_id}/report").text
    assert client.get(f"/jobs/{run['id']}/leaderboard").json()["code"] == "not_a_comparison"


REFUSED = [
    ([{"algorithm": "svm"}], "`algorithm` must be one of"),
    ([ELM, ELM], "Two candidates"),
    ([ELM | {"name": "usbm"}], "Two candidates"),
    ([ELM | {"ablate": ["rqd"]}], "'rqd'"),
    ([ELM | {"grid": {"hidden": [5, 0]}}], "Candidate 'elm': options.hidden"),
    ([ELM | {"grid": {"hidden": []}}], "grid.hidden"),
    ([ELM | {"grid": {"members": [1, 2]}}], "`members` is in `grid`"),
    ([ELM | {"grid": {f"option{n}": [1] * 500 for n in range(50)}}], "Lower `repeats`"),
    ([{"algorithm": "auto", "recipe": "paper"}], "no `paper` recipe"),
    (
        [
            {
                "algorithm": "ga-ann",
                "options": {"iterations": 10**5, "hidden": 200, "population": 2000},
            }
        ],
        "ower",
    ),
    ([], "candidates"),
]


def test_an_unsound_comparison_is_refused_with_its_cause(site, client):
    for candidates, cause in REFUSED:
        body = {"kind": "compare", "dataset_id": site.dataset["id"], "candidates": candidates}
        reply = client.post("/jobs", json=body)
        assert (reply.status_code, cause in reply.json()["detail"]) == (422, True), reply.text
    assert client.get("/jobs").json()["items"] == []


def test_a_larger_dataset_allows_fewer_runs():
    request = ComparisonRequest(kind="compare", dataset_id="any", candidates=[ELM], repeats=30)
    assert len(plan_runs(request, [], 100_000)) == 60
    with pytest.raises(Refusal, match="60 runs, and the limit for 200,000 readings is 50"):
        plan_runs(request, [], 200_000)


def test_the_shared_recipe_applies_only_where_it_exists():
    candidates = [ELM, ELM | {"recipe": "anchored"}, {"algorithm": "auto"}]
    request = ComparisonRequest(
        kind="compare", dataset_id="any", candidates=candidates, recipe="paper"
    )
    recipes = [run.spec.recipe for run in plan_runs(request, [], 100)]
    assert recipes == ["paper", "anchored", "anchored", "anchored"]


@pytest.mark.parametrize(("paper", "runs"), [("ssa-paper", 31 * 12), ("bbo-paper", 44 * 5)])
def test_each_papers_protocol_is_documented_and_accepted(client, database, paper, runs):
    protocol = json.loads((EXAMPLES / f"{paper}.json").read_text())
    body = client.get("/openapi.json").json()["paths"]["/jobs"]["post"]["requestBody"]
    del protocol["dataset_id"]
    shown = body["content"]["application/json"]["examples"][paper]["value"]
    assert shown == protocol | {"site": "demo"}
    assert len(children(client, submit(client, store_demo(database).id, protocol))) == runs


@pytest.mark.slow
@pytest.mark.parametrize("settings", ["sqlite"], indirect=True)
@pytest.mark.parametrize("paper", ["ssa-paper", "bbo-paper"])
def test_every_setting_of_each_protocol_trains(client, database, run_jobs, paper):
    protocol = json.loads((EXAMPLES / f"{paper}.json").read_text()) | {"repeats": 1}
    del protocol["dataset_id"]
    for candidate in protocol["candidates"]:
        if candidate["algorithm"].endswith("-ann"):
            candidate["options"] = {"iterations": 5}
    job_id = submit(client, store_demo(database).id, protocol)
    run_jobs()
    board = leaderboard(client, job_id)
    assert len(board["entries"]) == len(protocol["candidates"])
    assert "failed_settings" not in codes(board)
