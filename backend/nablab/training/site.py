"""Where in a net a layer is being built, and what flows into it."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

from nablab.data import Outline
from nablab.engine.graph import Node
from nablab.engine.randomness import stream_key
from nablab.spec import SpecError
from nablab.spec.errors import Location
from nablab.training.summary import LayerSummary


@dataclass(frozen=True)
class Signal:
    """A node, with what later layers need to know of it as an image or as a sequence."""

    node: Node
    field: int = 1  # how many input pixels across one of its pixels sees
    jump: int = 1  # how many input pixels apart two neighbours are
    lengths: Node | None = None  # of a sequence
    ways: tuple[int, ...] = ()  # where each feature sums a sequence up, after a recurrent layer

    @property
    def is_image(self) -> bool:
        return len(self.node.shape) == 3

    def then(self, node: Node, size: int = 1, stride: int = 1) -> Self:
        """The signal after an operation that looks at `size` pixels, every `stride`."""
        seen = self.field + (size - 1) * self.jump
        return replace(self, node=node, field=seen, jump=self.jump * stride)


@dataclass(frozen=True)
class Built:
    """What a layer's builder gives back."""

    signal: Signal
    working: str | None = None
    children: list[LayerSummary] | None = None
    branches: list[list[LayerSummary]] | None = None


@dataclass(frozen=True)
class Site:
    outline: Outline
    seed: int
    batch_size: int
    name: str = ""
    loc: Location = ()
    depth: int = 0
    outputs: dict[str, Node] = field(default_factory=dict)  # of every layer so far, by name

    @property
    def per_step(self) -> bool:
        """Whether every step of a sequence has a target."""
        return self.outline.task in ("next_token", "tagging")

    def inside(self, number: int | str, *loc: str | int) -> Self:
        name = f"{self.name}.{number}" if self.name else str(number)
        return replace(self, name=name, loc=(*self.loc, *loc))

    def key(self, purpose: str) -> int:
        return stream_key(self.seed, f"{purpose} {self.name}")

    def error(self, message: str, setting: str = "", /, **fix: Any) -> SpecError:
        """With a fix, the error points at the layer that the fix is to be merged into."""
        return SpecError((*self.loc, setting) if setting else self.loc, message, fix or None)
