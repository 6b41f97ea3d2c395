"""What a site needs a person to look at."""

from dataclasses import dataclass
from itertools import takewhile

from service.db.database import Database
from service.db.paging import PageRequest
from service.jobs.routes import list_jobs
from service.keys.access import Caller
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
        jobs = list_jobs(caller, db, _LATEST_JOBS, site.name).items
        # The site's own warnings speak for a failed retraining.
        found += [
            Concern("job_failed", f"A job failed. {job.error.message}", ("jobs", job.id))
            for job in takewhile(lambda job: job.status != "succeeded", jobs)
            if job.error and job.kind != "retrain"
        ][:1]
    return found
