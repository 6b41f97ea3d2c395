"""What a site needs a person to look at."""

from dataclasses import dataclass
from itertools import takewhile

from service.compliance.operations import recent_exceedances
from service.db.database import Database
from service.db.paging import PageRequest
from service.jobs.routes import list_jobs
from service.keys.access import Caller
from service.registry.operations import find_site
from service.sites.schemas import Site

_LATEST_JOBS = PageRequest(5)


@dataclass(frozen=True, slots=True)
class Concern:
    code: str
    message: str
    path: tuple[str, ...] = ()
    """Of the page that shows more, within the console."""


def concerns_of(site: Site, caller: Caller, db: Database) -> list[Concern]:
    found = [Concern(notice.code, notice.message) for notice in site.warnings]
    if not site.readings:
        found.append(Concern("no_readings", "With none in use, only generic constants answer."))
    if caller.has_scope("train"):
        found += _exceedances(site.name, caller, db)
        jobs = list_jobs(caller, db, _LATEST_JOBS, site.name).items
        # The site's own warnings speak for a failed retraining.
        found += [
            Concern("job_failed", f"A job failed. {job.error.message}", ("jobs", job.id))
            for job in takewhile(lambda job: job.status != "succeeded", jobs)
            if job.error and job.kind != "retrain"
        ][:1]
    return found


def _exceedances(site: str, caller: Caller, db: Database) -> list[Concern]:
    with db.read() as session:
        recent = recent_exceedances(session, find_site(session, caller, site))
    if not recent:
        return []
    latest = recent[0]
    when = f" on {latest.date}" if latest.date else ""
    message = (
        f"{len({each.reading_id for each in recent}):,} reading(s) exceeded a limit lately. "
        f"The latest was {latest.quantity} at '{latest.receptor}'{when}."
    )
    return [Concern("exceedances", message, ("sites", site, "reports", "compliance"))]
