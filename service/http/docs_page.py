"""The API's interactive reference: Swagger UI, with its files served from here."""

from importlib.resources import files

from starlette.requests import Request
from starlette.responses import HTMLResponse

_PAGE = files(__package__).joinpath("docs_page.html").read_text(encoding="utf-8")


async def docs_page(_: Request) -> HTMLResponse:
    return HTMLResponse(_PAGE)
