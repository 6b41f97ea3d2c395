"""Work out a site's profile from its log."""

from collections.abc import Sequence

from sqlalchemy.orm import Session

from service.core.profile import MEASURES, Profile, fit_profile
from service.db.registry import SiteRow
from service.registry.features import design_features
from service.sites.blast_groups import group_blasts
from service.sites.log import load_values
from service.sites.stations import station_positions
from service.sites.values import ReadingValues, as_readings, detail

# Enough to fix everything in a profile, and few enough to keep adding a reading quick.
LATEST_READINGS = 5000


def profile_at(session: Session, site: SiteRow, position: int) -> Profile:
    """Of the log as it stood at a position."""
    return profile_of(session, site, load_values(session, site.name, position, LATEST_READINGS))


def profile_of(session: Session, site: SiteRow, values: Sequence[ReadingValues]) -> Profile:
    """`values` are in order of time."""
    values = values[-LATEST_READINGS:]
    if not values:
        return Profile()
    blasts, _ = group_blasts(values, design_features(site.features))
    readings = as_readings(values, blasts, (), station_positions(session, site.name))
    return fit_profile(readings, {name: detail(values, name) for name in MEASURES})
