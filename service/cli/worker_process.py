"""Start a worker. It is a program of its own, which the service never imports."""

import logging
import os
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn

from service.settings import Settings

# -P keeps the working directory, which may have a `workers` of its own, off the import path.
_COMMAND = [sys.executable, "-P", "-m", "workers"]
_STOP_S = 10

log = logging.getLogger(__name__)


def become_worker(settings: Settings) -> NoReturn:
    os.execve(sys.executable, _COMMAND, os.environ | settings.environment())


@contextmanager
def supervised_worker(settings: Settings) -> Iterator[None]:
    """A worker for the length of the block, replaced if it dies. It never outlives this process."""
    stopping = threading.Event()

    def supervise() -> None:
        while not stopping.is_set():
            _run_until(stopping, settings)

    supervisor = threading.Thread(target=supervise, daemon=True)
    supervisor.start()
    try:
        yield
    finally:
        stopping.set()
        supervisor.join()


def _run_until(stopping: threading.Event, settings: Settings) -> None:
    with subprocess.Popen(
        [*_COMMAND, "--until-stdin-closes"],
        stdin=subprocess.PIPE,
        env=os.environ | settings.environment(),
        process_group=0,  # Ctrl-C reaches only the API, which stops the worker in good order.
    ) as worker:
        while not stopping.wait(1):
            if worker.poll() is not None:
                log.error("The worker died; starting another", extra={"status": worker.returncode})
                return
        worker.terminate()
        try:
            worker.wait(_STOP_S)
        except subprocess.TimeoutExpired:
            worker.kill()
