"""`ppvcast compliance`: how a period's blasts measured up."""

from collections.abc import Iterator
from typing import IO, Any

import click

from service.cli.client import EXIT_CODES, Client, Json, connected, given, site_path
from service.cli.log import SIGNS

_LISTS = {
    "exceedances": "Over",
    "in_doubt": "In doubt",
    "set_aside": "Over until withdrawn or corrected",
}


@click.command(epilog=EXIT_CODES)
@click.option("--site", required=True)
@click.option("--from", "from", metavar="DATE", help="The first day, as 2024-03-01.")
@click.option("--to", metavar="DATE", help="The last day. With neither, the whole log.")
@click.option("--receptor", help="Only this one.")
@click.option("--units", type=click.Choice(["metric", "imperial"]), help="[default: as stored]")
@click.option("--csv", type=click.File("wb", lazy=True), help="Write every reading to this file.")
@click.option("--output", "-o", type=click.File("wb", lazy=True), help="Write the HTML page.")
@connected
def compliance(
    client: Client, site: str, csv: IO[bytes] | None, output: IO[bytes] | None, **query: Any
) -> None:
    """Hold a period's measurements against the limits of the site's receptors."""
    path = site_path(site, "compliance")
    report = client.ask("GET", path, params=given(query))
    client.show(report, _summary(report))
    client.save(csv, f"{path}.csv", given(query))
    client.save(output, f"{path}/report", given(query))


def _summary(report: Json) -> Iterator[str]:
    counts = ", ".join(f"{count} {name}" for name, count in report["counts"].items())
    yield f"{report['site']}: {report['blasts_fired']} blast(s). Readings: {counts}"
    if report["simulated"]:
        yield "The readings are simulated."
    for receptor in report["receptors"]:
        yield (
            f"{receptor['name']}: {receptor['verdict'].replace('_', ' ')}; "
            f"{receptor['blasts_monitored']} monitored, "
            f"{receptor['blasts_not_triggered']} not triggered"
        )
        for quantity in ("vibration", "airblast"):
            if (tally := receptor[quantity]) and tally["blasts_measured"]:
                yield f"  {quantity.capitalize()}: {_tally(tally)}"
        for name, title in _LISTS.items():
            yield from (f"  {title}: {_reading(reading)}" for reading in receptor[name])
        yield from (f"  {notice['message']}" for notice in receptor["warnings"])


def _tally(tally: Json) -> str:
    run = tally["consecutive_blasts"]
    return (
        f"{tally['blasts_within']} of {tally['blasts_measured']} within, {tally['blasts_over']} "
        f"over, {tally['blasts_undecided']} undecided; {tally['share_required']:.0%} required"
        + (f" of any {run} in a row" if run else "")
    )


def _reading(reading: Json) -> str:
    unit = "in_s" if "ppv_in_s" in reading else "mm_s"
    facts = [reading["blast_id"] or f"reading {reading['id']}", reading["date"] or "undated"]
    if reading["vibration"]:
        level = f"{SIGNS.get(reading['censoring'], '')}{reading[f'level_{unit}']:.4g}"
        facts.append(f"{level} {unit.replace('_', '/')} (limit {reading[f'limit_{unit}']:.4g})")
    if reading["airblast"]:
        facts.append(f"{reading['airblast_db']:.4g} dB (limit {reading['limit_db']:.4g})")
    if was := reading[f"corrected_from_{unit}"]:
        facts.append(f"was {was:.4g}")
    if reading["status"] in ("held", "withdrawn"):
        facts.append(reading["status"])
    return ", ".join(facts)
