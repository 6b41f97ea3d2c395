"""What the commands that work on the database share."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from service.db.database import Database
    from service.settings import Settings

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
def open_store(settings: "Settings", *, create: bool = True) -> Iterator["Database"]:
    """The database, migrated. What goes wrong with it is reported in a line."""
    from service.core.errors import Refusal
    from service.db.database import OUTAGES, Database
    from service.db.migrate import migrate

    try:
        with closing(Database(settings.database)) as database:
            if database.file and not create and not database.file.exists():
                raise click.ClickException(f"There is no store at {database.file}. See --data-dir.")
            migrate(database)
            yield database
    except (Refusal, OSError) as error:
        raise click.ClickException(str(error)) from None
    except OUTAGES as error:
        cause = str(error).splitlines()[0]
        raise click.ClickException(f"The database is not answering: {cause}") from None
