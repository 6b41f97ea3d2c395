"""What every console page starts from: the visitor, what they typed, and the way to answer."""

import secrets
from collections.abc import AsyncIterator
from dataclasses import dataclass, field
from typing import Annotated, Any
from urllib.parse import quote, urlencode

from fastapi import Depends, Request
from fastapi.responses import HTMLResponse, RedirectResponse
from jinja2 import ChoiceLoader, PackageLoader
from starlette.datastructures import ImmutableMultiDict

from service.console.forgery import form_token, require_own_page, require_token
from service.console.forms import Attempt, Form
from service.core.blasting.limits import AIRBLAST_STANDARDS, STANDARDS
from service.db.base import utc_now
from service.db.paging import PageRequest
from service.http.auth import CONSOLE_PATH
from service.http.problems import status_of
from service.http.proxies import route_path
from service.http.uploads import spooled_form
from service.keys.access import Scope
from service.reports.rendering import ENVIRONMENT
from service.reports.units import METRIC, UNITS, Units
from service.sites.schemas import Site

UNITS_COOKIE = "ppvcast_units"

# Room for a value of every input that a site may have.
_MOST_FIELDS = 600

_TEMPLATES = ENVIRONMENT.overlay(
    loader=ChoiceLoader([PackageLoader("service.console"), PackageLoader("service.reports")])
)
_TEMPLATES.globals = {
    **ENVIRONMENT.globals,
    "standards": STANDARDS,
    "airblast_standards": AIRBLAST_STANDARDS,
}
_POLICY = (
    "default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src 'nonce-{}'; "
    "connect-src 'self'; form-action 'self'; frame-ancestors 'none'; base-uri 'none'"
)


@dataclass(frozen=True, slots=True)
class View:
    request: Request
    form: Form = field(default_factory=lambda: Form(ImmutableMultiDict()))
    attempt: Attempt = field(default_factory=Attempt)
    shown_site: Site | None = None

    @property
    def site(self) -> Site:
        assert self.shown_site, "The page is not about a site"
        return self.shown_site

    @property
    def units(self) -> Units:
        """A form names the units that it was filled in, whatever has been chosen since."""
        chosen = self.form.text("system") or self.request.cookies.get(UNITS_COOKIE, "")
        return UNITS.get(chosen, METRIC)

    @property
    def path(self) -> str:
        return quote(route_path(self.request.scope))

    @property
    def address(self) -> str:
        """For coming back to this page. That of a posted form is blank."""
        query = self.request.scope["query_string"].decode("latin-1")
        return self.path + (query and f"?{query}") if self.request.method == "GET" else ""

    @property
    def token(self) -> str:
        return form_token(self.request)

    def may(self, scope: Scope) -> bool:
        caller = self.request.scope.get("caller")
        return caller is not None and caller.has_scope(scope)

    def paging(self, rows: int) -> PageRequest:
        return PageRequest(rows, self.form.text("cursor") or None)

    def api(self, *segments: object, **query: Any) -> str:
        """An address of this service. The segments are quoted, and blank parameters left out."""
        path = "".join(f"/{quote(str(segment), safe='')}" for segment in segments)
        given = urlencode({name: value for name, value in query.items() if value}, doseq=True)
        return quote(self.request.scope.get("root_path", "")) + path + (given and f"?{given}")

    def link(self, *segments: object, **query: Any) -> str:
        return self.api(CONSOLE_PATH.lstrip("/"), *segments, **query)

    def redirect(self, *segments: object, **query: Any) -> RedirectResponse:
        return RedirectResponse(self.link(*segments, **query), 303)

    def go_back(self) -> RedirectResponse:
        """To the form's `next`, provided that it is an address of this service."""
        path = self.form.text("next")
        is_own = path.startswith("/") and not path.startswith("//")
        return RedirectResponse(self.api() + path, 303) if is_own else self.redirect()

    def render(self, template: str, status: int = 200, /, **values: Any) -> HTMLResponse:
        nonce = secrets.token_urlsafe()
        refusal = self.attempt.refusal
        shared = {"view": self, "form": self.form, "units": self.units, "refusal": refusal}
        values |= {"nonce": nonce, "today": utc_now()}
        values |= {"site": self.site} if self.shown_site else {}
        page = _TEMPLATES.get_template(template).render(shared, **values)
        headers = {
            "Content-Security-Policy": _POLICY.format(nonce),
            "Cache-Control": "no-store",
            "Referrer-Policy": "same-origin",
            "X-Content-Type-Options": "nosniff",
        }
        # A refusal may quote a lone surrogate from the request.
        content = page.encode(errors="replace")
        return HTMLResponse(content, status_of(refusal) if refusal else status, headers)


async def _view(request: Request) -> AsyncIterator[View]:
    """Every posted form comes through here, and so none escapes the check for forgery."""
    if request.method == "GET":
        yield View(request, Form(request.query_params))
        return
    require_own_page(request)
    async with spooled_form(request, _MOST_FIELDS) as fields:
        form = Form(fields)
        require_token(request, form.text("token"))
        yield View(request, form)


Viewing = Annotated[View, Depends(_view)]
