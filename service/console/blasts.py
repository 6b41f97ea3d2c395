"""Store a blast's plan from a hole list, and assess it at the site's receptors."""

from typing import Any

from fastapi import APIRouter, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel

from service.console.answers import read_reply
from service.console.dependencies import AtSite
from service.console.models import what_serves
from service.console.view import View
from service.db.database import Database
from service.design.blast_schemas import AssessRequest
from service.design.routes import assess_blast
from service.http.body_limits import BLAST_BODY
from service.http.dependencies import CanPredict, CanTrain, Db
from service.ingest.files import outline, read_hole_list
from service.keys.access import Caller
from service.sites import plan_routes as api
from service.sites.plan_schemas import Delays
from service.sites.plans import read_plan, store_plan
from service.sites.reading_routes import BlastId

router = APIRouter(prefix="/sites/{site}/blasts", include_in_schema=False)


class _Named(BaseModel):
    blast_id: BlastId


@router.get("")
def show_blasts(site: str, view: AtSite, caller: CanPredict, db: Db) -> Response:
    return view.render("blasts.html", plans=api.list_plans(site, caller, db, view.paging(30)))


@router.get("/upload")
def show_hole_list(view: AtSite, caller: CanTrain, db: Db) -> Response:
    return _upload_page(view, caller, db)


@router.post("/upload")
@BLAST_BODY
def upload_hole_list(site: str, view: AtSite, caller: CanTrain, db: Db) -> Response:
    shown: dict[str, Any] = {}
    with view.attempt:
        blast_id, file = view.form.read(_Named).blast_id, view.form.file()
        delays, features = view.form.read(Delays, "blast_id"), view.form.inputs(view.units)
        if view.form.text("do") == "store":
            plan, _ = read_plan(file, blast_id, delays)
            store_plan(db, caller, site, blast_id, plan.model_copy(update={"features": features}))
            return view.redirect("sites", site, "blasts", "assessment", blast_id=blast_id)
        shown["outline"] = outline(file.content, file.hints)
        shown["listed"] = read_hole_list(file.content, file.hints, blast_id)
    return _upload_page(view, caller, db, **shown)


def _upload_page(view: View, caller: Caller, db: Database, **shown: Any) -> Response:
    return view.render("hole_list.html", model=what_serves(view.site, caller, db).model, **shown)


@router.get("/assessment")
async def show_assessment(site: str, view: AtSite, caller: CanPredict, db: Db) -> Response:
    plan = await run_in_threadpool(api.get_plan, site, view.form.text("blast_id"), caller, db)
    assessment = None
    with view.attempt:
        asked = AssessRequest(site=site, blast_id=plan.blast_id)
        assessment = read_reply(await assess_blast(asked, view.request, caller, db))
    return await run_in_threadpool(view.render, "assessment.html", plan=plan, assessment=assessment)


@router.post("/remove")
def drop_plan(site: str, view: AtSite, caller: CanTrain, db: Db) -> Response:
    api.remove_plan(site, view.form.text("blast_id"), caller, db)
    return view.redirect("sites", site, "blasts")
