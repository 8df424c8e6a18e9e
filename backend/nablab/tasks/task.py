"""What every task provides. The trainer knows a task through this alone."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar, Literal, TypeVar

from pydantic import Field

from nablab.data import Dataset, Outline, Split
from nablab.engine.graph import Input, Node, Parameter
from nablab.engine.native import Array
from nablab.engine.ops.sequences import Lengths, OneHot
from nablab.engine.ops.similarity import Similarity
from nablab.engine.randomness import stream_key
from nablab.layers import BuildContext, LayerSummary, Signal
from nablab.metrics import Metrics
from nablab.registry import TASKS
from nablab.spec import RunSpec
from nablab.tasks.sampling import EachOnce, Sampler

if TYPE_CHECKING:
    from nablab.training import Model

_EXAMPLES = {
    "points": "point", "table": "row", "image": "image", "sequence": "sequence", "text": "text",
}  # fmt: skip


@dataclass(frozen=True)
class Objective:
    """A loss, and the parameters that descend it with an optimizer of their own."""

    loss: Node  # a number for each example, or for each of its steps
    trains: tuple[Parameter, ...] | None = None  # left empty, all of them
    name: str = ""  # of the net that they make up, where there are several


@dataclass(frozen=True)
class Head:
    """The end of a net: its output layer, and what is minimized and measured there."""

    z: Node
    activation: str  # with `auto` decided
    output: Node
    target: Input | None  # where the data's targets are used
    loss: Node  # its mean is the cost
    hits: Node | None = None  # its mean is the accuracy
    ranking: Node | None = None  # decides the class in the output's place, as z can't saturate
    threshold: float = 0.0  # above this, a lone ranking means the second class
    lengths: Node | None = None  # where each step of a sequence has a loss
    similarity: Similarity | None = None  # where the loss compares a batch's examples
    objectives: tuple[Objective, ...] = ()  # a step takes them in turn; left empty, `loss` alone
    series: Mapping[str, Node] = field(default_factory=dict)  # their means are noted at each step
    facts: Mapping[Parameter, Callable[[Dataset], Array]] = field(
        default_factory=dict
    )  # of the data
    given: tuple[Node, ...] = ()  # what the output is computed from, if not from the input
    discriminator: list[LayerSummary] | None = None  # a second net, which judges the output


@dataclass(frozen=True)
class Metric:
    """What a run's `accuracy` holds."""

    title: str
    is_share: bool  # from 0 to 1, and shown as a percentage
    lower_is_better: bool = False
    replaces_cost: bool = False  # in judging a run, where a lower cost isn't a better net
    short: str = "Accuracy"  # the title, where there is little room

    def text(self, value: float) -> str:
        return f"{value:.1%}" if self.is_share else f"{value:.3f}"

    def merit(self, value: float | None) -> float:
        """A number of which more is better."""
        return -math.inf if value is None else -value if self.lower_is_better else value


class Unsupported(ValueError):
    """This kind of net can't do that. The message says why."""


@dataclass(frozen=True)
class Prediction:
    """For each input: probabilities and a class, a number twice, or an embedding and no label.

    Text that is to be continued gets its next character. Tagging gets a list, one for each step.
    """

    outputs: Array | list[Array]
    labels: list[Any]
    errors: Array | None = None  # of each reconstruction


class Evaluation(Metrics):
    title: str = Field("accuracy", description="What `accuracy` holds, in words.")
    examples: int = Field(description="How many were scored.")
    baseline_is: Literal[
        "commonest class", "commonest answer", "training mean", "last value", "random choice",
        "commonest tags", "training examples",
    ]  # fmt: skip


