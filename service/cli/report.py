"""`ppvcast report`: save a model's or a comparison's report."""

from typing import IO, Any
from urllib.parse import quote

import click

from service.cli.client import EXIT_CODES, REFUSED, Client, connected, given


@click.command(epilog=EXIT_CODES)
@click.option("--site", help="Report on the model that this site serves.")
@click.option("--model-id", help="Or on this model.")
@click.option("--comparison", help="Or on the comparison with this job id.")
@click.option("--limit-mm-s", type=float, multiple=True, help="For the charge table; repeatable.")
@click.option("--limit-in-s", type=float, multiple=True, help="The same, imperial.")
@click.option("--distance-m", type=float, multiple=True, help="A row of the table; repeatable.")
@click.option("--distance-ft", type=float, multiple=True, help="The same, imperial.")
@click.option("--station", help="The station that the charge table is for.")
@click.option(
    "--output",
    "-o",
    type=click.File("wb", lazy=True),
    default="report.html",
    show_default=True,
    help="The file to write, or - for standard output.",
)
@connected
def report(
    client: Client,
    site: str | None,
    model_id: str | None,
    comparison: str | None,
    output: IO[bytes],
    **table: Any,
) -> None:
    """Save a report as one self-contained HTML page."""
    if sum(map(bool, (site, model_id, comparison))) != 1:
        raise click.UsageError("Give one of --site, --model-id and --comparison.")
    if comparison and given(table):
        raise click.UsageError("A comparison's report has no charge table to set.")
    if site:
        model_id = _served_by(client, site)
    owner = _path("jobs", comparison) if comparison else _path("models", model_id or "")
    # The file opens when first touched, and a refusal must not empty an earlier report.
    page = client.send("GET", f"{owner}/report", params=given(table)).content
    output.write(page)
    if output.name != "-":
        subject = {"job_id": comparison} if comparison else {"model_id": model_id}
        client.show({**subject, "file": output.name}, [f"Wrote {output.name}"])


def _served_by(client: Client, name: str) -> str:
    site = client.ask("GET", _path("sites", name))
    if not (model_id := site["model_id"] or site["fallback_model_id"]):
        client.fail(REFUSED, {"code": "no_model", "detail": "The site has no model and no law."})
    client.warn(site["warnings"])
    return str(model_id)


def _path(collection: str, name: str) -> str:
    return f"/{collection}/{quote(name, safe='')}"
