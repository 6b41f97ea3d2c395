from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
import sqlalchemy as sa

from service.core.base import Notice
from service.db.database import OUTAGES, Database
from service.db.registry import ModelRow
from service.jobs import leases
from service.training.handlers import perform, store_result
from tests.support.servers import eventually
from tests.support.site_log import HISTORY, LoggedSite
from tests.support.sites import look, submit, upload

EXPIRED = -1
COMPARISON = {"kind": "compare", "candidates": [{"algorithm": "indian-standard"}]}


def compute(database, lease):
    return perform(database, lease.job_id, map, lambda fraction: None)


def store(database, lease, result):
    with database.write() as session:
        store_result(session, lease, result)


def versions(database):
    with database.read() as session:
        made = sa.select(ModelRow.job_id, ModelRow.version).where(ModelRow.job_id.is_not(None))
        return dict(session.execute(made).all())


def test_workers_that_claim_and_finish_together_get_distinct_jobs_and_versions(client, database):
    dataset_id = upload(client)
    ids = {submit(client, dataset_id) for _ in range(8)}
    with ThreadPoolExecutor(12) as threads:
        held = list(filter(None, threads.map(lambda _: leases.claim(database, 60), range(12))))
        assert sorted(lease.job_id for lease in held) == sorted(ids)
        result = compute(database, held[0])
        list(threads.map(lambda lease: store(database, lease, result), held + held))
    assert versions(database).keys() == ids
    assert sorted(versions(database).values()) == list(range(2, 10))


def test_a_worker_past_its_lease_can_change_nothing(client, database):
    job_id = submit(client, upload(client))
    late = leases.claim(database, EXPIRED)
    assert leases.requeue_expired(database) == [job_id]
    current = leases.claim(database, 60)
    assert leases.requeue_expired(database) == []

    result = compute(database, late)
    store(database, late, result)
    with database.write() as session:
        assert not leases.renew(session, late, 60, 0.5)
        leases.fail(session, late, Notice(code="late", message="Too late."))
        leases.hand_back(session, late)
    assert (look(client, job_id)["status"], versions(database)) == ("running", {})
    store(database, current, result)
    assert versions(database).keys() == {job_id}


def test_three_crashes_fail_a_job_but_handing_it_back_is_free(client, database):
    job_id = submit(client, upload(client))
    for _ in range(4):
        lease = leases.claim(database, 60)
        with database.write() as session:
            leases.hand_back(session, lease)
    for expected in ("queued", "queued", "failed"):
        leases.claim(database, EXPIRED)
        leases.requeue_expired(database)
        assert look(client, job_id)["status"] == expected
    assert "stopped answering" in look(client, job_id)["error"]["message"]
    assert leases.claim(database, 60) is None


def test_cancelling_and_finishing_never_both_win(client, database):
    dataset_id = upload(client)
    with ThreadPoolExecutor(1) as thread:
        for _ in range(12):
            job_id = submit(client, dataset_id)
            lease = leases.claim(database, 60)
            cancelling = thread.submit(client.post, f"/jobs/{job_id}/cancel")
            store(database, lease, compute(database, lease))
            reply = cancelling.result()
            seen = reply.status_code, look(client, job_id)["status"], job_id in versions(database)
            assert seen in {(200, "cancelled", False), (409, "succeeded", True)}


def test_a_comparison_follows_its_children_and_runs_after_the_last(client, database, run_jobs):
    dataset_id = upload(client)
    parent_id = submit(client, dataset_id, COMPARISON)
    single_id = submit(client, dataset_id)
    single, first, second = (leases.claim(database, 60) for _ in range(3))
    assert single.job_id == single_id
    children = client.get("/jobs", params={"parent_id": parent_id}).json()["items"]
    assert {child["id"] for child in children} == {first.job_id, second.job_id}

    store(database, first, compute(database, first))
    assert leases.claim(database, 60) is None
    parent = look(client, parent_id)
    assert (parent["status"], parent["progress"]) == ("running", pytest.approx(0.5, abs=0.01))
    store(database, second, compute(database, second))
    run_jobs()
    assert look(client, parent_id)["status"] == "succeeded"
    assert client.get("/sites/quarry/history").json()["items"] == []


def test_sites_take_turns_at_the_workers(client, database):
    for site, count in (("large", 5), ("small", 2), ("tiny", 1)):
        dataset_id = upload(client, site)
        for _ in range(count):
            submit(client, dataset_id)

    def take(finishes):
        lease = leases.claim(database, 60)
        if finishes:
            with database.write() as session:
                leases.succeed(session, lease)
        return look(client, lease.job_id)["site"]

    assert [take(finishes=True) for _ in range(3)] == ["large", "small", "tiny"]
    # It is the large site's turn again after the next two, but it still holds a worker.
    assert [take(finishes=False), take(finishes=True)] == ["large", "small"]
    submit(client, upload(client, "small"))
    assert [take(finishes=True) for _ in range(2)] == ["small", "large"]


def test_a_retraining_does_not_wait_for_another_sites_earlier_jobs(client, database, run_jobs):
    site = LoggedSite(client)
    site.add(HISTORY[:-3])
    site.train(run_jobs, algorithm="usbm")
    dataset_id = upload(client)
    for _ in range(3):
        submit(client, dataset_id)
    leases.claim(database, 60)
    site.add(HISTORY[-3:])
    assert look(client, leases.claim(database, 60).job_id)["kind"] == "retrain"


def test_cancelling_a_comparison_cancels_its_children(client, database):
    parent_id = submit(client, upload(client), COMPARISON)
    running = leases.claim(database, 60)
    assert client.post(f"/jobs/{parent_id}/cancel").json()["status"] == "cancelled"
    store(database, running, compute(database, running))
    children = client.get("/jobs", params={"parent_id": parent_id}).json()["items"]
    assert [child["status"] for child in children] == ["cancelled", "cancelled"]
    assert (leases.claim(database, 60), versions(database)) == (None, {})


@pytest.mark.servers
@pytest.mark.parametrize("settings", ["postgresql"], indirect=True)
def test_a_worker_frozen_inside_a_transaction_loses_its_locks(client, database, settings):
    job_id = submit(client, upload(client))
    lease = leases.claim(database, EXPIRED)

    def freeze(worker):
        with worker.write() as session:
            leases.renew(session, lease, 60, 0.5)
            assert eventually(lambda: leases.requeue_expired(database)) == [job_id]

    with closing(Database(settings.database, stall_s=0.3)) as worker, pytest.raises(OUTAGES):
        freeze(worker)
