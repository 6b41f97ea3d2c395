"""A worker's handle on a runner: a process that does one job at a time and can be killed."""

import contextlib
import os
import signal
import subprocess
import sys
from dataclasses import dataclass
from multiprocessing import Pipe

from service.core.base import Notice
from service.settings import Settings
from service.training.handlers import Result

# The parallelism is in processes. BLAS threads on top of them make training many times slower.
_ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"
)


@dataclass(frozen=True, slots=True)
class Crash:
    cause: str


@dataclass(frozen=True, slots=True)
class Interruption:
    """The job could not go on, through no fault of its own."""


Outcome = Result | Notice | Crash | Interruption
"""A `Notice` says why the job failed."""


class Runner:
    """Stays up between jobs, as starting one takes longer than a small fit."""

    def __init__(self, settings: Settings, *, keeps_pool: bool) -> None:
        self._settings = settings
        self._keeps_pool = keeps_pool
        self._start()

    def _start(self) -> None:
        self._connection, theirs = Pipe()
        # Not `-m`, or each of the pool's processes would import all that the runner does.
        call = f"main({theirs.fileno()}, keeps_pool={self._keeps_pool})"
        with theirs:
            self._process = subprocess.Popen(
                [
                    *(sys.executable, "-P", "-W", "ignore:resource_tracker"),
                    *("-c", f"from workers.runner_process import main; {call}"),
                ],
                stdin=subprocess.PIPE,  # Closes when the worker dies, which ends the runner.
                pass_fds=[theirs.fileno()],
                env=os.environ | self._settings.environment() | _ONE_THREAD,
                process_group=0,
            )

    def begin(self, job_id: str) -> None:
        if self._process.poll() is not None:
            self.restart()
        # If it dies just now, `hear` reports the crash.
        with contextlib.suppress(OSError):
            self._connection.send(job_id)

    def hear(self, timeout: float) -> float | Outcome | None:
        """The job's progress or its outcome. None if there is no news."""
        try:
            if not self._connection.poll(timeout):
                return None
            news: float | Outcome = self._connection.recv()
        except (EOFError, OSError):
            return Crash(f"the training process {_describe_exit(self._process.wait())}")
        return news

    def restart(self) -> None:
        self.stop()
        self._start()

    def stop(self) -> None:
        if self._process.returncode is None:
            # SIGTERM ends the pool but spares the tracker that cleans up its semaphores.
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid, signal.SIGTERM)
            self._process.kill()
        self._process.communicate()
        self._connection.close()


def _describe_exit(status: int) -> str:
    return f"was killed by signal {-status}" if status < 0 else f"exited with status {status}"
