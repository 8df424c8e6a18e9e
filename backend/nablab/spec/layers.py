"""The hidden layers, and the output layer that follows them."""

from typing import Annotated, Any, Literal

from pydantic import Field

from nablab.engine.initializers import INITIALIZERS
from nablab.engine.ops.activations import ACTIVATIONS
from nablab.spec.limits import MAX_LAYERS, MAX_UNITS
from nablab.spec.settings import Described, Option, Settings, about, one_of, setting

MAX_WINDOW = 256
INITS: dict[str, Described] = {
    "auto": Option("Automatic", "He before a ReLU-like activation, otherwise Xavier."),
    **INITIALIZERS,
}
OUTPUT_ACTIVATIONS: dict[str, Described] = {
    "auto": Option("Automatic", "Sigmoid for two classes, softmax for more, linear for numbers."),
    "softmax": Option(
        "Softmax",
        "Turns scores into probabilities that add up to 1.",
        r"a_j = \frac{e^{z_j}}{\sum_k e^{z_k}}",
    ),
    **ACTIVATIONS,
}
GRU_GATES = {
    "full": Option("Full", "An update gate and a relevance gate."),
    "simple": Option("Simple", "Only the update gate.", r"\Gamma_r = 1"),
}
ActivationName = Annotated[str, one_of(ACTIVATIONS)]
Padding = Literal["same", "valid"] | Annotated[int, Field(ge=0, le=MAX_WINDOW)]


def _activation(description: str = "The function applied to each number.") -> Any:
    return setting("linear", "Activation", description, formula="a = g(z)", options=ACTIVATIONS)


def _units(default: int | None, description: str) -> Any:
    return setting(default, "Units", description, suggest=(1, 512), log=True, ge=1, le=MAX_UNITS)


def _in_time(formula: str) -> str:
    return formula.replace("<", r"^{\langle ").replace(">", r" \rangle}")


def _window(default: int | None, title: str, description: str) -> Any:
    return setting(default, title, description, suggest=(1, 7), ge=1, le=MAX_WINDOW)


def _padding(default: str) -> Any:
    return setting(
        default,
        "Padding",
        "A border round the image: valid adds none, and same keeps the size at stride 1.",
        formula=r"n' = \left\lfloor \frac{n + 2p - f}{s} \right\rfloor + 1",
    )


class Initialized(Settings):
    """The settings of any layer that has weights."""

    init: Annotated[str, one_of(INITS)] = setting(
        "auto", "Initial weights", "How the weights are drawn.", options=INITS, advanced=True
    )
    init_scale: float = setting(
        1.0,
        "Initial scale",
        "Multiplies the initial weights.",
        suggest=(0.01, 100),
        log=True,
        advanced=True,
        ge=0,
        le=1e30,
    )


class Dense(Initialized):
    """Each unit takes a weighted sum of its inputs: a whole image, or each step of a sequence."""

    model_config = about("Dense", r"A = g(W A_{\text{prev}} + b)")

    type: Literal["dense"] = "dense"
    units: int = _units(8, "How many neurons.")
    activation: ActivationName = _activation()


class Activation(Settings):
    """An activation by itself, as is usual after batch norm."""

    model_config = about("Activation", "A = g(Z)")

    type: Literal["activation"] = "activation"
    activation: ActivationName = _activation()


class Dropout(Settings):
    """Silences random units while training, so that the net can't lean on any one of them."""

    model_config = about("Dropout", r"A' = \frac{A \odot D}{1 - \text{rate}}")

    type: Literal["dropout"] = "dropout"
    rate: float = setting(
        0.2, "Rate", "The chance that a unit is dropped.", suggest=(0, 0.9), ge=0, lt=1
    )


class BatchNorm(Settings):
    """Gives each feature or channel mean 0 and variance 1 in the batch, then a learned scale."""

    model_config = about(
        "Batch norm", r"\tilde Z = \gamma \frac{Z - \mu}{\sqrt{\sigma^2 + \varepsilon}} + \beta"
    )

    type: Literal["batch_norm"] = "batch_norm"


