"""Print, as Markdown, the speed of /predict on an `auto` model of the simulated demo site.

Every server has one process and 16 connections from wrk, on the same machine.
"""

import argparse
import subprocess
import tempfile
import time
from pathlib import Path

import httpx
import numpy as np

from benchmarks.running_service import PPVCAST
from benchmarks.serving import others
from benchmarks.serving.load import free_port, load, running
from service.core.simulation import quarry_design, simulate_site

BATCH_ROWS = 10_000
# Long enough to outlast the measurement, with a fold for every core.
LONG_JOB = {
    "algorithm": "ssa-ann",
    "recipe": "paper",
    "options": {"iterations": 10_000},
    "validation": {"folds": 20},
    "choose": "never",
}


def planned_blasts(features):
    inputs = simulate_site(2, blasts=BATCH_ROWS, readings_per_blast=1, design=quarry_design).inputs
    return [
        {
            "distance_m": inputs.distance_m[row],
            "charge_kg": inputs.charge_kg[row],
            "station": inputs.station[row],
            "features": {name: inputs.features[name][row] for name in features},
        }
        for row in range(BATCH_ROWS)
    ]


def demo_model(api):
    (job,) = api.get("/jobs").json()["items"]
    while job["status"] in {"queued", "running"}:
        job = api.get(f"/jobs/{job['id']}", params={"wait": 30}).json()
    if job["status"] != "succeeded":
        raise SystemExit(f"The demo's training did not succeed: {job['error']}")
    return api.get(f"/models/{job['model_id']}").raise_for_status().json()


def while_training(api, dataset_id, measure):
    job = api.post("/jobs", json={"dataset_id": dataset_id, **LONG_JOB}).raise_for_status()
    path = job.headers["location"]
    while (state := api.get(path).json())["status"] in {"queued", "running"}:
        if state["progress"] > 0:
            break
        time.sleep(0.2)
    result = measure()
    if api.get(path).json()["status"] != "running":
        raise SystemExit("The training ended before the measurement did.")
    api.post(f"{path}/cancel").raise_for_status()
    return result


def measure_ppvcast(folder, seconds):
    port, store = free_port(), ["--data-dir", folder / "store"]
    url = f"http://127.0.0.1:{port}"
    command = [PPVCAST, "serve", "--demo", "--port", port, *store]
    with running(command, f"{url}/health/live", folder), httpx.Client(base_url=url) as api:
        api.timeout = 60
        model = demo_model(api)
        blasts = planned_blasts(model["features"])
        one = {"site": "demo", "fallback": False, **blasts[0]}
        batch = {"site": "demo", "fallback": False, "blasts": blasts}

        def single(key=None):
            return load(f"{url}/predict", one, seconds, key=key)

        results = {"idle": single()}
        results["alone"] = load(f"{url}/predict", one, seconds, connections=1)
        results["batch"] = load(f"{url}/predict/batch", batch, seconds, connections=1)
        create = [PPVCAST, "keys", "create", "benchmark", "--scope", "train", *store]
        key = subprocess.run(create, check=True, capture_output=True, text=True).stdout.strip()
        api.headers["Authorization"] = f"Bearer {key}"
        results["key"] = single(key)
        results["training"] = while_training(api, model["dataset_id"], lambda: single(key))
    return model, results


def peers_table(features):
    readings = simulate_site(1, design=quarry_design).with_features(features)
    return np.log(np.column_stack([*readings.inputs.columns().values(), readings.ppv_mm_s]))


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.serving", description=__doc__)
    parser.add_argument("--seconds", type=int, default=2, help="of each of a figure's three runs")
    seconds = parser.parse_args().seconds
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        model, ours = measure_ppvcast(folder, seconds)
        table = peers_table(model["features"])
        rows = {
            "ppvcast": ours["idle"],
            "ppvcast, with a key": ours["key"],
            "ppvcast, with a key, while training fills the cores": ours["training"],
            "ppvcast, on one connection": ours["alone"],
            "An empty FastAPI route": others.empty_route(seconds),
            "MLServer, scikit-learn MLP": others.mlserver(table, folder, seconds),
            "BentoML, scikit-learn MLP": others.bentoml(table, folder, seconds),
        }
    idle = ours["idle"]
    parts = ", ".join(part["name"] for part in model["parts"] if part["weight"])
    print(f"The `auto` model has {len(model['features'])} further inputs, and blends: {parts}.\n")
    print("| Server | Requests a second | ppvcast's over this | 99th percentile, ms |")
    print("|---|---|---|---|")
    for server, run in rows.items():
        ratio = idle.per_second / run.per_second
        print(f"| {server} | {run.per_second:,.0f} | {ratio:.2f} | {run.p99_ms:.1f} |")
    slowing = ours["training"].p99_ms / ours["key"].p99_ms
    batch_rows = BATCH_ROWS * ours["batch"].per_second
    print(
        f"\nWhile training, the 99th percentile is {slowing:.1f} "
        f"times idle.\nBatches of {BATCH_ROWS:,} on one connection give {batch_rows:,.0f} rows a "
        f"second, {batch_rows / idle.per_second:.1f} times single requests."
    )


if __name__ == "__main__":
    main()
