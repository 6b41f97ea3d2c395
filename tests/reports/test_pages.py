import re
from dataclasses import replace

import numpy as np
import pytest

from service.core.base import Notice
from service.core.simulation import simulate_site
from tests.support.quarry import QUARRY, WEAK, Site, trained
from tests.support.site_log import HISTORY, LoggedSite
from tests.support.sites import submit

pytestmark = pytest.mark.parametrize("settings", ["sqlite"], indirect=True)


def report(client, model_id, **query):
    reply = client.get(f"/models/{model_id}/report", params=query)
    assert (reply.status_code, reply.headers["content-type"]) == (200, "text/html; charset=utf-8")
    return reply.text


def words(html):
    return " ".join(re.sub(r"<style>.*?</style>|<[^>]*>", " ", html, flags=re.DOTALL).split())


def section(html, name):
    return words(html.split(f'id="{name}"')[1].partition(">")[2].split("</section>")[0])


@pytest.mark.parametrize(("limit", "length", "mass"), [("mm_s", "m", "kg"), ("in_s", "ft", "lb")])
def test_the_charge_table_is_the_apis_rounded_down(client, database, limit, length, mass):
    site = Site(client, database)
    value = {"mm_s": 7.5, "in_s": 0.3}[limit]
    html = report(client, site.serve("anchored"), station="station-2", **{f"limit_{limit}": value})
    medians = {name: np.median(values) for name, values in QUARRY.inputs.features.items()}
    asked = {"station": "station-2", "features": medians, f"limits_{limit}": [value]}
    rows = site.ask("/charge-table", **asked)["rows"]
    shown = re.findall(
        rf"([\d,]+) {length} (over )?([\d,.]+) {mass}( †)?", section(html, "charges")
    )
    assert {over for _, over, _, _ in shown} == {"", "over "}
    for row, (distance, over, charge, mark) in zip(rows, shown, strict=True):
        allowed, printed = row[f"charge_{mass}"], float(charge.replace(",", ""))
        assert float(distance.replace(",", "")) == row[f"distance_{length}"]
        assert (0 if over else 0.99 * allowed) < printed <= allowed
        assert bool(mark) == ("extrapolation" in row["flags"])


def test_an_imperial_table_at_the_users_distances_has_nothing_metric(client, database):
    html = report(client, Site(client, database).law_id, distance_ft=[725, 1250.5], limit_in_s=0.5)
    text = section(html, "charges")
    assert re.findall(r"([\d,.]+) ft [\d,.]+ lb", text) == ["725", "1,250.5"]
    assert not re.search(r"\b(m|kg|mm/s)\b", text)


def test_networks_that_were_left_out_are_neither_a_caution_nor_plotted(client, database):
    used = trained("anchored")
    notice = Notice(code="networks_add_nothing", message="The networks are left out.")
    site, pages = Site(client, database), []
    for warnings in ([], [notice]):
        changed = used.report.model_copy(update={"warnings": warnings, "convergence": [2.0, 1.0]})
        pages.append(report(client, site.serve(used.model_copy(update={"report": changed}))))
    assert ["Convergence" in page for page in pages] == [True, False]
    assert 'class="caution"' not in pages[1]


def test_a_report_says_when_it_is_out_of_date_and_allows_no_more_than_the_site(client, run_jobs):
    site = LoggedSite(client)
    site.add(HISTORY)
    law_id, model_id = site.shown()["fallback_model_id"], site.train(run_jobs)["model_id"]
    assert 'class="caution"' not in report(client, model_id)
    before = site.allowed()["charge_kg"]
    for blast in site.blasts_at(4, 4):
        site.add(blast)
    html = report(client, model_id, distance_m=300, limit_mm_s=5)
    assert "out of date" in html
    assert "has been widened" in html
    printed = float(re.search(r"300 m ([\d.]+) kg", section(html, "charges"))[1])
    assert printed <= site.allowed()["charge_kg"] < before / 2
    assert "The site has drifted" in report(client, law_id)
    assert "does not answer for the site" in report(client, law_id)


