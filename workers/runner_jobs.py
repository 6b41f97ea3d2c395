"""What a runner does. It reads the database, and leaves all writing to the worker."""

import copyreg
import logging
import time
from concurrent.futures.process import BrokenProcessPool
from multiprocessing.connection import Connection

from service.core.base import Notice
from service.core.errors import Refusal
from service.core.learners.warm_up import EVERY_SEARCH, rehearse
from service.core.training.report_builder import Trained
from service.db.database import OUTAGES, Database
from service.settings import Settings
from service.training.handlers import perform
from workers.pool import Pool
from workers.runner import Crash, Interruption, Outcome

_IDLE_POOL_S = 60
# Kernels are compiled in idle moments, after the pool has had the cores to start on.
_REHEARSAL_GAP_S = 0.5
_PROGRESS_GAP_S = 0.1

log = logging.getLogger(__name__)

# A model goes to the worker as the JSON that will be stored, without what it has cached.
copyreg.pickle(Trained, lambda trained: (Trained.model_validate_json, (trained.model_dump_json(),)))


def take_jobs(settings: Settings, worker: Connection, pool: Pool, *, keeps_pool: bool) -> None:
    database = Database(settings.database, stall_s=settings.stall_s)
    unrehearsed = list(EVERY_SEARCH) if keeps_pool else []
    while True:
        while unrehearsed and not worker.poll(_REHEARSAL_GAP_S):
            rehearse(unrehearsed.pop(0))
        if not keeps_pool and not worker.poll(_IDLE_POOL_S):
            pool.close()
        worker.send(_attempt(database, worker.recv(), pool, worker))


def _attempt(database: Database, job_id: str, pool: Pool, worker: Connection) -> Outcome:
    last_sent = time.monotonic()

    def progress(fraction: float) -> None:
        nonlocal last_sent
        if time.monotonic() - last_sent >= _PROGRESS_GAP_S:
            last_sent = time.monotonic()
            worker.send(float(fraction))

    try:
        return perform(database, job_id, pool.map, progress)
    except Refusal as refusal:
        return Notice(code=refusal.code, message=refusal.message)
    except OUTAGES:
        return Interruption()
    except BrokenProcessPool:
        return Crash("one of its training processes died")
    except MemoryError:
        return Crash("it ran out of memory")
    except Exception as error:
        log.exception("The job failed", extra={"job_id": job_id})
        message = f"The job failed with {type(error).__name__}. The worker's log has the cause."
        return Notice(code="internal_error", message=message)
