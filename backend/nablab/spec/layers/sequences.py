"""Embeddings and recurrent layers."""

from typing import Annotated, Literal

from nablab.spec.layers.common import Initialized, units_setting
from nablab.spec.settings import Option, about, one_of, setting

GRU_GATES = {
    "full": Option("Full", "An update gate and a relevance gate."),
    "simple": Option("Simple", "Only the update gate.", r"\Gamma_r = 1"),
}


def _in_time(formula: str) -> str:
    return formula.replace("<", r"^{\langle ").replace(">", r" \rangle}")


class Embedding(Initialized):
    """Looks up a learned vector for each word or character. Automatically, they start small."""

    model_config = about(
        "Embedding", r"x^{\langle t \rangle} = E[\text{token}^{\langle t \rangle}]"
    )

    type: Literal["embedding"] = "embedding"
    units: int = units_setting(16, "The length of each vector.")


class Recurrent(Initialized):
    units: int = units_setting(32, "The size of the state.")
    bidirectional: bool = setting(
        False,
        "Bidirectional",
        "A second cell reads from the end, and the two states are joined at each step.",
        formula=r"[\overrightarrow a^{\langle t \rangle},\ \overleftarrow a^{\langle t \rangle}]",
    )


class Rnn(Recurrent):
    """Reads a sequence step by step, or an image row by row, carrying a state along."""

    model_config = about("RNN", _in_time(r"a<t> = \tanh(W_a [a<t-1>, x<t>] + b_a)"))

    type: Literal["rnn"] = "rnn"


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

    type: Literal["gru"] = "gru"
    gates: Annotated[str, one_of(GRU_GATES)] = setting(
        "full", "Gates", "Whether it has a relevance gate.", options=GRU_GATES
    )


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

    type: Literal["lstm"] = "lstm"
