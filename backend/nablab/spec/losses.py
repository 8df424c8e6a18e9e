"""What training minimizes."""

from typing import Annotated, Literal

from pydantic import Field

from nablab.engine.ops.similarity import PAIR_DISTANCES
from nablab.spec.settings import Option, Settings, about, default_type, one_of, setting

MININGS = {
    "random": Option("Random", "Any negative. Most are soon too easy to learn from."),
    "semi_hard": Option("Semi-hard", "The nearest that is farther than the positive."),
    "hard": Option("Hard", "The nearest of all. It can collapse a young net."),
}


class AutoLoss(Settings):
    """Cross-entropy for classes, quadratic cost for numbers."""

    model_config = about("Automatic")

    type: Literal["auto"] = "auto"


class CrossEntropy(Settings):
    """How surprised the net is by the right class. A confident mistake is corrected quickly."""

    model_config = about(
        "Cross-entropy",
        r"\mathcal L = \begin{cases} -\sum_j y_j \log a_j & \text{softmax} \\"
        r" -\sum_j [y_j \log a_j + (1 - y_j) \log(1 - a_j)] & \text{sigmoid} \end{cases}",
    )

    type: Literal["cross_entropy"] = "cross_entropy"


class TwoTermCrossEntropy(Settings):
    """The sigmoid's cost on softmax outputs: it also charges for each wrong class's share."""

    model_config = about(
        "Two-term cross-entropy",
        r"\mathcal L = -\sum_j [y_j \log a_j + (1 - y_j) \log(1 - a_j)]",
    )

    type: Literal["two_term_cross_entropy"] = "two_term_cross_entropy"


class Quadratic(Settings):
    """The squared error. On classes it learns slowly wherever the output is saturated."""

    model_config = about("Quadratic", r"\mathcal L = \sum_j (y_j - a_j)^2")

    type: Literal["quadratic"] = "quadratic"


class OneShot(Settings):
    """A Siamese net: it learns to tell whether two pictures show the same identity."""

    per_identity: int = setting(
        4,
        "Examples per identity",
        "How many of each go into a batch; more, if there are too few identities to fill it.",
        suggest=(2, 10),
        advanced=True,
        ge=2,
        le=1024,
    )


class Triplet(OneShot):
    """Pulls an anchor towards a picture of the same identity, and away from one of another."""

    model_config = about(
        "Triplet",
        r"\mathcal L = \max(\lVert f(A) - f(P) \rVert^2 - \lVert f(A) - f(N) \rVert^2"
        r" + \alpha,\ 0)",
    )

    type: Literal["triplet"] = "triplet"
    margin: float = setting(
        0.2, "Margin", "How much farther the negative must be, α.", suggest=(0, 2), ge=0, le=100
    )
    mining: Annotated[str, one_of(MININGS)] = setting(
        "semi_hard", "Mining", "Which negative each anchor and positive get.", options=MININGS
    )


class Pair(OneShot):
    """Logistic regression on the differences of two embeddings says "same" or "different"."""

    model_config = about("Pair", r"\hat y = \sigma\left(\sum_k w_k d_k + b\right)")

    type: Literal["pair"] = "pair"
    distance: Annotated[str, one_of(PAIR_DISTANCES)] = setting(
        "absolute", "Distance", "How two embeddings are compared.", options=PAIR_DISTANCES
    )


Loss = Annotated[
    AutoLoss | CrossEntropy | TwoTermCrossEntropy | Quadratic | Triplet | Pair,
    Field(discriminator="type"),
    default_type("auto"),
]
