from dataclasses import replace

import numpy as np
import pytest

from service.core.models.laws import fit_law
from service.core.models.site_law import fit_site_law
from service.core.simulation import Ground, simulate_site
from service.core.stats.clustering import independent_count

SHARED = Ground(blast_scatter=0.35, reading_scatter=0.2, station_scatter=0)


def test_copies_of_a_reading_count_once_and_independent_ones_in_full():
    rng, blast = np.random.default_rng(0), np.arange(500).repeat(4)
    assert independent_count(rng.normal(size=500)[blast], blast) == pytest.approx(500)
    assert independent_count(rng.normal(size=2000), blast) == pytest.approx(2000, rel=0.1)


def test_the_site_law_covers_the_blast_after_five_where_the_spreadsheet_does_not():
    later = simulate_site(999, blasts=1000, stations=0, ground=SHARED)

    def coverage(fit):
        sites = (
            simulate_site(seed, blasts=5, readings_per_blast=8, stations=0, ground=SHARED)
            for seed in range(200)
        )
        return np.mean([later.ppv_mm_s <= fit(s).forecast(later.inputs).upper() for s in sites])

    assert coverage(lambda site: fit_law(site, "usbm")) < 0.92
    assert 0.935 <= coverage(fit_site_law) <= 0.97


def test_the_site_law_keeps_the_spreadsheet_s_line_and_with_lone_readings_its_bound():
    site = simulate_site(0, ground=SHARED)
    plain, clustered = fit_law(site, "usbm"), fit_site_law(site)
    assert (clustered.constants, clustered.scatter) == (plain.constants, plain.scatter)
    assert (clustered.forecast(site.inputs).upper() > plain.forecast(site.inputs).upper()).all()
    alone = fit_site_law(replace(site, blast=np.arange(len(site))))
    assert alone.model_dump_json() == plain.model_dump_json()


def test_a_few_readings_that_happen_to_lie_on_a_line_do_not_give_a_tight_bound():
    lucky = Ground(reading_scatter=0.01, blast_scatter=0, station_scatter=0)
    for blasts, least in (3, 2.5), (6, 1.5):
        site = simulate_site(0, blasts=blasts, readings_per_blast=1, ground=lucky)
        law = fit_site_law(site)
        assert law.constants == fit_law(site, "usbm").constants
        assert (law.forecast(site.inputs).upper() > least * site.ppv_mm_s).all()
        assert law.is_monotone(0.999)
