"""What can be checked of the container files without a container engine."""

import os
import subprocess
from pathlib import Path

import pytest
import yaml

pytestmark = pytest.mark.servers


def compose_config(folder, variables):
    (folder / ".env").write_text(variables)
    command = ["docker-compose", "--env-file", folder / ".env", "config"]
    launch = {"cwd": Path(__file__).parents[1], "env": {"PATH": os.environ["PATH"]}}
    return subprocess.run(command, capture_output=True, text=True, **launch)


def test_there_is_no_default_password(tmp_path):
    result = compose_config(tmp_path, "")
    assert (result.returncode != 0, "POSTGRES_PASSWORD" in result.stderr) == (True, True)


def test_only_the_api_publishes_a_port(tmp_path):
    result = compose_config(tmp_path, "POSTGRES_PASSWORD=for-this-test")
    assert result.returncode == 0, result.stderr
    services = yaml.safe_load(result.stdout)["services"]
    assert set(services) == {"api", "worker", "postgres", "redis"}
    assert [name for name, service in services.items() if "ports" in service] == ["api"]
