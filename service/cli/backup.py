"""`ppvcast backup` and `ppvcast restore`."""

from pathlib import Path

import click

from service.cli.store import data_dir_option, open_store, read_settings


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@data_dir_option
def backup(file: Path, data_dir: Path | None) -> None:
    """Copy the whole store to a new FILE. The service may be running."""
    from service.db.backup import back_up

    with open_store(read_settings(data_dir), create=False) as database:
        back_up(database, file)


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@data_dir_option
def restore(file: Path, data_dir: Path | None) -> None:
    """Fill an empty store from a backup FILE."""
    from service.db import backup

    with open_store(read_settings(data_dir)) as database:
        backup.restore(file, database)
