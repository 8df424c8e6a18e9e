"""The layers that hold other layers."""

import itertools
import math
from dataclasses import replace
from fractions import Fraction
from typing import Any, Literal

from nablab.engine.graph import Node
from nablab.engine.ops.joins import Add, Concatenate
from nablab.engine.ops.sequences import LAST
from nablab.engine.ops.upsampling import Upsample
from nablab.engine.ops.windows import Window
from nablab.layers.building import BuildContext, Built, LayerSummary, Place, Signal, chain
from nablab.layers.convolution import Conv, convolve
from nablab.layers.dense import Dense, activate, affine
from nablab.registry import LAYERS
from nablab.spec.errors import SpecError
from nablab.spec.layers import (
    ActivationName,
    Card,
    Initialized,
    Layer,
    Layers,
    activation_setting,
    frozen_setting,
)
from nablab.spec.limits import MAX_NESTING
from nablab.spec.parts import register
from nablab.spec.settings import about, setting


@register(LAYERS)
class Residual(Layer):
    """Adds its input to the output of its layers. The shortcut is projected if shapes differ."""

    model_config = about("Residual", "A' = g(F(A) + A)")
    card, order = Card("M9 2v6M4 8h10v8H4zM9 16v6M9 5h11v14H9"), 30

    type: Literal["residual"] = "residual"
    layers: Layers = setting([], "Layers", "The path beside the shortcut, F.")
    activation: ActivationName = activation_setting("Applied after the sum.")
    frozen: bool = frozen_setting()

    def inner(self) -> list[Layer]:
        return self.layers

    def build(self, x: Signal, context: BuildContext) -> Built:
        y, children = chain(self.layers, x, _enter(context, "layers"))
        if y.node.shape == x.node.shape:
            shortcut, working = x.node, "The input is added as it is"
        else:
            shortcut = _project(x, y, context)
            how = "A 1×1 convolution" if y.is_image else "A dense layer"
            working = f"{how} projects the shortcut from {_spell(x.node)} to {_spell(y.node)}"
        return Built(y.then(activate(Add(shortcut, y.node), self.activation)), working, children)

    @classmethod
    def starter(cls, place: Place) -> dict[str, Any]:
        # The same width needs no projected shortcut.
        width = place.shape[-1] if place.shape and not place.first else 8
        last = Conv(filters=width) if place.is_image else Dense(units=width)
        first = last.model_copy(update={"activation": place.activation})
        return {"layers": [first, last], "activation": place.activation}


@register(LAYERS)
class Parallel(Layer):
    """Gives its input to several branches, and joins their channels, as Inception does."""

    model_config = about("Parallel", r"A' = [F_1(A),\ F_2(A),\ \dots]")
    card, order = Card("M2 12h3l3-6h8l3 6h3M5 12l3 6h8l3-6"), 30

    type: Literal["parallel"] = "parallel"
    branches: list[Layers] = setting(
        [[], []], "Branches", "An empty branch passes the input on.", min_length=1, max_length=16
    )
    frozen: bool = frozen_setting()

    def inner(self) -> list[Layer]:
        return [layer for branch in self.branches for layer in branch]

    def build(self, x: Signal, context: BuildContext) -> Built:
        inner = _enter(context, "branches")
        built = [chain(one, x, inner.inside(i + 1, i)) for i, one in enumerate(self.branches)]
        ends, branches = [end for end, _ in built], [summaries for _, summaries in built]
        if len({end.node.shape[:-1] for end in ends}) > 1:
            raise self._mismatch(x, ends, branches, context)
        joined = Concatenate(*(end.node for end in ends))
        widths = " + ".join(str(end.node.shape[-1]) for end in ends)
        widest = max(ends, key=lambda end: end.field)
        ways = itertools.chain.from_iterable(e.ways or (LAST,) * e.node.shape[-1] for e in ends)
        signal = replace(widest, node=joined, ways=tuple(ways) if any(e.ways for e in ends) else ())
        working = f"{widths} = {joined.shape[-1]} channels"
        return Built(signal, working, [one for b in branches for one in b], branches)

    def _mismatch(
        self,
        x: Signal,
        ends: list[Signal],
        branches: list[list[LayerSummary]],
        context: BuildContext,
    ) -> SpecError:
        """Where some branch keeps the image's size, the fault is the layer that doesn't."""
        sizes = [end.node.shape[:-1] for end in ends]
        other = next(i for i, size in enumerate(sizes) if size != sizes[0])
        fault = (
            f"Branch 1 gives {_spell(ends[0].node)} and branch {other + 1} gives"
            f" {_spell(ends[other].node)}, but only their channels may differ."
        )
        size = x.node.shape[:-1]
        for b, summaries in enumerate(branches if size in sizes else []):
            i = next((i for i, one in enumerate(summaries) if tuple(one.shape[:-1]) != size), None)
            if i is not None and sizes[b] != size and (fix := self.branches[b][i].size_keeping()):
                advice = "With stride 1 and same padding, this layer keeps the image's size."
                return SpecError((*context.loc, "branches", b, i), f"{fault} {advice}", fix)
        advice = "Use same padding and equal strides in all branches, or flatten them all."
        return context.error(f"{fault} {advice}")

    @classmethod
    def starter(cls, place: Place) -> dict[str, Any]:
        if place.is_image:
            return {"branches": [[Conv(size=n, activation=place.activation)] for n in (1, 3)]}
        return {"branches": [[Dense(units=4, activation=place.activation)]] * 2}


def _enter(context: BuildContext, field: str) -> BuildContext:
    if context.depth >= MAX_NESTING:
        raise context.error(f"Blocks can be nested {MAX_NESTING} deep: move this one outward.")
    return replace(context, loc=(*context.loc, field), depth=context.depth + 1)


def _spell(node: Node) -> str:
    return "×".join(map(str, node.shape))


def _project(x: Signal, y: Signal, context: BuildContext) -> Node:
    name = f"{context.name}.shortcut"
    if not y.is_image:
        a = x.as_sequence().node if y.lengths else x.flat()
        if a.shape[:-1] != y.node.shape[:-1]:
            raise context.error(
                f"The shortcut can't go from {_spell(x.node)} to {_spell(y.node)}, which has other"
                " steps. Move the layer that shrinks or merges them out of the block."
            )
        return affine(a, y.node.shape[-1], Initialized(), name)
    if not x.is_image:
        raise context.error("The shortcut can't become an image. Reshape before the block.")
    # It grows and strides as the branch does, and stays centred on it where that crops or pads.
    height, width, channels = y.node.shape
    if (factor := min(math.ceil(x.jump / y.jump), height // x.node.shape[0])) > 1:
        x = x.then(Upsample(x.node, factor), stride=Fraction(1, factor))
    stride = min(max(y.jump // x.jump, 1), max(x.node.shape))
    top, left = (
        -((n - 1 - (m - 1) * stride) // 2)
        for n, m in zip(x.node.shape, (height, width), strict=False)
    )
    window = Window(1, stride, top, left, height, width)
    return convolve(x.node, channels, window, Initialized(), name)
