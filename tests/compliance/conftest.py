import pytest

from tests.support.measured_site import MeasuredSite, fill_quarter


@pytest.fixture
def site(client):
    return MeasuredSite(client)


@pytest.fixture
def quarter(site):
    return fill_quarter(site)
