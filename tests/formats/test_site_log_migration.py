"""A store of 0.1.0, on either database, gets a log from the data that it served."""

from contextlib import closing
from pathlib import Path

import pytest
import sqlalchemy as sa
from alembic import command

from service.db.database import Database
from service.db.migrate import alembic_config, migrate
from tests.support.site_log import LoggedSite, record

STORE = Path(__file__).parent / "0.1.0" / "store.sqlite3"
SERVED_DATASET = "066414ab2fa6f99fcdd3ea84c1"


@pytest.fixture
def before_migrating():
    """SQL to run on the old store."""
    return []


@pytest.fixture
def database(settings, before_migrating):
    """The fixture's rows at revision 0001, and then migrated in place."""
    settings.data_dir.mkdir()
    released, tables = (
        sa.create_engine(f"sqlite:///file:{STORE}?immutable=1&uri=true"),
        sa.MetaData(),
    )
    tables.reflect(released)
    with closing(Database(settings.database)) as database:
        with released.connect() as reader, database.engine.begin() as writer:
            config = alembic_config()
            config.attributes["connection"] = writer
            command.upgrade(config, "0001")
            for table in (t for t in tables.sorted_tables if t.name != "alembic_version"):
                for row in reader.execute(sa.select(table).order_by(*table.primary_key)).mappings():
                    values = {name: value for name, value in row.items() if value is not None}
                    if table.name == "servings":
                        del values["id"]
                    writer.execute(sa.insert(table), values)
            for statement in before_migrating:
                writer.exec_driver_sql(statement)
        released.dispose()
        migrate(database)
        yield database


@pytest.fixture
def site(client):
    return LoggedSite(client, "simulated")


def test_the_log_holds_the_served_dataset_and_the_site_carries_on(site, client, run_jobs):
    dataset = client.get(f"/datasets/{SERVED_DATASET}").json()
    records = client.get(f"/datasets/{SERVED_DATASET}/records?status=used&status=censored").json()
    fields = ("blast_id", "station", "distance_m", "charge_kg", "ppv_mm_s", "censoring", "features")
    assert [[each[name] for name in fields] for each in site.readings()] == [
        [each[name] for name in fields] for each in records["items"]
    ]
    shown = site.shown()
    assert (shown["readings"], shown["fallback_model_id"]) == (47, dataset["usbm"]["model_id"])
    assert (shown["retrains"], shown["warnings"]) == (True, [])

    file = client.get(f"/datasets/{SERVED_DATASET}/file").text
    again = site.add_file(file)
    assert (again["unchanged"], again["held"]) == (47, 0)

    more = {"records": [record("new", burden_m=3.0)]}
    child = client.post(f"/datasets/{SERVED_DATASET}/records", json=more).json()
    assert (child["rows"]["received"], child["exclusions"]) == (49, dataset["exclusions"])
    assert client.get(f"/datasets/{child['id']}/file").text == file
    run_jobs()
    (job,) = site.jobs(kind="retrain")
    assert (job["status"], job["request"]["options"]["members"]) == ("succeeded", 2)


@pytest.mark.parametrize("before_migrating", [["UPDATE servings SET action = 'chosen_by_hand'"]])
def test_a_model_that_was_chosen_by_hand_is_pinned(site):
    assert (site.shown()["pinned"], site.shown()["retrains"]) == (True, False)


FLAGGED = [
    "UPDATE sites SET model_id = NULL",
    f"UPDATE records SET flag = 'outlier' WHERE number = 4 AND dataset_id = '{SERVED_DATASET}'",
    """UPDATE datasets SET suspects = '[{"flag": "outlier", "part": 1, "lines": [6]}]'"""
    f" WHERE id = '{SERVED_DATASET}'",
]


@pytest.mark.parametrize("before_migrating", [FLAGGED])
def test_flags_are_kept_and_a_site_with_no_model_serves_its_newest_law(site, client):
    (flagged,) = client.get(f"/datasets/{SERVED_DATASET}/records?flag=outlier").json()["items"]
    assert flagged["line"] == 6
    assert (site.shown()["readings"], site.predict()["source"]) == (47, "site_usbm")
