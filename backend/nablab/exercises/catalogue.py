"""The exercises, each with the cases that it is checked on."""

from collections.abc import Iterator
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from textwrap import fill

import numpy as np

from nablab.engine.graph import Node
from nablab.engine.ops.dense import Affine
from nablab.engine.ops.joins import Reshape, Slice, Transpose
from nablab.engine.ops.softmax import Softmax
from nablab.exercises.cases import (
    Case,
    DropoutCase,
    LayerCase,
    LossCase,
    OptimizerCase,
    batch,
    built_in,
)
from nablab.layers.parameters import biases, weights
from nablab.plugins.errors import PluginError
from nablab.plugins.files import parts_in
from nablab.plugins.gradients import Verdict
from nablab.plugins.plugin import Kind, Plugin
from nablab.spec.layers import Initialized


@dataclass(frozen=True)
class Exercise:
    kind: Kind
    title: str
    introduction: str
    cases: list[Case]  # the plainest first


def _attention(x: Node, heads: int) -> Node:
    def affine(a: Node, units: int, w: str, b: str) -> Node:
        return Affine(a, weights(w, (units, width), Initialized()), biases(b, units))

    steps, width = x.shape
    d, z = width // heads, affine(x, 3 * width, "W", "b")
    parts = (Slice(z, i * width, (i + 1) * width) for i in range(3))
    q, k, v = (Transpose(Reshape(part, (steps, heads, d), "tensor"), (1, 0, 2)) for part in parts)
    mixed = Softmax(q @ Transpose(k) * d**-0.5) @ v
    return affine(Reshape(Transpose(mixed, (1, 0, 2)), x.shape, "sequence"), width, "Wo", "bo")


def _like(kind: str, x: np.ndarray, hint: str, **settings: int) -> LayerCase:
    """The student's layer has the settings of the built-in one."""
    return LayerCase(built_in(kind, **settings), x, hint, settings)


_SIGMOID, _RELU = (built_in("activation", activation=name) for name in ("sigmoid", "relu"))
_CHAIN = "By the chain rule, dz is da times the slope at z."
_THROUGH_TIME = "Each step's state also gets a gradient from the step after it, and dW adds up."
_NORM = "The variance divides by m, not m - 1, and the mean and variance depend on every row."
_FILTERS = "The filter isn't flipped, and where windows overlap, their shares of dx add up."
_CONV = {"filters": 4, "size": 3}
_POOL = "Only the largest number of each window gets its gradient."
_HEADS = "Divide by the root of d, one head's width, and take softmax along the last axis."

