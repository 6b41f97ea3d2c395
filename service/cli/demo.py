"""`ppvcast serve --demo`: train the simulated site, and print a request that works."""

import json
import time

import click
import sqlalchemy as sa

from service.datasets.demo import SITE, store_demo
from service.datasets.lineage import load_readings
from service.db.database import Database
from service.db.jobs import UNFINISHED, JobRow
from service.db.registry import SiteRow
from service.keys.access import Caller
from service.keys.operations import list_keys
from service.registry import changes
from service.settings import Settings
from service.training.schemas import TrainingRequest
from service.training.submission import submit

_KEY = "ppvcast serve --demo"


def start_demo(database: Database, settings: Settings) -> str | None:
    """The id of the demo's job, new or from an earlier start. A store in real use gets no demo."""
    with database.read() as session:
        if session.scalar(sa.select(SiteRow.name).limit(1)) is not None:
            return session.scalar(sa.select(JobRow.id).filter_by(site=SITE, idempotency_key=_KEY))
    click.echo(f"Training the site `{SITE}`, whose records are simulated...")
    request = TrainingRequest(site=store_demo(database).site)
    room = settings.max_queued_jobs
    return submit(database, Caller(), request, max_queued=room, idempotency_key=_KEY)


def show_demo(database: Database, job_id: str, address: str, exposed: bool) -> None:
    job = _ended(database, job_id)
    changes.announce()
    with database.read() as session:
        inputs = load_readings(session, job.dataset_id or "").inputs
        needs_key = exposed or list_keys(session)
    blast = {
        "site": SITE,
        "distance_m": 300,
        "charge_kg": 120,
        "station": "station-1",
        "features": {name: values[0] for name, values in inputs.features.items()},
    }
    key = ' -H "Authorization: Bearer $PPVCAST_API_KEY"' if needs_key else ""
    click.echo(
        f"\nThe training of the simulated site `{SITE}` {job.status}. Try it:\n\n"
        f"  curl {address}/predict{key} -H 'Content-Type: application/json'"
        f" -d '{json.dumps(blast)}'"
        f"\n\nOr open {address}/console/sites/{SITE} in a browser. Ctrl-C stops the service."
    )


def _ended(database: Database, job_id: str) -> JobRow:
    while True:
        with database.read() as session:
            job = session.get_one(JobRow, job_id)
        if job.status not in UNFINISHED:
            return job
        time.sleep(0.2)
