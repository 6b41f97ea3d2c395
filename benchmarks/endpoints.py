"""Print the time of the other endpoints and commands, on a small and a large simulated case."""

import subprocess
from contextlib import ExitStack
from functools import partial
from typing import NamedTuple

from benchmarks.running_service import PPVCAST, run_job, service, simulated_log, timed, upload


class Size(NamedTuple):
    rows: int
    jobs: int
    holes: int
    receptors: int
    grid: int


SMALL, LARGE = Size(100, 10, 20, 3, 50), Size(100_000, 10_000, 1000, 50, 200)


def fill_with_jobs(api, count):
    """Each run of a comparison is a job that makes a model."""
    request = {
        "kind": "compare",
        "dataset_id": upload(api, simulated_log(30), "busy"),
        "candidates": [{"algorithm": "usbm"}],
        "repeats": min(count, 100),
    }
    for _ in range(count // request["repeats"]):
        run_job(api, request)


def command(*arguments):
    subprocess.run([PPVCAST, *map(str, arguments)], check=True, capture_output=True)


def measure(api, size):
    log = simulated_log(size.rows)
    upload(api, simulated_log(30), "warm-up")
    upload_seconds, dataset = timed(upload, api, log)
    model = api.get(f"/models/{run_job(api, {'dataset_id': dataset})['model_id']}").json()
    fill_with_jobs(api, size.jobs)
    features = dict.fromkeys(model["features"], 1.0)
    asking = {"model_id": model["id"], "features": features, "fallback": False}
    holes = [
        {"x_m": n % 40 * 4, "y_m": n // 40 * 4, "charge_kg": 50 + n % 7, "time_ms": n * 5}
        for n in range(size.holes)
    ]
    receptors = [
        {"name": f"house-{n}", "x_m": 400 + 10 * n, "y_m": -300, "limit_mm_s": 5}
        for n in range(size.receptors)
    ]
    later = upload(api, simulated_log(size.rows // 2), "later")

    def get(path):
        return partial(api.get, path)

    def post(path, **fields):
        return partial(api.post, path, json=asking | fields)

    question = ["--url", api.base_url, "--site", "simulated", "--distance-m", 300]
    calls = {
        "Page of records": get(f"/datasets/{dataset}/records"),
        "Export of records": get(f"/datasets/{dataset}/records.csv"),
        "Statistics": get(f"/datasets/{dataset}/statistics"),
        "List of jobs": get("/jobs"),
        "List of models": get("/models?site=busy"),
        "Model": get(f"/models/{model['id']}"),
        "Metrics": get("/metrics"),
        "Maximum charge": post("/max-charge", distance_m=300, limit_mm_s=5),
        "Charge table": post("/charge-table", limits_mm_s=[5, 10, 25]),
        "Assessment": post("/assess", holes=holes, receptors=receptors),
        "Grid and contours": post("/grid", holes=holes, columns=size.grid, rows=size.grid),
        "Drift check": partial(
            api.post, f"/models/{model['id']}/check", json={"dataset_id": later}
        ),
        "Report": get(f"/models/{model['id']}/report"),
        "`ppvcast predict`": partial(command, "predict", *question, "--charge-kg", 100),
        "`ppvcast --help`": partial(command, "--help"),
    }
    return {"Upload": upload_seconds} | {n: timed(call, repeats=3)[0] for n, call in calls.items()}


def main():
    columns = []
    for size in (SMALL, LARGE):
        with ExitStack() as stack:
            start_up, api = timed(stack.enter_context, service())
            columns.append(measure(api, size) | {"Start-up, empty store": start_up})
    print(f"Small: {SMALL}\nLarge: {LARGE}\n\n| Milliseconds | Small | Large |\n|---|---|---|")
    for name in columns[0]:
        print(f"| {name} |", " | ".join(f"{1000 * each[name]:,.0f}" for each in columns), "|")


if __name__ == "__main__":
    main()
