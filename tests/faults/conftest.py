import pytest

from tests.support.deployment import Deployment
from tests.support.servers import Postgres, Redis


@pytest.fixture(scope="module")
def servers():
    """These are stopped and started, so no other module shares them."""
    postgres, redis = Postgres(), Redis()
    yield postgres, redis
    redis.stop()
    postgres.remove()


@pytest.fixture(params=["embedded", pytest.param("servers", marks=pytest.mark.servers)])
def deployment(request, tmp_path):
    """Fails the test if any process outlives it."""
    settings = {"lease_s": 3, "stall_s": 12, "log_level": "DEBUG"}
    if request.param == "servers":
        postgres, redis = request.getfixturevalue("servers")
        settings |= {"database_url": postgres.new_database(), "broker_url": redis.url}
    with Deployment(tmp_path, **settings) as deployment:
        yield deployment
