import pytest

from tests.support.site_log import HISTORY, LoggedSite


@pytest.fixture
def empty(client):
    return LoggedSite(client)


@pytest.fixture
def site(empty):
    empty.add(HISTORY)
    return empty
