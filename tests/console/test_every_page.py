"""Follow every link from the first page, with markup in every name that a user can give."""

import re
from urllib.parse import quote, urlsplit

import pytest

from tests.support.pages import assert_fits_a_phone, assert_works_by_keyboard
from tests.support.site_log import HISTORY, SMALL_MODEL, LoggedSite, record

pytestmark = [
    pytest.mark.browser,
    pytest.mark.filterwarnings("ignore:Glyph"),
    pytest.mark.parametrize("settings", ["sqlite"], indirect=True),
]

SITE = "\"'><img src=x onerror=alert(1)> {{7*7}} 50%?#"
NAME = "\"'></td><script>alert(2)</script><b>学校 &amp; $\\b$"


def furnish(site, run_jobs):
    site.add(
        [each | {"station": NAME} if n % 3 == 0 else each for n, each in enumerate(HISTORY[:18])]
    )
    site.add([record(NAME, NAME)])
    site.add([record(NAME, NAME, ppv_mm_s=0.4)])
    site.request("DELETE", "/readings/2", 204, params={"reason": NAME})
    place = {"x_m": 300, "y_m": 0, "station": NAME, "limit_mm_s": 2}
    site.request("PUT", f"/receptors/{quote(NAME, safe='')}", json=place)
    holes = [{"id": NAME, "x_m": 0, "y_m": 0, "charge_kg": 500, "time_ms": 0}]
    site.request("PUT", f"/blasts/{quote(NAME, safe='')}", json={"holes": holes})
    for job in (SMALL_MODEL, {"candidates": [{"algorithm": "general", "name": NAME}]}):
        site.client.post("/jobs", json={"site": SITE, **job}).raise_for_status()
    run_jobs()


def three_readings(site, _):
    site.add([record(NAME, NAME), record("B2", distance_m=400), record("B3", distance_m=500)])


def emptied(site, _):
    site.add([record(NAME, NAME)])
    site.request("DELETE", "/readings/1", 204)


def kind_of(url):
    """Pages that differ only in an id are alike."""
    parts = urlsplit(url)
    return re.sub(r"/\d+$", "/N", parts.path), re.sub("=[^&]*", "", parts.query)


@pytest.mark.parametrize("prepare", [furnish, three_readings, emptied])
def test_every_page_is_whole_harmless_and_usable(visitor, client, run_jobs, prepare):
    prepare(LoggedSite(client, quote(SITE, safe="")), run_jobs)
    page, home = visitor.page, f"{visitor.address}/console/sites/{quote(SITE, safe='')}"
    asked = ["ppv?distance_m=300&charge_kg=50", "table?limits_mm_s=1 2 3 4 5 6"]
    waiting = [f"{visitor.address}/console", *(f"{home}/ask/{query}" for query in asked)]
    waiting += [f"{home}/reports/compliance"] if prepare is furnish else []
    seen, said = set(map(kind_of, waiting)), ""
    while waiting:
        url = waiting.pop()
        assert page.goto(url).status == 200, url
        text = visitor.text("body")
        said += text
        assert page.locator("b, img:not([src^=data]), script:not([nonce])").count() == 0, url
        assert not re.search(r"\b(GET|PUT|POST|DELETE) /|`|\bNone\w|\w_(mm_s|kg|m)\b", text), url
        assert_fits_a_phone(page)
        assert_works_by_keyboard(page)
        for link in page.evaluate("[...document.links].map(link => link.href.split('#')[0])"):
            if kind_of(link) not in seen and not re.search(r"/docs$|\.csv", link):
                seen.add(kind_of(link))
                waiting.append(link)
    assert len(seen) > 14
    assert SITE in said
    assert NAME in said
