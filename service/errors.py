"""Refusals that have an HTTP status of their own. A plain `Refusal` is answered with 422."""

from service.core.errors import Refusal

_LISTS = {kind: f"/{kind}s" for kind in ("site", "dataset", "job", "model")} | {
    kind: f"/sites/{{site}}/{kind}s" for kind in ("blast", "reading", "receptor")
}


class NotFound(Refusal):
    """404. Also the answer for what exists at a site that the caller may not see."""

    def __init__(self, kind: str, name: str) -> None:
        hint = f" GET {_LISTS[kind]} lists them." if kind in _LISTS else ""
        super().__init__(f"{kind}_not_found", f"There is no {kind} {name[:200]!r}.{hint}")


class Unauthenticated(Refusal):
    """401."""


class Forbidden(Refusal):
    """403."""


class Conflict(Refusal):
    """409: the request is sound, but the present state forbids it."""


class TooLarge(Refusal):
    """413."""


class UnsupportedType(Refusal):
    """415."""


class Busy(Refusal):
    """429."""


class Unavailable(Refusal):
    """503."""


class DatabaseDown(Unavailable):
    def __init__(self) -> None:
        super().__init__(
            "database_unavailable", "The database is not answering. Try again shortly."
        )


class Contended(Unavailable):
    def __init__(self) -> None:
        super().__init__(
            "busy", "Another change to the same data is taking long. Try again shortly."
        )
