"""`ppvcast site`: see how a site is doing, and overrule its choice of model."""

from collections.abc import Iterator
from typing import Any

import click

from service.cli.client import EXIT_CODES, Client, Json, connected, json_body, site_path

_site = click.option("--site", required=True)


@click.group(epilog=EXIT_CODES)
def site() -> None:
    """Show a site, place its stations, pin or roll back its model, or delete it."""


@site.command("list")
@connected
def list_sites(client: Client) -> None:
    """List the sites."""
    sites = client.every("/sites", {})
    client.show({"items": sites}, map(_headline, sites))


@site.command()
@_site
@connected
def show(client: Client, site: str) -> None:
    """Show what a site serves, how its bound has held, and what needs attention."""
    _show(client, client.ask("GET", site_path(site)))


@site.command()
@click.argument("model_id", required=False)
@_site
@connected
def pin(client: Client, model_id: str | None, site: str) -> None:
    """Serve a model until it is unpinned. With no MODEL_ID, pin what the site serves now."""
    body = {"model_id": model_id or client.ask("GET", site_path(site))["model_id"], "pinned": True}
    _show(client, client.ask("PUT", site_path(site, "model"), json=body))


@site.command()
@_site
@connected
def unpin(client: Client, site: str) -> None:
    """Let the site retrain and choose its model by itself again."""
    _show(client, client.ask("DELETE", site_path(site, "pin")))


@site.command()
@_site
@connected
def rollback(client: Client, site: str) -> None:
    """Serve and pin the model that came before the present one."""
    _show(client, client.ask("POST", site_path(site, "rollback")))


@site.command("confirm-law")
@_site
@connected
def confirm_law(client: Client, site: str) -> None:
    """Vouch for a site law that lies far outside the published ones."""
    _show(client, client.ask("POST", site_path(site, "law", "confirm")))


@site.command()
@click.argument("name")
@_site
@click.option("--x-m", type=float, help="The easting.")
@click.option("--y-m", type=float, help="The northing.")
@click.option("--z-m", type=float, help="The height.")
@connected
def station(client: Client, name: str, site: str, **position: Any) -> None:
    """Add a station, or set its position."""
    reply = client.ask("PUT", site_path(site, "stations", name), **json_body(position))
    place = "has no position" if reply["x_m"] is None else f"is at {reply['x_m']}, {reply['y_m']}"
    client.show(reply, [f"Station {reply['name']} {place}"])


@site.command()
@_site
@click.confirmation_option(prompt="Delete the site with its whole log and all its models?")
@connected
def delete(client: Client, site: str) -> None:
    """Delete a site with its whole log and all its models. This cannot be undone."""
    client.send("DELETE", site_path(site))
    client.show({"deleted": site}, [f"Deleted {site}"])


def _show(client: Client, site: Json) -> None:
    client.show(site, _summary(site))


def _headline(site: Json) -> str:
    drifted = ", drifted" if site["scorecard"] and site["scorecard"]["drifted"] else ""
    return f"{site['name']}: {site['readings']} readings, {site['held']} held{drifted}"


def _summary(site: Json) -> Iterator[str]:
    yield _headline(site)
    serves = f"model {site['model_id']}" if site["model_id"] else "the USBM law of its log"
    upkeep = "retrains as readings arrive" if site["retrains"] else "does not retrain"
    yield f"It {'is pinned to' if site['pinned'] else 'serves'} {serves}, and {upkeep}."
    if card := site["scorecard"]:
        yield (
            f"Latest {card['blasts']} blast(s): {card['coverage']:.1%} of readings under the 95% "
            f"bound, at {card['bias_ratio']:.2f} times the median. "
            f"The margin is widened by {card['widening']:.0%}."
        )
