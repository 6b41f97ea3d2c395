"""What the pages about one site ask for in their signatures."""

from dataclasses import replace
from typing import Annotated

from fastapi import Depends

from service.console.view import View, Viewing
from service.db.database import Database
from service.db.paging import PageRequest
from service.http.dependencies import CanPredict, Db
from service.keys.access import Caller
from service.sites.routes import get_site, list_stations

EVERY = PageRequest(5000)
"""For lists that are shown whole, such as a site's stations."""


def _at_site(site: str, view: Viewing, caller: CanPredict, db: Db) -> View:
    return replace(view, shown_site=get_site(site, caller, db))


AtSite = Annotated[View, Depends(_at_site)]


def station_names(site: str, caller: Caller, db: Database) -> list[str]:
    return [station.name for station in list_stations(site, caller, db, EVERY).items]
