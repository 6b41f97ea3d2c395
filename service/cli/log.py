"""`ppvcast log`: add readings to a site's log, and look after them."""

from collections.abc import Iterator
from typing import IO, Any

import click

from service.cli.client import EXIT_CODES, Client, Json, connected, given, json_body, site_path
from service.cli.upload_options import (
    attachment,
    file_options,
    log_summary,
    rejection_lines,
    replace_log_option,
)

SIGNS = {"below": "<", "above": ">"}
_ROW = "{:>6}  {:<9}  {:<10}  {:<12}  {:<14}  {:>8}  {:>8}  {:>8}  {:>8}"

_site = click.option("--site", required=True)
_reason = click.option("--reason", help="Kept in the reading's history.")


@click.group(epilog=EXIT_CODES)
def log() -> None:
    """Add readings to a site's log, and list, correct or confirm them."""


@log.command()
@click.argument("file", type=click.File("rb"))
@click.option("--site", required=True, help="A site exists from its first reading.")
@file_options
@replace_log_option
@connected
def add(client: Client, file: IO[bytes], site: str, replace_log: bool, **fields: Any) -> None:
    """Add the readings of a CSV file or workbook. Those that the log has are left as they are."""
    reply = client.ask(
        "POST",
        site_path(site, "readings"),
        data=given(fields),
        files=attachment(file),
        params={"replace_log": replace_log},
    )
    summary = f"{log_summary(site, reply)}, {reply['rejected']} rejected"
    client.show(reply, [summary, *rejection_lines(reply.get("rejections", []), reply["rejected"])])


@log.command("list")
@_site
@click.option("--station")
@click.option("--blast", "blast_id")
@click.option(
    "--status", type=click.Choice(["used", "censored", "held", "withdrawn"]), multiple=True
)
@click.option("--from", "from", metavar="DATE", help="As 2024-03-01.")
@click.option("--to", metavar="DATE")
@connected
def list_readings(client: Client, site: str, **filters: Any) -> None:
    """List readings, each beside the bound that the site gave before its blast."""
    readings = client.every(site_path(site, "readings"), given(filters))
    client.show({"items": readings}, _table(readings))


@log.command()
@_site
@click.option("--blast", required=True)
@click.option("--station", required=True)
@click.option("--event", type=click.File("rb"), help="A seismograph's event export.")
@click.option("--ppv-mm-s", type=float)
@click.option("--ppv-in-s", type=float)
@click.option("--censoring", type=click.Choice(["below", "above"]), help="No trigger, or overload.")
@click.option("--distance-m", type=float)
@click.option("--distance-ft", type=float)
@click.option("--charge-kg", type=float)
@click.option("--charge-lb", type=float)
@click.option("--frequency-hz", type=float)
@click.option("--airblast-db", type=float)
@click.option("--date", metavar="DATE", help="As 2024-03-01.")
@_reason
@connected
def put(
    client: Client, site: str, blast: str, station: str, event: IO[bytes] | None, **fields: Any
) -> None:
    """Add or correct one reading. What is left out is kept from the reading that it corrects."""
    body = {"data": given(fields), "files": attachment(event)} if event else json_body(fields)
    reading = client.ask("PUT", site_path(site, "blasts", blast, "readings", station), **body)
    client.show(reading, _table([reading]))


@log.command()
@click.argument("reading_ids", metavar="ID...", type=int, nargs=-1, required=True)
@_site
@_reason
@connected
def withdraw(client: Client, reading_ids: tuple[int, ...], site: str, reason: str | None) -> None:
    """Leave readings out of every fit. They stay in the log."""
    for each in reading_ids:
        client.send(
            "DELETE", site_path(site, "readings", str(each)), params=given({"reason": reason})
        )
    client.show({"withdrawn": reading_ids}, [f"Withdrew {len(reading_ids)} reading(s)"])


@log.command()
@click.argument("reading_ids", metavar="[ID]...", type=int, nargs=-1)
@_site
@click.option(
    "--decision",
    type=click.Choice(["use", "keep_both", "withdraw"]),
    help="`use` replaces a reading that is contradicted, and `keep_both` does not.  [default: use]",
)
@_reason
@connected
def confirm(client: Client, site: str, **fields: Any) -> None:
    """Settle held readings: those named, or else all of them."""
    reply = client.post(site_path(site, "readings", "confirm"), fields)
    client.show(reply, [f"Settled {reply['readings']} held reading(s)"])


def _table(readings: list[Json]) -> Iterator[str]:
    yield _ROW.format("Id", "Status", "Date", "Blast", "Station", "m", "kg", "mm/s", "Bound")
    for each in readings:
        labels = (each[name] or "-" for name in ("id", "status", "date", "blast_id", "station"))
        ppv = f"{SIGNS.get(each['censoring'], '')}{each['ppv_mm_s']:.4g}"
        bound = f"{each['forecast']['upper_mm_s']:.4g}" if each["forecast"] else "-"
        yield _ROW.format(
            *labels, f"{each['distance_m']:.5g}", f"{each['charge_kg']:.5g}", ppv, bound
        )
        if each["status"] in ("held", "withdrawn"):
            yield f"{'':8}{each['reason']}"
