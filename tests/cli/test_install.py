"""What a user gets who installs ppvcast and never sees the checkout."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.deployment import Deployment
from tests.support.servers import eventually

pytestmark = pytest.mark.slow

CHECKOUT = Path(__file__).parents[2]


def run(*command):
    subprocess.run(command, check=True)


def from_wheel(folder, pip):
    """The steps of the Dockerfile."""
    run(pip, "wheel", "--quiet", "--no-deps", "--wheel-dir", folder, CHECKOUT)
    run(pip, "install", "--quiet", "-r", CHECKOUT / "requirements.txt", *folder.glob("*.whl"))


def from_git(folder, pip):
    run(pip, "install", "--quiet", f"git+{CHECKOUT.as_uri()}")


@pytest.mark.parametrize("install", [from_wheel, from_git])
def test_an_installed_service_trains_the_demo_and_prints_a_request_that_works(tmp_path, install):
    run(sys.executable, "-m", "venv", tmp_path / "venv")
    install(tmp_path, tmp_path / "venv/bin/pip")
    with Deployment(tmp_path, program=tmp_path / "venv/bin/ppvcast") as deployment:
        client = deployment.serve("--demo").client
        printed = eventually(lambda: re.search(r"curl .*\n", deployment.log.read_text()), 300)
        _, url, _, header, _, body = shlex.split(printed[0])
        answer = client.post(url, headers=[header.split(": ")], content=body).json()
        assert answer["source"] == "model"
        assert [warning["code"] for warning in answer["warnings"]] == ["simulated_data"]
        for path in (f"/models/{answer['model_id']}/report", "/limits", "/docs", "/openapi.json"):
            assert client.get(path).is_success, path

        deployment.stop()
        client = deployment.serve("--demo").client
        eventually(lambda: deployment.log.read_text().count("curl ") == 2)
        assert len(client.get("/jobs").json()["items"]) == 1
