"""How far a site widens its bound, and what its answers say about that."""

from service.core.base import Notice
from service.core.monitoring.scorecard import Scorecard
from service.db.registry import SiteRow


def site_widening(site: SiteRow) -> float:
    """The larger of what the latest readings ask for, and what a pinned model needs on the log."""
    return float(max((found or {}).get("widening", 0) for found in (site.scorecard, site.verdict)))


def law_widening(site: SiteRow) -> float:
    """The law gets no credit for what the site's model has learned."""
    return site_widening(site) + float((site.scorecard or {}).get("learned", 0))


def airblast_widening(site: SiteRow) -> float:
    return float(((site.scorecard or {}).get("airblast") or {}).get("widening", 0))


def drift_notices(site: SiteRow, *, widened: bool = True) -> list[Notice]:
    scorecard = site.scorecard and Scorecard.model_validate(site.scorecard)
    notices = []
    if scorecard and scorecard.airblast and scorecard.airblast.drifted:
        message = (
            "The site's latest airblast ran above its forecasts, so the margin of that bound has "
            f"been widened by {airblast_widening(site):.0%}. Look at the stemming and the weather."
        )
        notices.append(Notice(code="drifted", message=message))
    if not (scorecard and scorecard.drifted):
        return notices
    raised = (
        "the site has retrained on them and raised its bound"
        if scorecard.learned
        else f"the bound's margin has been widened by {site_widening(site):.0%}"
    )
    remedy = (
        f"so {raised}. Look for a change in the ground, the blasts or the instruments."
        if widened
        else "and a request by `model_id` makes no allowance for that. Ask by `site` instead."
    )
    message = f"The site's latest readings ran above its forecasts, {remedy}"
    return [Notice(code="drifted", message=message), *notices]


def bound_notices(site: SiteRow) -> list[Notice]:
    """Drift, and the gate's objections to a pinned model."""
    objections = (site.verdict or {}).get("objections", [])
    return drift_notices(site) + [Notice(**objection) for objection in objections]