def test_a_comparison_says_which_leads_are_real(client, database, run_jobs):
    candidates = [{"algorithm": "elm"}, {"algorithm": "elm", "name": "twin"}]
    comparison = {"kind": "compare", "candidates": candidates}
    job_id = submit(client, Site(client, database).dataset["id"], comparison)
    run_jobs()
    text = words(client.get(f"/jobs/{job_id}/report").text)
    assert "Its lead over usbm is real" in text
    assert "Its lead over twin could be luck" in text


def test_the_scores_and_lineage_are_the_models(client, database):
    site = Site(client, database)
    model = client.get(f"/models/{site.serve('anchored')}").json()
    text = words(report(client, model["id"]))
    ours, usbm = model["test"], model["usbm_test"]
    ahead = model["next_blasts"]
    errors = (f"{each['rmse_ln']:.3f}" for each in (ahead["model"], ahead["usbm"], ours, usbm))
    assert f"Error of ln PPV (RMSE) {' '.join(errors)}" in text
    assert f"{1 - ahead['error_ratio']:.0%} less error" in text
    assert "It is the site's chosen model" in text
    assert model["id"] in text
    assert site.dataset["id"] in text
    counts = re.findall(r"(\d+) of (\d+) \(", section(report(client, model["id"]), "bands"))
    over, scored = np.array(counts[::2], dtype=int).sum(axis=0)
    assert (scored, 1 - over / scored) == (ours["readings"], pytest.approx(ours["coverage"]))


def test_a_paper_model_does_not_size_charges(client, database):
    html = report(client, Site(client, database).add("paper"))
    assert "USBM law answered" in section(html, "charges")
    assert "not the site's chosen model" in html


def test_weak_data_is_called_weak(client, database):
    text = words(report(client, Site(client, database, readings=WEAK).law_id))
    assert "b = 1.6 (held, not fitted)" in text
    assert "provisional" in text


def test_a_bound_that_fails_close_in_is_flagged(client, database):
    scaled = QUARRY.inputs.distance_m / np.sqrt(QUARRY.inputs.charge_kg)
    steep = replace(QUARRY, ppv_mm_s=QUARRY.ppv_mm_s * np.where(scaled < 10, 12, 1))
    html = report(client, Site(client, database, readings=steep).law_id)
    assert "of 5 to 10 m/√kg this bound is too low" in section(html, "charges")
    assert "too low" not in section(
        report(client, Site(client, database, "plain").law_id), "charges"
    )


@pytest.mark.parametrize("rows", [[0], [0, 0, 0], [0, 1, 2], [0, 4]])
def test_a_handful_of_readings_still_gets_a_page(client, database, rows):
    site = Site(client, database, readings=QUARRY.take(np.array(rows)))
    assert "provisional" in report(client, site.law_id)


def test_censored_and_excluded_rows_are_accounted_for(client, database):
    site = Site(client, database, readings=simulate_site(1, blasts=20, censored_share=0.2))
    exclusion = {"lines": [3, 5], "reason": "Loose geophone"}
    dataset = client.post(f"/datasets/{site.dataset['id']}/exclusions", json=exclusion).json()
    text = words(report(client, dataset["usbm"]["model_id"]))
    assert f"{dataset['rows']['censored']} used as below the trigger" in text
    assert "lines 3, 5: Loose geophone" in text


def test_bad_requests_are_problems(client, database):
    path = f"/models/{Site(client, database).law_id}/report"
    for query in ("limit_mm_s=nan", "limit_mm_s=0", "limit_mm_s=5&limit_in_s=1", "limit=5"):
        reply = client.get(f"{path}?{query}")
        assert (reply.status_code, "limit" in reply.json()["detail"]) == (422, True)
    assert client.get("/models/none/report").status_code == 404
