import psutil
import pytest

from tests.support.servers import eventually
from tests.support.sites import ENDLESS, look, submit, upload
from workers import slots


@pytest.mark.slow
@pytest.mark.parametrize("settings", ["sqlite"], indirect=True)
def test_an_idle_worker_keeps_two_runners_however_many_slots_it_has(
    client, settings, database, monkeypatch
):
    def runners():
        return len(set(psutil.Process().children()) - others)

    monkeypatch.setattr(slots, "SPARE_S", 0)
    others = set(psutil.Process().children())
    large = settings.model_copy(update={"worker_slots": 64, "job_processes": 1})
    worker = slots.Slots(large, database)
    try:
        assert runners() == 2
        dataset_id = upload(client)
        jobs = [submit(client, dataset_id, ENDLESS) for _ in range(3)]
        eventually(lambda: worker.wake() or runners() == 3)
        assert {look(client, job_id)["status"] for job_id in jobs} == {"running"}
        for job_id in jobs:
            client.post(f"/jobs/{job_id}/cancel")
        eventually(lambda: worker.tend_runners() or runners() == 2)
    finally:
        worker.stop()
    assert runners() == 0
