from service.ingest.uploads import MoreRecords
from service.keys.access import Caller
from service.sites.preview import preview_readings
from tests.support.site_log import HISTORY, LoggedSite, record


def test_a_preview_stores_nothing_and_counts_as_the_upload_does(client, database):
    site = LoggedSite(client)
    site.add(HISTORY)
    before = site.shown(), site.readings()
    records = [HISTORY[0], record("new", "school"), record("quiet", distance_m=310, ppv_mm_s=0.002)]
    upload = MoreRecords(records=records)
    preview_readings(database, Caller(), "other", upload)
    preview_readings(database, Caller(), "pit", upload, replace_log=True)
    foreseen = preview_readings(database, Caller(), "pit", upload).outcome
    assert (site.shown(), site.readings()) == before
    assert [each["name"] for each in client.get("/sites").json()["items"]] == ["pit"]
    added = site.add(records)
    for count in ("added", "unchanged", "held"):
        assert getattr(foreseen, count) == added[count] == 1
