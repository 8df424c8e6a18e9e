"""What the tasks share whose output is an example: autoencoders, GANs and diffusion."""

import math
from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from nablab.data import Dataset, Split
from nablab.data.decoding import as_raw
from nablab.data.encoding import encode_rows
from nablab.engine.graph import Input, Node, Operation, Parameter, Pass, ancestors
from nablab.engine.native import Array, Tape, matmul, transpose, zeros
from nablab.engine.ops.joins import Reshape
from nablab.engine.ops.windows import Window
from nablab.engine.randomness import generator
from nablab.layers import BuildContext, Signal
from nablab.layers.convolution import convolve
from nablab.layers.dense import activate, affine, conditioned
from nablab.spec import SpecError
from nablab.tasks.output import require_no_units
from nablab.tasks.task import Evaluation, Metric, Prediction, Task
from nablab.work import proceed

if TYPE_CHECKING:
    from nablab.training import Model

DIRECTIONS = 256  # along which two sets of examples are compared
_MOST_NUMBERS_COMPARED = 2**22


class Generative(Task):
    """Examples are as the first layer would get them, unless they are called raw."""

    facts: dict[Parameter, Callable[[Dataset], Array]]

    def layer_context(self, x: Input, context: BuildContext) -> BuildContext:
        kind, title = self.outline.kind, self.spec.loss.model_config["title"]
        if kind not in ("points", "table", "image"):
            message = f"The {title} cost works on points, tables and images, but not on sequences."
            raise SpecError(("loss",), message, {"type": "auto"})
        if kind == "points" and self.outline.features != ("x", "y"):
            message = "A net that makes points needs the features x₁ and x₂, and no others."
            raise SpecError(("data",), message, {"features": ["x", "y"]})
        # The range of each column or channel is kept with the weights, for use without the data.
        self.x = x
        self.low = Parameter("data.low", x.shape[-1:], "statistics")
        self.span = Parameter("data.span", x.shape[-1:], "statistics")
        self.facts = {
            self.low: lambda data: _range(data)[0],
            self.span: lambda data: _range(data)[1],
        }
        return context

    @property
    def passes_per_sample(self) -> int:
        return 1

    @property
    def makes_images(self) -> bool:
        return self.outline.kind == "image"

    def output_layer(self, hidden: Signal, activation: str, context: BuildContext) -> Node:
        """The scores z. An image that has the data's height and width only gets its channels."""
        shape, settings = self.outline.shape, self.spec.output
        require_no_units(self.spec)
        if activation == "softmax":
            message = "Softmax is for classes, and this net's output is an example."
            raise SpecError(("output",), message, {"activation": "auto"})
        if hidden.is_image and hidden.node.shape[:-1] == shape[:-1]:
            window = Window.over(shape, 1, 1, "same")
            z = convolve(hidden.node, shape[-1], window, settings, context.name)
            return conditioned(z, context)
        z = conditioned(affine(hidden.flat(), math.prod(shape), settings, context.name), context)
        return Reshape(z, shape) if self.makes_images else z

    @property
    def activation(self) -> str:
        """Of an output that is an example."""
        chosen, usual = self.spec.output.activation, "sigmoid" if self.makes_images else "linear"
        return usual if chosen == "auto" else chosen

    def activated(self, z: Node) -> Node:
        """The output. An image's pixels are black at 0 and white at 1, so tanh is halved."""
        a = activate(z, self.activation)
        return 0.5 * a + 0.5 if self.makes_images and self.activation == "tanh" else a

    def as_example(self, output: Node) -> Node:
        return self.low + self.span * output if self.makes_images else output

    def as_output(self, example: Node) -> Node:
        return (example - self.low) / self.span if self.makes_images else example

    @abstractmethod
    def draw(self, model: "Model", count: int, seed: int, classes: Array | None = None) -> Array:
        """New examples. The first few don't depend on how many more are asked for."""

    def classes_for(self, count: int, label: object) -> Array | None:
        if label is not None:
            message = "This net isn't told a class. Only conditional diffusion takes a label."
            raise SpecError(("label",), message)
        return None

    def sample(self, model: "Model", count: int, seed: int, label: object = None) -> Prediction:
        classes = self.classes_for(count, label)
        labels = [None] * count if classes is None else [self.outline.classes[i] for i in classes]
        return Prediction(as_raw(model.dataset, self.draw(model, count, seed, classes)), labels)


