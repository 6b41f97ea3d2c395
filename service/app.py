"""The HTTP application."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version

from fastapi import Depends, FastAPI
from fastapi.middleware.cors import CORSMiddleware
from fastapi.responses import RedirectResponse
from fastapi_offline import FastAPIOffline

from service.compliance import routes as compliance
from service.console import routes as console
from service.console.error_pages import ErrorPages
from service.datasets import routes as datasets
from service.db.database import Database
from service.design import routes as design
from service.health import routes as health
from service.http.auth import Auth
from service.http.body_limits import BodyLimits
from service.http.dependencies import refuse_unknown_parameters
from service.http.docs_page import docs_page
from service.http.openapi import DESCRIPTION, document_off_the_loop, document_problems
from service.http.problems import answer_errors_as_problems
from service.http.proxies import PublicAddress
from service.http.request_log import RequestLog
from service.http.turns import SiteTurns, take_turn
from service.jobs import routes as jobs
from service.jobs.broker import Broker
from service.jobs.waiting import Waiters
from service.keys.keyring import Keyring
from service.predictions import routes as predictions
from service.predictions.fast_path import FastPath
from service.registry import routes as registry
from service.reports import routes as reports
from service.reports import site_routes as site_reports
from service.settings import Settings
from service.sites import plan_routes as plans
from service.sites import reading_routes as readings
from service.sites import routes as sites
from service.training import routes as training

# Routes are tried in order, so predictions come first.
_DOMAINS = (
    predictions,
    design,
    site_reports,
    readings,
    sites,
    compliance,
    datasets,
    training,
    jobs,
    registry,
    reports,
    health,
    console,
    plans,  # Last, since a blast id in a path may hold a slash.
)


def create_app(settings: Settings, *, exposed: bool = False) -> FastAPI:
    """The API over a migrated database. If `exposed` beyond loopback, it always wants a key."""
    database = Database(settings.database, stall_s=settings.stall_s)
    key_database = Database(settings.database, stall_s=settings.stall_s)
    keyring = Keyring(key_database)
    broker = Broker(settings)

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        keyring.load()
        refreshing = asyncio.create_task(keyring.keep_fresh())
        yield
        refreshing.cancel()
        broker.close()
        database.close()
        key_database.close()

    app = FastAPIOffline(
        title="ppvcast",
        version=version("ppvcast"),
        description=DESCRIPTION,
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
        static_url="/docs/assets",
        lifespan=lifespan,
        dependencies=[Depends(refuse_unknown_parameters), Depends(take_turn, scope="function")],
        generate_unique_id_function=lambda route: route.name,
        telemetry={"tracing": False, "metrics": False, "logs": False},
    )
    app.state.settings = settings
    app.state.database = database
    app.state.broker = broker
    app.state.turns = SiteTurns(settings.stall_s)
    app.state.waiters = Waiters(database)
    for domain in _DOMAINS:
        app.include_router(domain.router)
    app.add_route("/docs", docs_page, include_in_schema=False)
    app.add_route("/", lambda request: RedirectResponse("console"), include_in_schema=False)
    _add_middleware(app, settings, keyring, exposed)
    answer_errors_as_problems(app)
    document_problems(app)
    document_off_the_loop(app)
    return app


def _add_middleware(app: FastAPI, settings: Settings, keyring: Keyring, exposed: bool) -> None:
    """From the innermost to the outermost."""
    app.add_middleware(FastPath)
    app.add_middleware(BodyLimits)
    exposed = exposed or settings.public_url is not None
    app.add_middleware(
        Auth,
        keyring=keyring,
        database=app.state.database,
        exposed=exposed,
        origins=settings.origins,
    )
    app.add_middleware(RequestLog)
    app.add_middleware(ErrorPages)
    if settings.origins:
        app.add_middleware(
            CORSMiddleware,
            allow_origins=settings.origins,
            allow_methods=["*"],
            allow_headers=["*"],
            expose_headers=["Content-Disposition", "Location", "Retry-After", "X-Request-ID"],
        )
    if settings.public_url:
        app.add_middleware(PublicAddress, url=settings.public_url)
