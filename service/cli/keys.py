"""`ppvcast keys`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from service.cli.store import data_dir_option, open_store, read_settings

if TYPE_CHECKING:
    from service.keys.access import Scope


@click.group()
def keys() -> None:
    """Create, list and revoke API keys."""


@keys.command("create")
@click.argument("name")
@click.option(
    "--scope",
    type=click.Choice(["predict", "train", "admin"]),
    default="predict",
    show_default=True,
    help="Each includes those before it.",
)
@click.option("--site", "sites", multiple=True, help="Limit the key to a site. May be repeated.")
@data_dir_option
def create(name: str, scope: "Scope", sites: tuple[str, ...], data_dir: Path | None) -> None:
    """Print a new key. From now on, the service wants a key from every caller."""
    from service.keys.operations import create_key

    with open_store(read_settings(data_dir)) as database, database.write() as session:
        row, secret = create_key(session, name, scope, sites)
    place = database.file or "the database"
    click.echo(f"Key {row.id} is stored in {place}. It will not be shown again:", err=True)
    click.echo(secret)


@keys.command("list")
@data_dir_option
def list_(data_dir: Path | None) -> None:
    """Show each key's id, state, scope, sites and name."""
    from service.keys.operations import list_keys

    with open_store(read_settings(data_dir), create=False) as database, database.read() as session:
        for row in list_keys(session):
            state = "revoked" if row.revoked_at else "active"
            sites = ",".join(row.sites or ["*"])
            click.echo(f"{row.id}  {state:7}  {row.scope:7}  {sites}  {row.name}")


@keys.command("revoke")
@click.argument("key_id")
@data_dir_option
def revoke(key_id: str, data_dir: Path | None) -> None:
    """Stop a key from working, in every API process within two seconds."""
    from service.keys.operations import revoke_key

    with open_store(read_settings(data_dir), create=False) as database, database.write() as session:
        revoke_key(session, key_id)
