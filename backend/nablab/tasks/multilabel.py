"""Multi-label classification: each example has any number of tags, and each is a yes or no."""

import math
from itertools import compress
from typing import TYPE_CHECKING

import numpy as np

from nablab import metrics
from nablab.data import Split
from nablab.engine.graph import Input
from nablab.engine.native import Array
from nablab.engine.ops import losses as loss_ops
from nablab.engine.ops.accuracy import AllRight
from nablab.layers import BuildContext, Signal
from nablab.spec import SpecError
from nablab.spec.losses import CrossEntropy, OutputLoss
from nablab.tasks.output import output_layer
from nablab.tasks.task import Evaluation, Head, Prediction, Task, register_task

if TYPE_CHECKING:
    from nablab.training import Model


@register_task
class Multilabel(Task):
    """A tag is given where its score z is above 0, that is, where its probability is over ½."""

    name = "multilabel"
    has_tags = True

    def head(self, hidden: Signal, context: BuildContext) -> Head:
        spec = self.spec
        if spec.output.activation not in ("auto", "sigmoid"):
            message = "Each tag needs a probability of its own. Use a sigmoid output."
            raise SpecError(("output",), message, {"activation": "auto"})
        z, output = output_layer(spec, hidden, len(self.outline.targets), "sigmoid", context)
        y, loss = Input(z.shape), spec.loss if isinstance(spec.loss, OutputLoss) else CrossEntropy()
        return Head(z, "sigmoid", output, y, loss.of(z, output, y, "sigmoid"), AllRight(z, y))

    def tagged(
        self, model: "Model", inputs: Array, rows: Array | None = None
    ) -> tuple[Array, Array]:
        """For encoded inputs: each tag's probability, and whether it is given."""
        model = model.fitted_to(inputs)
        outputs, z = model.compute([model.network.head.output, model.network.head.z], inputs, rows)
        return outputs, z > 0

    def evaluate(self, model: "Model", split: Split) -> Evaluation:
        given, train = self.tagged(model, split.inputs, split.rows)[1], model.dataset.train
        truth, trained_on = (one.targets[one.rows] > 0 for one in (split, train))
        found = metrics.of_tags(truth, given, self.outline.targets, trained_on)
        return Evaluation(
            **dict(found), examples=len(truth), title="wholly right", baseline_is="commonest tags"
        )

    def baseline_cost(self, head: Head, targets: Array) -> float:
        """Of answering with each tag's share."""
        shares = np.array([targets.mean(0, dtype=float), 1 - targets.mean(0, dtype=float)])
        if isinstance(head.loss, loss_ops.Quadratic):
            return float(shares[0] @ shares[1])
        if isinstance(head.loss, loss_ops.SigmoidCrossEntropy):
            return -float(shares[shares > 0] @ np.log(shares[shares > 0]))
        return math.inf

    def views(self) -> list[str]:
        return ["Tags", "Scores"]

    def predict(self, model: "Model", raw_inputs: object) -> Prediction:
        outputs, given = self.tagged(model, model.dataset.encode(raw_inputs))
        return Prediction(outputs, [[*compress(self.outline.targets, row)] for row in given])

    def columns(self, prediction: Prediction) -> dict[str, list[str]]:
        shares = zip(self.outline.targets, np.transpose(prediction.outputs).tolist(), strict=True)
        each = {f"p({tag})": [f"{share:.6g}" for share in own] for tag, own in shares}
        return {"prediction": [";".join(tags) for tags in prediction.labels]} | each

    @property
    def goal(self) -> str:
        return f"Tell which of {len(self.outline.targets):,} tags each {self.example} has."

    @property
    def gives(self) -> str:
        return "the probability of each tag"
