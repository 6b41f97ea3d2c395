"""Serve the API on a socket until a signal says to stop."""

import asyncio
import socket
import threading
from types import FrameType

import click
import uvicorn
from fastapi import FastAPI

from service.app import create_app
from service.cli.demo import show_demo, start_demo
from service.db.database import Database
from service.http.auth import is_loopback
from service.http.interpreter import collect_when_quiet, tune_interpreter
from service.settings import Settings

_GRACE_S = 20


class _Server(uvicorn.Server):
    def __init__(self, app: FastAPI) -> None:
        config = uvicorn.Config(
            app,
            log_config=None,
            access_log=False,
            server_header=False,
            proxy_headers=False,
            ws="none",
            timeout_graceful_shutdown=_GRACE_S,
            # Longer than a load balancer's usual minute, or it would reuse closed connections.
            timeout_keep_alive=75,
        )
        super().__init__(config)
        self._app = app

    async def main_loop(self) -> None:
        collecting = asyncio.create_task(collect_when_quiet())
        await super().main_loop()
        collecting.cancel()

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        """Uvicorn's own raises the signal again, which would skip stopping the worker."""
        self._app.state.waiters.closing = True
        self.force_exit = self.should_exit
        self.should_exit = True


def run_server(
    settings: Settings, database: Database, listener: socket.socket, address: str, *, demo: bool
) -> None:
    exposed = not is_loopback(listener.getsockname()[0])
    app = create_app(settings, exposed=exposed)
    if exposed:
        click.echo("It listens beyond loopback, so callers need a key: see `ppvcast keys create`.")
    if demo and (job_id := start_demo(database, settings)):
        arguments = (database, job_id, address, exposed)
        threading.Thread(target=show_demo, args=arguments, daemon=True).start()
    tune_interpreter()
    _Server(app).run([listener])
