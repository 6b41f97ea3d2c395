import statistics
from dataclasses import replace

import numpy as np
import pytest
from scipy import spatial, stats

from service.core.simulation import quarry_design, simulate_site
from service.core.stats.descriptive import describe_readings


@pytest.fixture(scope="module")
def readings():
    site = simulate_site(3, design=quarry_design, censored_share=0.2)
    features = site.inputs.features | {
        "gsi": np.where(site.blast % 4, site.inputs.features["gsi"], np.nan),
        "constant": np.full(len(site), 0.1),
        "zero": np.zeros(len(site)),
        "empty": np.full(len(site), np.nan),
    }
    return replace(site, inputs=replace(site.inputs, features=features))


def test_ranges_leave_out_censored_readings(readings):
    measured = readings.ppv_mm_s[readings.exact].tolist()
    ppv = describe_readings(readings).columns["ppv_mm_s"]
    assert (ppv.count, ppv.missing, ppv.minimum) == (144, 36, min(measured))
    expected = [f(measured) for f in (statistics.mean, statistics.median, statistics.stdev)]
    assert [ppv.mean, ppv.median, ppv.standard_deviation] == pytest.approx(expected)
    assert ppv.histogram.counts == np.histogram(measured, "sturges")[0].tolist()


def test_correlation_and_cosine_amplitude_agree_with_scipy(readings):
    found = describe_readings(readings)
    gsi = readings.inputs.features["gsi"]
    both = readings.exact & ~np.isnan(gsi)
    x, y = gsi[both], readings.ppv_mm_s[both]
    names = found.correlations.names
    assert found.correlations.matrix[names.index("gsi")][-1] == pytest.approx(
        stats.pearsonr(x, y)[0]
    )
    amplitude = found.cosine_amplitude["gsi"]
    assert amplitude.value == pytest.approx(1 - spatial.distance.cosine(x, y))
    every_pairing = [1 - spatial.distance.cosine(np.roll(x, n), y) for n in range(len(x))]
    assert amplitude.if_unrelated == pytest.approx(np.mean(every_pairing))


def test_what_is_undefined_is_null_or_absent(readings):
    found = describe_readings(readings)
    assert set(found.correlations.matrix[found.correlations.names.index("constant")]) == {None}
    assert found.columns["constant"].histogram.counts == [180]
    assert "empty" not in found.columns
    assert "zero" not in found.cosine_amplitude
    assert describe_readings(readings.take(np.array([0]))).readings == 1
