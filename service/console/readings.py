"""Review a site's log: add, correct, withdraw and confirm readings."""

from collections.abc import Sequence
from datetime import date as Date

from fastapi import APIRouter, Response
from pydantic import BaseModel

from service.console.dependencies import AtSite, station_names
from service.console.view import View
from service.core.base import Notice
from service.core.errors import Refusal
from service.db.database import Database
from service.db.log import ReadingStatus
from service.errors import Conflict
from service.http.body_limits import BLAST_BODY
from service.http.dependencies import CanTrain, Db
from service.keys.access import Caller
from service.sites import operations, views
from service.sites.events import EventForm, put_event
from service.sites.reading_routes import BlastId, Id, list_reading_history
from service.sites.routes import StationName
from service.sites.schemas import Confirmation, Correction, CorrectionById, Reason

router = APIRouter(prefix="/sites/{site}/readings", include_in_schema=False)


class _Search(BaseModel):
    station: str | None = None
    blast_id: str | None = None
    status: ReadingStatus | None = None
    first_day: Date | None = None
    last_day: Date | None = None


class _Place(BaseModel):
    blast_id: BlastId
    station: StationName


class _Withdrawal(BaseModel):
    reason: Reason


@router.get("")
def show_readings(site: str, view: AtSite, caller: CanTrain, db: Db) -> Response:
    search = view.form.read(_Search)
    statuses = [search.status] if search.status else None
    wanted = views.ReadingFilter(statuses=statuses, **search.model_dump(exclude={"status"}))
    with db.read() as session:
        page = views.list_readings(session, site, wanted, view.paging(50), newest_first=True)
    stations = station_names(site, caller, db)
    return view.render("readings.html", page=page, search=dict(search), stations=stations)


@router.get("/held")
def show_held(site: str, view: AtSite, caller: CanTrain, db: Db) -> Response:
    with db.read() as session:
        held = views.ReadingFilter(statuses=["held"])
        page = views.list_readings(session, site, held, view.paging(100))
        rivals = {
            each.id: views.current_reading(session, site, each.contradicts)
            for each in page.items
            if each.contradicts
        }
    return view.render("held.html", page=page, rivals=rivals)


@router.post("/held")
def settle_held(site: str, view: AtSite, caller: CanTrain, db: Db) -> Response:
    with view.attempt:
        ticked = None if view.form.text("all") else view.form.texts("reading_ids")
        if ticked == []:
            raise Refusal("missing_field", "Tick the readings that you have checked.")
        if ticked is None and view.form.text("all") != str(view.site.held):
            raise Conflict("held_changed", "The held readings have changed. Look at them again.")
        decision = view.form.read(
            Confirmation, "all", reading_ids=ticked, decision=view.form.text("decision")
        )
        operations.confirm_readings(db, caller, site, decision)
        return view.redirect("sites", site, "readings", "held")
    return show_held(site, view, caller, db)


@router.get("/new")
def show_new_reading(site: str, view: AtSite, caller: CanTrain, db: Db) -> Response:
    return view.render("reading.html", reading=None, stations=station_names(site, caller, db))


@router.post("/new")
@BLAST_BODY
def add_reading(site: str, view: AtSite, caller: CanTrain, db: Db) -> Response:
    with view.attempt:
        at = view.form.read(_Place)
        if view.form.has_file:
            fields = view.form.read(EventForm, *_Place.model_fields)
            added = put_event(db, caller, site, at.blast_id, at.station, view.form.file(), fields)
        else:
            typed = view.form.read(Correction, *_Place.model_fields)
            added = operations.put_reading(db, caller, site, at.blast_id, at.station, typed)
        # Shown here and not after a redirect, which would lose the warnings. It is safe to repeat.
        return _reading_page(
            View(view.request, shown_site=view.site), caller, db, added.id, added.warnings
        )
    return show_new_reading(site, view, caller, db)


@router.get("/{reading_id}")
def show_reading(reading_id: Id, view: AtSite, caller: CanTrain, db: Db) -> Response:
    return _reading_page(view, caller, db, reading_id)


def _reading_page(
    view: View, caller: Caller, db: Database, reading_id: int, warnings: Sequence[Notice] = ()
) -> Response:
    site = view.site.name
    with db.read() as session:
        reading = views.current_reading(session, site, reading_id)
    return view.render(
        "reading.html",
        reading=reading,
        warnings=warnings,
        history=list_reading_history(site, reading_id, caller, db).items,
        stations=station_names(site, caller, db),
    )


@router.post("/{reading_id}")
def change_reading(site: str, reading_id: Id, view: AtSite, caller: CanTrain, db: Db) -> Response:
    with view.attempt:
        if view.form.text("do") == "withdraw":
            reason = view.form.read(_Withdrawal).reason
            operations.withdraw_reading(db, caller, site, reading_id, reason)
        else:
            operations.correct_reading(db, caller, site, reading_id, view.form.read(CorrectionById))
        return view.redirect("sites", site, "readings", reading_id)
    return show_reading(reading_id, view, caller, db)
