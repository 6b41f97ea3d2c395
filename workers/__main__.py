"""A worker process. `ppvcast worker` and `ppvcast serve` start it, on a migrated database."""

import contextlib
import logging
import os
import signal
import sys
import threading
import time

from service.db.base import new_id
from service.db.database import OUTAGES, Database
from service.db.postgresql import end_stalled_writers
from service.health.operations import forget_worker, report_worker
from service.jobs.leases import requeue_expired
from service.logs import configure_logging
from service.settings import Settings
from workers.consumer import consume, delete_delivered
from workers.slots import ROUNDS_IN_A_LEASE, Slots

SWEEP_S = 0.25

log = logging.getLogger("workers")


def main() -> None:
    settings = Settings()
    configure_logging(settings.log_level)
    signals: list[int] = []
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda received, _: signals.append(received))
    if "--until-stdin-closes" in sys.argv:
        threading.Thread(target=_stop_with_parent, daemon=True).start()

    database = Database(settings.database, stall_s=settings.stall_s)
    slots = Slots(settings, database)
    worker_id = new_id()
    try:
        consume(settings, slots)
        log.info("Worker started", extra={"worker_id": worker_id, "slots": settings.worker_slots})
        next_round, was_up = 0.0, True
        while not signals:
            if time.monotonic() >= next_round:
                slots.tend_runners()
                # After an outage, living workers get a round in which to renew their leases.
                was_up = _sweep(settings, database, worker_id, slots, requeue=was_up)
                next_round = time.monotonic() + settings.lease_s / ROUNDS_IN_A_LEASE
            # This finds the jobs whose message was lost, or went to a busy worker.
            slots.wake()
            time.sleep(SWEEP_S)
    finally:
        slots.stop()
    with contextlib.suppress(*OUTAGES), database.write() as session:
        forget_worker(session, worker_id)
    database.close()
    log.info("Worker stopped", extra={"worker_id": worker_id})
    os._exit(0)  # Celery's thread would otherwise be handed messages as Python shuts down.


def _sweep(
    settings: Settings, database: Database, worker_id: str, slots: Slots, *, requeue: bool
) -> bool:
    """Whether the database answered."""
    if settings.broker_file:
        delete_delivered(settings.broker_file)
    try:
        with database.write() as session:
            for pid in () if database.file else end_stalled_writers(session, settings.stall_s):
                log.warning("Ended the transaction of a frozen process", extra={"backend": pid})
        with database.write() as session:
            if slots.can_take_jobs:
                report_worker(session, worker_id, settings.lease_s)
            else:
                forget_worker(session, worker_id)
        for job_id in requeue_expired(database) if requeue else ():
            log.warning("The job's lease ran out", extra={"job_id": job_id})
    except OUTAGES as error:
        log.warning("The database is not answering", extra={"error": str(error)})
        return False
    return True


def _stop_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)
    os.kill(os.getpid(), signal.SIGTERM)


if __name__ == "__main__":
    main()
