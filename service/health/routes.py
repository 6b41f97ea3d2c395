"""Routes for load balancers and Prometheus."""

from typing import Literal

from fastapi import APIRouter, Request
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

from service.core.base import Record
from service.errors import Forbidden
from service.health.operations import QueueCollector, count_workers
from service.http.dependencies import CanAdmin, Db
from service.http.openapi import problems

router = APIRouter(tags=["Operation"])


class Liveness(Record):
    status: Literal["alive"]


class Readiness(Record):
    status: Literal["ready", "degraded"]
    """`degraded` when the broker is down or no worker is running. Jobs are still accepted."""
    broker: bool
    """Whether the broker answers."""
    workers: int
    """How many workers have lately been heard from."""


@router.get("/health/live")
async def get_liveness() -> Liveness:
    """The process answers, and so can predict with the models that it has loaded."""
    return Liveness(status="alive")


@router.get("/health/ready", responses=problems({503: "The database is not answering."}))
def get_readiness(request: Request, database: Db) -> Readiness:
    """The database answers, so every route works. The body tells of the broker and workers."""
    with database.read() as session:
        workers = count_workers(session)
    broker = request.app.state.broker.answers()
    status: Literal["ready", "degraded"] = "ready" if broker and workers else "degraded"
    return Readiness(status=status, broker=broker, workers=workers)


@router.get("/metrics", response_class=PlainTextResponse)
def get_metrics(caller: CanAdmin, database: Db) -> PlainTextResponse:
    """Latency, fallbacks, the queue and job outcomes, in Prometheus's text format."""
    if caller.sites is not None:
        raise Forbidden("insufficient_scope", "Metrics cover every site, so the key must too.")
    text = generate_latest() + generate_latest(QueueCollector(database))
    return PlainTextResponse(text, media_type=CONTENT_TYPE_PLAIN_0_0_4)
