"""`ppvcast receptor`: the places that a site's blasts are assessed and measured against."""

import json
from typing import Any

import click

from service.cli.client import EXIT_CODES, Client, Json, connected, json_body, site_path
from service.cli.predict import limit_options

_site = click.option("--site", required=True)


@click.group(epilog=EXIT_CODES)
def receptor() -> None:
    """Store, list and remove the places to protect, with their limits."""


@receptor.command()
@click.argument("name")
@_site
@click.option("--x-m", type=float, help="Easting, on the grid of the site's blasts.")
@click.option("--y-m", type=float, help="Northing.")
@click.option("--z-m", type=float, help="Height, if known.")
@click.option("--x-ft", type=float)
@click.option("--y-ft", type=float)
@click.option("--z-ft", type=float)
@click.option("--station", help="The station of the log that stands there.")
@limit_options
@connected
def put(client: Client, name: str, site: str, **fields: Any) -> None:
    """Add a receptor, or replace the one of that name."""
    stored = client.ask("PUT", site_path(site, "receptors", name), **json_body(fields))
    client.show(stored, [_line(stored)])


@receptor.command("list")
@_site
@connected
def list_receptors(client: Client, site: str) -> None:
    """List the site's receptors."""
    stored = client.every(site_path(site, "receptors"), {})
    client.show({"items": stored}, map(_line, stored))


@receptor.command()
@click.argument("name")
@_site
@connected
def remove(client: Client, name: str, site: str) -> None:
    """Remove a receptor."""
    client.send("DELETE", site_path(site, "receptors", name))
    client.show({"removed": name}, [f"Removed {name}"])


def _line(stored: Json) -> str:
    settings = (
        f"{name} {value if isinstance(value, str) else json.dumps(value)}"
        for name, value in stored.items()
        if name != "name" and value is not None and value is not False
    )
    return f"{stored['name']}: {', '.join(settings)}"
