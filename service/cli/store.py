"""What the commands that work on the database share."""

import logging
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from service.db.database import Database
    from service.settings import Settings

_RETRY_S = 2
_NO_RIGHT_TO_TABLES = {"42501", "3F000"}
_GRANT_RIGHTS = (
    " ppvcast makes and upgrades its own tables. Let its role own them, after "
    "`GRANT USAGE, CREATE ON SCHEMA public TO ROLE_NAME`."
)

log = logging.getLogger(__name__)

data_dir_option = click.option(
    "--data-dir",
    type=click.Path(file_okay=False, path_type=Path),
    help="Where SQLite keeps its files.  [default: PPVCAST_DATA_DIR, or ./ppvcast-data]",
)


def read_settings(data_dir: Path | None) -> "Settings":
    from pydantic import ValidationError

    from service.settings import ENV_PREFIX, Settings

    try:
        return Settings(data_dir=data_dir) if data_dir else Settings()
    except ValidationError as error:
        faults = [f"{ENV_PREFIX}{str(e['loc'][0]).upper()}: {e['msg']}" for e in error.errors()]
        raise click.ClickException("; ".join(faults)) from None


@contextmanager
def open_store(
    settings: "Settings", *, create: bool = True, wait: bool = False
) -> Iterator["Database"]:
    """The database, migrated. What goes wrong with it is reported in a line."""
    from sqlalchemy.exc import DBAPIError

    from service.core.errors import Refusal
    from service.db.database import OUTAGES, Database
    from service.db.migrate import migrate

    try:
        with closing(Database(settings.database, stall_s=settings.stall_s)) as database:
            if database.file and not create and not database.file.exists():
                raise click.ClickException(f"There is no store at {database.file}. See --data-dir.")
            (_migrate_once_up if wait else migrate)(database)
            yield database
    except (Refusal, OSError) as error:
        raise click.ClickException(str(error)) from None
    except OUTAGES as error:
        raise click.ClickException(f"The database is not answering: {_cause(error)}") from None
    except DBAPIError as error:
        lacks_right = getattr(error.orig, "sqlstate", None) in _NO_RIGHT_TO_TABLES
        remedy = _GRANT_RIGHTS if lacks_right else ""
        raise click.ClickException(f"The database refused: {_cause(error)}.{remedy}") from None


def _migrate_once_up(database: "Database") -> None:
    from service.db.database import OUTAGES
    from service.db.migrate import migrate

    while True:
        try:
            return migrate(database)
        except OUTAGES as error:
            log.warning("Waiting for the database", extra={"error": _cause(error)})
            time.sleep(_RETRY_S)


def _cause(error: Exception) -> str:
    return str(getattr(error, "orig", error)).splitlines()[0]
