"""Building a list of layers into a graph: what flows between them, and what each is told."""

import math
from dataclasses import dataclass, field, replace
from fractions import Fraction
from typing import Any, Self

from pydantic import BaseModel, Field

from nablab.engine.graph import Node, Parameter, Shape, freeze
from nablab.engine.ops.joins import Reshape
from nablab.engine.ops.sequences import MEAN, Lengths, Summarize
from nablab.engine.randomness import stream_key
from nablab.spec.errors import Location, SpecError
from nablab.spec.layers import AnyLayer, Layer, is_frozen, walk
from nablab.spec.limits import MAX_LAYERS


class LayerSummary(BaseModel):
    name: str = Field(description='Its place, from 1: "2", or "2.1" in a block. Names tensors.')
    title: str | None = Field(None, description="Of a layer within a pretrained net.")
    shape: list[int] = Field(description="Of its output, without the batch.")
    parameters: int
    trainable: int = Field(description="How many of those aren't frozen.")
    activation: str | None = Field(None, description="The output layer's, with `auto` decided.")
    working: str | None = Field(None, description="How the shape comes about.")
    receptive_field: int | None = Field(None, description="The input pixels across one unit sees.")
    children: "list[LayerSummary] | None" = Field(
        None, description="A residual block's layers, or a parallel block's, branch after branch."
    )
    branches: "list[list[LayerSummary]] | None" = Field(
        None, description="A parallel block's children, grouped."
    )
    opens_into: list[AnyLayer] | None = Field(
        None, description="The layers that it is made of, which its children describe."
    )


@dataclass(frozen=True)
class Signal:
    """A node, with what later layers need to know of it as an image or as a sequence."""

    node: Node
    field: int = 1  # how many input pixels across one of its pixels sees
    jump: Fraction = Fraction(1)  # how many input pixels apart two neighbours are
    lengths: Node | None = None  # of a sequence
    ways: tuple[int, ...] = ()  # where each feature sums a sequence up, after a recurrent layer

    @property
    def is_image(self) -> bool:
        return self.node.kind == "image"

    def then(self, node: Node, size: int = 1, stride: int | Fraction = 1) -> Self:
        """The signal after an operation that looks at `size` pixels, every `stride`."""
        seen = self.field + math.ceil((size - 1) * self.jump)
        return replace(self, node=node, field=seen, jump=self.jump * stride)

    def flat(self) -> Node:
        """An image as one row. Anything else stays as it is."""
        return Reshape(self.node, (self.node.size,)) if self.is_image else self.node

    def as_sequence(self) -> "Signal":
        """An image as the sequence of its rows. Anything else stays as it is."""
        if not self.is_image:
            return self
        height, width, channels = self.node.shape
        rows = Reshape(self.node, (height, width * channels))
        return Signal(rows, lengths=Lengths(rows))

    def summed_up(self, padded: bool) -> "Signal":
        """A sequence as one row: its final states, else its steps' mean, or all side by side."""
        if self.lengths is None:
            return self
        if not self.ways and not padded:
            return Signal(Reshape(self.node, (self.node.size,)))
        ways = self.ways or (MEAN,) * self.node.shape[-1]
        return Signal(Summarize(self.node, self.lengths, ways))


@dataclass(frozen=True)
class Built:
    """What a layer's `build` gives back."""

    signal: Signal
    working: str | None = None  # how the shape comes about, for the card
    children: list[LayerSummary] | None = None
    branches: list[list[LayerSummary]] | None = None
    opens_into: list[Layer] | None = None

    def summary(self, name: str, nodes: list[Node]) -> LayerSummary:
        trained = [n for n in nodes if isinstance(n, Parameter) and n.role != "statistics"]
        return LayerSummary(
            name=name,
            shape=list(self.signal.node.shape),
            parameters=sum(parameter.size for parameter in trained),
            trainable=sum(parameter.size for parameter in trained if not parameter.frozen),
            working=self.working,
            receptive_field=self.signal.field if self.signal.is_image else None,
            children=self.children,
            branches=self.branches,
            opens_into=self.opens_into,
        )


