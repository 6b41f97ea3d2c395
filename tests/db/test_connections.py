"""The ways in which real deployments reach their database and broker."""

import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import psycopg
import pytest
import sqlalchemy as sa
from click.testing import CliRunner

import service
from service.cli.main import main
from service.db.database import OUTAGES, Database
from service.jobs.broker import Broker
from service.settings import Settings
from tests.support.deployment import Deployment
from tests.support.servers import free_port, listening, make_certificate, pgbouncer
from tests.support.sites import finish, submit, upload


def run(*arguments, **environment):
    return CliRunner().invoke(main, list(map(str, arguments)), env=environment)


@pytest.mark.servers
def test_behind_a_transaction_pooler_jobs_succeed_and_no_setting_leaks(postgres, tmp_path):
    with (
        pgbouncer(postgres, postgres.new_database()) as url,
        Deployment(tmp_path, database_url=url) as deployment,
    ):
        client = deployment.serve().client
        dataset_id = upload(client)
        jobs = [finish(client, job) for job in [submit(client, dataset_id) for _ in range(24)]]
        assert {job["attempts"] for job in jobs} == {1}
        assert '"ERROR"' not in deployment.log.read_text()
        with psycopg.connect(url, autocommit=True, prepare_threshold=None) as neighbour:
            seen = {neighbour.execute("SHOW lock_timeout").fetchone() for _ in range(8)}
        assert seen == {("0",)}


@pytest.mark.servers
def test_options_in_the_url_outrank_the_defaults(postgres):
    url = f"{postgres.new_database()}?connect_timeout=17&options=-c%20lock_timeout%3D77s"
    with closing(Database(url)) as database, database.write() as session:
        used = session.connection().connection.driver_connection.info.get_parameters()
        assert (used["connect_timeout"], used["keepalives_idle"]) == ("17", "10")
        assert session.scalar(sa.text("SHOW lock_timeout")) == "77s"
        assert session.scalar(sa.text("SHOW idle_in_transaction_session_timeout")) == "30s"


@pytest.mark.servers
def test_a_role_that_may_not_make_tables_is_told_the_remedy(postgres):
    postgres.execute("CREATE ROLE visitor LOGIN")
    url = postgres.new_database().replace("ppvcast@", "visitor@")
    result = run("keys", "create", "first", PPVCAST_DATABASE_URL=url)
    assert (result.exit_code, result.output.count("\n")) == (1, 1)
    assert "GRANT" in result.output


@pytest.mark.servers
@pytest.mark.parametrize(
    ("subject", "query", "answers"),
    [
        ("IP:127.0.0.1", "", False),
        ("IP:127.0.0.1", "?ssl_ca_certs={certificate}", True),
        ("DNS:other.example", "?ssl_ca_certs={certificate}", False),
        ("DNS:other.example", "?ssl_cert_reqs=none", True),
    ],
)
def test_redis_over_tls_must_show_a_trusted_certificate(tmp_path, subject, query, answers):
    port, (certificate, key) = free_port(), make_certificate(tmp_path, subject)
    command = ["redis-server", "--bind", "127.0.0.1", "--port", 0, "--tls-port", port, "--save", ""]
    command += ["--tls-cert-file", certificate, "--tls-key-file", key, "--tls-auth-clients", "no"]
    url = f"rediss://127.0.0.1:{port}/0{query.format(certificate=certificate)}"
    with (
        listening(command, port, stdout=subprocess.DEVNULL),
        closing(Broker(Settings(broker_url=url))) as broker,
    ):
        assert broker.answers() is answers


@pytest.mark.parametrize("name", ["a%20b", "a?b#c", "ä b+c"])
def test_a_folder_is_used_under_exactly_its_name(tmp_path, name):
    folder = tmp_path / name
    assert run("keys", "create", "first", "--data-dir", folder).exit_code == 0
    assert run("backup", folder / "monday", "--data-dir", folder).exit_code == 0
    with closing(Broker(Settings(data_dir=folder))) as broker:
        assert broker.answers()
    assert list(tmp_path.iterdir()) == [folder]
    assert {"ppvcast.sqlite3", "broker.sqlite3", "monday"} <= {f.name for f in folder.iterdir()}
    assert "first" in run("keys", "list", "--data-dir", folder).output


def test_a_file_that_is_no_database_or_too_old_a_sqlite_is_told_in_a_line(tmp_path, monkeypatch):
    (tmp_path / "ppvcast.sqlite3").write_text("site,ppv\n" * 100)
    assert "not a database" in run("keys", "list", "--data-dir", tmp_path).output
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 33, 0))
    assert "3.34 or later" in run("keys", "list", "--data-dir", tmp_path).output


def test_a_faulty_statement_is_no_outage(database):
    with pytest.raises(sa.exc.DBAPIError) as raised, database.read() as session:
        session.execute(sa.text("SELEC 1"))
    assert not isinstance(raised.value, OUTAGES)


def test_no_statement_needs_the_returning_clause_that_sqlite_3_34_lacks():
    sources = Path(service.__file__).parent.rglob("*.py")
    assert [source.name for source in sources if ".returning(" in source.read_text()] == []
