from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from multiprocessing import get_context

import numpy as np
import pytest

from service.core.errors import Refusal
from service.core.readings import BELOW, EXACT
from service.core.simulation import Ground, quarry_design, simulate_site
from service.core.spec import TrainingSpec, Validation
from service.core.training.feasibility import check_feasible
from service.core.training.train import train, train_site_law

QUICK = {"members": 2, "iterations": 5, "population": 10}
AUTO = TrainingSpec(options=QUICK)
SITE = simulate_site(0, blasts=24, design=quarry_design)
WEAK = simulate_site(0, blasts=24, ground=Ground(k=10, b=0.2, a=0.1))


def codes(notices):
    return {notice.code for notice in notices}


def with_inputs(site, **constants):
    columns = {name: np.full(len(site), value) for name, value in constants.items()}
    return replace(site, inputs=replace(site.inputs, **columns))


def test_the_number_of_processes_changes_nothing():
    fractions = []
    with ProcessPoolExecutor(2, get_context("spawn")) as pool:
        pooled = train(SITE, AUTO, run=pool.map, progress=fractions.append)
    assert pooled.model_dump_json() == train(SITE, AUTO).model_dump_json()
    assert fractions == sorted(fractions)
    assert fractions[-1] == pytest.approx(1)


def test_the_error_on_next_blasts_is_that_of_whole_models_trained_on_earlier_ones():
    spec, errors = TrainingSpec(algorithm="ssa-ann", options=QUICK), []
    for first in (8, 12, 16, 20):
        model = train(SITE.take(SITE.blast < first), spec).model
        later = SITE.take((SITE.blast >= first) & (SITE.blast < first + 4))
        errors += np.log(later.ppv_mm_s / model.forecast(later.inputs).median).tolist()
    found = train(SITE, spec).report.next_blasts
    assert (found.blasts, found.steps) == (16, 4)
    assert found.model.rmse_ln == pytest.approx(np.sqrt(np.mean(np.square(errors))))
    assert found.error_ratio == pytest.approx(found.model.rmse_ln / found.usbm.rmse_ln)


def test_a_fold_s_own_readings_reach_neither_its_fit_nor_its_weights():
    test = SITE.blast % 5 == 2
    changed = replace(SITE, ppv_mm_s=SITE.ppv_mm_s * np.where(test, 5, 1))
    before, after = train(SITE, AUTO).held_out, train(changed, AUTO).held_out
    assert np.array_equal(before.median[test], after.median[test])
    assert not np.allclose(before.median[~test], after.median[~test])


@pytest.mark.parametrize("validation", [Validation(seed=3), Validation(method="holdout")])
def test_a_blast_is_held_out_whole(validation):
    held_out = train(SITE, TrainingSpec(algorithm="usbm", validation=validation)).held_out
    assert set(np.unique(held_out.blast, return_counts=True)[1]) == {3}
    assert len(set(zip(held_out.blast, held_out.fold, strict=True))) == len(set(held_out.blast))


def test_an_independent_dataset_is_scored_apart():
    later = simulate_site(9, blasts=10)
    report = train(SITE, TrainingSpec(algorithm="general"), independent=later).report
    assert (report.train.readings, report.independent.readings) == (72, 30)
    with pytest.raises(Refusal, match=r"lacks: .*gsi"):
        train(SITE, TrainingSpec(algorithm="elm"), independent=later)


def test_weak_data_holds_the_slope_except_in_an_explicit_law():
    for trained in (train_site_law(WEAK), train(WEAK, AUTO)):
        assert trained.report.exponents.model_dump() == pytest.approx(
            {"charge": 0.8, "distance": 1.6}
        )
        assert "slope_held" in codes(trained.report.warnings)

    explicit = train(WEAK, TrainingSpec(algorithm="usbm")).report
    scaled = WEAK.inputs.distance_m / WEAK.inputs.charge_kg**0.5
    assert explicit.law.b == pytest.approx(-np.polyfit(np.log(scaled), np.log(WEAK.ppv_mm_s), 1)[0])
    assert "slope_not_fixed" in codes(explicit.objections)


def test_one_reading_gives_a_line_through_it_with_the_published_range():
    one = SITE.take(np.array([0]))
    for trained in (train_site_law(one), train(one, AUTO)):
        forecast = trained.model.forecast(one.inputs)
        assert forecast.median == pytest.approx(one.ppv_mm_s)
        assert forecast.upper() / forecast.median == pytest.approx(4, abs=0.1)
        assert trained.report.test is None
        assert {"few_readings", "slope_held"} <= codes(trained.report.warnings)
    with pytest.raises(Refusal, match="needs at least 3"):
        train(one, TrainingSpec(algorithm="usbm"))


