"""Take jobs from the database and see each through on a runner."""

import contextlib
import logging
import threading
import time
from queue import PriorityQueue

from sqlalchemy.orm import Session

from service.core.base import Notice
from service.db.database import OUTAGES, Database
from service.jobs import leases
from service.jobs.leases import Lease
from service.jobs.operations import ALMOST_DONE
from service.settings import Settings
from service.training.handlers import store_result
from workers.runner import Crash, Interruption, Outcome, Runner

HEARTBEAT_S = 0.5
ROUNDS_IN_A_LEASE = 6
SPARE_S = 60
_WARM_SLOTS = 2

log = logging.getLogger(__name__)


class Slots:
    def __init__(self, settings: Settings, database: Database) -> None:
        self._settings = settings
        self._database = database
        self._stopping = threading.Event()
        self._taking = threading.Lock()
        self._runners: dict[int, Runner] = {}
        # The lowest free slot is used first, since slot 0 has the warm pool.
        self._idle: PriorityQueue[int] = PriorityQueue()
        self._last_used: dict[int, float] = {}
        for slot in range(settings.worker_slots):
            self._idle.put(slot)
            if slot < _WARM_SLOTS:
                self._runner(slot)
        self.can_take_jobs = True
        """False while asking for a job fails for a reason that no wait would mend."""

    def work(self) -> None:
        """Run jobs back to back until none is left, or no slot is free."""
        while True:
            with self._taking:
                if self._stopping.is_set() or self._idle.empty() or not (lease := self._claim()):
                    return
                slot = self._idle.get()
                self._last_used.pop(slot, None)
            try:
                self.wake()
                self._run(self._runner(slot), lease)
            finally:
                self._last_used[slot] = time.monotonic()
                self._idle.put(slot)

    def wake(self) -> None:
        """Set a free slot to work if a job is waiting."""
        with contextlib.suppress(*OUTAGES):
            if self._idle.empty() or self._taking.locked():
                return
            if not self.can_take_jobs or leases.has_work(self._database):
                threading.Thread(target=self.work).start()

    def tend_runners(self) -> None:
        """Kill those that have frozen, and stop spare ones, each of which holds much memory."""
        for runner in list(self._runners.values()):
            runner.kill_if_frozen(ROUNDS_IN_A_LEASE)
        with self._taking:
            for slot, last_used in list(self._last_used.items()):
                is_spare = slot >= _WARM_SLOTS and time.monotonic() - last_used > SPARE_S
                if is_spare and slot in self._runners:
                    self._runners.pop(slot).stop()

    def stop(self) -> None:
        """Hand running jobs back to the queue, and end the runners."""
        with self._taking:
            self._stopping.set()
        for _ in range(self._settings.worker_slots):
            if runner := self._runners.get(self._idle.get()):
                runner.stop()

    def _runner(self, slot: int) -> Runner:
        if slot not in self._runners:
            self._runners[slot] = Runner(self._settings, keeps_pool=slot == 0)
        return self._runners[slot]

    def _claim(self) -> Lease | None:
        try:
            lease = leases.claim(self._database, self._settings.lease_s)
        except OUTAGES:
            return None
        except Exception:
            if self.can_take_jobs:
                log.exception("The worker cannot take jobs")
            self.can_take_jobs = False
            return None
        self.can_take_jobs = True
        return lease

    def _run(self, runner: Runner, lease: Lease) -> None:
        fields = {"job_id": lease.job_id, "attempt": lease.attempt}
        log.info("Job started", extra=fields)
        runner.begin(lease.job_id)
        outcome = self._supervise(runner, lease)
        try:
            self._record(lease, outcome)
        except Exception:
            log.exception("The job's outcome could not be stored", extra=fields)
            message = "The job's result could not be stored. The worker's log has the cause."
            outcome = Notice(code="internal_error", message=message)
            self._record(lease, outcome)
        log.info("Job ended", extra={**fields, "outcome": _describe(outcome)})

    def _supervise(self, runner: Runner, lease: Lease) -> Outcome:
        """Keep the lease until the runner has an outcome or must be stopped."""
        started = renewed = time.monotonic()
        progress = 0.0
        outcome: Outcome = Interruption()
        while not self._stopping.is_set():
            news = runner.hear(HEARTBEAT_S / 2)
            if isinstance(news, float):
                progress = max(progress, min(round(news, 3), ALMOST_DONE))
            elif isinstance(news, Crash):
                # A service manager may signal the runner along with the worker.
                outcome = Interruption() if self._stopping.wait(0.1) else news
                break
            elif news is not None:
                return news
            if time.monotonic() - started > self._settings.job_deadline_s:
                outcome = _past_deadline(self._settings.job_deadline_s)
                break
            if time.monotonic() - renewed >= HEARTBEAT_S:
                renewed = time.monotonic()
                if not self._renew(lease, progress):
                    break
        if not self._stopping.is_set():
            runner.restart()
        return outcome

    def _renew(self, lease: Lease, progress: float) -> bool:
        """While the database is down, training goes on: the lease may well survive."""
        with contextlib.suppress(*OUTAGES), self._database.write() as session:
            return leases.renew(session, lease, self._settings.lease_s, progress)
        return True

    def _record(self, lease: Lease, outcome: Outcome) -> None:
        """Hold the outcome until the database is back, or the site is no longer locked."""
        while True:
            try:
                with self._database.write() as session:
                    return _store(session, lease, outcome)
            except OUTAGES as error:
                fields = {"job_id": lease.job_id, "error": str(error)}
                log.warning("The job's outcome is not stored yet", extra=fields)
            if self._stopping.wait(HEARTBEAT_S):
                return None
            self._renew(lease, ALMOST_DONE)


def _store(session: Session, lease: Lease, outcome: Outcome) -> None:
    match outcome:
        case Notice():
            leases.fail(session, lease, outcome)
        case Crash(cause):
            leases.record_crash(session, lease, cause)
        case Interruption():
            leases.hand_back(session, lease)
        case _:
            store_result(session, lease, outcome)


def _describe(outcome: Outcome) -> str:
    match outcome:
        case Notice(code=code):
            return f"failed: {code}"
        case Crash(cause):
            return f"crashed: {cause}"
        case Interruption():
            return "interrupted"
    return "computed"


def _past_deadline(seconds: float) -> Notice:
    return Notice(
        code="deadline_exceeded",
        message=f"The job ran past its deadline of {seconds:g} s. Lower `iterations` or "
        "`population`, or raise PPVCAST_JOB_DEADLINE_S on the workers.",
    )
