"""A worker's handle on a runner: a process that does one job at a time and can be killed."""

import contextlib
import os
import signal
import subprocess
import sys
from dataclasses import dataclass
from multiprocessing import Pipe

import psutil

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
        self._is_busy = self._was_frozen = False
        self._cpu_s, self._still_looks = 0.0, 0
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
        self._is_busy, self._was_frozen, self._still_looks = True, False, 0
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
            ending = _describe_exit(self._process.wait())
            news = Crash(f"the training process {'froze' if self._was_frozen else ending}")
        self._is_busy = isinstance(news, float)
        return news

    def kill_if_frozen(self, most_looks: int) -> None:
        """Call at a steady pace, from another thread than the one that may be stuck in `hear`.

        A job has frozen if none of its processes has used the CPU over that many looks. Unlike a
        heartbeat, this sees a frozen member of the pool, and never mistakes a long computation.
        """
        if not self._is_busy:
            return
        before, self._cpu_s = self._cpu_s, _cpu_seconds(self._process.pid)
        self._still_looks = self._still_looks + 1 if self._cpu_s == before else 0
        if self._still_looks >= most_looks:
            self._was_frozen = True
            self._process.kill()

    def restart(self) -> None:
        self.stop()
        self._start()

    def stop(self) -> None:
        self._is_busy = False
        if self._process.returncode is None or self._was_frozen:
            # SIGTERM ends the pool but spares the tracker that cleans up its semaphores.
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid, signal.SIGTERM)
                os.killpg(self._process.pid, signal.SIGCONT)
            self._process.kill()
        self._process.communicate()
        self._connection.close()


def _cpu_seconds(pid: int) -> float:
    total = 0.0
    with contextlib.suppress(psutil.NoSuchProcess):
        runner = psutil.Process(pid)
        for process in (runner, *runner.children(recursive=True)):
            total += sum(process.cpu_times()[:2])
    return total


def _describe_exit(status: int) -> str:
    return f"was killed by signal {-status}" if status < 0 else f"exited with status {status}"
