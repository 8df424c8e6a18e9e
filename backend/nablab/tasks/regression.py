"""Regression: each example has a number to predict."""

import math
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from nablab import metrics
from nablab.data import Split
from nablab.engine.graph import Input
from nablab.engine.native import Array
from nablab.layers import BuildContext, Signal
from nablab.spec import SpecError
from nablab.spec.losses import OutputLoss, Quadratic
from nablab.tasks.output import output_layer
from nablab.tasks.task import Evaluation, Head, Metric, Prediction, Task, register_task

if TYPE_CHECKING:
    from nablab.training import Model


@register_task
class Regression(Task):
    name = "regression"
    metric = Metric("R²", is_share=False, short="R²")

    def head(self, hidden: Signal, context: BuildContext) -> Head:
        spec = self.spec
        activation = "linear" if spec.output.activation == "auto" else spec.output.activation
        loss = spec.loss if isinstance(spec.loss, OutputLoss) else Quadratic()
        if loss.needs_probabilities:
            message = "Cross-entropy is for classes, but this data has a number to predict."
            raise SpecError(("loss",), f"{message} Use quadratic cost.", {"type": "quadratic"})
        if activation == "softmax":
            message = "Softmax of one number is always 1. Use a linear output to predict a number."
            raise SpecError(("output",), message, {"activation": "auto"})
        z, output = output_layer(spec, hidden, 1, activation, context)
        y = Input(z.shape)
        hits = None if isinstance(loss, Quadratic) else -Quadratic().of(z, output, y, activation)
        return Head(z, activation, output, y, loss.of(z, output, y, activation), hits)

    def accuracy_from_cost(self, split: Split) -> Callable[[Array], Array]:
        """R², against the spread of the whole split, so that a batch of one has one too."""
        variance = float(split.targets[split.rows].var(dtype=float))
        return lambda cost: 1 - cost / variance if variance else np.full_like(cost, np.nan)

    def evaluate(self, model: "Model", split: Split) -> Evaluation:
        """R² is that of what the net predicts, which for a series may be the change."""
        dataset, rows = model.dataset, split.rows
        truth = dataset.targets_of(split, rows)
        predicted = dataset.predictions_of(split, rows, model.outputs(split.inputs, rows))[:, 0]
        about = partial(Evaluation, examples=len(rows), title=self.metric.title)
        if (last := dataset.last_values(split, rows)) is None:
            mean = float(dataset.targets_of(dataset.train, dataset.train.rows).mean())
            found = metrics.of_numbers(truth, predicted, mean)
            return about(**dict(found), baseline_is="training mean")
        origin, title = (last, "R² of the change") if dataset.relative else (0, "R²")
        stretches = rows.argsort().argsort() // math.isqrt(len(rows))  # errors come in runs
        found = metrics.of_numbers(truth - origin, predicted - origin, last - origin, stretches)
        return about(**dict(found), baseline_is="last value", title=title)

    def baseline_cost(self, head: Head, targets: Array) -> float:
        return math.inf if head.hits else float(targets.var(dtype=float))

    def views(self) -> list[str]:
        if self.outline.kind == "points":
            return ["Surface", "Scores", "Fit"]
        if self.outline.kind in ("sequence", "text"):
            return [*["Forecast"] * (len(self.outline.features) == 1), "Fit", "Scores", "Read"]
        return [*["Curve"] * (self.outline.shape == (1,)), "Fit", "Scores"]

    def predict(self, model: "Model", raw_inputs: object) -> Prediction:
        scaled = model.outputs(model.dataset.encode(raw_inputs))
        outputs = model.dataset.predictions_for(raw_inputs, scaled)
        return Prediction(outputs, outputs[:, 0].tolist())

    @property
    def gives(self) -> str:
        return "the predicted number, in the target's own units"
