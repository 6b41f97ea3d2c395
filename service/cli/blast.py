"""`ppvcast blast`: from a hole list to the page that is printed and signed."""

from collections.abc import Iterator
from typing import IO, Any

import click

from service.cli.assess import delay_options
from service.cli.client import (
    EXIT_CODES,
    REFUSED,
    Client,
    Json,
    connected,
    given,
    json_body,
    options,
    site_path,
)
from service.cli.upload_options import attachment, table_options

_site = click.option("--site", required=True)
_blast = click.option("--blast", "--blast-id", "blast_id", required=True, help="The blast's id.")
_assessing = options(
    click.option("--confidence", type=float, help="Of the bound.  [default: by the limit]"),
    click.option("--underground", is_flag=True, default=None, help="Vouch for the heights."),
)


@click.group(epilog=EXIT_CODES)
def blast() -> None:
    """Store a blast's plan, and print its page and loading sheet."""


@blast.command()
@click.argument("file", type=click.File("rb"))
@_site
@_blast
@table_options
@delay_options
@connected
def put(client: Client, file: IO[bytes], site: str, blast_id: str, **fields: Any) -> None:
    """Store a hole list (CSV or workbook) as the blast's plan, in place of any that it had."""
    path = site_path(site, "blasts", blast_id)
    plan = client.ask("PUT", path, data=given(fields), files=attachment(file))
    client.show(plan, _lines([plan]))


@blast.command("list")
@_site
@connected
def list_plans(client: Client, site: str) -> None:
    """List the stored plans, the newest first."""
    plans = client.every(site_path(site, "blasts"), {})
    client.show({"items": plans}, _lines(plans))


@blast.command()
@_site
@_blast
@click.option("--units", type=click.Choice(["metric", "imperial"]), help="[default: as stored]")
@_assessing
@click.option("--csv", type=click.File("wb", lazy=True), help="Also write the loading sheet here.")
@click.option(
    "--output", "-o", type=click.File("wb", lazy=True), default="blast.html", show_default=True
)
@connected
def report(
    client: Client, site: str, blast_id: str, csv: IO[bytes] | None, output: IO[bytes], **query: Any
) -> None:
    """Save the blast's page: contours, receptors, the loading sheet and any measurements."""
    path = site_path(site, "blasts", blast_id)
    client.save(output, f"{path}/report", given(query))
    client.save(csv, f"{path}/loading.csv", given(query))
    if client.as_json:
        client.show({"blast_id": blast_id, "file": output.name, "csv": csv and csv.name}, [])


@blast.command()
@_site
@_blast
@_assessing
@connected
def lighten(client: Client, site: str, blast_id: str, **fields: Any) -> None:
    """Store the loading sheet's charges as the plan, so that readings take what was loaded."""
    path = site_path(site, "blasts", blast_id)
    plan = client.ask("GET", path)
    assessment = client.post("/assess", {"site": site, "blast_id": blast_id, **fields})
    holes = []
    for hole, allowed in zip(plan["holes"], assessment["holes"], strict=True):
        unit = "lb" if hole.get("charge_lb") else "kg"
        if allowed["allowed_kg"]:
            holes.append(hole | {f"charge_{unit}": allowed[f"allowed_{unit}"]})
    if not holes:
        client.fail(REFUSED, {"code": "no_charge", "detail": "No charge is within the limits."})
    kept = {name: plan[name] for name in ("window_ms", "scatter_ms", "scatter_percent", "features")}
    plan = client.ask("PUT", path, **json_body(kept | {"holes": holes}))
    client.show(plan, _lines([plan]))
    client.warn(assessment["warnings"])


@blast.command()
@_site
@_blast
@connected
def remove(client: Client, site: str, blast_id: str) -> None:
    """Remove a blast's plan. Its readings stay."""
    client.send("DELETE", site_path(site, "blasts", blast_id))
    client.show({"removed": blast_id}, [f"Removed the plan of {blast_id}"])


def _lines(plans: list[Json]) -> Iterator[str]:
    for plan in plans:
        unit = "lb" if "total_charge_lb" in plan else "kg"
        total, per_delay = plan[f"total_charge_{unit}"], plan[f"charge_per_delay_{unit}"]
        yield (
            f"{plan['blast_id']}: {plan['n_holes']} holes, {round(total, 1):,} {unit} in all, "
            f"{round(per_delay, 1):,} {unit} within 8 ms"
        )
