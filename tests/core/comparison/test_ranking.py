import numpy as np
import pytest
from scipy import stats
from statsmodels.stats.multitest import multipletests

from service.core.comparison import ranking
from service.core.comparison.ranking import Contender, Run, Setting
from service.core.comparison.selection import GROUPS, pool, select_on_other_blasts
from service.core.errors import Refusal
from service.core.readings import BELOW
from service.core.stats.metrics import score
from service.core.training.report import HeldOut


def held_out(errors, blast=None, censoring=None):
    """Predictions whose errors of ln PPV are `errors`."""
    rows = np.arange(len(errors))
    blast = rows if blast is None else blast
    measured = 1.0 + blast % 7
    median = measured / np.exp(errors)
    return HeldOut(
        rows=rows,
        blast=blast,
        fold=blast % 5,
        measured=measured,
        censoring=0 * rows if censoring is None else censoring,
        median=median,
        upper=2 * median,
        usbm_median=median,
        usbm_upper=2 * median,
    )


def setting(*seeds, name="model", **columns):
    parts = [held_out(errors, **columns) for errors in seeds]
    train = score(parts[0].measured, parts[0].median, parts[0].upper)
    runs = [Run(f"{name}-{seed}", part, train, None) for seed, part in enumerate(parts)]
    return Setting({"name": name}, runs)


def contender(name, *settings, without=None):
    return Contender(name, name, "anchored", settings, without)


def rank(contenders, seeds, rank_by="rmse_ln"):
    return ranking.rank(contenders, seeds, rank_by)


def noise(seed, size=60):
    return np.random.default_rng(seed).normal(0, 0.4, size)


USBM = contender("usbm", setting(noise(0)))


def test_entries_are_ranked_and_tested_as_scipy_would():
    errors = {"close": noise(1), "usbm": noise(0), "good": noise(2) / 3, "bad": 3 * noise(3)}
    board = rank([contender(name, setting(each)) for name, each in errors.items()], [0])

    by_error = sorted(errors, key=lambda name: np.square(errors[name]).mean())
    assert [entry.name for entry in board.entries] == by_error
    raw = [
        stats.wilcoxon(errors[pair.first] ** 2, errors[pair.second] ** 2).pvalue
        for pair in board.pairs
    ]
    assert len(raw) == 6
    assert [pair.p_holm for pair in board.pairs] == pytest.approx(
        multipletests(raw, method="holm")[1]
    )
    verdicts = {
        entry.name: entry.versus_usbm and entry.versus_usbm.verdict for entry in board.entries
    }
    assert verdicts == {"good": "better", "close": "undecided", "usbm": None, "bad": "worse"}
    ratio = np.linalg.norm(errors["good"]) / np.linalg.norm(errors["usbm"])
    assert board.entries[0].versus_usbm.error_ratio == pytest.approx(ratio)


@pytest.mark.parametrize(
    ("rank_by", "winner"), [("rmse_ln", "relative"), ("rmse_mm_s", "absolute")]
)
def test_the_named_error_decides_the_order_and_the_setting(rank_by, winner):
    lowest = np.arange(60) % 7 == 0
    settings = {"relative": np.full(60, 0.2), "absolute": np.where(lowest, 1.0, 0.01)}
    both = [setting(errors, name=name) for name, errors in settings.items()]
    apart = [contender(each.options["name"], each) for each in both]
    board = rank([USBM, *apart], [0], rank_by)
    assert board.entries[0].name == winner
    entry = rank([USBM, contender("net", *both)], [0], rank_by).entries[0]
    assert (entry.options, entry.scores.test) == ({"name": winner}, board.entries[0].scores.test)


def test_resamples_are_paired():
    board = rank([USBM, contender("half", setting(noise(0) / 2))], [0])
    interval = board.entries[0].versus_usbm.error_ratio_interval
    assert (interval.low, interval.high) == pytest.approx((0.5, 0.5))


def test_more_readings_or_seeds_of_the_same_blasts_add_no_evidence():
    def evidence(readings, seeds):
        blast = np.repeat(np.arange(60), readings)
        contenders = [
            contender(name, setting(*[errors[blast]] * seeds, blast=blast))
            for name, errors in (("usbm", noise(0)), ("other", 0.8 * noise(1)))
        ]
        board = rank(contenders, range(seeds))
        scores = board.entries[0].scores
        return board.pairs[0].p_value, scores.rmse_ln_interval.low, scores.r2_interval.high

    assert evidence(readings=8, seeds=3) == pytest.approx(evidence(readings=1, seeds=1))


