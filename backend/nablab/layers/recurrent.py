"""Recurrent layers: they read a sequence step by step, and carry a state along."""

from abc import abstractmethod
from dataclasses import replace
from typing import Annotated, Literal

import numpy as np
from numpy.typing import NDArray

from nablab.data import Outline
from nablab.engine.graph import Node, Parameter
from nablab.engine.initializers import INITIALIZERS
from nablab.engine.ops import cells
from nablab.engine.ops.joins import Concatenate
from nablab.engine.ops.recurrence import Recurrence
from nablab.engine.ops.sequences import FIRST, LAST, Reverse
from nablab.layers.building import BuildContext, Built, Signal
from nablab.registry import LAYERS
from nablab.spec.layers import Card, Initialized, Layer, units_setting
from nablab.spec.limits import MAX_RECURRENT_STEPS
from nablab.spec.parts import register
from nablab.spec.settings import Option, about, one_of, setting

# A kind of cell, and the biases that incline it to keep its memory.
Cell = tuple[type[Recurrence], dict[str, float]]

GRU_GATES = {
    "full": Option("Full", "An update gate and a relevance gate."),
    "simple": Option("Simple", "Only the update gate.", r"\Gamma_r = 1"),
}
_LOOP = "M20 12a8 8 0 1 1-3-6.2M17.5 2v4.3h-4.3"


def _in_time(formula: str) -> str:
    return formula.replace("<", r"^{\langle ").replace(">", r" \rangle}")


class Recurrent(Layer, Initialized):
    order, recurrent, merges_steps = 65, True, True

    units: int = units_setting(32, "The size of the state.")
    bidirectional: bool = setting(
        False,
        "Bidirectional",
        "A second cell reads from the end, and the two states are joined at each step.",
        formula=r"[\overrightarrow a^{\langle t \rangle},\ \overleftarrow a^{\langle t \rangle}]",
    )

    @abstractmethod
    def cell(self) -> Cell: ...

    def views(self, outline: Outline) -> list[str]:
        return ["Gradient"] if outline.kind in ("sequence", "text") else []

    def build(self, x: Signal, context: BuildContext) -> Built:
        x = x.as_sequence()
        if x.lengths is None:
            raise context.error(
                f"A recurrent layer needs a sequence or an image, but gets a row of {x.node.size:,}"
                " numbers. Choose such data and put it before whatever flattens it, or remove it."
            )
        if self.bidirectional and context.causal:
            raise context.error(
                "Reading backward, it would see the very character that it is to predict. It would"
                " score perfectly and learn nothing, so switch bidirectional off.",
                bidirectional=False,
            )
        steps, features = x.node.shape
        a, ways = self._read(x.node, context.name), (LAST,) * self.units
        working = f"Reads {steps:,} steps of {features:,} numbers"
        if self.bidirectional:
            backward = self._read(Reverse(x.node, x.lengths), f"{context.name}.backward")
            a, ways = Concatenate(a, Reverse(backward, x.lengths)), ways + (FIRST,) * self.units
            working += f", both ways: {self.units:,} + {self.units:,} units"
        if sum(n.steps for n in a.graph.nodes if isinstance(n, Recurrence)) > MAX_RECURRENT_STEPS:
            raise context.error(
                f"All recurrent layers together can take {MAX_RECURRENT_STEPS:,} steps. Use fewer"
                " layers, or shorter sequences."
            )
        return Built(replace(x, node=a, ways=ways), working)

    def _read(self, x: Node, name: str) -> Node:
        (kind, keeping), units, features = self.cell(), self.units, x.shape[-1]

        def draw_gate(rng: np.random.Generator) -> NDArray[np.float64]:
            if self.init not in ("auto", "orthogonal"):
                return INITIALIZERS[self.init].weights(rng, units, units + features, units)
            of_input = INITIALIZERS["xavier_normal" if self.init == "auto" else "orthogonal"]
            of_state = INITIALIZERS["orthogonal"].weights(rng, units, units, units)
            return np.hstack([of_state, of_input.weights(rng, units, features, units)])

        rows = len(kind.GATES) * units
        w = Parameter(
            f"{name}.W",
            (rows, units + features),
            "weights",
            lambda rng: np.vstack([draw_gate(rng) for _ in kind.GATES]) * self.init_scale,
        )
        biases = [keeping.get(gate, 0) for gate in kind.GATES]
        b = Parameter(f"{name}.b", (rows,), "biases", lambda _: np.repeat(biases, units))
        return kind(x, w, b)


@register(LAYERS)
class Rnn(Recurrent):
    """Reads a sequence step by step, or an image row by row, carrying a state along."""

    model_config = about("RNN", _in_time(r"a<t> = \tanh(W_a [a<t-1>, x<t>] + b_a)"))
    card = Card(_LOOP, "For sequences")

    type: Literal["rnn"] = "rnn"

    def cell(self) -> Cell:
        return cells.Rnn, {}


class Gated(Recurrent):
    gate_bias: float = setting(
        1.0,
        "Gate bias",
        "How inclined the cell starts to keep its memory. Long sequences want 3 to 5.",
        formula=r"\text{kept per step} = \sigma(\text{bias})",
        suggest=(0, 6),
        ge=-100,
        le=100,
    )


@register(LAYERS)
class Gru(Gated):
    """A recurrent cell whose update gate decides how much of its memory to replace."""

    model_config = about(
        "GRU",
        _in_time(
            r"\begin{aligned} \Gamma_{u,r} &= \sigma(W_{u,r} [c<t-1>, x<t>] + b_{u,r}) \\"
            r" \tilde c &= \tanh(W_c [\Gamma_r c<t-1>, x<t>] + b_c) \\"
            r" c<t> &= \Gamma_u \tilde c + (1 - \Gamma_u) c<t-1> \end{aligned}"
        ),
    )
    card = Card(f"{_LOOP}M10 9v6M14 9v6", "For sequences")

    type: Literal["gru"] = "gru"
    gates: Annotated[str, one_of(GRU_GATES)] = setting(
        "full", "Gates", "Whether it has a relevance gate.", options=GRU_GATES
    )

    def cell(self) -> Cell:
        return cells.Gru if self.gates == "full" else cells.SimpleGru, {"update": -self.gate_bias}


@register(LAYERS)
class Lstm(Gated):
    """A recurrent cell with a memory of its own, and gates to write, forget and read it."""

    model_config = about(
        "LSTM",
        _in_time(
            r"\begin{aligned} \Gamma_{u,f,o} &= \sigma(W_{u,f,o} [a<t-1>, x<t>] + b_{u,f,o}) \\"
            r" \tilde c &= \tanh(W_c [a<t-1>, x<t>] + b_c) \\"
            r" c<t> &= \Gamma_u \tilde c + \Gamma_f c<t-1> \\"
            r" a<t> &= \Gamma_o \tanh c<t> \end{aligned}"
        ),
    )
    card = Card(f"{_LOOP}M9.5 9.5h5v5h-5z", "For sequences")

    type: Literal["lstm"] = "lstm"

    def cell(self) -> Cell:
        return cells.Lstm, {"forget": self.gate_bias}
