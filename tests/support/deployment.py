"""Real `ppvcast` processes over one store."""

import contextlib
import os
import signal
import subprocess
import sys
import uuid
from dataclasses import dataclass
from pathlib import Path

import httpx
import psutil

from service.db.database import Database
from service.settings import Settings
from tests.support.servers import eventually, free_port

PPVCAST = Path(sys.executable).with_name("ppvcast")
_MARK = "TEST_DEPLOYMENT"


@dataclass
class Api:
    process: subprocess.Popen
    client: httpx.Client
    port: int


def freeze(process):
    """A signal takes a moment to reach every thread, in which one of them might take a lock."""
    process.send_signal(signal.SIGSTOP)

    def has_stopped(thread):
        with contextlib.suppress(psutil.NoSuchProcess):
            return psutil.Process(thread.id).status() == psutil.STATUS_STOPPED
        return True

    eventually(lambda: all(map(has_stopped, psutil.Process(process.pid).threads())))


class Deployment(contextlib.AbstractContextManager):
    def __init__(self, folder, program=PPVCAST, **settings):
        # At low priority, training would crawl behind the tests that run beside it.
        defaults = {"data_dir": folder / "data", "low_priority": False, "worker_slots": 2}
        self.settings = Settings(**defaults | settings)
        self.database = Database(self.settings.database)
        self.folder = folder
        self.log = folder / "log"
        self._program = program
        self._mark = uuid.uuid4().hex
        self._started = []
        self._clients = contextlib.ExitStack()

    def _launch(self, environment):
        marked = os.environ | self.settings.environment() | environment | {_MARK: self._mark}
        return {"env": marked, "cwd": self.folder}

    def run(self, *arguments, **environment):
        command = [self._program, *arguments]
        return subprocess.run(command, capture_output=True, text=True, **self._launch(environment))

    def start(self, *arguments, **environment):
        with self.log.open("a") as log:
            command = [self._program, *arguments]
            process = subprocess.Popen(command, stdout=log, stderr=log, **self._launch(environment))
        self._started.append(process)
        return process

    def serve(self, *arguments, port=None, **environment):
        port = port or free_port()
        process = self.start("serve", "--port", str(port), *arguments, **environment)
        client = httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=120, trust_env=False)
        self._clients.enter_context(client)

        def is_up():
            assert process.poll() is None, self.log.read_text()
            return client.get("/health/live").is_success

        eventually(is_up, ignoring=httpx.TransportError)
        return Api(process, client, port)

    def processes(self):
        """All that descend from this deployment, orphans included: they inherit its mark."""
        everything = psutil.process_iter(["environ", "status"])
        return [
            process
            for process in everything
            if (process.info["environ"] or {}).get(_MARK) == self._mark
            and process.info["status"] != psutil.STATUS_ZOMBIE
        ]

    def stop(self):
        """Stop what was started, and fail if anything is left behind."""
        for process in self._started:
            process.terminate()
            process.send_signal(signal.SIGCONT)
        eventually(lambda: not self.processes(), timeout=30)

    def __exit__(self, *failure):
        self._clients.close()
        try:
            self.stop()
        finally:
            for process in self.processes():
                with contextlib.suppress(psutil.NoSuchProcess):
                    process.kill()
            for process in self._started:
                process.wait()
            self.database.close()
