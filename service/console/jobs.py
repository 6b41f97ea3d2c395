"""Start a training or a comparison, and follow it."""

from dataclasses import replace

from fastapi import APIRouter, Response
from fastapi.concurrency import run_in_threadpool

from service.console.dependencies import AtSite
from service.console.models import show_models
from service.console.view import Viewing
from service.core.errors import Refusal
from service.http.dependencies import CanTrain, Db
from service.jobs.routes import cancel_job, read_job
from service.registry.routes import get_model
from service.sites.routes import get_site
from service.training.comparison_schemas import ComparisonRequest
from service.training.routes import create_job, get_leaderboard
from service.training.schemas import TrainingRequest

router = APIRouter(include_in_schema=False)


@router.post("/sites/{site}/train")
async def train(site: str, view: AtSite, caller: CanTrain, db: Db) -> Response:
    with view.attempt:
        body = view.form.read(TrainingRequest, site=site)
        job = await create_job(body, view.request, Response(), caller, db)
        return view.redirect("jobs", job.id)
    return await run_in_threadpool(show_models, site, view, caller, db)


@router.post("/sites/{site}/compare")
async def compare(site: str, view: AtSite, caller: CanTrain, db: Db) -> Response:
    with view.attempt:
        candidates = [{"algorithm": name} for name in view.form.texts("candidates")]
        if not candidates:
            raise Refusal("missing_field", "Tick at least one method to compare.")
        body = view.form.read(ComparisonRequest, kind="compare", site=site, candidates=candidates)
        job = await create_job(body, view.request, Response(), caller, db)
        return view.redirect("jobs", job.id)
    return await run_in_threadpool(show_models, site, view, caller, db)


@router.get("/jobs/{job_id}")
def show_job(job_id: str, view: Viewing, caller: CanTrain, db: Db) -> Response:
    job = read_job(db, caller, job_id)
    has_board = job.kind == "compare" and job.status == "succeeded"
    return replace(view, shown_site=get_site(job.site, caller, db)).render(
        "job.html",
        job=job,
        model=get_model(job.model_id, caller, db) if job.model_id else None,
        board=get_leaderboard(job_id, caller, db) if has_board else None,
    )


@router.post("/jobs/{job_id}/cancel")
def stop_job(job_id: str, view: Viewing, caller: CanTrain, db: Db) -> Response:
    with view.attempt:
        cancel_job(job_id, caller, db)
        return view.redirect("jobs", job_id)
    return show_job(job_id, view, caller, db)
