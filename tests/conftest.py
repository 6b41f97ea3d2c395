"""Fixtures for every test. Those that use a database run on SQLite and on PostgreSQL."""

import os
import shutil
from contextlib import closing

import pytest
from fastapi.testclient import TestClient

from service.app import create_app
from service.db.database import Database
from service.db.migrate import migrate
from service.jobs.leases import claim
from service.settings import ENV_PREFIX, Settings
from service.training.handlers import perform, store_result
from tests.support.deployment import Deployment
from tests.support.servers import Postgres, Redis

# The tests must never reach the store that a developer's shell points to.
for name in [name for name in os.environ if name.startswith(ENV_PREFIX)]:
    del os.environ[name]


@pytest.fixture(scope="session")
def postgres():
    server = Postgres()
    yield server
    server.remove()


@pytest.fixture(scope="session")
def redis_server():
    server = Redis()
    yield server
    server.stop()


@pytest.fixture(params=["sqlite", pytest.param("postgresql", marks=pytest.mark.servers)])
def settings(request, tmp_path):
    """Settings that point to an empty database."""
    on_server = request.param == "postgresql"
    url = request.getfixturevalue("postgres").new_database() if on_server else None
    return Settings(data_dir=tmp_path / "data", database_url=url)


@pytest.fixture
def database(settings):
    with closing(Database(settings.database)) as database:
        migrate(database)
        yield database


@pytest.fixture
def client(settings, database):
    """The API in this process, over `database`. No worker runs."""
    with TestClient(create_app(settings), base_url="http://localhost") as client:
        yield client


@pytest.fixture
def run_jobs(database):
    """Do the queued jobs here and now, as a worker would."""

    def run_jobs():
        while lease := claim(database, lease_s=60):
            result = perform(database, lease.job_id, map, lambda fraction: None)
            with database.write() as session:
                store_result(session, lease, result)

    return run_jobs


@pytest.fixture(scope="session")
def live(tmp_path_factory):
    """A client of a real `ppvcast serve` that all tests share. Use site names of your own."""
    with Deployment(tmp_path_factory.mktemp("live")) as deployment:
        yield deployment.serve().client


@pytest.fixture(scope="module")
def browser():
    """Playwright runs an event loop in this thread, so it must not outlive its module."""
    from playwright.sync_api import sync_playwright

    program = shutil.which("chromium") or shutil.which("chromium-browser")
    assert program, "Install Chromium, or leave these tests out with -m 'not browser'."
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


def pytest_addoption(parser):
    parser.addoption("--forbid-skips", action="store_true", help="Count a skipped test as failed.")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    return _unless_skipped((yield), item.config)


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    return _unless_skipped((yield), collector.config)


def _unless_skipped(report, config):
    if report.skipped and config.getoption("--forbid-skips"):
        report.outcome = "failed"
    return report
