"""What training minimizes."""

from typing import Annotated, Literal

from pydantic import Field

from nablab.spec.settings import Settings, about, default_type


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


Loss = Annotated[
    AutoLoss | CrossEntropy | TwoTermCrossEntropy | Quadratic,
    Field(discriminator="type"),
    default_type("auto"),
]
