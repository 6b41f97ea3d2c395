"""The client commands against a real service."""

import csv
import json
import math
import re
import signal
import subprocess
from functools import partial
from pathlib import Path

import pytest

from tests.support.deployment import PPVCAST, Deployment
from tests.support.logs import HEADER, ROWS, as_csv
from tests.support.servers import eventually, free_port
from tests.support.sites import ENDLESS

ROOT = Path(__file__).parents[2]
LOG = ROOT / "examples" / "simulated-log.csv"
NUMBER = re.compile(r"\d+(?:\.\d+)?")


def wording_and_figures(output):
    text = re.sub(r"\b[0-9a-f]{26}\b", "ID", " ".join(output.split()))
    return NUMBER.sub("#", text), [float(number) for number in NUMBER.findall(text)]


def test_the_walkthrough_runs_as_written(run, tmp_path):
    (tmp_path / "examples").symlink_to(LOG.parent)
    manual = (ROOT / "docs" / "walkthrough.md").read_text(encoding="utf-8")
    steps = re.findall(r"```console\n\$ ppvcast (.*?)\n(.*?)```", manual, re.DOTALL)
    assert len(steps) == manual.count("$ ppvcast") == 13
    for line, printed in steps:
        wording, figures = wording_and_figures(printed)
        output = run(line, 5 if "over a limit" in printed else 0).stdout
        assert wording_and_figures(output) == (wording, pytest.approx(figures, rel=0.1))
    assert "north-pit" in Path("north-pit.html").read_text(encoding="utf-8")
    with Path("charges.csv").open() as table:
        assert {row["limit_mm_s"] for row in csv.DictReader(table)} == {"5.0", "10.0"}


def test_json_is_the_apis_reply(run, live):
    trained = json.loads(run(f"train '{LOG}' --site 'a #1?' --algorithm usbm --json").stdout)
    assert trained["model"] == live.get(f"/models/{trained['job']['model_id']}").json()
    body = {"site": "a #1?", "distance_ft": 900, "limit_in_s": 0.5, "confidence": 0.9}
    expected = live.post("/max-charge", json=body).json()
    line = "max-charge --site 'a #1?' --distance-ft 900 --limit-in-s 0.5 --confidence 0.9"
    assert json.loads(run(f"{line} --json").stdout) == expected
    assert f"At most {expected['charge_lb']:g} lb per delay at 900 ft" in run(line).stdout
    saved = json.loads(run("report --site 'a #1?' --json").stdout)
    assert saved == {"model_id": trained["model"]["id"], "file": "report.html"}
    assert run("report --site 'a #1?' -o -").stdout_bytes == Path("report.html").read_bytes()


def test_a_log_is_kept_from_the_command_line(run):
    site = "--site 'kept #1'"
    assert "71 added" in run(f"log add '{LOG}' {site}").stdout
    assert "0 added, 71 there already" in run(f"log add '{LOG}' {site}").stdout
    run(f"train {site} --algorithm usbm")
    assert "is pinned to model" in run(f"site pin {site}").stdout
    new = f"{site} --blast 'B/1' --station school --distance-m 100 --charge-kg 90"
    assert "held" in run(f"log put {new} --ppv-mm-s 0.1").stdout
    assert "far quieter" in run(f"log list {site} --status held").stdout
    assert "1 held" in run("site list").stdout
    assert "Settled 1" in run(f"log confirm {site}").stdout
    run(f"log withdraw 72 {site} --reason Wrong")
    (reading,) = json.loads(run(f"log list {site} --blast 'b/1' --json").stdout)["items"]
    assert (reading["station"], reading["status"], reading["reason"]) == (
        "School",
        "withdrawn",
        "Wrong",
    )
    assert "at 5.0, 7.0" in run(f"site station School {site} --x-m 5 --y-m 7").stdout
    assert "pinned to the USBM law" in run(f"site rollback {site}").stdout
    assert "retrains as readings arrive" in run(f"site unpin {site}").stdout
    run(f"site delete {site} --yes")
    run(f"site show {site}", 1)


def test_a_fallback_warns_on_standard_error(run):
    result = run("predict --distance-m 500 --charge-kg 100")
    assert f"{1140 * (500 / math.sqrt(100)) ** -1.6:.4g} mm/s" in result.stdout
    assert "AS 2187.2" in result.stderr
    assert "Warning" not in result.stdout


def test_flagged_rows_can_be_left_out(run):
    Path("log.csv").write_bytes(as_csv([HEADER, *ROWS, ROWS[0]]))
    line = "train log.csv --site repeats --algorithm usbm --exclude duplicate --exclude swapped"
    assert "7 rows: 6 used, 0 censored, 1 rejected" in run(line).stdout


@pytest.mark.parametrize(
    ("line", "exit_code", "cause"),
    [
        ("predict --site nowhere --distance-m 1 --charge-kg 1", 1, "nowhere"),
        ("predict --distance-m nan --charge-kg 1", 1, "distance_m"),
        ("predict --distance-m 0 --charge-kg 1", 1, "greater than"),
        ("predict --distance-m 1 --charge-kg 1 --no-fallback", 1, "`fallback` is false"),
        ("charge-table", 1, "limits_mm_s"),
        ("report --model-id none", 1, "no model"),
        ("predict --feature gsi", 2, "NAME=VALUE"),
        ("predict --url localhost:8000", 2, "http://"),
        ("predict --api-key clé", 2, "--api-key"),
        ("report", 2, "--site"),
        ("train missing.csv --site pit", 2, "missing.csv"),
    ],
)
def test_each_kind_of_failure_has_its_exit_code(run, line, exit_code, cause):
    result = run(line, exit_code)
    assert (result.stdout, cause in result.stderr) == ("", True), result.stderr
    assert not Path("report.html").exists()


def test_a_service_that_is_down_has_its_own_exit_code(run):
    result = run(f"predict --url http://mine:hunter2@127.0.0.1:{free_port()} --json", 3)
    assert json.loads(result.stdout)["code"] == "unreachable"
    assert "hunter2" not in result.output


def test_a_failed_job_says_why(run):
    Path("log.csv").write_bytes(as_csv([HEADER, *[[n, "A", 300, 100, n] for n in range(1, 9)]]))
    result = run("train log.csv --site flat --algorithm general --json", 4)
    assert json.loads(result.stdout)["code"] == "no_variation"


@pytest.mark.slow
def test_ctrl_c_cancels_the_job(live):
    options = [f"--option={name}={value}" for name, value in ENDLESS["options"].items()]
    line = [
        PPVCAST,
        "train",
        LOG,
        "--site=halted",
        "--algorithm=pso-ann",
        "--recipe=paper",
        *options,
    ]
    # A shell starts background jobs with Ctrl-C ignored, and their children inherit that.
    heed_ctrl_c = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen([*line, f"--url={live.base_url}"], preexec_fn=heed_ctrl_c) as process:
        try:
            eventually(lambda: live.get("/jobs?site=halted&status=running").json()["items"])
        finally:
            process.send_signal(signal.SIGINT)
    assert process.returncode == 130
    assert live.get("/jobs?site=halted").json()["items"][0]["status"] == "cancelled"


@pytest.mark.slow
def test_the_key_comes_from_the_environment(tmp_path):
    with Deployment(tmp_path) as deployment:
        key = re.search(r"ppv_\S+", deployment.run("keys", "create", "design").stdout)[0]
        url = str(deployment.serve().client.base_url)
        line = ("predict", "--distance-m=500", "--charge-kg=100", f"--url={url}")
        assert deployment.run(*line).returncode == 1
        assert deployment.run(*line, PPVCAST_API_KEY=key).returncode == 0
