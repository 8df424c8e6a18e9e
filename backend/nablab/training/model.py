"""A net with its weights, to ask questions of. Nothing here changes them."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from nablab import work
from nablab.data import Dataset, Split
from nablab.engine.graph import Node, Pass
from nablab.engine.measures import SERIES
from nablab.engine.native import Array, Tape, on_threads, zeros
from nablab.engine.weights import Weights
from nablab.spec import RunSpec
from nablab.tasks import Prediction, Task
from nablab.training.data_loader import DataLoader
from nablab.training.events import Scores
from nablab.training.frozen_front import FrontCache, Tables
from nablab.training.network import Network, build_network
from nablab.training.start import StartingWeights
from nablab.training.step import Loop

Reader = Callable[[Pass], list[Array]]
_FEW_NUMBERS, _MAX_NUMBERS = 2**18, 2**27


class Model:
    """Safe to use from several threads. Arrays come and go with the examples first."""

    start: StartingWeights | None = None  # what its run began with, for training it over again
    # Shared by one trainer's models: what a picture may keep for the next. It has to be small.
    recordings: dict[Hashable, Any] | None = None

    def __init__(
        self,
        spec: RunSpec,
        dataset: Dataset,
        network: Network,
        weights: Weights,
        step: int,
        tables: Tables | None = None,
    ) -> None:
        """`tables` has what is known of its frozen front, from a net with the same one."""
        self.spec, self.dataset, self.network, self.step = spec, dataset, network, step
        self.loader, self.weights = DataLoader(spec, dataset, network), weights
        if network.front.ends:
            self.loader = replace(self.loader, cache=FrontCache(self.loader, weights, tables))

    @property
    def task(self) -> Task:
        return self.network.task

    @property
    def parameters(self) -> dict[str, Array]:
        """By name. "1.W" is (units, inputs), or (size, size, channels, filters)."""
        return {parameter.name: array for parameter, array in self.weights.arrays.items()}

    def fitted_to(self, inputs: Array, input_gradient: bool = False) -> "Model":
        """The same net, unrolled for sequences as long as these. Its nodes are its own."""
        shape = inputs[:, : self.network.window].shape[1:]
        if shape == self.network.input.shape and not input_gradient:
            return self
        network = build_network(self.spec, self.dataset.outline, input_gradient, shape)
        weights = network.weights(self.weights.values)
        return Model(self.spec, self.dataset, network, weights, self.step)

    def last_window(self, inputs: Array) -> Array:
        """Of each sequence, as many of its last real steps as the net reads at once."""
        window = self.network.window
        if not window or inputs.shape[1] <= window:
            return inputs
        real = inputs >= 0 if self.dataset.outline.vocabulary else np.ones(inputs.shape[:2], bool)
        first = np.maximum(real.sum(1, keepdims=True) - window, 0)
        return np.asarray(inputs[np.arange(len(inputs))[:, None], first + np.arange(window)])

    def predict(self, raw_inputs: object) -> Prediction:
        """Raises InputError, naming the input at fault."""
        return self.task.predict(self, raw_inputs)

    def sample(self, count: int, seed: int = 0, label: object = None) -> Prediction:
        """Like `encode` and `decode`, it raises Unsupported if this kind of net can't."""
        return self.task.sample(self, count, seed, label)

    def encode(self, raw_inputs: object) -> Array:
        return self.task.encode(self, raw_inputs)

    def decode(self, codes: object) -> Array:
        return self.task.decode(self, codes)

    def outputs(self, inputs: Array, rows: Array | None = None) -> Array:
        """The output layer's values for encoded inputs."""
        model = self.fitted_to(inputs)
        return model.compute([model.network.head.output], inputs, rows)[0]

    def classify(self, inputs: Array, rows: Array | None = None) -> tuple[Array, Array]:
        """The outputs for encoded inputs, and the index of the class that each one picks."""
        head = self.network.head
        outputs, ranks = self.compute([head.output, head.ranking or head.output], inputs, rows)
        lone = ranks.shape[-1] == 1
        return outputs, (ranks[..., 0] > head.threshold) * 1 if lone else ranks.argmax(-1)

    def compute(
        self, nodes: Sequence[Node], inputs: Array, rows: Array | None = None
    ) -> list[Array]:
        """The values of any nodes, such as `network.outputs["2"]`, for `inputs[rows]`."""
        window, count = self.network.window, len(inputs if rows is None else rows)
        if window and inputs.shape[1] > window and self.task.per_step:
            return self._slide(nodes, inputs if rows is None else inputs[rows], window)
        if inputs.ndim == 2 and not window:
            count += -count % 64  # narrower products round differently, and rows are cheap
        return self.probe_values(nodes, np.ascontiguousarray(self.last_window(inputs)), count)(rows)

    def _slide(self, nodes: Sequence[Node], inputs: Array, window: int) -> list[Array]:
        """Each step past the first window is read through the window that ends with it."""
        seen = inputs[:, :window].copy()
        probe = self.probe_values(nodes, seen, len(seen))
        pieces = [probe()]
        for end in range(window + 1, inputs.shape[1] + 1):
            seen[:] = inputs[:, end - window : end]
            pieces.append([values[:, -1:].copy() for values in probe()])
        return [np.concatenate(steps, axis=1) for steps in zip(*pieces, strict=True)]

    def probe(self, read: Reader, inputs: Array, count: int) -> "Probe":
        """Record `read`, which may also go backward, to run on about `count` inputs at a time."""
        return Probe(self, read, inputs, count)

    def probe_values(self, nodes: Sequence[Node], inputs: Array, count: int) -> "Probe":
        def read(run: Pass) -> list[Array]:
            run.forward(*nodes)
            return [run[node] for node in nodes]

        return Probe(self, read, inputs, count, share_memory=True)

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
        alike, z = self.network.head.similarity, zeros((len(these), len(those)))
        assert alike, "only a one-shot net compares"
        w, b = self.weights.arrays[alike.w], self.weights.arrays[alike.b]
        alike.distance.compare(range(len(z)), z, these.T.copy(), those.T.copy(), w, b)
        return z

    def scores(self, split: Split, threads: int = 1) -> Scores | None:
        return Evaluation(self, split).scores(threads) if len(split.rows) else None


