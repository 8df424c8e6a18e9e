"""What training minimizes. A loss that brings a task of its own is in that task's file."""

from abc import abstractmethod
from typing import Any, ClassVar, Literal

from pydantic import GetJsonSchemaHandler
from pydantic_core import CoreSchema

from nablab.engine.graph import Node
from nablab.engine.ops import losses
from nablab.registry import LOSSES
from nablab.spec.layers import Layer
from nablab.spec.parts import Part, register
from nablab.spec.settings import about


class Loss(Part):
    task: ClassVar[str | None] = None  # left empty, the data decides

    @property
    def needs_labels(self) -> bool:
        return True

    def inner(self) -> list[Layer]:
        """The layers of a second net, if it brings one."""
        return []

    @classmethod
    def __get_pydantic_json_schema__(cls, core: CoreSchema, handler: GetJsonSchemaHandler) -> Any:
        schema = handler(core)
        if cls.task:
            handler.resolve_ref_schema(schema)["x-task"] = cls.task
        return schema


class OutputLoss(Loss):
    """Compares the output layer with a target."""

    needs_probabilities: ClassVar[bool] = False
    prefers_softmax: ClassVar[bool] = False  # even for two classes

    @abstractmethod
    def of(self, z: Node, a: Node, y: Node, activation: str) -> Node:
        """A number for each example, from the scores z, the outputs a and the targets y."""


@register(LOSSES)
class AutoLoss(Loss):
    """Cross-entropy for classes, quadratic cost for numbers."""

    model_config = about("Automatic")

    type: Literal["auto"] = "auto"


@register(LOSSES)
class CrossEntropy(OutputLoss):
    """How surprised the net is by the right class. A confident mistake is corrected quickly."""

    model_config = about(
        "Cross-entropy",
        r"\mathcal L = \begin{cases} -\sum_j y_j \log a_j & \text{softmax} \\"
        r" -\sum_j [y_j \log a_j + (1 - y_j) \log(1 - a_j)] & \text{sigmoid} \end{cases}",
    )
    needs_probabilities = True

    type: Literal["cross_entropy"] = "cross_entropy"

    def of(self, z: Node, a: Node, y: Node, activation: str) -> Node:
        return (
            losses.SigmoidCrossEntropy if activation == "sigmoid" else losses.SoftmaxCrossEntropy
        )(z, y)


@register(LOSSES)
class TwoTermCrossEntropy(OutputLoss):
    """The sigmoid's cost on softmax outputs: it also charges for each wrong class's share."""

    model_config = about(
        "Two-term cross-entropy",
        r"\mathcal L = -\sum_j [y_j \log a_j + (1 - y_j) \log(1 - a_j)]",
    )
    needs_probabilities = prefers_softmax = True

    type: Literal["two_term_cross_entropy"] = "two_term_cross_entropy"

    def of(self, z: Node, a: Node, y: Node, activation: str) -> Node:
        return (
            losses.SigmoidCrossEntropy if activation == "sigmoid" else losses.TwoTermCrossEntropy
        )(z, y)


@register(LOSSES)
class Quadratic(OutputLoss):
    """The squared error. On classes it learns slowly wherever the output is saturated."""

    model_config = about("Quadratic", r"\mathcal L = \sum_j (y_j - a_j)^2")

    type: Literal["quadratic"] = "quadratic"

    def of(self, z: Node, a: Node, y: Node, activation: str) -> Node:
        return losses.Quadratic(a, y)
