"""Real processes, killed and frozen while they hold jobs."""

import contextlib
import signal
from collections import Counter

import psutil
import pytest
import sqlalchemy as sa

from service.db.jobs import UNFINISHED, JobRow
from service.db.registry import ModelRow
from service.jobs.broker import TASK_NAME, celery_app
from tests.support.deployment import freeze
from tests.support.servers import eventually
from tests.support.sites import ENDLESS, finish, look, submit, upload

pytestmark = pytest.mark.slow

LONG = {**ENDLESS, "options": {"population": 50, "iterations": 400}, "choose": "never"}
"""Long enough to be caught running."""


def runners(worker):
    return psutil.Process(worker.pid).children()


class Storm:
    """One API and one worker, with a steady supply of jobs."""

    def __init__(self, deployment):
        self.deployment = deployment
        self.api = deployment.serve("--no-worker")
        self.worker = deployment.start("worker")
        self.dataset_id = upload(self.api.client)
        self.accepted = []

    def send(self, count, *settings):
        client = self.api.client
        self.accepted += [submit(client, self.dataset_id, *settings) for _ in range(count)]
        return self.accepted[-1]

    def look(self, job_id):
        return look(self.api.client, job_id)

    def await_messages(self, job_id, count):
        """Workers find jobs without the broker too, so only their log shows that it works."""
        line = f'"Woken", "job_id": "{job_id}"'
        eventually(lambda: self.deployment.log.read_text().count(line) == count)

    @contextlib.contextmanager
    def mid_job(self):
        """Strike while a job is running, with more before and after it. Yields that job's id."""
        self.send(20)
        job_id = self.send(1, LONG)
        eventually(lambda: self.look(job_id)["status"] == "running")
        yield job_id
        self.send(20)
        finish(self.api.client, job_id)


def kill_runners(storm):
    with storm.mid_job() as job_id:
        for runner in runners(storm.worker):
            runner.kill()
    assert storm.look(job_id)["attempts"] >= 2


def kill_worker(storm):
    with storm.mid_job() as job_id:
        family = psutil.Process(storm.worker.pid).children(recursive=True)
        storm.worker.kill()
        storm.worker = storm.deployment.start("worker")
        eventually(lambda: not set(family) & set(storm.deployment.processes()))
    assert storm.look(job_id)["attempts"] >= 2


def freeze_worker_past_its_lease(storm):
    with storm.mid_job() as job_id:
        frozen = storm.worker
        # Frozen while holding SQLite's one write lock, it would simply hold everyone up.
        with storm.deployment.database.write() as session:
            session.execute(sa.select(1))
            freeze(frozen)
        storm.worker = storm.deployment.start("worker")
        finish(storm.api.client, job_id)
        frozen.send_signal(signal.SIGCONT)
    assert storm.look(job_id)["attempts"] >= 2


def kill_api(storm):
    with storm.mid_job():
        storm.api.process.kill()
        storm.api = storm.deployment.serve("--no-worker")


def repeat_messages(storm):
    with storm.mid_job() as job_id, celery_app(storm.deployment.settings) as app:
        for named in [job_id] * 10 + storm.accepted[:20] + ["no such job"]:
            app.send_task(TASK_NAME, [named])
    storm.await_messages(job_id, 11)


def restart_redis_empty(storm, server):
    with storm.mid_job():
        server.stop()
        finish(storm.api.client, storm.send(5))
        assert storm.api.client.get("/health/ready").json()["broker"] is False
        server.start()
    storm.await_messages(storm.send(1), 1)


def restart_postgres(storm, server):
    with storm.mid_job():
        server.stop()
        assert storm.api.client.post("/jobs", json={"dataset_id": "any"}).status_code == 503
        server.start()


def test_through_every_fault_each_accepted_job_makes_exactly_one_model(deployment, request):
    storm = Storm(deployment)
    for fault in (kill_runners, kill_worker, freeze_worker_past_its_lease, kill_api):
        fault(storm)
    repeat_messages(storm)
    if deployment.settings.broker_url:
        postgres, redis_server = request.getfixturevalue("servers")
        restart_redis_empty(storm, redis_server)
        restart_postgres(storm, postgres)

    def rows(statement):
        with deployment.database.read() as session:
            return session.execute(statement).all()

    eventually(lambda: not rows(sa.select(JobRow.id).where(JobRow.status.in_(UNFINISHED))))
    deployment.stop()
    jobs = rows(sa.select(JobRow.id, JobRow.model_id, JobRow.status))
    made = sa.select(ModelRow.job_id, ModelRow.id, ModelRow.version)
    models = rows(made.where(ModelRow.job_id.is_not(None)))
    assert len(storm.accepted) >= 200
    assert Counter(job.status for job in jobs) == {"succeeded": len(storm.accepted)}
    assert sorted(model.job_id for model in models) == sorted(storm.accepted)
    assert {job[:2] for job in jobs} == {model[:2] for model in models}
    assert len({model.version for model in models}) == len(models)


def test_a_job_that_always_crashes_or_overruns_fails_and_the_worker_carries_on(deployment):
    client = deployment.serve("--no-worker").client
    limits = {"PPVCAST_WORKER_SLOTS": "1", "PPVCAST_JOB_DEADLINE_S": "10"}
    worker = deployment.start("worker", **limits)
    dataset_id = upload(client)

    crashing = submit(client, dataset_id, ENDLESS)
    for attempt in (1, 2, 3):
        eventually(lambda number=attempt: look(client, crashing)["attempts"] == number)
        runners(worker)[0].kill()
    job = look(client, crashing, wait=100)
    assert (job["status"], job["attempts"], job["error"]["code"]) == ("failed", 3, "crashed")
    assert "killed by signal 9" in job["error"]["message"]

    job = look(client, submit(client, dataset_id, ENDLESS), wait=100)
    assert (job["status"], job["error"]["code"]) == ("failed", "deadline_exceeded")
    finish(client, submit(client, dataset_id))
