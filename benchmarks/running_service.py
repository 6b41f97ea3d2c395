"""A ppvcast of its own for a benchmark, and simulated logs to send to it."""

import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import httpx

from benchmarks.serving.load import free_port, running
from service.core.simulation import quarry_design, simulate_site

PPVCAST = Path(sys.executable).with_name("ppvcast")


@contextmanager
def service(*prefix, **environment):
    """A client that raises on errors. `prefix` is a command to start the service under."""
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    hooks = {"response": [httpx.Response.raise_for_status]}
    with tempfile.TemporaryDirectory() as folder:
        command = [*prefix, PPVCAST, "serve", "--port", port, "--data-dir", folder]
        with (
            running(command, f"{url}/health/live", folder, **environment),
            httpx.Client(base_url=url, timeout=600, event_hooks=hooks) as api,
        ):
            yield api


def simulated_site(rows):
    return simulate_site(
        7, blasts=rows // 5, readings_per_blast=5, stations=12, design=quarry_design
    )


def as_csv(columns):
    lines = [columns, *zip(*columns.values(), strict=True)]
    return "\n".join(",".join(map(str, line)) for line in lines).encode()


def simulated_log(rows):
    site = simulated_site(rows)
    labels = {"blast_id": site.blast, "station": site.inputs.station}
    return as_csv({**labels, **site.inputs.columns(), "ppv_mm_s": site.ppv_mm_s.round(3)})


def upload(api, log, site="simulated"):
    return api.post("/datasets", data={"site": site}, files={"file": ("log.csv", log)}).json()["id"]


def run_job(api, request):
    job = api.post("/jobs", json=request).json()
    while job["status"] in {"queued", "running"}:
        job = api.get(f"/jobs/{job['id']}", params={"wait": 60}).json()
    if job["status"] != "succeeded":
        raise SystemExit(f"A job did not succeed: {job['error']}")
    return job


def timed(function, *arguments, repeats=1):
    """The median of the wall-clock seconds, and the last result."""
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = function(*arguments)
        seconds.append(time.perf_counter() - start)
    return sorted(seconds)[repeats // 2], result
