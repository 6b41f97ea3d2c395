"""`ppvcast assess`: a whole blast against its receptors."""

import json
from collections.abc import Iterator
from typing import IO, Any

import click

from service.cli.client import EXIT_CODES, Client, Json, connected, given, options
from service.cli.predict import origin, selecting, velocity

OVER_LIMITS = 5

delay_options = options(
    click.option("--window-ms", type=float, help="Closer holes count as one charge.  [default: 8]"),
    click.option("--scatter-ms", type=float, help="The standard deviation of each firing time."),
    click.option("--scatter-percent", type=float, help="The same, as a percentage of the time."),
)


@click.command(epilog=f"{EXIT_CODES} 5 means that the blast is over a limit.")
@click.argument("file", type=click.File("rb"), required=False)
@click.option("--blast-id", help="A stored plan, in place of FILE.")
@delay_options
@selecting
@connected
def assess(client: Client, file: IO[bytes] | None, **fields: Any) -> None:
    """Check a blast against its receptors' limits, and find what each hole may hold.

    FILE is JSON: a list of holes, or a request for POST /assess. Options override it.
    """
    reply = client.post("/assess", (_read(file) if file else {}) | given(fields))
    lines = [_verdict(reply), *_receptors(reply), *_lightened(reply), origin(reply["receptors"][0])]
    client.show(reply, lines)
    if not reply["within_limits"]:
        raise click.exceptions.Exit(OVER_LIMITS)


def _read(file: IO[bytes]) -> Json:
    try:
        body = json.load(file)
    except (ValueError, RecursionError):
        raise click.UsageError("FILE is not JSON. For a hole list, use `ppvcast blast`.") from None
    return body if isinstance(body, dict) else {"holes": body}


def _verdict(reply: Json) -> str:
    governs = f"{reply['governed_by'].capitalize()} at {reply['governing_receptor']} governs."
    if reply["within_limits"]:
        return f"The bounds are within every limit. {governs}"
    return f"The bounds are over a limit in {len(reply['failing_windows'])} window(s). {governs}"


def _receptors(reply: Json) -> Iterator[str]:
    width = max(len(each["name"]) for each in reply["receptors"])
    for each in reply["receptors"]:
        levels = velocity(each, "upper")
        levels += f" of {velocity(each, 'limit')}" if "limit_mm_s" in each else ""
        levels += f", {each['airblast_upper_db']:.1f} dB" if "airblast_db" in each else ""
        levels += f" of {each['limit_db']:g} dB" if "limit_db" in each else ""
        yield f"  {each['name']:<{width}}  {each['share_of_limit']:>6.1%}  {levels}"


def _lightened(reply: Json) -> Iterator[str]:
    unit = "lb" if "charge_per_delay_lb" in reply else "kg"
    if not reply["holes"]:
        yield f"At most {reply[f'max_charge_{unit}']:.9g} {unit} per delay."
    elif not reply["within_limits"]:
        yield f"{'Lighten hole':<16}{f'Planned, {unit}':>14}{f'Allowed, {unit}':>14}"
    for number, hole in enumerate(reply["holes"], start=1):
        planned, allowed = hole[f"charge_{unit}"], hole[f"allowed_{unit}"]
        if allowed < planned:
            yield f"{hole['id'] or f'number {number}':<16}{planned:>14.9g}{allowed:>14.9g}"
