"""The output layer and the loss, both chosen to suit the data."""

from dataclasses import dataclass

import numpy as np

from nablab.engine.graph import Input, Node
from nablab.engine.ops.accuracy import Hits
from nablab.engine.ops.losses import (
    Quadratic,
    SigmoidCrossEntropy,
    SoftmaxCrossEntropy,
    TwoTermCrossEntropy,
)
from nablab.engine.ops.sequences import OneHot
from nablab.engine.ops.similarity import Similarity
from nablab.engine.ops.softmax import Softmax
from nablab.spec import RunSpec, SpecError
from nablab.training.layers import activate, affine, flat
from nablab.training.site import Signal, Site


@dataclass(frozen=True)
class Head:
    z: Node
    activation: str  # with `auto` decided
    output: Node
    target: Input
    loss: Node  # one number for each example
    hits: Node | None  # likewise; None for regression
    ranking: Node  # what decides the class: z, where that is the same and can't saturate
    threshold: float = 0.0  # above this, a lone ranking means the second class
    lengths: Node | None = None  # where each step of a sequence has a loss
    similarity: Similarity | None = None  # in a one-shot net


def build_head(spec: RunSpec, x: Signal, site: Site) -> Head:
    if spec.output.units is not None:
        message = "The data decides the output's size. Only triplet and pair loss take `units`."
        raise SpecError(("output",), message, {"units": None})
    classes = len(site.outline.classes)
    activation, loss = _choices(spec, classes)
    units = classes if classes > 2 or activation == "softmax" else 1
    z = affine(flat(x), units, spec.output, site.name)
    output = Softmax(z) if activation == "softmax" else activate(z, activation)
    target = Input(z.shape[:-1], np.int32) if classes else Input(z.shape)
    y = OneHot(target, units) if classes else target
    if loss == "quadratic":
        losses: Node = Quadratic(output, y)
    elif activation == "sigmoid":
        losses = SigmoidCrossEntropy(z, y)
    else:
        losses = (SoftmaxCrossEntropy if loss == "cross_entropy" else TwoTermCrossEntropy)(z, y)
    ranking, threshold = (z, 0.0) if activation in ("sigmoid", "softmax") else (output, 0.5)
    hits = Hits(ranking, y, threshold) if classes else None
    return Head(z, activation, output, target, losses, hits, ranking, threshold, x.lengths)


def _choices(spec: RunSpec, classes: int) -> tuple[str, str]:
    """The output's activation and the loss, with `auto` decided."""
    activation, loss = spec.output.activation, str(spec.loss.type)
    if activation == "auto":
        several = classes > 2 or loss == "two_term_cross_entropy"
        activation = "linear" if not classes else "softmax" if several else "sigmoid"
    probabilities = activation in ("sigmoid", "softmax")
    if loss == "auto":
        loss = "cross_entropy" if classes and probabilities else "quadratic"
    if not classes and loss != "quadratic":
        message = "Cross-entropy is for classes, but this data has a number to predict."
        raise SpecError(("loss",), f"{message} Use quadratic cost.", {"type": "quadratic"})
    if not classes and activation == "softmax":
        message = "Softmax of one number is always 1. Use a linear output to predict a number."
        raise SpecError(("output",), message, {"activation": "auto"})
    if loss != "quadratic" and not probabilities:
        message = (
            f"Cross-entropy needs probabilities, which a {activation} output doesn't give."
            " Use sigmoid or softmax, or else quadratic cost."
        )
        raise SpecError(("output",), message, {"activation": "auto"})
    return activation, loss
