import shlex

import pytest
from click.testing import CliRunner

from service.cli.main import main


@pytest.fixture
def run(live, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(line, exit_code=0):
        environment = {"PPVCAST_URL": str(live.base_url)}
        result = CliRunner().invoke(
            main, shlex.split(line), env=environment, catch_exceptions=False
        )
        assert result.exit_code == exit_code, result.output
        return result

    return run
