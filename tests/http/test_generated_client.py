"""A client made from the OpenAPI document by a standard generator does the whole job."""

import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

# It pins an older httpx than the service's, so it gets an environment of its own.
GENERATOR = "openapi-python-client==0.29.1"
LOG = Path(__file__).parents[2] / "examples/simulated-log.csv"
PROGRAM = """
import sys

from generated import Client, models
from generated.api.datasets import create_dataset
from generated.api.jobs import create_job, get_job
from generated.api.predictions import predict
from generated.types import File

client = Client(sys.argv[1], timeout=120)
log = File(open(sys.argv[2], "rb"), "log.csv")
upload = models.CreateDatasetFilesNewFile(file=log, site="generated")
dataset = create_dataset.sync(client=client, body=upload)
job = create_job.sync(client=client, body=models.TrainingRequest(dataset_id=dataset.id))
job = get_job.sync(job.id, client=client, wait=100)
blast = models.PredictRequest(site="generated", distance_m=300, charge_kg=120)
answer = predict.sync(client=client, body=blast)
print(job.status, answer.source, answer.model_id == job.model_id)
print(predict.sync(client=client, body=models.PredictRequest(site="generated")).code)
"""


def test_a_generated_client_uploads_trains_and_predicts(live, tmp_path):
    def run(program, *arguments):
        programs = tmp_path / "venv/bin"
        command = [programs / program, *map(str, arguments)]
        return subprocess.check_output(command, cwd=tmp_path, text=True)

    subprocess.run([sys.executable, "-m", "venv", tmp_path / "venv"], check=True)
    run("pip", "install", "--quiet", GENERATOR)
    (tmp_path / "openapi.json").write_bytes(live.get("/openapi.json").content)
    (tmp_path / "config.json").write_text('{"post_hooks": []}')
    options = "--path openapi.json --config config.json --meta none --output-path generated"
    run("openapi-python-client", "generate", "--fail-on-warning", *options.split())

    output = run("python", "-c", PROGRAM, live.base_url, LOG)

    assert output.split() == ["succeeded", "model", "True", "missing_field"]
