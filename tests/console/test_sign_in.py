"""The console of a service that has keys, in Chromium."""

import pytest

from service.keys.operations import revoke_key
from tests.support.deployment import Deployment
from tests.support.proxy import nginx
from tests.support.servers import free_port
from tests.support.site_log import HISTORY, LoggedSite
from tests.support.visitor import Visitor, make_key

pytestmark = [pytest.mark.browser, pytest.mark.parametrize("settings", ["sqlite"], indirect=True)]


@pytest.fixture
def laws(client):
    """Two sites, and the id of each one's law."""
    sites = [LoggedSite(client, name) for name in ("north", "south")]
    for site in sites:
        site.add(HISTORY[:12])
    return {site.name: site.shown()["fallback_model_id"] for site in sites}


@pytest.fixture
def key(database, laws):
    return make_key(database, "train", "north")


def test_a_link_to_a_report_leads_through_sign_in_to_the_report(laws, key, visitor):
    assert visitor.open(f"/models/{laws['north']}/report?limit_mm_s=7") == 401
    visitor.sign_in("ppv_wrong")
    assert "unknown or has been revoked" in visitor.text("[role=alert]")
    visitor.sign_in(key[1])
    assert "Limit 7 mm/s" in visitor.text("#charges")
    (cookie,) = visitor.page.context.cookies()
    assert visitor.page.evaluate("document.cookie") == ""
    assert key[1] not in cookie["value"]


def test_a_key_sees_only_its_own_sites(laws, key, visitor):
    visitor.open("/console")
    visitor.sign_in(key[1])
    assert ("north" in visitor.text(), "south" in visitor.text()) == (True, False)
    for path in ("/console/sites/south", f"/models/{laws['south']}/report"):
        assert visitor.open(path) == 404
        assert visitor.text("h1") == "Not found"
    visitor.open("/console/upload?site=south")
    visitor.attach("distance_m,charge_kg,ppv_mm_s\n300,100,4\n")
    visitor.send("Preview")
    assert "There is no site" in visitor.text("[role=alert]")


def test_a_key_that_only_predicts_is_offered_nothing_else(database, key, visitor):
    visitor.open("/console/sites/north")
    visitor.sign_in(make_key(database, "predict")[1])
    assert "not see the readings" in visitor.text()
    for tab in ("Overview", "Receptors", "Models"):
        visitor.follow(tab)
        assert visitor.page.locator("main form, a[href$=readings], a[href*=report]").count() == 0
    assert visitor.open("/console/sites/north/readings") == 403
    assert visitor.text("h1") == "Not allowed"


def test_signing_out_and_revoking_each_end_the_visit(database, key, visitor):
    visitor.open("/console")
    visitor.sign_in(key[1])
    copied = visitor.page.context.cookies()
    visitor.press("Sign out")
    visitor.page.context.add_cookies(copied)
    assert visitor.open("/console") == 401
    visitor.sign_in(key[1])
    assert visitor.open("/console") == 200
    with database.write() as session:
        revoke_key(session, key[0])
    assert visitor.open("/console") == 401


@pytest.mark.servers
def test_it_works_under_a_proxys_path_prefix(key, browser, tmp_path):
    port = free_port()
    address = f"https://127.0.0.1:{port}/mine/ppv"
    with (
        Deployment(tmp_path, public_url=address) as deployment,
        browser.new_context(ignore_https_errors=True) as context,
    ):
        api = deployment.serve("--no-worker")
        with nginx(tmp_path, port, "/mine/ppv", api):
            visitor = Visitor(context.new_page(), address)
            visitor.open("/")
            visitor.sign_in(key[1])
            visitor.follow("north")
            visitor.press("Imperial")
            visitor.follow("Upload readings")
            visitor.attach("distance_m,charge_kg,ppv_mm_s\n300,100,4\n")
            visitor.send("Preview")
            visitor.send("Add to the log")
            visitor.follow("Go to the site")
            visitor.follow("Open its report")
            assert " in/s" in visitor.text("#charges")
            assert {(each["path"], each["secure"]) for each in context.cookies()} == {
                ("/mine/ppv", True)
            }
            assert visitor.surprises == []
