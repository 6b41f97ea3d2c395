"""Servers that belong to the test run, which may therefore kill them."""

import contextlib
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
import uuid
from pathlib import Path

import psycopg
import redis


def free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]


def eventually(look, timeout=60, ignoring=()):
    """Wait until `look` returns something true, and return that."""
    deadline = time.monotonic() + timeout
    while True:
        try:
            if seen := look():
                return seen
        except ignoring as error:
            seen = error
        assert time.monotonic() < deadline, f"still {seen!r} after {timeout} s"
        time.sleep(0.03)


def postgres_program(name):
    """Debian keeps the server's programs off the PATH."""
    folders = sorted(map(str, Path("/usr/lib/postgresql").glob("*/bin")), reverse=True)
    program = shutil.which(name, path=os.pathsep.join([*folders, os.environ["PATH"]]))
    assert program, f"PostgreSQL's {name} is not installed"
    return program


class Postgres:
    def __init__(self):
        self.port = free_port()
        self.folder = tempfile.mkdtemp(prefix="ppvcast-postgres-")
        # PostgreSQL refuses to run as root.
        self.launch = {"user": "postgres" if os.geteuid() == 0 else None, "cwd": self.folder}
        if self.launch["user"]:
            shutil.chown(self.folder, "postgres")
        options = ["-U", "ppvcast", "-A", "trust", "-E", "UTF8", "--no-sync", "-D", "data"]
        command = [postgres_program("initdb"), *options]
        subprocess.run(command, check=True, capture_output=True, **self.launch)
        self.start()

    def url(self, name):
        return f"postgresql://ppvcast@127.0.0.1:{self.port}/{name}"

    def start(self):
        options = ["-D", "data", "-h", "127.0.0.1", "-p", str(self.port), "-k", "", "-F"]
        command = [postgres_program("postgres"), *options]
        self.process = subprocess.Popen(command, stderr=subprocess.DEVNULL, **self.launch)
        eventually(lambda: self.execute("SELECT 1"), ignoring=psycopg.OperationalError)

    def stop(self):
        """As a crash would: without a checkpoint or a goodbye to clients."""
        self.process.send_signal(signal.SIGQUIT)
        self.process.wait()

    def remove(self):
        self.stop()
        shutil.rmtree(self.folder)

    def execute(self, statement):
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            return connection.execute(statement).statusmessage

    def new_database(self):
        name = f"test_{uuid.uuid4().hex}"
        self.execute(f"CREATE DATABASE {name}")
        return self.url(name)


class Redis:
    """Keeps nothing on disk, so it restarts empty."""

    def __init__(self):
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}/0"
        self.start()

    def start(self):
        command = ["redis-server", "--bind", "127.0.0.1", "--port", str(self.port), "--save", ""]
        self.process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
        with redis.Redis.from_url(self.url) as client:
            eventually(client.ping, ignoring=redis.ConnectionError)

    def stop(self):
        self.process.kill()
        self.process.wait()


def system_program(name):
    """Debian keeps some servers off an ordinary user's PATH."""
    program = shutil.which(name, path=os.pathsep.join([os.environ["PATH"], "/usr/sbin"]))
    assert program, f"{name} is not installed"
    return program


@contextlib.contextmanager
def listening(command, port, **launch):
    """Run a server for the length of the block."""

    def is_up():
        assert process.poll() is None, f"{command[0]} exited"
        with socket.create_connection(("127.0.0.1", port)):
            return True

    with subprocess.Popen(list(map(str, command)), **launch) as process:
        try:
            eventually(is_up, ignoring=ConnectionError)
            yield
        finally:
            process.terminate()


@contextlib.contextmanager
def pgbouncer(postgres, url):
    """The URL of the same database through a pooler that shares out its connections by turns."""
    port, folder = free_port(), Path(postgres.folder)
    (folder / "users").write_text('"ppvcast" ""\n')
    (folder / "pgbouncer.ini").write_text(
        f"[databases]\n* = host=127.0.0.1 port={postgres.port}\n"
        f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
        "auth_type = trust\nauth_file = users\n"
        "pool_mode = transaction\ndefault_pool_size = 4\nserver_round_robin = 1\n"
    )
    command = [system_program("pgbouncer"), "--quiet", "pgbouncer.ini"]
    with listening(command, port, **postgres.launch):
        yield url.replace(f":{postgres.port}/", f":{port}/")


def make_certificate(folder, subject="IP:127.0.0.1"):
    """A self-signed certificate and its key."""
    certificate, key = folder / "certificate.pem", folder / "key.pem"
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
    files = ["-addext", f"subjectAltName={subject}", "-out", certificate, "-keyout", key]
    subprocess.run([*command.split(), *files], check=True, capture_output=True)
    return certificate, key
