"""Print how long other callers wait while the service handles the largest valid requests.

    python -m benchmarks.serving.delay

One caller asks /predict and another /max-charge, again and again. The data is simulated.
"""

import json
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np

from benchmarks.running_service import as_csv, run_job, service, simulated_site, timed, upload

READINGS, BLASTS, HOLES, RECEPTORS, GRID = 250_000, 50_000, 10_000, 1000, 500
GRID_HOLES = 400
PAUSE_S = 0.01
JSON = {"Content-Type": "application/json"}


def table(rows):
    site = simulated_site(rows)
    labels = {"blast_id": site.blast, "station": site.inputs.station}
    return {**labels, **site.inputs.columns(), "ppv_mm_s": site.ppv_mm_s.round(3)}


def as_records(columns):
    rows = zip(*(values.tolist() for values in columns.values()), strict=True)
    return [dict(zip(columns, row, strict=True)) for row in rows]


def large_requests(api, features):
    """By name, the calls to make at once. Bodies are encoded beforehand, and replies not parsed."""

    def post(path, **body):
        return partial(api.post, path, content=json.dumps(body).encode(), headers=JSON)

    def post_file(path, content, **form):
        return partial(api.post, path, data=form, files={"file": ("log.csv", content)})

    log = table(READINGS)
    records = as_records(log)
    blasts = [
        {name: record[name] for name in ("distance_m", "charge_kg", "station")}
        | {"features": {name: record[name] for name in features}}
        for record in records[:BLASTS]
    ]
    holes = [
        {"x_m": n % 100 * 4, "y_m": n // 100 * 4, "charge_kg": 50 + n % 7, "time_ms": n * 5}
        for n in range(HOLES)
    ]
    receptors = [
        {"name": f"house-{n}", "x_m": 600 + 10 * n, "y_m": -300, "limit_mm_s": 5}
        for n in range(RECEPTORS)
    ]
    asking = {"site": "simulated", "features": features}
    grid = post("/grid", **asking, holes=holes[:GRID_HOLES], columns=GRID, rows=GRID)
    distances, limits = np.geomspace(50, 2000, 500).tolist(), list(range(2, 22))
    return {
        "Nothing": [partial(time.sleep, 2)],
        f"A batch of {BLASTS:,}": [post("/predict/batch", site="simulated", blasts=blasts)],
        f"Four grids of {GRID} by {GRID}, with {GRID_HOLES} holes": [grid] * 4,
        f"An assessment of {HOLES:,} holes at {RECEPTORS:,} receptors": [
            post("/assess", **asking, holes=holes, receptors=receptors)
        ],
        "A charge table of 500 by 20": [
            post("/charge-table", **asking, distances_m=distances, limits_mm_s=limits)
        ],
        f"{READINGS:,} readings as JSON": [post("/sites/json/readings", records=records)],
        f"{READINGS:,} readings as CSV": [post_file("/datasets", as_csv(log), site="csv")],
    }


def longest_wait(api, path, body, work):
    longest = 0.0
    while not all(call.done() for call in work):
        longest = max(longest, timed(partial(api.post, path, json=body))[0])
        time.sleep(PAUSE_S)
    return longest


def measure(api, calls, features):
    """The seconds that the calls take, and the longest wait of each of the other callers."""
    question = {"site": "simulated", "features": features, "distance_m": 300, "limit_mm_s": 10}
    others = {"/predict": question | {"charge_kg": 100}, "/max-charge": question}
    with ThreadPoolExecutor(len(calls) + len(others)) as threads:
        work = [threads.submit(timed, call) for call in calls]
        waits = [threads.submit(longest_wait, api, *other, work) for other in others.items()]
        return max(call.result()[0] for call in work), *(wait.result() for wait in waits)


def main():
    with service() as api:
        small = table(300)
        job = run_job(api, {"dataset_id": upload(api, as_csv(small)), "choose": "always"})
        names = api.get(f"/models/{job['model_id']}").json()["features"]
        features = {name: float(small[name][0]) for name in names}
        print("| Meanwhile | Its time, ms | Longest `/predict`, ms | Longest `/max-charge`, ms |")
        print("|---|---|---|---|")
        for name, calls in large_requests(api, features).items():
            cells = (f"{1000 * seconds:,.0f}" for seconds in measure(api, calls, features))
            print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
