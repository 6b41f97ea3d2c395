"""`ppvcast predict`, `max-charge` and `charge-table`. Options are named as the API's fields."""

from collections.abc import Iterator
from typing import IO, Any

import click

from service.cli.client import (
    EXIT_CODES,
    Client,
    Json,
    connected,
    json_body,
    name_value_pairs,
    options,
)

_SOURCES = {
    "model": "model",
    "site_usbm": "the site's USBM law",
    "generic_usbm": "generic constants",
}

_asking = options(
    click.option("--site", help="Use this site's model. Without it, generic constants answer."),
    click.option("--model-id", help="Pin a model version, in place of --site."),
    click.option("--station", help="Where the vibration is felt, by its name in the records."),
    click.option(
        "--feature",
        "features",
        multiple=True,
        callback=name_value_pairs,
        metavar="NAME=VALUE",
        help="A further input, such as burden_m=3.2. Repeat it for more.",
    ),
    click.option("--confidence", type=float, help="Of the upper bound.  [default: 0.95]"),
    click.option("--bound", type=click.Choice(["prediction", "two_sigma"]), help="Which bound."),
    click.option("--fallback/--no-fallback", default=True, help="Whether a law may stand in."),
)
_distance = options(
    click.option("--distance-m", type=float, help="From the blast to the station."),
    click.option("--distance-ft", type=float, help="In place of --distance-m."),
)
_limit = options(
    click.option("--limit-mm-s", type=float, help="The vibration limit."),
    click.option("--limit-in-s", type=float, help="In place of --limit-mm-s."),
    click.option("--standard", help="In place of --limit-mm-s: an id from GET /limits."),
    click.option("--frequency-hz", type=float, help="For a standard that depends on it."),
)


@click.command(epilog=EXIT_CODES)
@_distance
@click.option("--charge-kg", type=float, help="The maximum charge per delay.")
@click.option("--charge-lb", type=float, help="In place of --charge-kg.")
@_limit
@_asking
@connected
def predict(client: Client, **fields: Any) -> None:
    """Predict the PPV of a blast, with its upper bound."""
    reply = client.post("/predict", fields)
    lines = [f"Median PPV   {_velocity(reply, 'ppv')}", f"Upper bound  {_velocity(reply, 'upper')}"]
    if (chance := reply.get("exceedance_probability")) is not None:
        odds = f"{chance:.1%}" if chance >= 0.001 else "under 0.1%"
        lines.append(f"Chance of exceeding {_velocity(reply, 'limit')}: {odds}")
    client.show(reply, [*lines, _origin(reply)])


@click.command("max-charge", epilog=EXIT_CODES)
@_distance
@_limit
@_asking
@connected
def max_charge(client: Client, **fields: Any) -> None:
    """Find the largest charge per delay for a distance and a limit."""
    reply = client.post("/max-charge", fields)
    distance, charge = _columns(reply)[:2]
    answer = f"At most {charge} per delay at {distance}, for a limit of {_velocity(reply, 'limit')}"
    client.show(reply, [answer, _origin(reply)])


@click.command("charge-table", epilog=EXIT_CODES)
@click.option("--limit-mm-s", "limits_mm_s", type=float, multiple=True, help="Repeat it for more.")
@click.option("--limit-in-s", "limits_in_s", type=float, multiple=True, help="The same, imperial.")
@click.option(
    "--distance-m", "distances_m", type=float, multiple=True, help="By default, a series."
)
@click.option(
    "--distance-ft", "distances_ft", type=float, multiple=True, help="The same, imperial."
)
@click.option("--csv", type=click.File("wb", lazy=True), help="Also write the table to this file.")
@_asking
@connected
def charge_table(client: Client, csv: IO[bytes] | None, **fields: Any) -> None:
    """Tabulate the largest charge per delay over distances and limits."""
    reply = client.post("/charge-table", fields)
    if csv:
        text = client.send("POST", "/charge-table.csv", **json_body(fields)).content
        csv.write(text)
    client.show(
        reply,
        [
            *_table(reply["rows"], len(fields["limits_mm_s"] or fields["limits_in_s"])),
            _origin(reply),
        ],
    )


def _table(rows: list[Json], limits: int) -> Iterator[str]:
    yield "Largest charge per delay (* beyond the distances or charges measured)"
    yield (
        f"{'Distance':>10}" + "".join(f"{_columns(row)[2]:>14}  " for row in rows[:limits]).rstrip()
    )
    for start in range(0, len(rows), limits):
        line = rows[start : start + limits]
        cells = [
            f"{_columns(row)[1]:>14} {'*' if 'extrapolation' in row['flags'] else ' '}"
            for row in line
        ]
        yield f"{_columns(line[0])[0]:>10}{''.join(cells)}".rstrip()


def _columns(row: Json) -> tuple[str, str, str]:
    """Distance, charge and limit, in the units of the request. The charge keeps every digit, as
    the service has rounded it down."""
    if "charge_lb" in row:
        return f"{row['distance_ft']:g} ft", f"{row['charge_lb']:.9g} lb", _velocity(row, "limit")
    return f"{row['distance_m']:g} m", f"{row['charge_kg']:.9g} kg", _velocity(row, "limit")


def _velocity(reply: Json, name: str) -> str:
    if f"{name}_in_s" in reply:
        return f"{reply[f'{name}_in_s']:.4g} in/s"
    return f"{reply[f'{name}_mm_s']:.4g} mm/s"


def _origin(reply: Json) -> str:
    source = " ".join(filter(None, (_SOURCES[reply["source"]], reply["model_id"])))
    level = f"{100 * reply['confidence']:g}%, " if reply["confidence"] else ""
    return f"From {source}. Bound: {level}{reply['bound_method']}."
