"""Feeds through two real API processes at once."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.deployment import Deployment
from tests.support.site_log import HISTORY, LoggedSite


@pytest.mark.slow
def test_parallel_feeds_that_repeat_each_other_lose_nothing_and_count_nothing_twice(
    settings, tmp_path
):
    with Deployment(tmp_path, database_url=settings.database_url) as deployment:
        sites = [LoggedSite(deployment.serve("--no-worker").client) for _ in range(2)]
        # Each batch shares half of its readings with the next, which goes to the other process.
        batches = [HISTORY[start : start + 6] for start in range(0, len(HISTORY), 3)]

        def send(number):
            site = sites[number % 2]
            return site.add(batches[number]) if number % 3 else site.upload(batches[number])["log"]

        with ThreadPoolExecutor(6) as pool:
            replies = list(pool.map(send, range(len(batches))))

        sites[0].confirm()
        assert sum(reply["added"] + reply["held"] for reply in replies) == len(HISTORY)
        assert sorted(each["ppv_mm_s"] for each in sites[1].readings()) == sorted(
            each["ppv_mm_s"] for each in HISTORY
        )
        shown = sites[1].shown()
        law = sites[0].client.get(f"/models/{shown['fallback_model_id']}").json()
        assert shown["readings"] == law["readings"] == len(HISTORY)
