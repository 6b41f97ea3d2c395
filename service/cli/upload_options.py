"""What the commands that send a monitoring log share."""

from collections.abc import Iterator
from typing import IO

import click

from service.cli.client import Json, options

_REJECTIONS_SHOWN = 5

table_options = options(
    click.option(
        "--units", type=click.Choice(["metric", "imperial"]), help="If headers give none."
    ),
    click.option("--columns", help='JSON, from our name to the header: {"charge_kg": "Q"}.'),
    click.option("--sheet", help="If several sheets hold readings."),
    click.option("--encoding", help="The file's text encoding, such as windows-1250 or gbk."),
    click.option("--decimal", type=click.Choice(["point", "comma"]), help="If it could be either."),
)
file_options = options(
    table_options,
    click.option("--ppv-kind", type=click.Choice(["component", "vector"]), help="What PPV is."),
    click.option(
        "--date-order", type=click.Choice(["day_first", "month_first"]), help="For 03/04/2024."
    ),
    click.option("--trigger-mm-s", type=float, help="The trigger level, for readings marked NT."),
)
replace_log_option = click.option(
    "--replace-log", is_flag=True, help="First withdraw every reading that the site has."
)


def attachment(file: IO[bytes]) -> dict[str, tuple[str, bytes]]:
    return {"file": (click.format_filename(file.name, shorten=True), file.read())}


def rejection_lines(rejections: list[Json], count: int) -> Iterator[str]:
    for row in rejections[:_REJECTIONS_SHOWN]:
        yield f"  Line {row['line']}: {row['reason']}"
    if count > _REJECTIONS_SHOWN:
        yield f"  and {count - _REJECTIONS_SHOWN} more"


def log_summary(site: str, counts: Json) -> str:
    corrected = f", {counts['corrected']} completed" if counts.get("corrected") else ""
    return (
        f"Log of {site}: {counts['added']} added, {counts['unchanged']} there already{corrected}, "
        f"{counts['held']} held"
    )
