"""Who is calling, and what they may see and do."""

from dataclasses import dataclass
from typing import Literal

import sqlalchemy as sa
from sqlalchemy.orm import InstrumentedAttribute

from service.errors import Forbidden, NotFound

Scope = Literal["predict", "train", "admin"]
SCOPES: tuple[Scope, ...] = ("predict", "train", "admin")
"""Each scope includes those before it."""


@dataclass(frozen=True, slots=True)
class Caller:
    """By default, one who may do everything: the command line, or anyone on a keyless service."""

    scope: str = "admin"
    sites: frozenset[str] | None = None
    """None for every site."""
    key_id: str | None = None

    def has_scope(self, scope: Scope) -> bool:
        return self.scope in SCOPES[SCOPES.index(scope) :]

    def require_scope(self, scope: Scope) -> None:
        if not self.has_scope(scope):
            raise Forbidden(
                "insufficient_scope", f"This needs a key of scope {scope}; yours has {self.scope}."
            )

    def sees(self, site: str) -> bool:
        return self.sites is None or site in self.sites

    def require_site(self, site: str) -> None:
        """For a site that the request names. For a thing found by its id, use `sees`."""
        if not self.sees(site):
            raise NotFound("site", site)

    def visible(self, site: InstrumentedAttribute[str]) -> sa.ColumnElement[bool]:
        """The WHERE clause that keeps other sites out of a list."""
        return sa.true() if self.sites is None else site.in_(self.sites)
