import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from click.testing import CliRunner

from service.cli.main import main
from tests.support.deployment import Deployment
from tests.support.servers import eventually, free_port
from tests.support.sites import ENDLESS, look, submit, upload


def test_help_imports_nothing_heavy():
    script = "import sys, service.cli.main; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"numpy", "pydantic", "sqlalchemy", "fastapi", "celery", "httpx"} & set(loaded)


def test_what_stops_a_start_is_told_in_a_line_without_the_password(tmp_path):
    def error(**environment):
        result = CliRunner().invoke(main, ["keys", "list", "--data-dir", tmp_path], env=environment)
        assert (result.exit_code, result.output.count("\n")) == (1, 1), result.output
        assert "hunter2" not in result.output
        return result.output

    nothing_there = f"postgresql://mine:hunter2@127.0.0.1:{free_port()}/mine"
    assert "not answering" in error(PPVCAST_DATABASE_URL=nothing_there)
    assert "PPVCAST_DATABASE_URL" in error(PPVCAST_DATABASE_URL="mysql://mine:hunter2@db/mine")
    assert "PPVCAST_WORKER_SLOTS" in error(PPVCAST_WORKER_SLOTS="0")


@pytest.mark.slow
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_stopped_service_leaves_no_process_and_hands_its_job_back(tmp_path, stop):
    with Deployment(tmp_path) as deployment, ThreadPoolExecutor(1) as thread:
        api = deployment.serve()
        job_id = submit(api.client, upload(api.client), ENDLESS)
        held = thread.submit(look, api.client, job_id, wait=100)
        eventually(lambda: look(api.client, job_id)["status"] == "running")
        api.process.send_signal(stop)
        eventually(lambda: not deployment.processes())
        if stop != signal.SIGKILL:
            assert (api.process.wait(), held.result()["status"]) == (0, "running")
        assert look(deployment.serve("--no-worker").client, job_id)["status"] == "queued"
        assert "Traceback" not in deployment.log.read_text()


@pytest.mark.slow
def test_the_consoles_address_is_printed_first(tmp_path):
    with Deployment(tmp_path) as deployment:
        api = deployment.serve()
        address = deployment.log.read_text().removeprefix("The console is at ").split(",")[0]
        assert address == f"http://127.0.0.1:{api.port}/console"
        assert api.client.get("/", follow_redirects=True).url == address


@pytest.mark.slow
def test_a_dead_worker_is_replaced_and_training_gives_way(tmp_path):
    with Deployment(tmp_path, low_priority=True, worker_slots=1, job_processes=1) as deployment:
        api = deployment.serve()

        def named(word):
            return [process for process in deployment.processes() if word in process.cmdline()]

        (worker,) = eventually(lambda: named("workers"))
        worker.kill()
        (successor,) = eventually(lambda: [new for new in named("workers") if new != worker])
        eventually(lambda: [runner.nice() for runner in successor.children()] == [10])
        assert successor.nice() < 10
        assert api.client.get("/health/live").is_success
