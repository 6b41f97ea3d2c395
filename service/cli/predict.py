"""The commands that ask about one charge at one place. Options are named as the API's fields."""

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

selecting = options(
    click.option("--site", help="Use this site's model. Without it, generic constants answer."),
    click.option("--model-id", help="Pin a model version, in place of --site."),
    click.option("--receptor", help="A stored receptor, for its station, position and limits."),
    click.option(
        "--feature",
        "features",
        multiple=True,
        callback=name_value_pairs,
        metavar="NAME=VALUE",
        help="A further input, such as burden_m=3.2. Repeat it for more.",
    ),
    click.option(
        "--confidence",
        type=float,
        help="Of the upper bound.  [default: 0.95, or 0.99 for a limit that no blast may pass]",
    ),
    click.option("--bound", type=click.Choice(["prediction", "two_sigma"]), help="Which bound."),
    click.option("--fallback/--no-fallback", default=True, help="Whether a law may stand in."),
    click.option("--underground", is_flag=True, default=None, help="Vouch for the heights."),
)
_asking = options(
    selecting,
    click.option("--station", help="Where the vibration is felt, by its name in the records."),
    *(
        click.option(
            f"--{end}-{axis}-{unit}",
            type=float,
            hidden=(axis, unit) != ("x", "m"),
            help=f"With --{end}-y-m and --{end}-z-m, or all three in -ft: the {end}'s position.",
        )
        for end in ("blast", "station")
        for unit in ("m", "ft")
        for axis in "xyz"
    ),
)
_charge = options(
    click.option("--charge-kg", type=float, help="The maximum charge per delay."),
    click.option("--charge-lb", type=float, help="In place of --charge-kg."),
)
_airblast_limit = options(
    click.option("--limit-db", type=float, help="The airblast limit, linear peak."),
    click.option("--airblast-standard", help="In place of --limit-db: an id from GET /limits."),
)
_distance = options(
    click.option("--distance-m", type=float, help="From the blast to the station."),
    click.option("--distance-ft", type=float, help="In place of --distance-m."),
)
limit_options = options(
    click.option("--limit-mm-s", type=float, help="The vibration limit."),
    click.option("--limit-in-s", type=float, help="In place of --limit-mm-s."),
    click.option("--standard", help="In place of --limit-mm-s: an id from GET /limits."),
    click.option("--frequency-hz", type=float, help="For a standard that depends on it."),
    click.option(
        "--limit-kind", type=click.Choice(["component", "vector"]), help="What is limited."
    ),
    click.option("--never-exceed", is_flag=True, default=None, help="No blast may pass the limit."),
    _airblast_limit,
)


@click.command(epilog=EXIT_CODES)
@_distance
@_charge
@limit_options
@_asking
@connected
def predict(client: Client, **fields: Any) -> None:
    """Predict the PPV of a blast, with its upper bound."""
    reply = client.post("/predict", fields)
    lines = [f"Median PPV   {velocity(reply, 'ppv')}", f"Upper bound  {velocity(reply, 'upper')}"]
    if (chance := reply.get("exceedance_probability")) is not None:
        lines.append(f"Chance of exceeding {_vibration_limit(reply)}: {_odds(chance)}")
    if "airblast_db" in reply:
        median, upper = reply["airblast_db"], reply["airblast_upper_db"]
        lines.append(f"Airblast     {median:.1f} dB, with an upper bound of {upper:.1f} dB")
    if (chance := reply.get("airblast_exceedance_probability")) is not None:
        lines.append(f"Chance of exceeding {reply['limit_db']:g} dB: {_odds(chance)}")
    client.show(reply, [*lines, origin(reply)])


@click.command("max-charge", epilog=EXIT_CODES)
@_distance
@limit_options
@_asking
@connected
def max_charge(client: Client, **fields: Any) -> None:
    """Find the largest charge per delay for a distance and a limit."""
    reply = client.post("/max-charge", fields)
    distance, charge = _columns(reply)
    client.show(
        reply, [f"At most {charge} per delay at {distance}, {_within(reply)}", origin(reply)]
    )


@click.command("min-distance", epilog=EXIT_CODES)
@_charge
@limit_options
@_asking
@connected
def min_distance(client: Client, **fields: Any) -> None:
    """Find the least distance for a charge per delay and a limit."""
    reply = client.post("/min-distance", fields)
    distance, charge = _columns(reply)
    client.show(
        reply, [f"At least {distance} from {charge} per delay, {_within(reply)}", origin(reply)]
    )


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
@_airblast_limit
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
            *_table(reply["rows"], len(fields["limits_mm_s"] or fields["limits_in_s"]) or 1),
            origin(reply),
        ],
    )


def _table(rows: list[Json], limits: int) -> Iterator[str]:
    yield "Largest charge per delay (* beyond the distances or charges measured)"
    yield (
        f"{'Distance':>10}" + "".join(f"{_heading(row):>14}  " for row in rows[:limits]).rstrip()
    )
    for start in range(0, len(rows), limits):
        line = rows[start : start + limits]
        cells = [
            f"{_columns(row)[1]:>14} {'*' if 'extrapolation' in row['flags'] else ' '}"
            for row in line
        ]
        yield f"{_columns(line[0])[0]:>10}{''.join(cells)}".rstrip()


def _heading(row: Json) -> str:
    return velocity(row, "limit") if "limit_mm_s" in row else f"{row['limit_db']:g} dB"


def _columns(row: Json) -> tuple[str, str]:
    """Distance and charge, in the units of the request. Both keep every digit, as the service has
    rounded the answer to the cautious side."""
    if "charge_lb" in row:
        return f"{row['distance_ft']:g} ft", f"{row['charge_lb']:.9g} lb"
    return f"{row['distance_m']:g} m", f"{row['charge_kg']:.9g} kg"


def _within(reply: Json) -> str:
    if "limit_db" not in reply:
        return f"for a limit of {_vibration_limit(reply)}"
    if "limit_mm_s" not in reply:
        return f"for a limit of {reply['limit_db']:g} dB"
    limits = f"{_vibration_limit(reply)} and {reply['limit_db']:g} dB"
    return f"for limits of {limits}, of which {reply['governed_by']} governs"


def _vibration_limit(reply: Json) -> str:
    frequency = f" at {reply['frequency_hz']:.3g} Hz" if "frequency_hz" in reply else ""
    return velocity(reply, "limit") + frequency


def _odds(chance: float) -> str:
    return f"{chance:.1%}" if chance >= 0.001 else "under 0.1%"


def velocity(reply: Json, name: str) -> str:
    if f"{name}_in_s" in reply:
        return f"{reply[f'{name}_in_s']:.4g} in/s"
    return f"{reply[f'{name}_mm_s']:.4g} mm/s"


def origin(reply: Json) -> str:
    source = " ".join(filter(None, (_SOURCES[reply["source"]], reply["model_id"])))
    level = f"{100 * reply['confidence']:g}%, " if reply["confidence"] else ""
    return f"From {source}. Bound: {level}{reply['bound_method']}."
