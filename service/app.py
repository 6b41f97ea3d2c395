"""The HTTP application."""

import asyncio
import importlib
import importlib.util
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version
from pathlib import Path

from fastapi import FastAPI
from fastapi.responses import RedirectResponse
from fastapi_offline import FastAPIOffline

from service.db.database import Database
from service.http.gate import Gate
from service.http.observe import Observe
from service.http.openapi import DESCRIPTION, document_problems
from service.http.problems import answer_errors_as_problems
from service.keys.keyring import Keyring
from service.settings import Settings

# Routes are tried in order, so predictions come first.
_DOMAINS = (
    "predictions",
    "design",
    "datasets",
    "jobs",
    "comparisons",
    "registry",
    "reports",
    "health",
)


def create_app(settings: Settings, *, exposed: bool = False) -> FastAPI:
    """The API over a migrated database. One that is `exposed` beyond loopback always wants a key."""
    database = Database(settings.database)
    keyring = Keyring(database)

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        keyring.load()
        refreshing = asyncio.create_task(keyring.keep_fresh())
        yield
        refreshing.cancel()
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
    for domain in _DOMAINS:
        if (Path(__file__).parent / domain / "routes.py").exists():
            try:
                app.include_router(importlib.import_module(f"service.{domain}.routes").router)
            except Exception as error:
                print(f"NOT INCLUDED: service.{domain}.routes: {error!r}")
    app.add_route("/", RedirectResponse("docs"), include_in_schema=False)
    app.add_middleware(Gate, keyring=keyring, exposed=exposed)
    app.add_middleware(Observe)
    answer_errors_as_problems(app)
    document_problems(app)
    return app
