"""Classification: each example belongs to one class."""

from typing import TYPE_CHECKING, Any

import numpy as np

from nablab import metrics
from nablab.data import Split
from nablab.engine.graph import Input
from nablab.engine.native import Array
from nablab.engine.ops import losses as loss_ops
from nablab.engine.ops.accuracy import Hits
from nablab.engine.ops.sequences import OneHot
from nablab.layers import BuildContext, Signal
from nablab.spec import SpecError
from nablab.spec.losses import CrossEntropy, OutputLoss, Quadratic
from nablab.tasks.output import output_layer
from nablab.tasks.task import Evaluation, Head, Prediction, Task, register_task

if TYPE_CHECKING:
    from nablab.training import Model

_PROBABILITIES = ("sigmoid", "softmax")
OUTPUTS_AT_ONCE = 2**22

_MOST_NAMED = 4  # classes in a sentence


@register_task
class Classification(Task):
    name = "classification"
    has_one_class = True

    def head(self, hidden: Signal, context: BuildContext) -> Head:
        classes, (activation, loss) = len(self.outline.classes), self._choices()
        if classes < 2 and self.has_one_class:
            message = (
                "A classifier needs two or more classes, and this data has one. Add another, or"
                " choose a cost that needs no labels."
            )
            raise SpecError(("loss",), message, {"type": "reconstruction"})
        units = classes if classes > 2 or activation == "softmax" else 1
        z, output = output_layer(self.spec, hidden, units, activation, context)
        target = Input(z.shape[:-1], np.int32)
        y = OneHot(target, units)
        losses = loss.of(z, output, y, activation)
        ranking, threshold = (z, 0.0) if activation in _PROBABILITIES else (output, 0.5)
        hits = Hits(ranking, y, threshold)
        return Head(z, activation, output, target, losses, hits, ranking, threshold, hidden.lengths)

    def _choices(self) -> tuple[str, OutputLoss]:
        """The output's activation and the loss, with `auto` decided."""
        activation = self.spec.output.activation
        loss = self.spec.loss if isinstance(self.spec.loss, OutputLoss) else None
        if activation == "auto":
            several = len(self.outline.classes) > 2 or (loss and loss.prefers_softmax)
            activation = "softmax" if several else "sigmoid"
        loss = loss or (CrossEntropy() if activation in _PROBABILITIES else Quadratic())
        if loss.needs_probabilities and activation not in _PROBABILITIES:
            message = (
                f"Cross-entropy needs probabilities, which a {activation} output doesn't give."
                " Use sigmoid or softmax, or else quadratic cost."
            )
            raise SpecError(("output",), message, {"activation": "auto"})
        return activation, loss

    def evaluate(self, model: "Model", split: Split) -> Evaluation:
        """Where each step has a class, padding is left out and a sequence's steps are a group."""
        predicted, second = [], []
        size = max(OUTPUTS_AT_ONCE // model.network.head.output.size, 1)
        for start in range(0, len(split.rows), size):
            outputs, indices = model.classify(split.inputs, split.rows[start : start + size])
            predicted.append(indices)
            second.append(np.nan_to_num(outputs[..., -1]))
        train = model.dataset.train
        truth, trained_on = split.targets[split.rows], train.targets[train.rows]
        real = truth >= 0
        found = metrics.of_classes(
            truth[real],
            np.concatenate(predicted)[real],
            self.outline.classes,
            trained_on[trained_on >= 0],
            np.concatenate(second)[real],
            groups=real.nonzero()[0] if self.per_step else None,
        )
        return Evaluation(**dict(found), examples=len(truth), baseline_is="commonest class")

    def baseline_cost(self, head: Head, targets: Array) -> float:
        """Of answering with the classes' shares. Padding is negative."""
        if not isinstance(head.loss, loss_ops.Loss):  # a user's own
            return super().baseline_cost(head, targets)
        shares = np.bincount(targets[targets >= 0]) / np.count_nonzero(targets >= 0)
        if isinstance(head.loss, loss_ops.Quadratic):
            lone = head.output.shape[-1] == 1  # it stands for both classes
            return float(shares @ (1 - shares)) / (2 if lone else 1)
        return -float(shares[shares > 0] @ np.log(shares[shares > 0]))

    def views(self) -> list[str]:
        kind, digits = self.outline.kind, self.outline.classes == tuple(range(10))
        if kind == "points":
            return ["Boundary", "Scores", "Matrix"]
        if kind == "table":
            return ["Matrix", "Scores"]
        if kind == "image":
            return ["Samples", "Scores", "Matrix", "Draw" if digits else "Try", "Mistakes"]
        return ["Read", "Scores", *["Matrix"] * self.has_one_class]

    def predict(self, model: "Model", raw_inputs: object) -> Prediction:
        inputs = model.dataset.encode(raw_inputs)
        outputs, indices = model.fitted_to(inputs).classify(inputs)
        return Prediction(outputs, self.named(indices))

    def columns(self, prediction: Prediction) -> dict[str, list[str]]:
        outputs = np.transpose(prediction.outputs)
        outputs = np.vstack([1 - outputs, outputs]) if len(outputs) == 1 else outputs
        each = zip(self.outline.classes, outputs.tolist(), strict=True)
        shares = {f"p({name})": [f"{share:.6g}" for share in own] for name, own in each}
        return super().columns(prediction) | shares

    def named(self, indices: Array) -> Any:
        """The class of one index, or a list of those of several."""
        classes = self.outline.classes
        return [classes[index] for index in indices] if indices.ndim else classes[indices]

    @property
    def goal(self) -> str:
        outline, names = self.outline, [*map(str, self.outline.classes)]
        if outline.kind == "points":
            return "Tell each point's colour from its position."
        if len(names) <= _MOST_NAMED:
            choice = f"{', '.join(names[:-1])} or {names[-1]}"
            return f"Tell each {self.example}'s class: {choice}."
        return f"Tell which of {len(names):,} classes each {self.example} belongs to."

    @property
    def gives(self) -> str:
        lone = "; a lone one stands for the second class" * (len(self.outline.classes) == 2)
        return f"an output for each class{lone}"
