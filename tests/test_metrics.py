"""The metrics against scikit-learn and SciPy, and their intervals against simulated truth."""

import numpy as np
import pytest
from scipy import stats
from sklearn import metrics as oracle
from sklearn.dummy import DummyClassifier

from nablab import metrics


@pytest.mark.parametrize(("classes", "examples"), [(2, 7), (3, 200), (40, 60), (1000, 3000)])
def test_classes_match_scikit_learn(classes, examples):
    rng = np.random.default_rng(classes)
    truth, guesses = rng.integers(classes, size=(2, examples))
    predicted = np.where(rng.random(examples) < 0.6, truth, guesses)
    trained_on = np.append(rng.integers(classes, size=20), [1] * 21)
    found = metrics.of_classes(truth, predicted, range(classes), trained_on)
    assert found.accuracy == pytest.approx(oracle.accuracy_score(truth, predicted))
    assert found.baseline == pytest.approx(
        DummyClassifier().fit(trained_on, trained_on).score(truth, truth)
    )
    expected = oracle.precision_recall_fscore_support(
        truth, predicted, labels=range(classes), zero_division=0
    )
    rows = [(c.precision, c.recall, c.f1, c.examples) for c in found.classes]
    assert np.array(rows) == pytest.approx(np.transpose(expected))
    wilson = stats.binomtest(int((truth == predicted).sum()), examples).proportion_ci(
        0.95, "wilson"
    )
    assert found.interval == pytest.approx(list(wilson), abs=1e-6)


@pytest.mark.parametrize("digits", [0, 1, 8])
def test_roc_and_thresholds_match_scikit_learn_even_with_ties(digits):
    rng = np.random.default_rng(digits)
    truth = (rng.random(3000) < 0.2) * 1
    scores = (0.3 * truth + 0.7 * rng.random(3000)).round(digits)
    found = metrics.of_classes(truth, (scores > 0.5) * 1, "ab", truth, scores)
    assert found.auc == pytest.approx(oracle.roc_auc_score(truth, scores))
    x, y = found.roc.false_positive_rate, found.roc.true_positive_rate
    curve = zip(*oracle.roc_curve(truth, scores, drop_intermediate=False)[:2], strict=True)
    assert {(0, 0), (1, 1)} <= set(zip(x, y, strict=True)) <= set(curve)
    assert len(x) <= 200
    assert oracle.auc(x, y) == pytest.approx(found.auc, abs=0.002)
    for at in found.thresholds[::10]:
        counts = oracle.confusion_matrix(truth, scores > at.threshold)[:, 1]
        assert [at.false_positives, at.true_positives] == counts.tolist()


def test_one_class_alone_has_no_roc():
    ones = np.ones(5, int)
    found = metrics.of_classes(ones, ones, "ab", ones, np.linspace(0.6, 1, 5))
    assert (found.accuracy, found.interval[1], found.auc) == (1, 1, None)


def test_numbers_match_scikit_learn():
    rng = np.random.default_rng(0)
    truth = rng.normal(5e6, 3e5, 80)
    predicted, guess = truth + rng.normal(0, 1e5, 80), np.roll(truth, 1)
    found = metrics.of_numbers(truth, predicted, guess)
    assert found.accuracy == pytest.approx(oracle.r2_score(truth, predicted))
    assert found.baseline == pytest.approx(oracle.r2_score(truth, guess))
    assert found.mae == pytest.approx(oracle.mean_absolute_error(truth, predicted))
    assert found.rmse == pytest.approx(oracle.root_mean_squared_error(truth, predicted))
    assert found.baseline_rmse == pytest.approx(oracle.root_mean_squared_error(truth, guess))


def test_what_cannot_be_computed_is_null():
    truth = np.array([0.1, 0.2, 0.4])
    overflowed = metrics.of_numbers(truth, np.array([np.inf, np.nan, 1]), 0.2)
    assert overflowed.accuracy is overflowed.interval is overflowed.rmse is None
    equal = metrics.of_numbers(np.full(3, 0.1), truth, 0.1)
    assert (equal.accuracy, equal.interval, equal.baseline_rmse) == (None, None, 0)
    assert metrics.of_numbers(truth, truth, 0).interval == [1, 1]
    assert metrics.of_numbers(truth[:1], truth[1:2], 0).mae == pytest.approx(0.1)


def coverage(true_score, simulate):
    rng = np.random.default_rng(1)
    intervals = [simulate(rng).interval for _ in range(1000)]
    return np.mean([low <= true_score <= high for low, high in intervals])


@pytest.mark.parametrize("examples", [24, 300])
@pytest.mark.parametrize("noise", [0.2, 2])
def test_the_interval_of_r_squared_covers_the_truth(examples, noise):
    def simulate(rng):
        x = rng.normal(size=examples)
        return metrics.of_numbers(x + rng.normal(0, noise, examples), x, 0)

    assert 0.92 <= coverage(1 / (1 + noise**2), simulate) <= 0.98


@pytest.mark.parametrize("sentences", [5, 60])
def test_answers_that_fall_together_count_for_less(sentences):
    groups = np.repeat(np.arange(sentences), 30)

    def hits(rng):
        return rng.random(len(groups)) < rng.beta(3, 1, sentences)[groups]

    assert 0.92 <= coverage(0.75, lambda rng: metrics.of_hits(hits(rng), 0, groups)) <= 0.99
    assert coverage(0.75, lambda rng: metrics.of_hits(hits(rng), 0)) < 0.7