EXERCISES = {
    "sigmoid": Exercise(
        "activation",
        "The sigmoid and its slope",
        "The sigmoid turns a neuron's sum z into a probability a. You write it twice: forward"
        " works out a, and backward works out how the cost changes with z. In the code, a name"
        " such as dz means the slope of the cost for z.",
        [
            LayerCase(_SIGMOID, 2 * batch(4), _CHAIN),
            LayerCase(_SIGMOID, 1000 * np.sign(batch(4)), "Here z is -1000 or 1000."),
        ],
    ),
    "relu": Exercise(
        "activation",
        "ReLU and its slope",
        "ReLU keeps a positive sum, and turns a negative one into zero. Its backward pass is"
        " one link of the chain rule: multiply the gradient that arrives by ReLU's own slope.",
        [
            LayerCase(_RELU, batch(4), _CHAIN),
            LayerCase(_RELU, batch(4).round(), "At exactly 0, the slope counts as 0."),
        ],
    ),
    "dense": Exercise(
        "layer",
        "A dense layer, forward and backward",
        "In a dense layer, every neuron reads every input. With the weights in a table W, one"
        " row for each neuron, the whole layer is one product of matrices, written @ in NumPy."
        " Backward gives the slopes of the cost for the weights, the biases and the inputs.",
        [_like("dense", batch(4), "Compare each product with its formula.", units=3)],
    ),
    "softmax_cross_entropy": Exercise(
        "loss",
        "Softmax with cross-entropy",
        "Softmax turns scores into probabilities, and cross-entropy charges for the probability"
        " of the right class. The hard part is keeping the numbers finite when the scores are"
        " large.",
        [
            LossCase("cross_entropy", batch(3), "Softmax sums over each example's own classes."),
            LossCase("cross_entropy", 2000 * batch(3), "These scores are in the thousands."),
        ],
    ),
    "two_term_cross_entropy": Exercise(
        "loss",
        "The two-term loss",
        "This loss also charges for the probability given to each wrong class. That adds terms"
        " to the gradient, which the file spells out for you.",
        [LossCase("two_term_cross_entropy", batch(4), "The wrong classes have terms too.")],
    ),
    "dropout": Exercise(
        "layer",
        "Inverted dropout",
        "Dropout sets random outputs to zero during training. It is called inverted when it"
        " also scales up the others, so that nothing needs to change when the net is scored.",
        [DropoutCase(0.25), DropoutCase(0.6)],
    ),
    "batch_norm": Exercise(
        "layer",
        "Batch normalization",
        "Batch norm standardizes each feature across the batch. Every example affects the"
        " average and the variance, so each one's gradient depends on all the others.",
        [
            _like("batch_norm", 2 * batch(3) + 1, _NORM),
            _like("batch_norm", batch(2, 4, 3) / 200, "Epsilon goes inside the root."),
        ],
    ),
    "momentum": Exercise(
        "optimizer",
        "Gradient descent with momentum",
        "An optimizer gets a weight and its gradient, and returns the new weight. This one"
        " keeps a moving average of the gradients from one step to the next.",
        [
            OptimizerCase(
                "momentum", {"beta": beta}, "Weigh dw by 1 - self.beta, and keep V in state."
            )
            for beta in (0.9, 0.6)
        ],
    ),
    "adam": Exercise(
        "optimizer",
        "Adam, with bias correction",
        "Adam keeps moving averages of the gradient and of its square. It corrects both for"
        " having started at zero, and divides the first by the root of the second.",
        [
            OptimizerCase("adam", {}, "Correct both V and S for bias, but keep them uncorrected."),
            OptimizerCase(
                "adam",
                {"beta1": 0.7, "beta2": 0.8, "epsilon": 0.1},
                "Use the settings on self. Epsilon goes outside the root.",
            ),
        ],
    ),
    "conv": Exercise(
        "layer",
        "A convolution",
        "A convolution slides small filters across an image. Each weight is used at every"
        " place, so its gradient is a sum over all those places.",
        [
            LayerCase(built_in("conv", padding="valid", **own), batch(6, 7, 2), _FILTERS, own)
            for own in (_CONV, _CONV | {"size": 2})
        ],
    ),
    "max_pool": Exercise(
        "layer",
        "Max pooling",
        "Max pooling keeps the largest number in each window. Only that number affected the"
        " cost, so only it gets a gradient.",
        [
            _like("max_pool", batch(4, 6, 3), _POOL, size=2),
            _like("max_pool", batch(7, 8, 2), "What doesn't fill a window is left out.", size=3),
            _like("max_pool", batch(4, 6, 3).round(), "In a tie, only the first wins.", size=2),
        ],
    ),
    "rnn": Exercise(
        "layer",
        "A recurrent cell, and backpropagation through time",
        "A recurrent cell uses the same weights at every step of a sequence. Its backward pass"
        " goes through the steps in reverse, and adds up their gradients.",
        [
            _like("rnn", batch(1, 2), "This has one step. The state comes first in u.", units=4),
            _like("rnn", batch(3, 2), _THROUGH_TIME, units=4),
        ],
    ),
    "lstm": Exercise(
        "layer",
        "An LSTM cell",
        "An LSTM carries a memory beside its state. Three gates decide what is written to the"
        " memory, what is kept, and what is shown. Write the plain recurrent cell first.",
        [
            _like("lstm", batch(1, 2), "This has one step. Mind the order of the gates.", units=4),
            _like("lstm", batch(3, 2), f"{_THROUGH_TIME} So does its memory c.", units=4),
        ],
    ),
    "attention": Exercise(
        "layer",
        "Attention with several heads",
        "Each step compares its query with every key, and takes a weighted average of the"
        " values. You write that part and its backward pass. Cutting the layer into heads is"
        " done for you.",
        [LayerCase(lambda x: _attention(x, 2), batch(3, 8), _HEADS, {"heads": 2})],
    ),
}


def skeleton(name: str) -> str:
    body = (files(__package__) / "skeletons" / f"{name}.txt").read_text("utf-8")
    return f'''"""Exercise: {EXERCISES[name].title}.

{fill(EXERCISES[name].introduction, 96)}

Replace each `raise NotImplementedError` with your own code. An array holds N examples, one after
another along its first axis. The first command checks your work, and the second trains with it:

    nablab exercise check {name}.py
    nablab serve --plugins {name}.py
"""

import numpy as np

import nablab


{body}'''


def check_file(path: Path) -> Verdict:
    """Of every exercise in a file. A class named MyDense is one for "dense"."""
    try:
        verdicts = [*_verdicts(parts_in(path))]
    except PluginError as error:
        return Verdict(False, str(error))
    if not verdicts:
        advice = "Keep the class's name and its decorator as `nablab exercise start` wrote them."
        return Verdict(False, f"{path.name} holds no exercise. {advice}")
    lines = [verdict.message for verdict in verdicts]
    if all(verdicts):
        lines.append(f"To train with it: nablab serve --plugins {path}")
    return Verdict(all(verdicts), "\n".join(lines))


def _verdicts(plugins: list[Plugin]) -> Iterator[Verdict]:
    for plugin in plugins:
        exercise = EXERCISES.get(plugin.name.removeprefix("my_"))
        if exercise and exercise.kind == plugin.kind:
            try:
                for case in exercise.cases:
                    case.check(plugin)
            except PluginError as error:
                yield Verdict(False, str(error))
            else:
                yield Verdict(True, f"{plugin.cls.__name__} is right: it agrees with the engine.")
