"""Clients that standard generators make from the OpenAPI document do the whole job."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.sites import finish

pytestmark = pytest.mark.slow

# These pin other versions of some libraries than the service does, so they get an environment.
GENERATORS = ("openapi-generator-cli==7.26.0", "openapi-python-client==0.29.1")
TYPESCRIPT = "typescript@5.9.3"
LOG = Path(__file__).parents[2] / "examples/simulated-log.csv"


def run(folder, command, *more):
    path = f"{folder / 'venv/bin'}{os.pathsep}{os.environ['PATH']}"
    launch = {"cwd": folder, "env": os.environ | {"PATH": path}, "text": True}
    done = subprocess.run([*command.split(), *map(str, more)], capture_output=True, **launch)
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
    return done.stdout


def typescript_fetch(folder):
    run(folder, "openapi-generator-cli generate -i openapi.json -g typescript-fetch -o generated")
    run(folder, "npm install --prefix . --no-audit --no-fund", TYPESCRIPT)
    options = "--strict --target es2022 --module commonjs --outDir built"
    run(folder, f"node_modules/.bin/tsc {options} with_typescript_fetch.ts")
    return "node built/with_typescript_fetch.js"


def python(folder):
    run(folder, "openapi-generator-cli generate -i openapi.json -g python -o .")
    run(folder, "pip install --quiet --no-compile --requirement requirements.txt")
    return "python with_python.py"


def openapi_python_client(folder):
    (folder / "config.json").write_text('{"post_hooks": []}')
    options = "--path openapi.json --config config.json --meta none --output-path generated"
    run(folder, f"openapi-python-client generate --fail-on-warning {options}")
    return "python with_openapi_python_client.py"


@pytest.fixture(scope="module")
def generators(tmp_path_factory):
    folder = tmp_path_factory.mktemp("generators")
    subprocess.run([sys.executable, "-m", "venv", folder / "venv"], check=True)
    run(folder, "pip install --quiet --no-compile", *GENERATORS)
    return folder / "venv"


@pytest.mark.parametrize("generate", [typescript_fetch, python, openapi_python_client])
def test_a_generated_client_uploads_trains_predicts_and_downloads(
    live, generators, generate, tmp_path
):
    shutil.copytree(Path(__file__).with_name("clients"), tmp_path, dirs_exist_ok=True)
    (tmp_path / "venv").symlink_to(generators)
    (tmp_path / "openapi.json").write_bytes(live.get("/openapi.json").content)
    site = generate.__name__

    seen = json.loads(run(tmp_path, generate(tmp_path), live.base_url, site, LOG))

    answer = live.post("/predict", json={"site": site, "distance_m": 300, "charge_kg": 120}).json()
    assert seen["model_id"] == finish(live, seen["job_id"])["model_id"]
    assert (answer["source"], seen["upper_mm_s"]) == ("model", answer["upper_mm_s"])
    assert seen["compared"] == 1
    assert len(seen["records"].splitlines()) - 1 == seen["previewed"] > 50
    if generate is not openapi_python_client:
        assert seen["unchanged"] == live.get(f"/sites/{site}").json()["readings"]
        assert seen["reading"] == ["B 7", 4.1, {}]
    asked = {"site": site, "distances_m": [200, 400], "limits_mm_s": [5]}
    table = live.post("/charge-table?format=csv", json=asked).text
    assert seen["table"].lstrip("\ufeff") == table.lstrip("\ufeff")
