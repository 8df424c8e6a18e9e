"""Attention, positions and the transformer block (Vaswani and others, 2017)."""

from dataclasses import replace
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from nablab.data import Outline
from nablab.engine.graph import Node, Parameter
from nablab.engine.ops import attention
from nablab.layers.blocks import Residual
from nablab.layers.building import BuildContext, Built, Place, Signal, build_opened
from nablab.layers.dense import Dense, affine
from nablab.layers.embedding import DEVIATION
from nablab.layers.layer_norm import LayerNorm
from nablab.layers.sequences import Causal, require_sequence
from nablab.registry import LAYERS
from nablab.spec.layers import (
    ActivationName,
    Card,
    Initialized,
    Layer,
    activation_setting,
    frozen_setting,
)
from nablab.spec.limits import MAX_UNITS
from nablab.spec.parts import register
from nablab.spec.settings import Option, about, setting

POSITIONS = {
    "learned": Option("Learned", "A table with a vector for each step, trained like any weights."),
    "sinusoidal": Option(
        "Sinusoidal",
        "Fixed waves, from quick ones to very slow ones.",
        r"P_{t,2i} = \sin t\theta_i,\ P_{t,2i+1} = \cos t\theta_i,\ \theta_i = 10000^{-2i/n}",
    ),
}


@register(LAYERS)
class Positions(Layer):
    """Adds a vector to each step that says where it is. Attention alone can't tell the order."""

    model_config = about("Positions", r"x^{\langle t \rangle} + P[t]")
    card, order = Card("M3 19h18M5 19v-3M10 19v-7M15 19V8M20 19V4", "For sequences"), 61
    needs_steps = windowed = True

    type: Literal["positions"] = "positions"
    kind: Literal["learned", "sinusoidal"] = setting(
        "learned", "Kind", "Where the vectors come from.", options=POSITIONS
    )
    frozen: bool = frozen_setting()

    def views(self, outline: Outline) -> list[str]:
        return ["Positions"]

    def build(self, x: Signal, context: BuildContext) -> Built:
        require_sequence(x, context, "Positions need")
        steps, width = x.node.shape
        name, shape = f"{context.name}.P", (max(steps, context.steps or 0), width)
        if self.kind == "learned":
            table = Parameter(name, shape, "weights", lambda rng: rng.normal(0, DEVIATION, shape))
        else:
            table = Parameter(name, shape, "statistics", lambda rng: sinusoids(*shape))
        working = f"{width:,} numbers for each of {shape[0]:,} steps"
        return Built(x.then(attention.AddPositions(x.node, table)), working)


def sinusoids(steps: int, width: int) -> NDArray[np.float64]:
    angles = np.outer(np.arange(steps), attention.frequencies(width))
    return np.stack([np.sin(angles), np.cos(angles)], -1).reshape(steps, -1)[:, :width]


