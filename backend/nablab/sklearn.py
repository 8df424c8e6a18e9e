"""nablab's nets as scikit-learn estimators. It needs the extra: pip install "nablab[sklearn]"."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from nablab.library.examples import Goal
from nablab.library.model import Model, fit
from nablab.library.settings import Json, Part, spelt_out

Array = NDArray[Any]
_EPOCHS = 100
_CHECKS = {"allow_nd": True, "dtype": "numeric"}


class _Net(BaseEstimator):  # type: ignore[misc]
    """The keywords are those of `nablab.fit`. None leaves one to its default."""

    model_: Model

    def __init__(
        self,
        layers: Sequence[int | Part] = (100,),
        *,
        epochs: int | None = None,
        batch_size: int | None = None,
        learning_rate: float | None = None,
        seed: int = 0,
        data: Json | None = None,
        augmentation: Json | None = None,
        output: Json | None = None,
        loss: Part | None = None,
        optimizer: Part | None = None,
        regularization: Json | None = None,
        training: Json | None = None,
        name: str | None = None,
        kind: str | None = None,
        progress: bool = False,
        threads: int | None = 1,
    ) -> None:
        self.layers = layers
        self.epochs = epochs
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.seed = seed
        self.data = data
        self.augmentation = augmentation
        self.output = output
        self.loss = loss
        self.optimizer = optimizer
        self.regularization = regularization
        self.training = training
        self.name = name
        self.kind = kind
        self.progress = progress
        self.threads = threads

    def _fit(self, X: Array, y: Array, task: Goal) -> Self:
        """Scoring is scikit-learn's job, so examples are held out only if training watches them."""
        given = {name: one for name, one in self.get_params(deep=False).items() if one is not None}
        settings = spelt_out(given)
        training = settings["training"] = {"epochs": _EPOCHS} | settings.get("training", {})
        schedule = settings.get("optimizer", {}).get("schedule", {})
        watched = training.get("early_stopping") or schedule.get("type") == "plateau"
        held_out = {"validation": 0.1 if watched else 0, "test": 0}
        self.model_ = fit(
            X, y, task=task, **settings | {"data": held_out | settings.get("data", {})}
        )
        return self

    def _inputs(self, X: ArrayLike) -> Array:
        check_is_fitted(self, "model_")
        return np.asarray(validate_data(self, X, reset=False, **_CHECKS))


class Classifier(ClassifierMixin, _Net):  # type: ignore[misc]
    """A net that predicts classes. After `fit`, `model_` is the `nablab.Model`."""

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        inputs, labels = validate_data(self, X, y, **_CHECKS)
        check_classification_targets(labels)
        self.classes_ = np.unique(labels)
        return self._fit(inputs, labels, "classification")

    def predict(self, X: ArrayLike) -> Array:
        inputs = self._inputs(X)
        return np.asarray(self.model_.predict(inputs), self.classes_.dtype)

    def predict_proba(self, X: ArrayLike) -> Array:
        inputs = self._inputs(X)
        return np.asarray(self.model_.predict_proba(inputs))


class Regressor(RegressorMixin, _Net):  # type: ignore[misc]
    """A net that predicts a number. After `fit`, `model_` is the `nablab.Model`."""

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        inputs, targets = validate_data(self, X, y, y_numeric=True, **_CHECKS)
        return self._fit(inputs, targets, "regression")

    def predict(self, X: ArrayLike) -> Array:
        inputs = self._inputs(X)
        return np.asarray(self.model_.predict(inputs))
