"""The HTTP application."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version

from fastapi import FastAPI
from fastapi.responses import RedirectResponse
from fastapi_offline import FastAPIOffline

from service.datasets import routes as datasets
from service.db.database import Database
from service.design import routes as design
from service.health import routes as health
from service.http.auth import Auth
from service.http.openapi import DESCRIPTION, document_problems
from service.http.problems import answer_errors_as_problems
from service.http.request_log import RequestLog
from service.jobs import routes as jobs
from service.jobs.broker import Broker
from service.jobs.waiting import Waiters
from service.keys.keyring import Keyring
from service.predictions import routes as predictions
from service.predictions.fast_path import FastPath
from service.registry import routes as registry
from service.reports import routes as reports
from service.settings import Settings
from service.training import routes as training

# Routes are tried in order, so predictions come first.
_DOMAINS = (predictions, design, datasets, training, jobs, registry, reports, health)


def create_app(settings: Settings, *, exposed: bool = False) -> FastAPI:
    """The API over a migrated database. If `exposed` beyond loopback, it always wants a key."""
    database = Database(settings.database)
    keyring = Keyring(database)
    broker = Broker(settings)

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        keyring.load()
        refreshing = asyncio.create_task(keyring.keep_fresh())
        yield
        refreshing.cancel()
        broker.close()
        database.close()

    app = FastAPIOffline(
        title="ppvcast",
        version=version("ppvcast"),
        description=DESCRIPTION,
        redoc_url=None,
        static_url="/docs/assets",
        lifespan=lifespan,
        generate_unique_id_function=lambda route: route.name,
        telemetry={"tracing": False, "metrics": False, "logs": False},
    )
    app.state.settings = settings
    app.state.database = database
    app.state.broker = broker
    app.state.waiters = Waiters(database)
    for domain in _DOMAINS:
        app.include_router(domain.router)
    app.add_route("/", lambda request: RedirectResponse("docs"), include_in_schema=False)
    app.add_middleware(FastPath)
    app.add_middleware(Auth, keyring=keyring, exposed=exposed)
    app.add_middleware(RequestLog)
    answer_errors_as_problems(app)
    document_problems(app)
    return app