class Sampling(Generative):
    """A task that is judged by how far its samples lie from examples that it hasn't seen."""

    purpose = "generate"
    metric = Metric(
        "Distance to held-out data", is_share=False, lower_is_better=True, short="Distance"
    )
    titles: ClassVar[Mapping[str, str]] = {"real_distance": "Distance between real examples"}

    @property
    def most_compared(self) -> int:
        return 1_024

    def accuracy_from_cost(self, split: Split) -> Callable[[Array], Array]:
        """One batch has no such distance."""
        return lambda cost: np.full_like(cost, np.nan)

    def _compared(self, held_out: int) -> int:
        fitting = max(_MOST_NUMBERS_COMPARED // math.prod(self.outline.shape), 16)
        return min(held_out, self.outline.train_examples, self.most_compared, fitting)

    def validation_passes(self) -> int:
        held_out = self.outline.validation_examples
        return held_out + self._compared(held_out) * (self.passes_per_sample + 1)

    def scorer(self, model: "Model", split: Split) -> Callable[[], dict[str, float]]:
        count, span = self._compared(len(split.rows)), model.weights.arrays[self.span]
        rng = generator(0, "compared examples")
        held_out, trained_on = (
            replace(one, rows=rng.permutation(one.rows)[:count])
            for one in (split, model.dataset.train)
        )
        classes = held_out.targets[held_out.rows] if model.network.head.target else None
        distance = SlicedDistance(examples_of(model.dataset, held_out) / span)
        real = distance(examples_of(model.dataset, trained_on) / span)

        def score() -> dict[str, float]:
            with np.errstate(all="ignore"):  # a sick net's samples overflow
                made = distance(self.draw(model, count, self.spec.seed, classes) / span)
            return {"accuracy": made, "real_distance": real}

        return score

    def evaluate(self, model: "Model", split: Split) -> Evaluation:
        found, count = self.scorer(model, split)(), self._compared(len(split.rows))
        return Evaluation(
            title=self.metric.title.lower(),
            examples=count,
            answers=count,
            accuracy=found["accuracy"] if math.isfinite(found["accuracy"]) else None,
            interval=None,
            baseline=found["real_distance"],
            baseline_is="training examples",
        )


class SlicedDistance:
    """The sliced Wasserstein distance between two sets of examples (Rabin and others, 2011).

    Both sets are projected on a line and sorted, which pairs them off. The distance is the mean
    gap within a pair, over many lines that are always the same.
    """

    def __init__(self, examples: Array) -> None:
        lines = generator(0, "directions").standard_normal((DIRECTIONS, examples[0].size))
        self._lines = (lines / np.linalg.norm(lines, axis=1, keepdims=True)).astype(np.float32)
        self._these = self._projected(examples)

    def _projected(self, examples: Array) -> Array:
        places = zeros((DIRECTIONS, len(examples)))
        # The engine's product gives the same bits on any number of threads, which NumPy's may not.
        matmul(places, self._lines, examples.reshape(len(examples), -1).T.astype("f", order="C"))
        return np.sort(places, axis=1)

    def __call__(self, others: Array) -> float:
        return float(np.abs(self._projected(others) - self._these).mean(dtype=float))


class Subnet:
    """The part of a net from some nodes on, such as a decoder, for about `count` examples."""

    def __init__(
        self, model: "Model", given: Mapping[Node, type[np.generic]], wanted: Node, count: int
    ) -> None:
        run = Pass(min(count, model.network.evaluation_batch), model.weights.arrays)
        self._given = [zeros((run.batch, *node.shape), dtype) for node, dtype in given.items()]
        with Tape(share_memory=True) as self._tape:
            for node, rows in zip(given, self._given, strict=True):
                if rows.dtype == np.float32:
                    run.feed(node, rows.reshape(run.batch, -1))
                else:
                    run.give(node, rows.T)  # one token or label each
            run.forward(wanted)
            self._wanted = zeros((run.batch, *wanted.shape))
            transpose(self._wanted.reshape(run.batch, -1), run[wanted].reshape(-1, run.batch))

    def __call__(self, *values: Array) -> Array:
        """The wanted node's value from those of the given ones, with the examples first."""
        size, count = len(self._wanted), len(values[0])
        result = np.empty((count, *self._wanted.shape[1:]), np.float32)
        for start in range(0, count, size):
            proceed()
            some = min(size, count - start)
            for rows, value in zip(self._given, values, strict=True):
                rows[:some] = value[start : start + some].reshape(some, *rows.shape[1:])
            self._tape.replay()
            result[start : start + some] = self._wanted[:some]
        return result


def examples_of(dataset: Dataset, split: Split) -> Array:
    """A split's rows, as the first layer would get them."""
    scaled: Array = (split.inputs[split.rows] - dataset.offset) * dataset.scale
    return scaled


def nearest(dataset: Dataset, split: Split, examples: Array, span: Array) -> tuple[Array, Array]:
    """For each example, the place in the split of the nearest one, and how far off that is."""
    these = (examples / span).reshape(len(examples), -1).clip(-1e6, 1e6).astype(np.float32)
    places, least = np.zeros(len(these), int), np.full(len(these), np.inf)
    size = max(2**20 // max(these.shape), 1)
    for start in range(0, len(split.rows), size):
        proceed()
        some = examples_of(dataset, replace(split, rows=split.rows[start : start + size])) / span
        those = some.reshape(len(some), -1).T.astype(np.float32, order="C")
        products = zeros((len(these), len(some)))
        matmul(products, these, those)
        best = (np.square(those).sum(0) - 2 * products).argmin(1)
        distances = np.linalg.norm(these - those.T[best], axis=1)
        places, least = np.where(distances < least, start + best, places), np.fmin(distances, least)
    return places, least


def normal_noise(seed: int, shape: Sequence[int], position: int = 0) -> Array:
    return generator(seed, "samples", position).standard_normal(tuple(shape), np.float32)


def read_codes(raw: object, size: int) -> Array:
    """Raises InputError, naming the code at fault."""
    names = tuple(f"z{n + 1}" for n in range(size))
    return encode_rows(raw, names, lambda codes: codes.astype(np.float32))


def multiplications(output: Node) -> int:
    """Roughly how many it takes to compute a node for one example."""

    def of(node: Operation) -> int:
        weights = sum(p.size for p in node.inputs if isinstance(p, Parameter))
        return 16 * node.size + weights * math.prod(node.shape[:-1])  # any number has to be moved

    return sum(of(node) for node in ancestors(output) if isinstance(node, Operation))


def _range(dataset: Dataset) -> tuple[Array, Array]:
    """Of each column of the training rows, or from black to white: its low end, and its length."""
    if dataset.outline.kind == "image":
        varies = dataset.scale > 0
        low = -dataset.offset * np.where(varies, dataset.scale, 1 / 255)
        return low, np.where(varies, 255 * dataset.scale, 1)
    rows = dataset.train.inputs[dataset.train.rows]
    return rows.min(0), np.where(np.ptp(rows, 0) > 0, np.ptp(rows, 0), 1)
