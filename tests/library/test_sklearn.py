import numpy as np
from sklearn.datasets import load_diabetes
from sklearn.model_selection import cross_val_score
from sklearn.utils.estimator_checks import parametrize_with_checks

from nablab.sklearn import Classifier, Regressor
from tests.manual import blocks


@parametrize_with_checks([Classifier(), Regressor()])
def test_scikit_learns_own_checks(estimator, check):
    check(estimator)


def test_the_manuals_grid_search_over_a_pipeline():
    exec(blocks("python.md", "python")[1], names := {})
    assert names["search"].best_score_ > 0.9


def test_a_regressor_scores_like_linear_regression():
    X, y = load_diabetes(return_X_y=True)
    assert cross_val_score(Regressor([], learning_rate=0.01), X, y, cv=3).mean() > 0.45


def test_it_trains_on_every_example_unless_some_are_watched():
    X, y = np.random.default_rng(0).normal(size=(200, 3)), np.arange(200) % 2
    plain = Classifier([], epochs=1, batch_size=1).fit(X, y)
    assert len(plain.model_.history["cost"]) == 200
    watching = Classifier([], training={"early_stopping": 2}).fit(X, y)
    assert watching.model_.evaluate()["examples"] == 20
