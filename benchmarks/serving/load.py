"""Start a server, and load it with wrk."""

import json
import os
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass

import httpx

_START_S = 90
_OWN_STORE = {"PPVCAST_DATABASE_URL", "PPVCAST_BROKER_URL"}
_SCRIPT = """
wrk.method, wrk.body = "{method}", {body}
function done(summary, latency)
  local e = summary.errors
  print(summary.requests, summary.duration, latency:percentile(99),
        e.connect + e.read + e.write + e.status + e.timeout)
end
"""


@dataclass(frozen=True)
class Load:
    per_second: float
    p99_ms: float


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def running(command, ready_url, folder, **environment):
    """The server and its children are stopped on the way out."""
    inherited = {name: value for name, value in os.environ.items() if name not in _OWN_STORE}
    environment = inherited | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"} | environment
    with tempfile.TemporaryFile("w+") as log:
        server = subprocess.Popen(
            list(map(str, command)),
            cwd=folder,
            env=environment,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
        try:
            deadline = time.monotonic() + _START_S
            while not _answers(ready_url):
                if server.poll() is not None or time.monotonic() > deadline:
                    log.seek(0)
                    raise SystemExit(f"{command[0]} did not start:\n{log.read()[-3000:]}")
                time.sleep(0.2)
            yield
        finally:
            server.terminate()
            with suppress(subprocess.TimeoutExpired):
                server.wait(30)
            with suppress(ProcessLookupError):
                os.killpg(server.pid, signal.SIGKILL)


def _answers(url):
    try:
        return httpx.get(url).is_success
    except httpx.TransportError:
        return False


def load(url, body, seconds, *, connections=16, key=None):
    """The median of three runs by throughput, after a warm-up. No body means GET."""
    headers = ["-H", "Content-Type: application/json"] if body else []
    headers += ["-H", f"Authorization: Bearer {key}"] if key else []
    with tempfile.NamedTemporaryFile("w", suffix=".lua") as script:
        text = f"[==[{json.dumps(body)}]==]" if body else "nil"
        script.write(_SCRIPT.format(method="POST" if body else "GET", body=text))
        script.flush()
        command = ["wrk", "-t1", f"-c{connections}", "--timeout", "30s", "-s", script.name]
        _, *runs = (_wrk([*command, *headers, f"-d{each}s", url]) for each in [1, *[seconds] * 3])
    return sorted(runs, key=lambda run: run.per_second)[1]


def _wrk(command):
    output = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    requests, microseconds, p99, errors = map(float, output.splitlines()[-1].split())
    if errors:
        raise SystemExit(f"{errors:.0f} requests to {command[-1]} failed:\n{output}")
    return Load(1e6 * requests / microseconds, p99 / 1000)
