"""The Celery side of a worker."""

import contextlib
import logging
import sqlite3
import threading
from pathlib import Path

from kombu.transport import sqlalchemy as embedded

from service.jobs.broker import TASK_NAME, celery_app
from service.settings import Settings
from workers.slots import Slots

# Passing this as a transport option crashes the worker.
embedded.Transport.polling_interval = 0.1

log = logging.getLogger(__name__)


def consume(settings: Settings, slots: Slots) -> None:
    """Start Celery in a thread that may be abandoned, since a lost message loses no job."""
    app = celery_app(settings)
    # The pool's threads look tasks up in the default app, and fail in silence if it lacks them.
    app.set_default()
    app.conf.update(
        broker_connection_max_retries=None,
        broker_connection_retry_on_startup=True,
        broker_channel_error_retry=True,
        # Take a message only when a slot is free. The embedded broker cannot, and need not.
        worker_disable_prefetch=settings.broker_url is not None,
        worker_prefetch_multiplier=0,
        worker_enable_remote_control=False,
        worker_cancel_long_running_tasks_on_connection_loss=False,
    )

    def run_jobs(job_id: str) -> None:
        """Jobs are taken in the queue's order, whichever one the message names."""
        log.debug("Woken", extra={"job_id": job_id})
        slots.work()

    app.task(run_jobs, name=TASK_NAME, shared=False)
    worker = app.WorkController(
        pool="threads",
        concurrency=settings.worker_slots,
        without_gossip=True,
        without_mingle=True,
        without_heartbeat=True,
    )
    threading.Thread(target=worker.start, name="celery", daemon=True).start()


def delete_delivered(broker_file: Path) -> None:
    """The embedded broker never does so itself. If it is busy or new, the next call will."""
    with (
        contextlib.suppress(sqlite3.OperationalError),
        contextlib.closing(sqlite3.connect(broker_file, 0.1, isolation_level=None)) as connection,
    ):
        connection.execute("DELETE FROM kombu_message WHERE NOT visible")
