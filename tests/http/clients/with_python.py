"""Uses the client that OpenAPI Generator's python target makes. Prints what it saw."""

import json
import sys

import openapi_client as api

address, site, log_file = sys.argv[1:]
client = api.ApiClient(api.Configuration(address))
datasets, jobs = api.DatasetsApi(client), api.JobsApi(client)

# This generator would otherwise label the form as JSON.
upload = {"file": log_file, "site": site, "_content_type": "multipart/form-data"}
preview = datasets.create_dataset(**upload, dry_run=True)
dataset_id = datasets.create_dataset(**upload).id
queued = jobs.create_job(api.JobRequest(api.TrainingRequest(site=site)))
job = jobs.get_job(queued.id, wait=100)
candidates = [api.Candidate(algorithm="usbm")]
wanted = api.ComparisonRequest(kind="compare", dataset_id=dataset_id, candidates=candidates)
comparison = jobs.get_job(jobs.create_job(api.JobRequest(wanted)).id, wait=100)
blast = api.PredictRequest(site=site, distance_m=300, charge_kg=120)
answer = api.PredictionsApi(client).predict(blast)
assert blast.to_dict().keys() == {"site", "distance_m", "charge_kg"}, "It sent a default."
table = api.ChargeTableRequest(site=site, distances_m=[200, 400], limits_mm_s=[5])
log = api.SiteLogApi(client)
measured = {"blast_id": "B 7", "distance_m": 300, "charge_kg": 120, "ppv_mm_s": 4.1}
log.add_reading_records(f"{site}-fed", api.MoreRecords.from_dict({"records": [measured]}))
(reading,) = log.list_readings(f"{site}-fed").items
seen = {
    "unchanged": log.add_readings(**upload).unchanged,
    "reading": [reading.blast_id, reading.ppv_mm_s, reading.features],
    "previewed": preview.rows.received,
    "dataset_id": dataset_id,
    "job_id": job.id,
    "compared": len(jobs.get_leaderboard(comparison.id).entries),
    "model_id": answer.model_id,
    "upper_mm_s": answer.upper_mm_s,
    "records": datasets.export_records(dataset_id),
    "table": api.DesignApi(client).export_charge_table(table),
}
print(json.dumps(seen))
