from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta, timezone

import pytest
import sqlalchemy as sa

from service.db.jobs import JobRow
from service.db.registry import SiteRow


def test_concurrent_writers_lose_no_update(database):
    with database.write() as session:
        session.add(SiteRow(name="pit"))

    def count(_):
        with database.write() as session:
            session.get_one(SiteRow, "pit", with_for_update=True).revision += 1

    with ThreadPoolExecutor(8) as threads:
        list(threads.map(count, range(80)))
    with database.read() as session:
        assert session.get_one(SiteRow, "pit").revision == 80


def test_a_time_keeps_its_instant(database):
    in_perth = datetime(2025, 3, 1, 9, tzinfo=timezone(timedelta(hours=8)))
    with database.write() as session:
        session.add(SiteRow(name="pit", created_at=in_perth))
    with database.read() as session:
        assert session.get_one(SiteRow, "pit").created_at == in_perth


def test_foreign_keys_hold_after_a_migration(database):
    orphan = JobRow(kind="train", site="pit", dataset_id="none", request={})
    with pytest.raises(sa.exc.IntegrityError), database.write() as session:
        session.add(orphan)