def probe_batch(network: Network) -> int:
    """A tiny net gets large batches, since each is a hand-over of Python's lock."""
    batch = max(network.evaluation_batch, _FEW_NUMBERS // network.numbers_per_example // 64 * 64)
    return max(min(batch, _MAX_NUMBERS // network.numbers_per_example), 1)


class Probe:
    """Runs the net over inputs, batch by batch. They may be changed in place between calls."""

    def __init__(
        self, model: Model, read: Reader, inputs: Array, count: int, share_memory: bool = False
    ) -> None:
        run = Pass(max(min(count, probe_batch(model.network)), 1), model.weights.arrays)
        self._batch, self._available = np.zeros(run.batch, np.int64), np.arange(len(inputs))
        with Tape(share_memory) as self._tape:
            model.loader.inputs(run, inputs, self._batch)
            self._views = [np.moveaxis(array, -1, 0) for array in read(run)]
            for view in self._views:
                self._tape.keep(view)

    def __call__(self, rows: Array | None = None) -> list[Array]:
        """What the reader names, for `inputs[rows]`, with the examples first."""
        # Indexing first raises on a bad row, which kernels wouldn't.
        rows, size = self._available if rows is None else self._available[rows], len(self._batch)
        results = [np.empty((len(rows), *view.shape[1:]), view.dtype) for view in self._views]
        for start in range(0, len(rows), size):
            work.proceed()
            some = rows[start : start + size]
            self._batch[: len(some)] = some  # a short last batch is filled up with earlier rows
            self._tape.replay()
            for result, view in zip(results, self._views, strict=True):
                result[start : start + len(some)] = view[: len(some)]
        return results


class Evaluation:
    """Of a whole split. It is recorded once, and reads the weights as they are at the time."""

    def __init__(self, model: Model, split: Split) -> None:
        alike = model.network.head.similarity
        batch = alike.size if alike else model.network.evaluation_batch
        self._loop = Loop(model.loader, split, model.weights, batch)
        self._scorer = model.task.scorer(model, split)

    def scores(self, threads: int = 1) -> Scores:
        counts = self._loop.sampler.counts  # a short batch counts for less
        pieces = work.slices(len(counts))
        log = np.hstack([self._loop.run(one.start, np.zeros(len(one)), threads) for one in pieces])
        means = dict(zip(self._loop.names, (log * counts).sum(1) / counts.sum(), strict=True))
        with on_threads(threads):
            found = {name: _finite(x) for name, x in (means | self._scorer()).items()}
        own = {name: x for name, x in found.items() if name not in SERIES}
        return Scores(cost=found["cost"], accuracy=found["accuracy"], series=own)


def _finite(number: float) -> float | None:
    """With no more digits than the float32 sums had, so that 97 right of 100 reads as 0.97."""
    return float(f"{number:.6g}") if np.isfinite(number) else None
