import numpy as np
import pytest
from scipy import stats

from nablab.sweeps.significance import LEVEL, paired_p, rank, scored, t_tails


def verdicts(*arms, higher_is_better=True):
    scores = [scored(values) for values in arms]
    rank(scores, higher_is_better)
    return [score.verdict for score in scores]


@pytest.mark.parametrize("freedom", [1, 2, 3, 4, 9, 30, 99])
def test_the_tails_are_scipys(freedom):
    for t in (0, 0.3, -2, 4.5, 60):
        assert t_tails(t, freedom) == pytest.approx(2 * stats.t.sf(abs(t), freedom), abs=1e-12)


def test_the_paired_test_is_scipys():
    dice = np.random.default_rng(0)
    for seeds in range(2, 20):
        first, second = dice.normal(size=(2, seeds)) + dice.normal(0, 5, seeds)
        expected = stats.ttest_rel(first, second).pvalue
        assert paired_p(first.tolist(), second.tolist()) == pytest.approx(expected)


def test_only_shared_seeds_count():
    expected = stats.ttest_rel([1, 4, 2], [0, 2, 2.5]).pvalue
    assert paired_p([1, None, 4, 2, 7], [0, 9, 2, 2.5, None]) == pytest.approx(expected)
    assert paired_p([1, None], [0, 9]) is None


def test_pairing_sees_a_small_gain_under_large_differences_between_seeds():
    assert verdicts([1.1, 5.11, 9.09], [1, 5, 9]) == ["best", "worse"]
    assert verdicts([1.1, 5.51, 9.89], [1, 5, 9], higher_is_better=False) == ["worse", "best"]
    assert verdicts([1.1, 5.11, 9.09], [9, 1, 5]) == ["best", "within_noise"]


@pytest.mark.parametrize("loser", [[0.4, 5, 60], [0.69, 0.69, 0.7]])
def test_a_cost_that_is_many_times_the_best_on_every_seed_is_worse(loser):
    found = verdicts([0.01, 0.002, 0.03], *[loser] * 10, higher_is_better=False)
    assert found == ["best", *["worse"] * 10]


def test_costs_of_zero_are_equal():
    assert verdicts([0, 0], [0, 0], higher_is_better=False) == ["best", "within_noise"]


def test_equal_arms_are_within_noise_and_one_seed_shows_nothing():
    assert verdicts([1, 2], [1, 2]) == ["best", "within_noise"]
    assert verdicts([9], [1]) == ["best", "untested"]


def test_one_more_example_right_on_two_seeds_is_noise():
    assert paired_p([0.75, 0.5], [0.5, 0.25], grain=0.25) > LEVEL


def test_an_arm_that_diverged_is_never_the_best():
    scores = [scored([9, None], diverged=True), scored([1, 2])]
    rank(scores, higher_is_better=True)
    assert [score.verdict for score in scores] == ["diverged", "best"]


@pytest.mark.parametrize("arms", [2, 10])
def test_an_arm_as_good_as_any_is_seldom_called_worse(arms):
    trials = np.random.default_rng(1).normal(size=(1500, arms, 3)).tolist()
    assert np.mean([verdicts(*trial)[0] == "worse" for trial in trials]) < LEVEL
    costs = np.exp(trials).tolist()
    called = [verdicts(*trial, higher_is_better=False)[0] == "worse" for trial in costs]
    assert np.mean(called) < LEVEL


def test_a_tie_a_gap_within_the_spread_and_too_few_seeds_are_told_apart():
    best = [0.08, 0.1, 0.093]
    scores = [scored(arm) for arm in (best, best, [0.1, 0.085, 0.095], [2, 0.1, 0.135])]
    rank(scores, higher_is_better=False)
    assert [score.verdict for score in scores] == ["best", *["within_noise"] * 3]
    assert [score.doubt for score in scores] == [None, "tie", None, "too_few"]


def test_folds_count_for_less_than_seeds():
    first, second = [0.9, 0.8, 0.85, 0.95, 0.7], [0.85, 0.79, 0.8, 0.9, 0.69]
    gaps = np.subtract(first, second)
    t = gaps.mean() / np.sqrt((1 / 5 + 1 / 4) * gaps.var(ddof=1))
    scores = [scored(first), scored(second)]
    rank(scores, higher_is_better=True, folds=5)
    assert scores[1].p == pytest.approx(2 * stats.t.sf(t, 4))
    assert (verdicts(first, second)[1], scores[1].verdict) == ("worse", "within_noise")
