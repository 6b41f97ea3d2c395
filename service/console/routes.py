"""The console's pages. Each calls the API's own operations, and asks for the same scope."""

from fastapi import APIRouter

from service.console import (
    answers,
    blasts,
    jobs,
    models,
    readings,
    receptors,
    reports,
    sites,
    uploads,
    visits,
)
from service.http.auth import CONSOLE_PATH

router = APIRouter()
for _pages in (sites, visits, answers, blasts, receptors, readings, uploads, models, jobs, reports):
    router.include_router(_pages.router, prefix=CONSOLE_PATH)