class Task(ABC):
    name: ClassVar[str]
    metric: ClassVar[Metric] = Metric("Accuracy", is_share=True)
    purpose: ClassVar[Literal["predict", "compress", "generate"]] = "predict"
    per_step: ClassVar[bool] = False  # every step of a sequence has a target
    causal: ClassVar[bool] = False  # that target is the next input
    prompted: ClassVar[bool] = False  # an input is a prompt, to which the net writes an answer
    has_one_class: ClassVar[bool] = False  # for each example
    has_tags: ClassVar[bool] = False  # any number of them, for each example
    gives_amounts: ClassVar[bool] = False  # its outputs are scaled back to the targets' units
    embeds: ClassVar[bool] = False  # its outputs are embeddings, which are compared
    titles: ClassVar[Mapping[str, str]] = {}  # of its own series, and of the cost if it has a name

    def __init__(self, spec: RunSpec, outline: Outline) -> None:
        self.spec, self.outline = spec, outline

    def layer_context(self, x: Input, context: BuildContext) -> BuildContext:
        """What the layers are told."""
        return context

    def first_signal(self, x: Input, context: BuildContext) -> Signal:
        """What the first layer is given."""
        node = OneHot(x, self.outline.vocabulary) if self.outline.vocabulary else x
        return Signal(node, lengths=Lengths(x) if node.kind == "sequence" else None)

    @abstractmethod
    def head(self, hidden: Signal, context: BuildContext) -> Head:
        """Add the output layer and the loss. Raises SpecError if the settings don't suit."""

    def sampler(self, split: Split, size: int, training: bool) -> Sampler:
        return EachOnce(split, size, self._order_key if training else None, self.per_step)

    @property
    def _order_key(self) -> int:
        return stream_key(self.spec.seed, "batch order")

    def accuracy_from_cost(self, split: Split) -> Callable[[Array], Array] | None:
        """For a metric that follows from the task's usual cost, such as R² from the quadratic one.

        Under another loss, `Head.hits` must be minus that cost.
        """
        return None

    def baseline_cost(self, head: Head, targets: Array) -> float:
        """Of the best guess that ignores the input, which the coach compares with. ∞ if unknown."""
        return math.inf

    def validation_passes(self) -> int:
        """How many examples' worth of forward passes a validation takes."""
        return self.outline.validation_examples

    def scorer(self, model: "Model", split: Split) -> Callable[[], dict[str, float]]:
        """Measures of a whole split, by name, on the model's weights as they are at each call.

        One named "accuracy" takes the place of the batches' mean.
        """
        return dict

    def evaluate(self, model: "Model", split: Split) -> Evaluation | None:
        """Scores on all of a split's rows, if the task has right answers."""
        return None

    def views(self) -> list[str]:
        """The page's Result tabs, by name. The first is shown first. Layers may add more."""
        return []

    @abstractmethod
    def predict(self, model: "Model", raw_inputs: object) -> Prediction:
        """Answers in the user's own labels and units. Raises InputError."""

    def sample(self, model: "Model", count: int, seed: int, label: object = None) -> Prediction:
        """New examples in the form of raw inputs, with their classes if the net is told them."""
        raise Unsupported("Only a GAN, a diffusion model or a variational autoencoder has samples.")

    def encode(self, model: "Model", raw_inputs: object) -> Array:
        raise Unsupported("Only an autoencoder turns inputs into codes.")

    def decode(self, model: "Model", codes: object) -> Array:
        raise Unsupported("Only an autoencoder or a GAN turns codes into examples.")

    def columns(self, prediction: Prediction) -> dict[str, list[str]]:
        """What is written beside a table's rows, by heading."""
        return {"prediction": [*map(str, prediction.labels)]}

    @property
    def goal(self) -> str:
        """What the net is trying to do, in a sentence for a beginner."""
        return "Make the cost as low as it can be."

    @property
    def example(self) -> str:
        """What one example is called."""
        return _EXAMPLES[self.outline.kind]

    @property
    @abstractmethod
    def gives(self) -> str:
        """What a prediction's outputs are, in words that hold nothing that a user wrote."""


AnyTask = TypeVar("AnyTask", bound=type[Task])


def register_task(task: AnyTask) -> AnyTask:
    TASKS[task.name] = task
    return task