class MultiHead(Causal, Initialized):
    """What attention and the block round it have in common."""

    windowed = True

    heads: int = setting(
        4,
        "Heads",
        "Each has its own share of the features, and looks where it likes.",
        formula=r"d = \text{width} / \text{heads}",
        suggest=(1, 8),
        ge=1,
        le=MAX_UNITS,
    )
    scale: bool = setting(
        True,
        "Divide by √d",
        "Keeps the scores of a wide head small, so that its softmax doesn't saturate.",
        formula=r"S = Q K^\top / \sqrt d",
        advanced=True,
    )
    rotary: bool = setting(
        False,
        "Rotary positions",
        "Turns queries and keys by an angle for each step, so that scores depend on distance.",
        advanced=True,
    )
    dropout: float = setting(
        0.0,
        "Dropout",
        "The chance that an attention weight is dropped while training.",
        suggest=(0, 0.5),
        advanced=True,
        ge=0,
        lt=1,
    )

    def views(self, outline: Outline) -> list[str]:
        return ["Attention"]

    def depth(self, x: Signal, context: BuildContext) -> int:
        """How many numbers each head has, d."""
        require_sequence(x, context, "Attention needs")
        width, unit = x.node.shape[-1], 1 + self.rotary
        if width % unit:
            raise context.error(
                f"Rotary positions turn pairs of features, and {width:,} is odd. Make the layer"
                " before it wider by one, or switch them off.",
                rotary=False,
            )
        if width % (unit * self.heads):
            fitting = _most_heads(width // unit, self.heads)
            pairs = " of pairs, as rotary positions need" * self.rotary
            raise context.error(
                f"{self.heads:,} heads can't cut {width:,} features into equal shares{pairs}."
                f" Use {fitting:,}, or change the width of the layer before it.",
                heads=fitting,
            )
        return width // self.heads

    @classmethod
    def starter(cls, place: Place) -> dict[str, Any]:
        return {"heads": _most_heads(place.shape[-1], 4)} if place.shape else {}


def _most_heads(width: int, limit: int) -> int:
    return next(heads for heads in range(min(limit, width), 0, -1) if width % heads == 0)


@register(LAYERS)
class Attention(MultiHead):
    """Each step asks every step a question, and takes a mix of the answers that fit it best."""

    model_config = about(
        "Attention", r"\operatorname{softmax}\left(\frac{Q K^\top}{\sqrt d} + \text{mask}\right) V"
    )
    card, order = Card("M3 18a9 12 0 0 1 18 0M9 18a6 7 0 0 1 12 0M15 18a3 3 0 0 1 6 0",
                       "For sequences"), 62  # fmt: skip

    type: Literal["attention"] = "attention"

    def build(self, x: Signal, context: BuildContext) -> Built:
        depth = self.depth(x, context)
        assert x.lengths
        q = self._map(x.node, context, "query").named("Q", "The queries")
        k = self._map(x.node, context, "key").named("K", "The keys")
        v = self._map(x.node, context, "value").named("V", "The values")
        if self.rotary:
            q = attention.Rotary(q, self.heads).named("Q", "Turn the queries")
            k = attention.Rotary(k, self.heads).named("K", "Turn the keys")
        causal = self.is_causal(context)
        heads = attention.Attention(
            q, k, v, x.lengths, self.heads,
            causal=causal, scale=self.scale, rate=self.dropout, key=context.key("dropout"),
        )  # fmt: skip
        y = self._map(heads, context, "output").named("Z", "Join the heads")
        sees = "itself and those before it" if causal else "all steps"
        working = f"{self.heads:,} × {depth:,} features; each step sees {sees}"
        return Built(replace(x, node=y, ways=()), working)

    def _map(self, a: Node, context: BuildContext, role: str) -> Node:
        z = affine(a, a.shape[-1], self, f"{context.name}.{role}")
        z.w.named(f"W_{role[0]}")
        z.b.named(f"b_{role[0]}")
        return z


@register(LAYERS)
class Transformer(MultiHead):
    """Attention moves information between steps, then two dense layers work on each step."""

    model_config = about(
        "Transformer",
        r"\begin{aligned} H &= A + \operatorname{attention}(\operatorname{norm}(A)) \\"
        r" A' &= H + W_2 \, g(W_1 \operatorname{norm}(H) + b_1) + b_2 \end{aligned}",
    )
    card, order = Card("M4 3h16v18H4zM7 11a5 5 0 0 1 10 0M8 16h8", "For sequences"), 63

    type: Literal["transformer"] = "transformer"
    ratio: int = setting(
        4, "Ratio", "How many times as wide the first dense layer is.", suggest=(1, 8), ge=1, le=64
    )
    activation: ActivationName = activation_setting("Between the two dense layers.", "gelu")

    def opened(self, width: int) -> list[Layer]:
        start = self.model_dump(include=set(Initialized.model_fields))
        attend = Attention(**self.model_dump(include=set(MultiHead.model_fields) - {"type"}))
        widen = Dense(units=self.ratio * width, activation=self.activation, **start)
        norm = LayerNorm(frozen=self.frozen)
        return [
            Residual(layers=[norm, attend]),
            Residual(layers=[norm, widen, Dense(units=width, **start)]),
        ]

    def build(self, x: Signal, context: BuildContext) -> Built:
        depth, width = self.depth(x, context), x.node.shape[-1]
        if self.ratio * width > MAX_UNITS:
            raise context.error(f"Its first dense layer can have {MAX_UNITS:,} units.", "ratio")
        wide = f"{width:,} → {self.ratio * width:,} → {width:,}"
        built = build_opened(self.opened(width), x, context)
        return replace(built, working=f"{self.heads:,} heads of {depth:,}, then {wide}")
