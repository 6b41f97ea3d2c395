"""Print how long the compliance report and a blast's page take, on simulated readings.

python -m benchmarks.compliance
"""

from datetime import date, timedelta

import numpy as np

from benchmarks.running_service import as_csv, service, simulated_site, timed

ROWS, DAYS = 100_000, 3650
QUARTER = {"from": "2020-01-01", "to": "2020-03-31"}


def dated_log():
    site, random = simulated_site(ROWS), np.random.default_rng(0)
    days = site.blast * DAYS // (site.blast.max() + 1)
    return as_csv(
        {
            "blast_id": site.blast,
            "station": site.inputs.station,
            "date": [date(2015, 1, 1) + timedelta(day) for day in days.tolist()],
            "distance_m": site.inputs.distance_m,
            "charge_kg": site.inputs.charge_kg,
            "ppv_mm_s": site.ppv_mm_s.round(3),
            "frequency_hz": random.lognormal(2.8, 0.5, ROWS).round(1),
            "airblast_db": random.normal(110, 5, ROWS).round(1),
        }
    )


def furnish(api):
    """A receptor at each station, so that every reading is judged."""
    api.post("/sites/pit/readings", files={"file": ("log.csv", dated_log())})
    for at, station in enumerate(api.get("/sites/pit/stations").json()["items"]):
        limits = {"standard": "usbm-plaster", "limit_db": 133}
        body = {"x_m": 100 * at, "y_m": -400, "station": station["name"], **limits}
        api.put(f"/sites/pit/receptors/{station['name']}", json=body)
    for count in (400, 10_000):
        holes = [
            {"x_m": 4 * (at % 100), "y_m": 4 * (at // 100), "charge_kg": 80, "time_ms": 5 * at}
            for at in range(count)
        ]
        api.put(f"/sites/pit/blasts/holes-{count}", json={"holes": holes})


def time_path(api, path, **query):
    seconds, reply = timed(lambda: api.get(f"/sites/pit/{path}", params=query), repeats=3)
    period = ", one quarter" if query else ""
    print(f"{path}{period}: {seconds:.2f} s, {len(reply.content) / 2**20:.1f} MiB")


def main():
    with service() as api:
        furnish(api)
        for path in ("compliance", "compliance.csv", "compliance/report"):
            time_path(api, path, **QUARTER)
            time_path(api, path)
        for count in (400, 10_000):
            time_path(api, f"blasts/holes-{count}/report")


if __name__ == "__main__":
    main()
