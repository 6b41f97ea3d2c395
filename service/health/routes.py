"""Routes for load balancers and Prometheus."""

from typing import Literal

from anyio import move_on_after, to_thread
from fastapi import APIRouter, Request
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

from service.core.base import Record
from service.errors import DatabaseDown, Forbidden
from service.health.operations import QueueCollector, count_workers
from service.http.dependencies import CanAdmin, Db
from service.http.openapi import problems

_PATIENCE_S = 4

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
async def get_readiness(request: Request, database: Db) -> Readiness:
    """The database answers, so every route works. The body tells of the broker and workers."""

    def read_workers() -> int:
        with database.read() as session:
            return count_workers(session)

    # It queues for a thread and a connection as any request does, and so sees a jam of either.
    with move_on_after(_PATIENCE_S) as waiting:
        workers = await to_thread.run_sync(read_workers, abandon_on_cancel=True)
    if waiting.cancelled_caught:
        raise DatabaseDown
    broker = await to_thread.run_sync(request.app.state.broker.answers)
    status: Literal["ready", "degraded"] = "ready" if broker and workers else "degraded"
    return Readiness(status=status, broker=broker, workers=workers)


@router.get("/metrics", response_class=PlainTextResponse)
def get_metrics(caller: CanAdmin, database: Db) -> PlainTextResponse:
    """Latency, fallbacks, the queue and job outcomes, in Prometheus's text format."""
    if caller.sites is not None:
        raise Forbidden("insufficient_scope", "Metrics cover every site, so the key must too.")
    text = generate_latest() + generate_latest(QueueCollector(database))
    return PlainTextResponse(text, media_type=CONTENT_TYPE_PLAIN_0_0_4)