def test_the_luckiest_of_many_equal_settings_does_not_flatter():
    reported, luckiest = [], []
    for trial in range(60):
        settings = [pool([held_out(noise((trial, each), 30))]) for each in range(25)]
        reported.append(
            select_on_other_blasts(settings, "rmse_ln")[0].squared_errors("rmse_ln").mean()
        )
        luckiest.append(min(each.squared_errors("rmse_ln").mean() for each in settings))
    assert np.mean(reported) == pytest.approx(0.4**2, rel=0.12)
    assert np.mean(luckiest) < 0.65 * 0.4**2


def test_a_blast_has_no_say_in_the_setting_that_predicts_it():
    own = np.arange(60) % GROUPS == 0
    steady, erratic = np.full(60, 0.2), np.where(own, 9.0, 0.1)
    _, selected = select_on_other_blasts(
        [pool([held_out(each)]) for each in (steady, erratic)], "rmse_ln"
    )
    assert selected.tolist() == own.astype(int).tolist()


def test_an_entry_names_the_first_seed_of_its_best_setting():
    poor = setting(noise(1), noise(2), name="poor")
    best = setting(noise(3) / 3, noise(4) / 9, name="best")
    usbm = contender("usbm", setting(noise(0), noise(0)))
    entry = rank([usbm, contender("net", poor, best)], [5, 6]).entries[0]
    assert (entry.model_id, entry.options) == ("best-0", {"name": "best"})
    assert [each.selected_share for each in entry.settings] == [0, 1]
    by_seed = [np.sqrt(np.mean(errors**2)) for errors in (noise(3) / 3, noise(4) / 9)]
    assert entry.scores.error_by_seed == pytest.approx(by_seed)


def test_censored_readings_are_not_scored():
    censoring = np.where(np.arange(60) < 10, BELOW, 0)
    errors = np.where(censoring, 5.0, 0.25)
    board = rank([contender("usbm", setting(errors, censoring=censoring))], [0])
    assert board.held_out_blasts == 50
    assert board.entries[0].scores.test.rmse_ln == pytest.approx(0.25)


def test_failures_are_shown():
    broken = Setting({"hidden": 3}, error="It diverged.")
    board = rank(
        [contender("dead", broken), contender("hurt", broken, setting(noise(1) / 2)), USBM], [0]
    )
    hurt, _, dead = board.entries
    assert (dead.name, dead.error, dead.model_id, dead.scores) == (
        "dead",
        "It diverged.",
        None,
        None,
    )
    assert hurt.error is None
    assert [each.error for each in hurt.settings] == [None, "It diverged."]
    assert [notice.code for notice in board.warnings] == ["failed_settings"]
    with pytest.raises(Refusal, match="It diverged"):
        rank([contender("usbm", broken)], [0])


def test_an_ablation_is_set_against_its_own_candidate():
    contenders = [
        USBM,
        contender("net", setting(noise(1) / 4)),
        contender("net", setting(noise(1) / 2), without="gsi"),
        contender("net", setting(noise(1) / 4), without="rmr"),
        contender("net", Setting({}, error="It diverged."), without="ucs_mpa"),
    ]
    board = rank(contenders, [0])
    gsi, rmr, ucs = board.ablations
    assert [entry.name for entry in board.entries] == ["net", "usbm"]
    assert (gsi.effect.error_ratio, gsi.effect.verdict) == (pytest.approx(2), "worse")
    assert (rmr.effect.verdict, ucs.effect) == ("undecided", None)


def test_one_blast_gives_no_interval_and_no_verdict():
    blast = np.zeros(40, int)
    contenders = [
        contender(name, setting(noise(0, 40) * size, blast=blast))
        for name, size in (("usbm", 1), ("net", 0.1))
    ]
    board = rank(contenders, [0])
    assert board.entries[0].scores.rmse_ln_interval is None
    assert board.pairs[0].verdict == "undecided"
    assert [notice.code for notice in board.warnings] == ["few_held_out_blasts"]
