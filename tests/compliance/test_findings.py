"""One reading against one limit."""

import pytest

from service.compliance.findings import measured_limits
from service.core.readings import ABOVE, BELOW, EXACT
from service.predictions.rules import rule_of
from service.predictions.schemas import Limit
from service.sites.values import ReadingValues

FIVE = {"limit_mm_s": 5}
VECTOR = {"limit_mm_s": 5, "limit_kind": "vector"}
TWO_TIERS = {"standard": "as2187-sensitive-long"}
DIN = {"standard": "din4150-dwellings"}
NOTCHED = {
    "limit_curve": [
        {"frequency_hz": hz, "limit_mm_s": limit} for hz, limit in ((4, 10), (10, 3), (40, 20))
    ]
}


def judge(limit, ppv, censoring=EXACT, log="component", distance_m=300, **details):
    values = ReadingValues("B1", "school", None, distance_m, 100, ppv, censoring, {}, details)
    return measured_limits(rule_of(Limit(**limit)), log).judge(values).vibration


def components(*values):
    return dict(zip(("transverse_mm_s", "vertical_mm_s", "longitudinal_mm_s"), values, strict=True))


@pytest.mark.parametrize(
    ("limit", "ppv", "censoring", "outcome"),
    [
        (FIVE, 5, EXACT, "within"),
        (FIVE, 5.001, EXACT, "over"),
        (FIVE, 5, BELOW, "within"),
        (FIVE, 6, BELOW, "undecided"),
        (FIVE, 4, ABOVE, "undecided"),
        (FIVE, 5, ABOVE, "over"),
        (TWO_TIERS, 10, EXACT, "over"),
        (TWO_TIERS, 10, ABOVE, "over_maximum"),
        (TWO_TIERS, 12, BELOW, "undecided"),
        (VECTOR, 2.8, BELOW, "within"),
        (VECTOR, 3, BELOW, "undecided"),
        (DIN, 0.5, BELOW, "within"),
    ],
)
def test_a_censored_reading_shows_only_its_side_of_a_level(limit, ppv, censoring, outcome):
    assert judge(limit, ppv, censoring).outcome == outcome


@pytest.mark.parametrize(
    ("limit", "ppv", "outcome", "shown"),
    [
        (DIN, 5, "within", 5),
        (DIN, 5.1, "undecided", 5),
        (DIN | {"frequency_hz": 60}, 10, "undecided", 5),
        (DIN, 20.1, "over", 20),
        (NOTCHED, 4, "undecided", 3),
        ({"standard": "bs7385-residential"}, 7.6, "undecided", 7.54),
    ],
)
def test_with_no_frequency_a_reading_is_held_to_the_whole_curve(limit, ppv, outcome, shown):
    finding = judge(limit, ppv)
    assert (finding.outcome, finding.limit) == (outcome, pytest.approx(shown, abs=0.005))
    assert "No frequency" in finding.note


@pytest.mark.parametrize(("ppv", "outcome"), [(11, "within"), (20, "undecided"), (51, "over")])
def test_a_standard_does_not_answer_below_its_frequencies(ppv, outcome):
    finding = judge({"standard": "bs7385-framed"}, ppv, frequency_hz=3)
    assert finding.outcome == outcome
    assert "gives no limit" in finding.note


def test_a_limit_by_distance_goes_by_the_readings_own():
    limits = [judge({"standard": "us-30cfr816"}, 1, distance_m=at).limit for at in (50, 500, 2000)]
    assert limits == [31.75, 25.4, 19.05]


@pytest.mark.parametrize(
    ("ppv", "details", "outcome", "level"),
    [
        (2.8, {}, "within", 2.8),
        (2.9, {}, "undecided", 2.9),
        (5.1, {}, "over", 5.1),
        (4, components(4, 2, 2), "within", 4),
        (4, components(4, 3, 2), "undecided", 4),
        (4, {"vector_sum_mm_s": 4.9}, "within", 4.9),
        (4, {"vector_sum_mm_s": 5.2}, "over", 5.2),
        (6, {"vector_sum_mm_s": 0.3}, "over", 6),
    ],
)
def test_a_vector_limit_on_a_log_of_components(ppv, details, outcome, level):
    finding = judge(VECTOR, ppv, **details)
    assert (finding.outcome, finding.level) == (outcome, level)


@pytest.mark.parametrize(
    ("limit", "details", "outcome"),
    [
        (TWO_TIERS, components(4.8, 2, 2), "within"),
        (TWO_TIERS, {"vertical_mm_s": 4.8}, "over"),
        (FIVE, components(4.8, 2, 2), "over"),
        ({"standard": "queensland"}, components(4.8, 2, 2), "over"),
    ],
)
def test_on_a_log_of_vector_sums_only_a_standard_turns_to_the_component(limit, details, outcome):
    assert judge(limit, 5.5, log="vector", **details).outcome == outcome


def test_details_that_contradict_the_ppv_never_lower_it():
    assert judge(FIVE, 4, **components(1, 6, 1)).outcome == "over"
    assert judge(TWO_TIERS, 9, log="vector", **components(0.2, 0.2, 0.2)).outcome == "over"
