import pytest

from tests.support.logs import HEADER, ROWS, as_csv


@pytest.fixture
def upload(client):
    def upload(content=None, path="/datasets", name="log.csv", **fields):
        fields = {"site": "north", **fields} if path.split("?")[0] == "/datasets" else fields
        file = (name, as_csv([HEADER, *ROWS]) if content is None else content)
        return client.post(path, data=fields, files={"file": file})

    return upload
