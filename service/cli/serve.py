"""`ppvcast serve` and `ppvcast worker`."""

import os
import signal
import socket
import sys
from contextlib import nullcontext
from pathlib import Path

import click

from service.cli.store import data_dir_option, open_store, read_settings


@click.command()
@click.option("--host", default="127.0.0.1", show_default=True, help="Beyond loopback needs keys.")
@click.option("--port", type=click.IntRange(0, 65535), default=8000, show_default=True)
@data_dir_option
@click.option("--demo", is_flag=True, help="On an empty store, load and train a simulated site.")
@click.option(
    "--worker/--no-worker",
    "with_worker",
    default=None,
    help="Run a worker too.  [default: unless PPVCAST_BROKER_URL is set]",
)
def serve(
    host: str, port: int, data_dir: Path | None, demo: bool, with_worker: bool | None
) -> None:
    """Run the API. With no settings, it uses SQLite and runs its own worker."""
    from service.cli.worker_process import supervised_worker
    from service.logs import configure_logging

    # A request's arrays are small, and BLAS threads would only fight the training for cores.
    os.environ.setdefault("OMP_NUM_THREADS", "1")
    settings = read_settings(data_dir)
    configure_logging(settings.log_level)
    if with_worker is None:
        with_worker = settings.broker_url is None
    with _listen(host, port) as listener, open_store(settings) as database:
        address = _address_of(listener)
        click.echo(f"The console is at {address}/console, and the API docs at {address}/docs")
        with supervised_worker(settings) if with_worker else nullcontext():
            # The worker is already loading, on another core.
            from service.cli.server import run_server

            run_server(settings, database, listener, address, demo=demo)


def _address_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family)
    except OSError as error:
        raise click.ClickException(f"Cannot listen on {host}:{port}: {error.strerror}") from None


@click.command()
@data_dir_option
def worker(data_dir: Path | None) -> None:
    """Run jobs, on any host that reaches the database and the broker."""
    from service.cli.worker_process import become_worker
    from service.logs import configure_logging

    settings = read_settings(data_dir)
    configure_logging(settings.log_level)
    # As a container's first process, it would otherwise ignore the signal while it waits.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    with open_store(settings, wait=True):
        become_worker(settings)
