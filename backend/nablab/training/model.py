"""A net with fixed weights, to ask questions of. Nothing here touches a run's own state."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from nablab.data import Dataset, Split
from nablab.engine.graph import Node, Pass
from nablab.engine.native import Array, Tape
from nablab.engine.weights import Weights
from nablab.spec import RunSpec
from nablab.training.events import Scores
from nablab.training.feed import feed_inputs
from nablab.training.loop import Loop
from nablab.training.network import Network, build_network


@dataclass(frozen=True)
class Prediction:
    outputs: Array  # (N, outputs): probabilities, or for regression the target's own units
    labels: list[Any]  # the class of each input, or for regression its number


class Model:
    """Safe to use from several threads. Arrays come and go with the examples first."""

    def __init__(self, spec: RunSpec, dataset: Dataset, network: Network, values: Array, step: int):
        self.spec, self.dataset, self.network, self.step = spec, dataset, network, step
        self._weights = Weights(network.graph)
        self._weights.values[:] = values

    @property
    def parameters(self) -> dict[str, Array]:
        """By name. "1.W" is (units, inputs), or (size, size, channels, filters)."""
        return {parameter.name: array for parameter, array in self._weights.arrays.items()}

    def predict(self, raw_inputs: object) -> Prediction:
        """Raises InputError, naming the input at fault."""
        outputs, indices = self.classify(self.dataset.encode(raw_inputs))
        if classes := self.dataset.outline.classes:
            return Prediction(outputs, [classes[index] for index in indices.tolist()])
        outputs = self.dataset.unscale(outputs)
        return Prediction(outputs, outputs[:, 0].tolist())

    def classify(self, inputs: Array, rows: Array | None = None) -> tuple[Array, Array]:
        """The outputs for encoded inputs, and the index of the class that each one picks."""
        head = self.network.head
        outputs, ranks = self.compute([head.output, head.ranking], inputs, rows)
        return outputs, (ranks[:, 0] > head.threshold) * 1 if ranks.shape[1] == 1 else ranks.argmax(
            1
        )

    def compute(
        self, nodes: Sequence[Node], inputs: Array, rows: Array | None = None
    ) -> list[Array]:
        """The values of any nodes, such as `network.outputs["2"]`, for `inputs[rows]`."""

        def record(run: Pass) -> list[Array]:
            run.forward(*nodes)
            return [run[node] for node in nodes]

        return self._in_batches(self.network, self._weights, record, inputs, rows)

    def input_gradient(self, inputs: Array, unit: int) -> Array:
        """How each scaled input moves an output unit's score z: the pixels that mattered."""
        network = build_network(self.spec, self.dataset.outline, input_gradient=True)
        weights = Weights(network.graph)
        weights.values[:] = self._weights.values

        def record(run: Pass) -> list[Array]:
            chosen = run.buffer(network.head.z.shape)
            chosen[..., unit, :] = 1
            run.forward(network.head.z)
            run.backward(network.head.z, chosen)
            return [run.gradients[network.input]]

        return self._in_batches(network, weights, record, inputs, None)[0]

    def scores(self, split: Split) -> Scores | None:
        if not len(split.rows):
            return None
        batch = self.network.evaluation_batch
        return Loop(self.spec, self.dataset, split, self.network, self._weights, batch).scores()

    def _in_batches(
        self,
        network: Network,
        weights: Weights,
        record: Callable[[Pass], list[Array]],
        inputs: Array,
        rows: Array | None,
    ) -> list[Array]:
        rows = np.arange(len(inputs))[
            slice(None) if rows is None else rows
        ]  # kernels check no bounds
        run = Pass(max(min(len(rows), network.evaluation_batch), 1), weights.arrays)
        batch = np.zeros(run.batch, np.int64)
        with Tape() as tape:
            feed_inputs(run, network, self.spec, self.dataset, np.ascontiguousarray(inputs), batch)
            views = [np.moveaxis(array, -1, 0) for array in record(run)]
        results = [np.empty((len(rows), *view.shape[1:]), view.dtype) for view in views]
        for start in range(0, len(rows), run.batch):
            some = rows[start : start + run.batch]
            batch[: len(some)] = some  # a short last batch is filled up with earlier rows
            tape.replay()
            for result, view in zip(results, views, strict=True):
                result[start : start + len(some)] = view[: len(some)]
        return results
