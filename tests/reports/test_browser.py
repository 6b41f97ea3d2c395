"""The pages in headless Chromium, with the network off and markup in every name."""

import base64
import subprocess
from urllib.parse import quote
from xml.etree import ElementTree

import pytest

from service.reports.wording import label
from tests.support.measured_site import MeasuredSite, pattern
from tests.support.pages import assert_fits_a_phone
from tests.support.quarry import QUARRY, as_records
from tests.support.sites import finish, submit

pytestmark = [
    pytest.mark.browser,
    pytest.mark.filterwarnings("ignore:Glyph"),
    pytest.mark.parametrize("settings", ["sqlite"], indirect=True),
]

SITE = '"} <img src=x onerror=alert(1)> $a^$ {{7*7}}'
STATION = '</td><script>alert(2)</script> "学校" $\\b$'
INPUT = "<b>$x_^$ & 岩</b>"
CANDIDATE = "</text><i>$\\frac$\x07</i>"
REASON = "</q><iframe src='x'>"
BLAST = '</style><i>"7"</i>'


@pytest.fixture
def dataset_id(client):
    records = as_records(QUARRY)
    for record in records:
        record[INPUT] = record.pop("gsi")
        record["station"] = record["station"].replace("station-1", STATION)
    dataset = client.post("/datasets", json={"site": SITE, "records": records}).raise_for_status()
    exclusion = {"lines": [1], "reason": REASON}
    return client.post(f"{dataset.headers['location']}/exclusions", json=exclusion).json()["id"]


def read(browser, reply, folder):
    """The page's text and the text in its plots, once it has been found whole and harmless."""
    file = folder / "report.html"
    file.write_bytes(reply.raise_for_status().content)
    page = browser.new_page(offline=True, viewport={"width": 700, "height": 900})
    events = []
    for event in ("dialog", "pageerror", "console", "request"):
        page.on(event, lambda happening: events.append(getattr(happening, "url", happening)))
    page.goto(file.as_uri())
    assert [event for event in events if not str(event).startswith("data:")] == [file.as_uri()]
    assert page.locator("script, iframe, b, i, img:not(figure img)").count() == 0
    assert page.locator("h1").inner_text() == SITE
    assert page.title().startswith(SITE)
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
    assert_fits_a_phone(page)
    page.set_viewport_size({"width": 700, "height": 900})
    # 700 pixels is the width inside the margins of A4.
    page.emulate_media(media="print")
    assert page.evaluate("document.documentElement.scrollWidth") <= 700
    page.pdf(path=folder / "report.pdf", format="A4")
    addresses = page.evaluate("[...document.images].map(image => image.src)")
    plots = [ElementTree.fromstring(base64.b64decode(each.partition(",")[2])) for each in addresses]
    return page.locator("body").inner_text(), ["".join(plot.itertext()) for plot in plots]


def printed_sheets(folder):
    command = ["pdftotext", folder / "report.pdf", "-"]
    return subprocess.run(command, capture_output=True, text=True).stdout.split("\f")[:-1]


def test_a_models_report(browser, client, dataset_id, run_jobs, tmp_path):
    job_id = submit(client, dataset_id, {"algorithm": "pso-ann", "features": [INPUT]})
    run_jobs()
    model = client.get(f"/models/{finish(client, job_id)['model_id']}").json()
    reply = client.get(f"/models/{model['id']}/report", params={"station": STATION})
    text, plots = read(browser, reply, tmp_path)
    assert text.count(STATION) == 2
    assert REASON in text
    (our_name,) = model["features"]
    assert label(our_name) in text
    assert len(plots) == 6
    assert label(our_name) in plots[-1]
    sheets = printed_sheets(tmp_path)
    assert len(sheets) > 1
    assert all(SITE in sheet and model["id"] in sheet for sheet in sheets)


def test_a_comparisons_report(browser, client, dataset_id, run_jobs, tmp_path):
    candidate = {
        "algorithm": "elm",
        "name": CANDIDATE,
        "grid": {"hidden": [2, 4]},
        "ablate": ["burden_m"],
    }
    comparison = {"kind": "compare", "candidates": [candidate]}
    job_id = submit(client, dataset_id, comparison)
    run_jobs()
    text, (plot,) = read(browser, client.get(f"/jobs/{job_id}/report"), tmp_path)
    entry = client.get(f"/jobs/{job_id}/leaderboard").json()["entries"][0]
    assert f"{CANDIDATE} had the lowest error" in text
    assert f"{entry['scores']['test']['rmse_ln']:.3f} (" in text
    assert entry["model_id"] in text
    assert "Leaving an input out" in text
    assert CANDIDATE.replace("\x07", " ") in plot


def test_a_sites_paperwork(browser, client, dataset_id, tmp_path):
    site, blast = MeasuredSite(client, quote(SITE, safe="")), quote(BLAST, safe="")
    site.receptor(quote(INPUT, safe=""), station=STATION, standard="usbm-plaster")
    holes = [hole | {"id": f"{hole['id']}{REASON}"} for hole in pattern(900)]
    site.request("PUT", f"/blasts/{blast}", json={"holes": holes})
    for ppv in 90, 60:
        measured = {"ppv_mm_s": ppv, "frequency_hz": 9, "airblast_db": 120, "distance_m": 300}
        site.put(blast, quote(STATION, safe=""), **measured, reason=REASON)
    for path in "compliance/report", f"blasts/{blast}/report":
        text, plots = read(browser, site.download(path), tmp_path)
        assert [each for each in (INPUT, REASON, BLAST, "60 over") if each not in text] == []
        assert all(SITE in sheet for sheet in printed_sheets(tmp_path))
    assert INPUT in plots[0]