class Conv(Initialized):
    """Slides small filters over the image, so that a feature is found wherever it lies."""

    model_config = about(
        "Convolution",
        r"Z_{i,j,f} = b_f + \sum_{u,v,c} W_{u,v,c,f}\, A_{si+u-p,\; sj+v-p,\; c}",
    )

    type: Literal["conv"] = "conv"
    filters: int = setting(
        8, "Filters", "One output channel each.", suggest=(1, 128), log=True, ge=1, le=MAX_UNITS
    )
    size: int = _window(3, "Size", "The height and width of a filter, f.")
    stride: int = _window(1, "Stride", "How far the filter moves each time, s.")
    padding: Padding = _padding("same")
    activation: ActivationName = _activation()


class Pool(Settings):
    size: int = _window(2, "Size", "The height and width of a window, f.")
    stride: int | None = _window(None, "Stride", "How far it moves, s. Left empty, its size.")
    padding: Padding = _padding("valid")


class MaxPool(Pool):
    """Shrinks the image by keeping the largest number in each window."""

    model_config = about("Max pool", r"A'_{i,j,c} = \max_{u,v} A_{si+u,\; sj+v,\; c}")

    type: Literal["max_pool"] = "max_pool"


class AvgPool(Pool):
    """Shrinks the image by averaging each window. Padding isn't counted."""

    model_config = about(
        "Average pool", r"A'_{i,j,c} = \operatorname{mean}_{u,v} A_{si+u,\; sj+v,\; c}"
    )

    type: Literal["avg_pool"] = "avg_pool"


class GlobalAvgPool(Settings):
    """Averages each channel over the whole image or sequence, leaving one number for each."""

    model_config = about("Global average pool", r"A'_c = \operatorname{mean}_{i,j} A_{i,j,c}")

    type: Literal["global_avg_pool"] = "global_avg_pool"


class Flatten(Settings):
    """Lays an image's or a sequence's numbers out in one row."""

    model_config = about("Flatten", r"(H, W, C) \to H \cdot W \cdot C")

    type: Literal["flatten"] = "flatten"


class Embedding(Initialized):
    """Looks up a learned vector for each word or character. Automatically, they start small."""

    model_config = about(
        "Embedding", r"x^{\langle t \rangle} = E[\text{token}^{\langle t \rangle}]"
    )

    type: Literal["embedding"] = "embedding"
    units: int = _units(16, "The length of each vector.")


class Recurrent(Initialized):
    units: int = _units(32, "The size of the state.")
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


class Residual(Settings):
    """Adds its input to the output of its layers. The shortcut is projected if shapes differ."""

    model_config = about("Residual", "A' = g(F(A) + A)")

    type: Literal["residual"] = "residual"
    layers: "Layers" = setting([], "Layers", "The path beside the shortcut, F.")
    activation: ActivationName = _activation("Applied after the sum.")


class Parallel(Settings):
    """Gives its input to several branches, and joins their channels, as Inception does."""

    model_config = about("Parallel", r"A' = [F_1(A),\ F_2(A),\ \dots]")

    type: Literal["parallel"] = "parallel"
    branches: "list[Layers]" = setting(
        [[], []], "Branches", "An empty branch passes the input on.", min_length=1, max_length=16
    )


Layer = Annotated[
    Dense
    | Activation
    | Dropout
    | BatchNorm
    | Conv
    | MaxPool
    | AvgPool
    | GlobalAvgPool
    | Flatten
    | Embedding
    | Rnn
    | Gru
    | Lstm
    | Residual
    | Parallel,
    Field(discriminator="type"),
]
Layers = Annotated[list[Layer], Field(max_length=MAX_LAYERS)]
Residual.model_rebuild()
Parallel.model_rebuild()


class Output(Initialized):
    """The last layer. It is sized from the data, so changing the data keeps the net valid."""

    model_config = about("Output", r"\hat Y = g(W A + b)")

    activation: Annotated[str, one_of(OUTPUT_ACTIVATIONS)] = setting(
        "auto", "Activation", "Turns scores into predictions.", options=OUTPUT_ACTIVATIONS
    )
    units: int | None = _units(None, "Only with triplet or pair loss: the size of the embedding.")
