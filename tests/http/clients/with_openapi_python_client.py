"""Uses the client that openapi-python-client makes. Prints what it saw."""

import json
import sys
from io import BytesIO
from pathlib import Path

from generated import Client, models
from generated.api.datasets import create_dataset, export_records
from generated.api.design import export_charge_table
from generated.api.jobs import create_job, get_job, get_leaderboard
from generated.api.predictions import predict
from generated.types import File

address, site, log_file = sys.argv[1:]
client = Client(address, timeout=120)


def upload(dry_run):
    file = File(BytesIO(Path(log_file).read_bytes()), "log.csv")
    body = models.CreateDatasetFilesNewFile(file=file, site=site)
    return create_dataset.sync(client=client, body=body, dry_run=dry_run)


def finish(request):
    return get_job.sync(create_job.sync(client=client, body=request).id, client=client, wait=100)


preview, dataset_id = upload(dry_run=True), upload(dry_run=False).id
job = finish(models.TrainingRequest(dataset_id=dataset_id))
candidates = [models.Candidate(algorithm="usbm")]
comparison = finish(
    models.ComparisonRequest(kind="compare", dataset_id=dataset_id, candidates=candidates)
)
blast = models.PredictRequest(site=site, distance_m=300, charge_kg=120)
answer = predict.sync(client=client, body=blast)
assert predict.sync(client=client, body=models.PredictRequest(site=site)).code == "missing_field"
table = models.ChargeTableRequest(site=site, distances_m=[200, 400], limits_mm_s=[5])
seen = {
    "previewed": preview.rows.received,
    "dataset_id": dataset_id,
    "job_id": job.id,
    "compared": len(get_leaderboard.sync(comparison.id, client=client).entries),
    "model_id": answer.model_id,
    "upper_mm_s": answer.upper_mm_s,
    "records": export_records.sync(dataset_id, client=client),
    "table": export_charge_table.sync(client=client, body=table),
}
print(json.dumps(seen))
