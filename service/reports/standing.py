"""Whether a model version still speaks for its site, which a reader of its report must know."""

from dataclasses import dataclass

from sqlalchemy.orm import Session

from service.core.base import Notice
from service.db.registry import ModelRow, SiteRow
from service.predictions.serving_models import ServingModels, load_pinned, load_site
from service.registry.widening import bound_notices, drift_notices
from service.sites.views import is_behind_log

_SUPERSEDED = Notice(
    code="superseded",
    message="This version does not answer for the site. Design from the one that does.",
)
_DRIFTED = Notice(
    code="drifted",
    message="The site has drifted: its latest readings ran above its forecasts, and this version's "
    "bound and charges make no allowance for that.",
)


@dataclass(frozen=True, slots=True)
class Standing:
    answers: bool
    serving: ServingModels
    """For the version that answers, with the site's widening, so that paper allows no more."""
    notices: list[Notice]


def standing_of(session: Session, model: ModelRow) -> Standing:
    site = session.get_one(SiteRow, model.site)
    notices = []
    if is_behind_log(session, site, model):
        message = (
            "This version is out of date: the site's log has changed since it was fitted, and now "
            f"has {site.readings:,} readings in use."
        )
        notices.append(Notice(code="out_of_date", message=message))
    if model.id == (site.model_id or site.law_id):
        return Standing(True, load_site(session, site.name), bound_notices(site) + notices)
    notices += [_DRIFTED] if drift_notices(site) else []
    return Standing(False, load_pinned(session, model.id), [_SUPERSEDED, *notices])
