"""Processes that stop without dying, and failures that would otherwise go unseen."""

import contextlib
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
import sqlalchemy as sa

from service.db.migrate import migrate
from service.db.registry import SiteRow
from tests.support.deployment import freeze
from tests.support.servers import eventually
from tests.support.sites import ENDLESS, QUICK, finish, look, submit, upload

pytestmark = pytest.mark.slow


def on_servers(test):
    choice = pytest.mark.parametrize("deployment", ["servers"], indirect=True)
    return pytest.mark.servers(choice(test))


def backends(deployment, condition):
    counted = "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database()"
    with deployment.database.read() as session:
        return session.scalar(sa.text(f"{counted} AND {condition}"))


@contextlib.contextmanager
def holding(deployment, site):
    with deployment.database.write() as session:
        session.get_one(SiteRow, site, with_for_update={"key_share": True})
        yield


def freeze_while_it_holds_the_site(deployment, api, threads, choice):
    with holding(deployment, "quarry"):
        reply = threads.submit(api.client.put, "/sites/quarry/model", json=choice)
        eventually(lambda: backends(deployment, "wait_event_type = 'Lock'"))
        freeze(api.process)
    return reply


@on_servers
def test_an_api_frozen_with_a_sites_lock_holds_up_no_other_site_and_no_revocation(deployment):
    secret, doomed = (
        deployment.run("keys", "create", name, "--scope", "admin").stdout.strip()
        for name in ("kept", "doomed")
    )
    # Nothing here times out, so what works does so while the lock is still held.
    frozen, other = (deployment.serve(PPVCAST_STALL_S="600") for _ in range(2))
    deployment.start("worker", PPVCAST_STALL_S="600")
    for api in (frozen, other):
        api.client.headers["Authorization"] = f"Bearer {secret}"
    client = other.client
    dataset_id = upload(client)
    choice = {"model_id": finish(client, submit(client, dataset_id))["model_id"]}
    with ThreadPoolExecutor(91) as threads:
        try:
            replies = [freeze_while_it_holds_the_site(deployment, frozen, threads, choice)]
            for _ in range(60):
                replies.append(threads.submit(client.put, "/sites/quarry/model", json=choice))
            for _ in range(30):
                threads.submit(client.post, "/jobs", json={"site": "quarry", **QUICK})
            eventually(lambda: backends(deployment, "wait_event_type = 'Lock'") >= 3)
            held_up = submit(client, dataset_id)

            finish(client, submit(client, upload(client, "neighbour")))
            deployment.run("keys", "revoke", deployment.run("keys", "list").stdout.split()[-5])
            revoked = {"Authorization": f"Bearer {doomed}"}
            eventually(lambda: client.get("/sites", headers=revoked).status_code == 401)
            assert not any(reply.done() for reply in replies)
        finally:
            frozen.process.send_signal(signal.SIGCONT)
    assert {reply.result().status_code for reply in replies} == {200}
    finish(client, held_up)


@on_servers
def test_a_frozen_api_loses_its_lock_and_those_who_waited_were_told_to_retry(deployment):
    frozen, other = (deployment.serve(PPVCAST_STALL_S=seconds) for seconds in ("6", "1"))
    upload(other.client)
    choice = {"model_id": other.client.get("/models").json()["items"][0]["id"]}
    with ThreadPoolExecutor(1) as thread:
        try:
            undone = freeze_while_it_holds_the_site(deployment, frozen, thread, choice)
            reply = other.client.put("/sites/quarry/model", json=choice)
            assert (reply.status_code, reply.json()["code"]) == (503, "busy")
            eventually(lambda: other.client.put("/sites/quarry/model", json=choice).is_success)
        finally:
            frozen.process.send_signal(signal.SIGCONT)
    assert undone.result().status_code == 503
    assert frozen.client.put("/sites/quarry/model", json=choice).is_success


FREEZES_WHILE_SENDING = """
import os, signal, sys
from service.db.database import Database

with Database(sys.argv[1]).write() as session:
    cursor = session.connection().connection.cursor()
    cursor.execute("UPDATE sites SET revision = revision + 1")
    with cursor.copy("COPY workers FROM STDIN"):
        os.kill(os.getpid(), signal.SIGSTOP)
"""


