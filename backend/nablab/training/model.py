"""A net with fixed weights, to ask questions of. Nothing here touches a run's own state."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from nablab.data import Dataset, Split
from nablab.engine.graph import Node, Pass
from nablab.engine.native import Array
from nablab.engine.weights import Weights
from nablab.spec import RunSpec
from nablab.training.evaluation import Evaluation, compare
from nablab.training.events import Scores
from nablab.training.feed import Feed
from nablab.training.network import Network, build_network
from nablab.training.probe import Probe, Reader, values_of

_OUTPUTS_AT_ONCE = 2**22


@dataclass(frozen=True)
class Prediction:
    """For each input: probabilities and a class, a number twice, or an embedding and no label.

    Text that is to be continued gets its next character. Tagging gets a list, one for each step.
    """

    outputs: Array | list[Array]
    labels: list[Any]


class Model:
    """Safe to use from several threads. Arrays come and go with the examples first."""

    def __init__(self, spec: RunSpec, dataset: Dataset, network: Network, values: Array, step: int):
        self.spec, self.dataset, self.network, self.step = spec, dataset, network, step
        self._feed, self._weights = Feed(spec, dataset, network), Weights(network.graph)
        self._weights.values[:] = values

    @property
    def parameters(self) -> dict[str, Array]:
        """By name. "1.W" is (units, inputs), or (size, size, channels, filters)."""
        return {parameter.name: array for parameter, array in self._weights.arrays.items()}

    def fitted_to(self, inputs: Array, input_gradient: bool = False) -> "Model":
        """The same net, unrolled for sequences as long as these. Its nodes are its own."""
        if inputs.shape[1:] == self.network.input.shape and not input_gradient:
            return self
        outline = replace(self.dataset.outline, shape=inputs.shape[1:])
        network = build_network(self.spec, outline, input_gradient)
        return Model(self.spec, self.dataset, network, self._weights.values, self.step)

    def predict(self, raw_inputs: object) -> Prediction:
        """Raises InputError, naming the input at fault."""
        inputs, task = self.dataset.encode(raw_inputs), self.dataset.outline.task
        model = self.fitted_to(inputs)
        if task in ("next_token", "tagging"):
            return model._predict_steps(inputs)
        outputs, indices = model.classify(inputs)
        if task == "one_shot":
            return Prediction(outputs, [None] * len(inputs))
        if task == "regression":
            outputs = self.dataset.predictions_for(raw_inputs, outputs)
            return Prediction(outputs, outputs[:, 0].tolist())
        return Prediction(outputs, self._named(indices))

    def _predict_steps(self, inputs: Array) -> Prediction:
        """Some inputs at a time: all are padded to the longest, and most outputs aren't kept."""
        kept, labels = [], []
        size = max(_OUTPUTS_AT_ONCE // self.network.head.output.size, 1)
        for start in range(0, len(inputs), size):
            some = inputs[start : start + size]
            outputs, indices = self.classify(some)
            for n, length in enumerate((some >= 0).sum(1)):
                steps = slice(length) if self.dataset.outline.task == "tagging" else length - 1
                kept.append(outputs[n, steps].copy())
                labels.append(self._named(indices[n, steps]))
        return Prediction(kept, labels)

    def _named(self, indices: Array) -> Any:
        """The class of one index, or a list of those of several."""
        classes = self.dataset.outline.classes
        return [classes[index] for index in indices] if indices.ndim else classes[indices]

    def classify(self, inputs: Array, rows: Array | None = None) -> tuple[Array, Array]:
        """The outputs for encoded inputs, and the index of the class that each one picks."""
        head = self.network.head
        outputs, ranks = self.compute([head.output, head.ranking], inputs, rows)
        lone = ranks.shape[-1] == 1
        return outputs, (ranks[..., 0] > head.threshold) * 1 if lone else ranks.argmax(-1)

    def compute(
        self, nodes: Sequence[Node], inputs: Array, rows: Array | None = None
    ) -> list[Array]:
        """The values of any nodes, such as `network.outputs["2"]`, for `inputs[rows]`."""
        count = len(inputs if rows is None else rows)
        return self.probe(values_of(nodes), np.ascontiguousarray(inputs), count)(rows)

    def probe(self, read: Reader, inputs: Array, count: int) -> Probe:
        """Record `read`, which may also go backward, to run on about `count` inputs at a time."""
        return Probe(self._feed, self._weights, read, inputs, count)

    def input_gradient(self, inputs: Array, unit: int) -> Array:
        """How each scaled input moves an output unit's score z: the pixels that mattered."""
        model = self.fitted_to(inputs, input_gradient=True)
        x, z = model.network.input, model.network.head.z

        def read(run: Pass) -> list[Array]:
            chosen = run.buffer(z.shape)
            chosen[..., unit, :] = 1
            run.forward(z)
            run.backward(z, chosen)
            return [run.gradients[x]]

        return model.probe(read, np.ascontiguousarray(inputs), len(inputs))()[0]

    def similarity(self, these: Array, those: Array) -> Array:
        """Of two sets of embeddings: minus their squared distance, or the pair head's score z."""
        assert self.network.head.similarity, "only a one-shot net compares"
        return compare(self.network.head.similarity, self._weights, these, those)

    def scores(self, split: Split) -> Scores | None:
        return Evaluation(self._feed, split, self._weights).scores() if len(split.rows) else None
