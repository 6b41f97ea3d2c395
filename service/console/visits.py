"""Signing in and out, and the visitor's choice of units."""

from datetime import timedelta

from fastapi import APIRouter, Response

from service.console.view import UNITS_COOKIE, View, Viewing
from service.http.auth import VISIT_COOKIE
from service.http.dependencies import Db
from service.keys.visits import VISIT_LENGTH, end_visit, start_visit

router = APIRouter(include_in_schema=False)


@router.get("/sign-in")
def show_sign_in(view: Viewing) -> Response:
    return view.render("sign_in.html", wanted=view.form.text("next"))


@router.post("/sign-in")
def sign_in(view: Viewing, db: Db) -> Response:
    with view.attempt:
        with db.write() as session:
            token = start_visit(session, view.form.text("key"))
        return _with_cookie(view, view.go_back(), VISIT_COOKIE, token, VISIT_LENGTH)
    return show_sign_in(view)


@router.post("/sign-out")
def sign_out(view: Viewing, db: Db) -> Response:
    with db.write() as session:
        end_visit(session, view.request.scope.get("visit", ""))
    return _with_cookie(view, view.redirect("sign-in"), VISIT_COOKIE, "", timedelta(0))


@router.post("/units")
def choose_units(view: Viewing) -> Response:
    return _with_cookie(view, view.go_back(), UNITS_COOKIE, view.units.system, timedelta(days=365))


def _with_cookie(view: View, reply: Response, name: str, value: str, life: timedelta) -> Response:
    reply.set_cookie(
        name,
        value,
        max_age=int(life.total_seconds()),
        path=view.api() or "/",
        secure=view.request.url.scheme == "https",
        httponly=True,
        samesite="lax",
    )
    return reply
