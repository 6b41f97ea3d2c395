import pytest

from tests.support.quarry import Site


@pytest.fixture
def site(client, database):
    site = Site(client, database)
    site.serve("anchored")
    return site
