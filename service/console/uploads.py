"""Upload a monitoring log: see how it would be read, answer any question, and add it."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

from fastapi import APIRouter, Response
from pydantic import BaseModel

from service.console.view import View, Viewing
from service.db.database import Database
from service.errors import NotFound
from service.http.body_limits import LOG_BODY
from service.http.dependencies import CanTrain, Db
from service.http.turns import turn_at
from service.http.uploads import in_turn
from service.ingest.files import outline
from service.keys.access import Caller
from service.sites.operations import add_readings
from service.sites.preview import preview_readings
from service.sites.routes import get_site
from service.sites.schemas import NewSiteName

router = APIRouter(prefix="/upload", include_in_schema=False)


class _Destination(BaseModel):
    site: NewSiteName
    replace_log: bool = False


@router.get("")
def show_upload(view: Viewing, caller: CanTrain, db: Db) -> Response:
    return _page(view, caller, db)


@router.post("")
@LOG_BODY
async def upload(view: Viewing, caller: CanTrain, db: Db) -> Response:
    def work() -> Response:
        shown: dict[str, Any] = {}
        with view.attempt:
            to, file = view.form.read(_Destination), view.form.file()
            if view.form.text("do") == "store":
                shown["added"] = add_readings(db, caller, to.site, file, replace_log=to.replace_log)
            else:
                shown["outline"] = outline(file.content, file.hints)
                shown["preview"] = preview_readings(
                    db, caller, to.site, file, replace_log=to.replace_log
                )
        return _page(view, caller, db, **shown)

    async with turn_at(view.request, view.form.text("site")):
        return await in_turn(work)


def _page(view: View, caller: Caller, db: Database, **shown: Any) -> Response:
    with suppress(NotFound):  # The upload may be a site's first.
        view = replace(view, shown_site=get_site(view.form.text("site"), caller, db))
    return view.render("upload.html", **shown)
