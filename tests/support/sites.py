"""Small simulated sites and cheap jobs, sent through the API."""

from service.core.simulation import simulate_site

QUICK = {"algorithm": "usbm"}
SMALL_NETWORK = {"algorithm": "pso-ann", "options": {"population": 10, "iterations": 10}}
ENDLESS = {
    "algorithm": "pso-ann",
    "recipe": "paper",
    "options": {"population": 2000, "iterations": 100_000},
}
"""Runs for minutes, so a test can count on finding it still running."""


def simulated_records(seed=0, blasts=20):
    readings = simulate_site(seed, blasts=blasts)
    inputs = readings.inputs
    columns = (inputs.distance_m, inputs.charge_kg, readings.ppv_mm_s, readings.blast)
    return [
        {"distance_m": distance, "charge_kg": charge, "ppv_mm_s": ppv, "blast_id": str(blast)}
        for distance, charge, ppv, blast in zip(*(c.tolist() for c in columns), strict=True)
    ]


def upload(client, site="quarry", seed=0):
    reply = client.post("/datasets", json={"site": site, "records": simulated_records(seed)})
    assert reply.status_code == 201, reply.text
    return reply.json()["id"]


def submit(client, dataset_id, settings=QUICK, **more):
    reply = client.post("/jobs", json={"dataset_id": dataset_id, **settings, **more})
    assert reply.status_code == 202, reply.text
    return reply.json()["id"]


def look(client, job_id, wait=0):
    reply = client.get(f"/jobs/{job_id}", params={"wait": wait})
    assert reply.status_code == 200, reply.text
    return reply.json()


def finish(client, job_id):
    job = look(client, job_id, wait=100)
    assert job["status"] == "succeeded", job
    return job
