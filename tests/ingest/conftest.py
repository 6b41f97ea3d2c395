import pytest

from service.core.errors import Refusal
from service.ingest.readers import read_log
from service.ingest.schemas import Hints


@pytest.fixture(scope="session")
def read():
    def read(content, **hints):
        return read_log(content.encode() if isinstance(content, str) else content, Hints(**hints))

    return read


@pytest.fixture(scope="session")
def refusal(read):
    def refusal(content, **hints):
        with pytest.raises(Refusal) as raised:
            read(content, **hints)
        return raised.value

    return refusal