@dataclass(frozen=True)
class Code:
    """Where an autoencoder's encoder ends and its decoder begins."""

    mean: Node  # what an example is encoded as
    drawn: Node  # what the decoder is given
    log_variance: Node | None = None  # of a variational code
    divergence: Node | None = None  # of that from N(0, 1), for each example
    beta: float = 0


@dataclass(frozen=True)
class BuildContext:
    """Where in the net a layer is, and what it must know of the data and the task."""

    seed: int
    batch_size: int
    padded: bool  # sequences differ in length
    per_step: bool  # every step of a sequence has a target
    causal: bool  # a step's target is the next input, so no step may see a later one
    steps: int | None = None  # of the data's sequences, though a text to be read may be shorter
    name: str = ""
    loc: Location = ()
    depth: int = 0
    outputs: dict[str, Node] = field(default_factory=dict)  # of every layer so far, by name
    codes: list[Code] | None = None  # those so far, if the net is an autoencoder
    condition: Node | None = None  # a row that every dense or convolutional layer is also given

    def inside(self, number: int | str, *loc: str | int) -> Self:
        name = f"{self.name}.{number}" if self.name else str(number)
        return replace(self, name=name, loc=(*self.loc, *loc))

    def key(self, purpose: str) -> int:
        """Of this layer's own stream of random numbers."""
        return stream_key(self.seed, f"{purpose} {self.name}")

    def error(self, message: str, setting: str = "", /, **fix: Any) -> SpecError:
        """With a fix, the error points at the layer that the fix is to be merged into."""
        return SpecError((*self.loc, setting) if setting else self.loc, message, fix or None)

    def allow_merging(self, x: Signal) -> None:
        if x.lengths and self.per_step:
            raise self.error(
                "This data has a target at every step, and this would merge the steps."
            )


@dataclass(frozen=True)
class Place:
    """Where a person is adding a new card."""

    shape: Shape  # of what arrives there
    first: bool  # whether that is the data itself
    data: str  # the kind of data

    @property
    def activation(self) -> str:
        """On points, tanh draws the smoother boundary."""
        return "tanh" if self.data == "points" else "relu"

    @property
    def is_image(self) -> bool:
        return len(self.shape) == 3


def chain(
    layers: list[Layer], x: Signal, context: BuildContext
) -> tuple[Signal, list[LayerSummary]]:
    summing = _summing(layers) if context.depth == 0 and not context.per_step else None
    summaries = []
    for index, layer in enumerate(layers):
        here, first = context.inside(index + 1, index), len(x.node.graph.nodes)
        if len(context.outputs) >= MAX_LAYERS:
            raise here.error(f"A net can have {MAX_LAYERS} layers, those in blocks included.")
        built = layer.build(x, here)
        if is_frozen(layer):
            freeze(x.node.graph.nodes[first:])
        if index == summing:
            built = replace(built, signal=built.signal.summed_up(context.padded))
        x = built.signal
        context.outputs[here.name] = x.node
        summaries.append(built.summary(here.name, x.node.graph.nodes[first:]))
    return x, summaries


def build_opened(layers: list[Layer], x: Signal, context: BuildContext) -> Built:
    """Build a layer as the simpler ones that it is made of. Its card opens to show them."""
    try:
        y, children = chain(layers, x, replace(context, depth=context.depth + 1))
    except SpecError as error:  # no spec holds them, so the fault is that of the whole
        raise context.error(error.msg) from None
    return Built(y, children=children, opens_into=layers)


def _summing(layers: list[Layer]) -> int | None:
    """The last layer that can sum a sequence up, unless a later one still needs its steps."""
    for index, outer in reversed(list(enumerate(layers))):
        for layer in reversed(list(walk([outer]))):
            if layer.merges_steps or layer.needs_steps:
                return index if layer.merges_steps else None
    return None
