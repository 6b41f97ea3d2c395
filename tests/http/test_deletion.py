import pytest
import sqlalchemy as sa

from service.datasets import export
from service.keys.access import Caller
from service.sites.operations import delete_site
from tests.support.sites import upload


@pytest.mark.parametrize(
    "path",
    ["/datasets/{dataset}/records.csv", "/datasets/{dataset}/statistics", "/models/{law}/report"],
)
def test_a_read_that_a_deletion_overtakes_gives_the_whole_answer(
    client, database, monkeypatch, path
):
    monkeypatch.setattr(export, "_ROWS_PER_CHUNK", 10)
    dataset_id = upload(client)
    url = path.format(dataset=dataset_id, law=client.get("/models").json()["items"][0]["id"])
    whole = client.get(url).raise_for_status().text
    deleted = []

    @sa.event.listens_for(client.app.state.database.engine, "before_cursor_execute")
    def delete_just_before_the_records_are_read(_connection, _cursor, statement, *_):
        if "FROM records" in statement and not deleted:
            with database.write() as session:
                deleted.append(delete_site(session, Caller(), "quarry"))

    assert client.get(url).text == whole
    assert client.get(url).status_code == 404
