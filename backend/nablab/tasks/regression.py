"""Regression: each example has a number to predict, or several."""

import math
from collections.abc import Callable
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
    gives_amounts = True

    def head(self, hidden: Signal, context: BuildContext) -> Head:
        spec = self.spec
        activation = "linear" if spec.output.activation == "auto" else spec.output.activation
        loss = spec.loss if isinstance(spec.loss, OutputLoss) else Quadratic()
        if loss.needs_probabilities:
            message = "Cross-entropy is for classes, but this data has a number to predict."
            raise SpecError(("loss",), f"{message} Use quadratic cost.", {"type": "quadratic"})
        if activation == "softmax":
            message = (
                "A softmax's outputs always add up to 1. Use a linear output to predict a number."
            )
            raise SpecError(("output",), message, {"activation": "auto"})
        z, output = output_layer(spec, hidden, len(self.outline.targets) or 1, activation, context)
        y = Input(z.shape)
        hits = None if isinstance(loss, Quadratic) else -Quadratic().of(z, output, y, activation)
        return Head(z, activation, output, y, loss.of(z, output, y, activation), hits)

    def accuracy_from_cost(self, split: Split) -> Callable[[Array], Array]:
        """R², against the spread of the whole split, so that a batch of one has one too."""
        variance = float(split.targets[split.rows].var(0, dtype=float).sum())
        return lambda cost: 1 - cost / variance if variance else np.full_like(cost, np.nan)

    def scorer(self, model: "Model", split: Split) -> Callable[[], dict[str, float]]:
        """The mean of several targets' R² doesn't follow from their summed cost."""
        if not self.outline.targets:
            return super().scorer(model, split)
        probe = model.probe_values([model.network.head.output], split.inputs, len(split.rows))
        truth = split.targets[split.rows].astype(float)

        def score() -> dict[str, float]:
            found = metrics.of_numbers(truth, probe(split.rows)[0], 0).accuracy
            return {"accuracy": math.nan if found is None else found}

        return score

    def evaluate(self, model: "Model", split: Split) -> Evaluation:
        """R² is that of what the net predicts, which for a series may be the change."""
        dataset, rows, outline = model.dataset, split.rows, self.outline
        truth, stretches = dataset.targets_of(split, rows), None
        outputs = model.outputs(split.inputs, rows).reshape(truth.shape)
        predicted, guess = (
            dataset.predictions_of(split, rows, outputs),
            dataset.last_values(split, rows),
        )
        if guess is None:
            guess = dataset.targets_of(dataset.train, dataset.train.rows).mean(0)
        else:  # errors come in runs
            stretches = rows.argsort().argsort() // max(math.isqrt(len(rows)), outline.horizon)
        if dataset.relative:
            truth, predicted, guess = truth - guess, predicted - guess, np.zeros_like(guess)
        found = metrics.of_numbers(truth, predicted, guess, stretches)
        if outline.targets:
            found.targets = metrics.of_each_target(truth, predicted, guess, outline.targets)
        if outline.columns_forecast > 1:  # their units may differ
            found.mae = found.rmse = found.baseline_rmse = None
        return Evaluation(
            **dict(found),
            examples=len(rows),
            title="mean " * bool(outline.targets) + "R²" + " of the change" * dataset.relative,
            baseline_is="last value" if outline.series else "training mean",
        )

    def baseline_cost(self, head: Head, targets: Array) -> float:
        return math.inf if head.hits else float(targets.var(0, dtype=float).sum())

    def views(self) -> list[str]:
        if self.outline.kind == "points":
            return ["Surface", "Scores", "Fit"]
        lone = not self.outline.targets
        if self.outline.series:
            return ["Forecast", "Future", "Fit", "Scores", *["Read"] * lone]
        if self.outline.kind in ("sequence", "text"):
            return ["Fit", "Scores", *["Read"] * lone]
        return [*["Curve"] * (lone and self.outline.shape == (1,)), "Fit", "Scores"]

    def predict(self, model: "Model", raw_inputs: object) -> Prediction:
        scaled = model.outputs(model.dataset.encode(raw_inputs))
        outputs = model.dataset.predictions_for(raw_inputs, scaled)
        return Prediction(outputs, (outputs if self.outline.targets else outputs[:, 0]).tolist())

    def columns(self, prediction: Prediction) -> dict[str, list[str]]:
        """A series gets a row for each step ahead."""
        outline, count = self.outline, self.outline.columns_forecast
        names = outline.features[:count] if outline.series else outline.targets
        titles = [f"predicted {name}" for name in names] if count > 1 else ["prediction"]
        values = np.reshape(prediction.outputs, (-1, count)).T.tolist()
        return {title: [f"{x:.9g}" for x in own] for title, own in zip(titles, values, strict=True)}

    @property
    def goal(self) -> str:
        outline, count = self.outline, len(self.outline.targets)
        if outline.kind == "points":
            return "Predict each point's height, shown as its colour, from its position."
        if outline.series:
            ahead = f"{outline.horizon} steps" if outline.horizon > 1 else "step"
            return f"Forecast a series' next {ahead} from the {outline.shape[0]:,} before."
        return f"Predict {f'{count} numbers' if count else 'a number'} from each {self.example}."

    @property
    def gives(self) -> str:
        if self.outline.horizon > 1:
            return "the forecast for each step ahead, in the series' own units"
        if self.outline.targets:
            return "a number for each target, in its own units"
        return "the predicted number, in the target's own units"