@on_servers
def test_a_process_frozen_in_the_middle_of_a_statement_loses_its_lock_too(deployment):
    client = deployment.serve().client
    dataset_id = upload(client)
    command = [sys.executable, "-c", FREEZES_WHILE_SENDING, deployment.settings.database]
    with subprocess.Popen(command) as frozen:
        try:
            eventually(lambda: psutil.Process(frozen.pid).status() == psutil.STATUS_STOPPED)
            deployment.start("worker", PPVCAST_STALL_S="2")
            finish(client, submit(client, dataset_id))
        finally:
            frozen.kill()


@on_servers
def test_with_every_connection_taken_health_says_so_and_keys_are_still_read(deployment):
    secret = deployment.run("keys", "create", "all", "--scope", "admin").stdout.strip()
    client = deployment.serve(PPVCAST_STALL_S="600").client
    client.headers["Authorization"] = f"Bearer {secret}"
    with ThreadPoolExecutor(50) as threads, deployment.database.write() as session:
        session.execute(sa.text("LOCK TABLE jobs"))
        for _ in range(50):
            threads.submit(client.get, "/jobs")
        eventually(lambda: backends(deployment, "wait_event_type = 'Lock'") >= 20)
        assert client.get("/health/ready").status_code == 503
        deployment.run("keys", "revoke", deployment.run("keys", "list").stdout.split()[0])
        eventually(lambda: client.get("/limits").status_code == 401, timeout=10)


@pytest.mark.parametrize("deployment", ["embedded"], indirect=True)
@pytest.mark.parametrize("victim", ["runner", "pool"])
def test_a_frozen_training_process_is_replaced_within_a_lease_or_so(deployment, victim):
    client = deployment.serve("--no-worker").client
    worker = deployment.start("worker", PPVCAST_WORKER_SLOTS="1", PPVCAST_JOB_PROCESSES="2")
    job_id = submit(client, upload(client), ENDLESS)
    eventually(lambda: look(client, job_id)["status"] == "running")
    (runner,) = psutil.Process(worker.pid).children()
    eventually(lambda: len(runner.children()) == 3)
    time.sleep(deployment.settings.lease_s * 1.5)
    assert look(client, job_id)["attempts"] == 1

    family = {runner, *runner.children()}
    for process in family if victim == "runner" else runner.children():
        process.suspend()
    eventually(lambda: look(client, job_id)["attempts"] == 2)
    eventually(lambda: not family & set(deployment.processes()))
    assert "the training process froze" in deployment.log.read_text()


@pytest.mark.parametrize("deployment", ["embedded"], indirect=True)
def test_a_worker_that_cannot_take_jobs_is_not_counted_as_one(deployment):
    client = deployment.serve().client
    dataset_id = upload(client)
    eventually(lambda: client.get("/health/ready").json()["status"] == "ready")
    fault = "CREATE TRIGGER fault BEFORE UPDATE ON jobs BEGIN SELECT no_such_function(); END"
    with deployment.database.write() as session:
        session.execute(sa.text(fault))
    job_id = submit(client, dataset_id)
    eventually(lambda: client.get("/health/ready").json()["status"] == "degraded")
    assert "no_such_function" in deployment.log.read_text()
    with deployment.database.write() as session:
        session.execute(sa.text("DROP TRIGGER fault"))
    finish(client, job_id)
    eventually(lambda: client.get("/health/ready").json()["status"] == "ready")


@pytest.mark.parametrize("deployment", ["embedded"], indirect=True)
def test_a_worker_starts_although_another_process_holds_the_write_lock(deployment):
    migrate(deployment.database)
    with deployment.database.write() as session:
        session.execute(sa.select(1))
        deployment.start("worker", PPVCAST_STALL_S="1")
        eventually(lambda: "Worker started" in deployment.log.read_text())


@on_servers
def test_a_worker_waits_for_its_database(deployment, servers):
    postgres, _ = servers
    postgres.stop()
    try:
        deployment.start("worker")
        eventually(lambda: "Waiting for the database" in deployment.log.read_text())
    finally:
        postgres.start()
    client = deployment.serve().client
    finish(client, submit(client, upload(client)))
