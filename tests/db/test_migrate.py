import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext

from service.core.errors import Refusal
from service.db.base import Base
from service.db.migrate import migrate
from tests.support.deployment import Deployment


def test_the_migrations_build_exactly_the_declared_tables(database):
    with database.engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), Base.metadata) == []


def test_a_store_from_a_newer_release_is_refused(database):
    with database.write() as session:
        session.execute(sa.text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(Refusal, match="newer release"):
        migrate(database)


@pytest.mark.slow
def test_many_processes_may_start_on_an_empty_store_at_once(settings, tmp_path):
    with Deployment(tmp_path, database_url=settings.database_url) as deployment:
        started = [deployment.start("keys", "create", f"key-{number}") for number in range(6)]
        assert [process.wait() for process in started] == [0] * 6, deployment.log.read_text()
        assert len(deployment.run("keys", "list").stdout.splitlines()) == 6