def test_one_blast_gives_a_law_and_refuses_a_network():
    site = simulate_site(1, blasts=1, readings_per_blast=12, stations=0)
    assert "one_blast" in codes(train(site, AUTO).report.warnings)
    with pytest.raises(Refusal, match="12 from 1"):
        train(site, TrainingSpec(algorithm="ssa-ann"))


@pytest.mark.parametrize(
    "constants",
    [{"charge_kg": 90.0}, {"distance_m": 400.0}, {"charge_kg": 90.0, "distance_m": 400.0}],
)
def test_an_input_that_never_varied_still_acts_as_physics_says(constants):
    site = with_inputs(SITE, **constants)
    log_median = Ground().log_median
    shift = log_median(site.inputs.distance_m, site.inputs.charge_kg)
    shift -= log_median(SITE.inputs.distance_m, SITE.inputs.charge_kg)
    report = train(replace(site, ppv_mm_s=SITE.ppv_mm_s * np.exp(shift)), AUTO).report
    assert report.exponents.charge == pytest.approx(0.8, abs=0.25)
    assert report.exponents.distance == pytest.approx(1.6, abs=0.5)


def test_readings_that_never_triggered_are_not_enough():
    with pytest.raises(Refusal, match="uncensored"):
        train_site_law(replace(SITE, censoring=np.full(len(SITE), BELOW)))


@pytest.mark.parametrize("seed", range(30))
def test_any_small_table_gives_a_sound_model_or_a_refusal(seed):
    rng = np.random.default_rng(seed)
    site = simulate_site(
        seed,
        blasts=int(rng.integers(1, 9)),
        readings_per_blast=int(rng.integers(1, 5)),
        stations=int(rng.choice([0, 1, 3, 30])),
        ground=Ground(
            *rng.choice([[800, 1.6, 0.8, 0, 0, 0], [5, 0, 0, 0, 0, 0], [9, 1, 0, 1, 1, 1]])
        ),
        design=quarry_design,
    )
    site = replace(site, censoring=rng.choice([EXACT, EXACT, -1, 1][: 2 + seed % 3], len(site)))
    method = "holdout" if seed % 2 else "cross_validation"
    try:
        model = train(site, AUTO.model_copy(update={"validation": Validation(method=method)})).model
    except Refusal as refusal:
        assert "uncensored" in refusal.message  # noqa: PT017
    else:
        forecast = model.forecast(site.inputs)
        assert (forecast.median > 0).all()
        assert (forecast.upper() >= forecast.median).all()
        assert np.isfinite(forecast.upper(0.999)).all()


def test_a_model_worse_than_usbm_and_a_paper_model_draw_objections():
    report = train(SITE, TrainingSpec(algorithm="elm", recipe="paper")).report
    assert codes(report.objections) == {"worse_than_usbm", "paper_recipe"}
    assert train(SITE, TrainingSpec(algorithm="usbm")).report.objections == []


def test_evaluations_count_the_stored_model_s_search():
    options = {"population": 20, "iterations": 7}
    report = train(SITE, TrainingSpec(algorithm="pso-ann", recipe="paper", options=options)).report
    assert (report.evaluations, len(report.convergence)) == (20 * 8, 8)
    assert report.settings.options["c1"] == 1.75


def test_mpmr_s_guarantee_holds_on_the_held_out_readings():
    trained = train(SITE, TrainingSpec(algorithm="mpmr"))
    bound, errors = (
        trained.report.probability_bound,
        trained.held_out.measured - trained.held_out.median,
    )
    assert bound.one_sided == pytest.approx(1 / (1 + np.mean(errors**2) / bound.epsilon_mm_s**2))
    assert 0 < bound.two_sided <= np.mean(np.abs(errors) <= bound.epsilon_mm_s)


@pytest.mark.parametrize(
    ("algorithm", "options", "cause"),
    [
        ("forest", {}, "must be one of"),
        ("pso-ann", {"c1": -1}, "options.c1"),
        ("usbm", {"hidden": 3}, "options.hidden"),
        ("ssa-ann", {"population": 10_000, "hidden": 500}, "MB. Lower `options.population`"),
        ("ssa-ann", {"iterations": 100_000}, "Lower `options.iterations`"),
    ],
)
def test_a_job_is_refused_with_the_setting_at_fault(algorithm, options, cause):
    spec = TrainingSpec(algorithm=algorithm, recipe="paper", options=options)
    with pytest.raises(Refusal, match=cause):
        check_feasible(spec, rows=5000, blasts=100, features=6)
