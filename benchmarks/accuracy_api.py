"""The test of next blasts, through the API of a running service with its default settings."""

import numpy as np

from benchmarks.accuracy_tests import Misses
from benchmarks.running_service import run_job


def next_blasts_through_api(api, name, site, steps):
    misses, logged = [], np.zeros(len(site), bool)
    for old, new in steps:
        api.post(f"/sites/{name}/readings", json={"records": _records(site, old & ~logged)})
        logged = old
        _retrain(api, name)
        request = {"site": name, "blasts": _blasts(site.inputs.take(new))}
        replies = api.post("/predict/batch", json=request).json()["predictions"]
        levels = np.array([[reply["ppv_mm_s"], reply["upper_mm_s"]] for reply in replies])
        misses.append(Misses.of(site.ppv_mm_s[new], *levels.T))
    return Misses.join(misses)


def _retrain(api, name):
    """After its first job a site retrains by itself, and that has only to be waited for."""
    if not api.get(f"/sites/{name}").json()["retrains"]:
        run_job(api, {"site": name})
    for status in ("queued", "running"):
        while jobs := api.get("/jobs", params={"site": name, "status": status}).json()["items"]:
            api.get(f"/jobs/{jobs[0]['id']}", params={"wait": 60})


def _blasts(inputs):
    return [
        {
            "distance_m": inputs.distance_m[row],
            "charge_kg": inputs.charge_kg[row],
            "station": inputs.station[row] or None,
            "features": {name: values[row] for name, values in inputs.features.items()},
        }
        for row in range(len(inputs))
    ]


def _records(site, rows):
    measured = zip(site.blast[rows].tolist(), site.ppv_mm_s[rows].tolist(), strict=True)
    return [
        {"blast_id": f"B{blast}", "ppv_mm_s": ppv_mm_s, **record.pop("features"), **record}
        for record, (blast, ppv_mm_s) in zip(_blasts(site.inputs.take(rows)), measured, strict=True)
    ]
