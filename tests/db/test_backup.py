from contextlib import closing

import pytest
import sqlalchemy as sa
from click.testing import CliRunner
from fastapi.testclient import TestClient

from service.app import create_app
from service.cli.main import main
from service.datasets.demo import store_demo
from service.db.base import Base
from service.db.database import Database
from service.settings import Settings
from tests.support.sites import SMALL_NETWORK, look, submit, upload

BLAST = {"site": "quarry", "distance_m": 300, "charge_kg": 100}


def run(settings, *arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), env=settings.environment())


def contents(database):
    with database.read() as session:
        return {
            table.name: session.execute(sa.select(table).order_by(*table.primary_key)).all()
            for table in Base.metadata.sorted_tables
        }


def test_a_restored_store_is_the_same_and_carries_on(
    client, database, settings, run_jobs, tmp_path, request
):
    store_demo(database)
    dataset_id = upload(client)
    submit(client, dataset_id)
    spare_job = submit(client, dataset_id, SMALL_NETWORK, choose="never")
    run_jobs()
    submit(client, dataset_id, {"kind": "compare", "candidates": [{"algorithm": "usbm"}]})
    assert run(settings, "backup", tmp_path / "monday").exit_code == 0

    url = settings.database_url and request.getfixturevalue("postgres").new_database()
    elsewhere = Settings(data_dir=tmp_path / "elsewhere", database_url=url)
    assert run(elsewhere, "restore", tmp_path / "monday").exit_code == 0
    with closing(Database(elsewhere.database)) as restored:
        assert contents(restored) == contents(database)
    with TestClient(create_app(elsewhere), base_url="http://localhost") as other:
        assert (
            other.post("/predict", json=BLAST).json() == client.post("/predict", json=BLAST).json()
        )
        choice = {"model_id": look(other, spare_job)["model_id"]}
        assert other.put("/sites/quarry/model", json=choice).status_code == 200


@pytest.mark.parametrize("settings", ["sqlite"], indirect=True)
def test_nothing_is_overwritten_and_only_a_whole_backup_is_restored(client, settings, tmp_path):
    upload(client)
    file, empty = tmp_path / "monday", Settings(data_dir=tmp_path / "empty")
    assert "no store" in run(empty, "backup", file).output
    assert run(settings, "backup", file).exit_code == 0
    assert "already exists" in run(settings, "backup", file).output
    assert "holds data" in run(settings, "restore", file).output
    for damaged in (file.read_bytes()[:20_000], b"site,ppv\n", b""):
        file.write_bytes(damaged)
        assert "not a whole" in run(empty, "restore", file).output
