"""A site's log and its automatic retraining, while the processes around them fail."""

import contextlib
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from itertools import groupby
from operator import itemgetter

import httpx
import psutil
import pytest
import sqlalchemy as sa

from service.core.simulation import simulate_site
from service.db.jobs import UNFINISHED, JobRow
from service.db.log import ReadingRow
from service.db.registry import ModelRow, SiteRow
from tests.support.deployment import freeze
from tests.support.quarry import as_records
from tests.support.servers import eventually
from tests.support.site_log import GROUND, LoggedSite
from tests.support.sites import QUICK, finish, look

pytestmark = pytest.mark.slow

RECORDS = as_records(simulate_site(1, blasts=400, ground=GROUND), "blast")
BLASTS = [list(readings) for _, readings in groupby(RECORDS, itemgetter("blast_id"))]
FIRST = 40


class Feed:
    """Sends each blast through two APIs at once, and again until each has answered 200."""

    def __init__(self, deployment):
        self.deployment = deployment
        self.apis = [deployment.serve("--no-worker") for _ in range(2)]
        self.worker = deployment.start("worker")
        self.site = LoggedSite(self.apis[1].client)
        self.sent = FIRST
        self.site.add([record for blast in BLASTS[:FIRST] for record in blast])
        finish(self.site.client, self.site.ask("/jobs", **QUICK)["id"])

    def send(self):
        blast, self.sent = BLASTS[self.sent], self.sent + 1

        def deliver(number):
            reply = self.apis[number].client.post("/sites/pit/readings", json={"records": blast})
            assert reply.status_code in {200, 503}, reply.text
            return reply.is_success

        def insist(number):
            eventually(lambda: deliver(number), ignoring=httpx.TransportError)

        with ThreadPoolExecutor(2) as threads:
            list(threads.map(insist, (0, 1)))
        assert len(self.retraining()) <= 1

    @contextlib.contextmanager
    def flowing(self):
        """Blasts arrive before, during and after the block."""
        done = threading.Event()

        def flow():
            while not done.wait(0.1):
                self.send()

        self.send()
        with ThreadPoolExecutor(1) as thread:
            flowed = thread.submit(flow)
            try:
                before = self.sent
                eventually(lambda: self.sent > before or flowed.done())
                yield
            finally:
                done.set()
        flowed.result()
        self.send()

    @contextlib.contextmanager
    def mid_retraining(self):
        """The worker holds a retraining job, which its stopped runners cannot finish."""
        eventually(lambda: not self.retraining())
        for runner in psutil.Process(self.worker.pid).children():
            runner.suspend()
        self.send()
        ((job_id,),) = self.retraining()
        eventually(lambda: look(self.site.client, job_id)["attempts"])
        yield
        self.send()
        assert finish(self.site.client, job_id)["attempts"] >= 2

    def rows(self, statement):
        def read():
            with self.deployment.database.read() as session:
                return [session.execute(statement).all()]

        return eventually(read, ignoring=sa.exc.OperationalError)[0]

    def retraining(self):
        return self.rows(sa.select(JobRow.id).where(JobRow.status.in_(UNFINISHED)))


def kill_api(feed):
    with feed.flowing():
        feed.apis[0].process.kill()
        feed.apis[0].process.wait()
        feed.deployment.serve("--no-worker", port=feed.apis[0].port)


def kill_worker(feed):
    with feed.mid_retraining():
        feed.worker.kill()
        feed.worker = feed.deployment.start("worker")


def freeze_worker_past_its_lease(feed):
    with feed.mid_retraining():
        frozen = feed.worker
        with feed.deployment.database.write() as session:
            session.execute(sa.select(1))
            freeze(frozen)
        for runner in psutil.Process(frozen.pid).children():
            runner.resume()
        feed.worker = feed.deployment.start("worker")
    # It wakes with a model of an older log, which it must not store.
    frozen.send_signal(signal.SIGCONT)


def restart_servers(feed, servers):
    with feed.flowing():
        for server in servers:
            server.stop()
            server.start()


def test_each_reading_is_logged_once_and_the_site_ends_up_trained_on_them_all(deployment, request):
    feed = Feed(deployment)
    for fault in (kill_api, kill_worker, freeze_worker_past_its_lease):
        fault(feed)
    if deployment.settings.broker_url:
        restart_servers(feed, request.getfixturevalue("servers"))
    eventually(lambda: not feed.retraining())

    sent = [(r["blast_id"], r["ppv_mm_s"]) for blast in BLASTS[: feed.sent] for r in blast]
    logged = feed.rows(sa.select(ReadingRow.blast_id, ReadingRow.ppv_mm_s))
    assert sorted(map(tuple, logged)) == sorted(sent)
    shown = feed.site.shown()
    assert shown["readings"] + shown["held"] == len(sent)
    ((position, trained),) = feed.rows(sa.select(SiteRow.log_position, SiteRow.trained_position))
    assert trained == position

    jobs = feed.rows(sa.select(JobRow.id, JobRow.model_id, JobRow.status).order_by(JobRow.id))
    made = feed.rows(sa.select(ModelRow.job_id, ModelRow.id).where(ModelRow.job_id.is_not(None)))
    assert {job.status for job in jobs} == {"succeeded"}
    assert sorted(map(tuple, made)) == [job[:2] for job in jobs]
    assert shown["model_id"] == jobs[-1].model_id
    for api in feed.apis:
        site = LoggedSite(api.client)
        eventually(lambda site=site: site.predict()["model_id"] == shown["model_id"])


def test_an_upload_whose_api_dies_halfway_leaves_nothing_and_can_be_repeated(deployment):
    def is_halfway():
        """Rows take room on disk before they are committed."""
        if file := deployment.database.file:
            return file.with_name(f"{file.name}-wal").stat().st_size > 2**21
        with deployment.database.read() as session:
            return session.scalar(sa.text("SELECT pg_relation_size('readings')")) > 2**19

    records = as_records(simulate_site(2, blasts=10_000, ground=GROUND), "blast")
    api = deployment.serve("--no-worker")
    with ThreadPoolExecutor(1) as thread:
        cut_off = thread.submit(LoggedSite(api.client).add, records)
        eventually(is_halfway)
        api.process.kill()
    assert isinstance(cut_off.exception(), httpx.TransportError)

    site = LoggedSite(deployment.serve("--no-worker").client)
    site.request("GET", status=404)
    counts = site.add(records)
    assert (counts["added"] + counts["held"], counts["unchanged"]) == (len(records), 0)
