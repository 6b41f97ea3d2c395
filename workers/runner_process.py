"""How a runner starts. It loads side by side with its pool, so that the first job waits least."""

import os
import sys
from multiprocessing.connection import Connection

from service.logs import configure_logging
from service.settings import Settings
from workers.pool import Pool, exit_after, loading

# Requests get nine tenths of a contested core, and training never starves. The pool inherits it.
_NICENESS = 10
_HEAD_START_S = 3


def main(descriptor: int, *, keeps_pool: bool) -> None:
    """Only a worker's first runner keeps an idle pool: one for each would waste memory."""
    settings = Settings()
    configure_logging(settings.log_level)
    if settings.low_priority:
        os.nice(_NICENESS)
    exit_after(lambda: os.read(sys.stdin.fileno(), 1))
    os.set_inheritable(descriptor, False)
    worker = Connection(descriptor)
    pool = Pool(settings.job_processes)
    try:
        if keeps_pool:
            pool.warm_up()
        else:
            # Unless it is given a job, this runner leaves the cores to the first for a while.
            worker.poll(_HEAD_START_S)
        with loading():
            from workers.runner_jobs import take_jobs
        take_jobs(settings, worker, pool, keeps_pool=keeps_pool)
    except (EOFError, ConnectionError):
        os._exit(1)
