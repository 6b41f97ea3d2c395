"""`ppvcast train`: train on a site's log, and say how the model did."""

import math
import sys
from collections.abc import Iterator
from typing import IO, Any

import click

from service.cli.client import (
    EXIT_CODES,
    INTERRUPTED,
    JOB_FAILED,
    Client,
    Json,
    connected,
    given,
    name_value_pairs,
)
from service.cli.upload_options import (
    attachment,
    file_options,
    log_summary,
    rejection_lines,
    replace_log_option,
)

_JOB_FIELDS = ("algorithm", "recipe", "options", "features", "seed", "choose")
_POLL_S = 0.5


@click.command(epilog=EXIT_CODES)
@click.argument("file", type=click.File("rb"), required=False)
@click.option("--site", required=True, help="A site exists from its first reading.")
@file_options
@replace_log_option
@click.option(
    "--exclude",
    type=click.Choice(["swapped", "outlier", "duplicate"]),
    multiple=True,
    help="Withdraw the file's rows that are flagged so. Repeat it for more.",
)
@click.option("--algorithm", help="A name from GET /algorithms.  [default: auto]")
@click.option("--recipe", type=click.Choice(["anchored", "paper"]), help="[default: anchored]")
@click.option(
    "--option",
    "options",
    multiple=True,
    callback=name_value_pairs,
    metavar="NAME=VALUE",
    help="A setting of the algorithm. Repeat it for more.",
)
@click.option("--feature", "features", multiple=True, help="Train on these further inputs only.")
@click.option("--seed", type=int, help="The same seed gives the same model.")
@click.option(
    "--choose",
    type=click.Choice(["if_none", "always", "never"]),
    help="Whether the site then serves the model.  [default: always]",
)
@connected
def train(client: Client, file: IO[bytes] | None, site: str, **fields: Any) -> None:
    """Train a model on a site's log, after adding the readings of FILE if one is given.

    From then on the site retrains by itself, with the same settings, whenever its log changes.
    """
    request = {name: fields.pop(name) for name in _JOB_FIELDS}
    dataset = _upload(client, file, site, **fields) if file else None
    job = _follow(client, client.post("/jobs", {"site": site, **request}))
    if job["status"] != "succeeded":
        error = job["error"] or {"code": "cancelled", "message": "The job was cancelled."}
        client.fail(JOB_FAILED, {"code": error["code"], "detail": error["message"], "job": job})
    model = client.ask("GET", f"/models/{job['model_id']}")
    client.show({"dataset": dataset, "job": job, "model": model}, _model_summary(model))
    said = dataset["warnings"] if dataset else []
    client.warn(notice for notice in job["warnings"] if notice not in said)


def _upload(
    client: Client,
    file: IO[bytes],
    site: str,
    exclude: tuple[str, ...],
    replace_log: bool,
    **hints: Any,
) -> Json:
    form, query = given(hints | {"site": site}), {"replace_log": replace_log}
    dataset = client.ask("POST", "/datasets", data=form, files=attachment(file), params=query)
    counts = dataset["log"]
    if flags := sorted({each["flag"] for each in dataset["suspects"]}.intersection(exclude)):
        exclusion = {"flags": flags, "reason": f"Flagged as {' or '.join(flags)}."}
        dataset = client.post(f"/datasets/{dataset['id']}/exclusions", exclusion)
    for line in [*_dataset_summary(dataset), *([log_summary(site, counts)] if counts else [])]:
        client.note(line)
    client.warn(dataset["warnings"])
    return dataset


def _follow(client: Client, job: Json) -> Json:
    """Wait for the job to end. Ctrl-C cancels it."""
    path = f"/jobs/{job['id']}"
    hidden = client.as_json or not sys.stderr.isatty()
    try:
        with click.progressbar(length=100, label="Training", file=sys.stderr, hidden=hidden) as bar:
            while job["status"] in ("queued", "running"):
                job = client.ask("GET", path, params={"wait": _POLL_S})
                bar.update(round(100 * job["progress"]) - bar.pos)
    except KeyboardInterrupt:
        job = client.post(f"{path}/cancel", {})
        client.fail(
            INTERRUPTED, {"code": "cancelled", "detail": "The job was cancelled.", "job": job}
        )
    return job


def _dataset_summary(dataset: Json) -> Iterator[str]:
    rows = "{received} rows: {used} used, {censored} censored, {rejected} rejected"
    yield f"Dataset {dataset['id']}: {rows.format(**dataset['rows'])}; {dataset['blasts']} blasts"
    yield from rejection_lines(dataset["rejected"], dataset["rows"]["rejected"])
    if law := dataset["usbm"]:
        yield f"USBM law: K = {law['k']:.5g}, b = {law['b']:.3f} (mm/s, m, kg)"


def _model_summary(model: Json) -> Iterator[str]:
    served = "now serves" if model["chosen"] else "does not serve"
    yield f"Model {model['id']} ({model['algorithm']}), which {model['site']} {served}"
    if later := model["next_blasts"]:
        yield _scores("Next blasts", later["model"], later["error_ratio"])
    if model["test"]:
        yield _scores("Held-out blasts", model["test"], model["error_ratio"])
    yield f"Inputs: {', '.join(['distance_m', 'charge_kg', *model['features']])}"


def _scores(title: str, metrics: Json, error_ratio: float) -> str:
    return (
        f"{title}: typical miss x{math.exp(metrics['rmse_ln']):.2f}, error {error_ratio:.2f} of "
        f"USBM's, {metrics['coverage']:.1%} under the 95% bound"
    )
