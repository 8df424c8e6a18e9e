"""How the walk writes things: names as in the course (W[1], dZ[1]), and excerpts of arrays."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from pydantic import BaseModel, Field

from nablab.engine.formula import Formula
from nablab.engine.graph import Constant, Kind, Node, Operation, Parameter, ancestors
from nablab.engine.native import Array
from nablab.training.network import Network

SIDE, EXAMPLES = 8, 4  # how many numbers an excerpt has along an axis, and along the batch
_AXES = {
    "image": ("rows", "columns", "channel"),
    "sequence": ("steps", "features"),
    "tokens": ("steps",),
}
_LOWERED = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")
_GREEK = {"gamma": r"\gamma", "beta": r"\beta"}
_AS_TEXT = {
    r"\gamma": "γ",
    r"\beta": "β",
    r"\mathcal L": "L",
    r"\tilde X": "X̃",
    r"\tilde Z": "Z̃",
    r"\overleftarrow A": "A⃖",
}


@dataclass(frozen=True)
class Symbol:
    letter: str  # in LaTeX
    layer: str = ""
    primes: int = 0  # these tell apart the same letter within a layer
    prefix: str = ""
    owner: str = ""  # a letter that has this symbol as its subscript, such as V

    @property
    def tex(self) -> str:
        raised = r"\prime" * self.primes + (f"[{self.layer}]" if self.layer else "")
        letter = f"{{{self.letter}}}" if "²" in self.letter else self.letter
        letter += f"^{{{raised}}}" if raised else ""
        whole = f"{self.prefix}{{{letter}}}"
        return f"{self.owner}_{{{whole}}}" if self.owner else whole

    @property
    def text(self) -> str:
        layer = f"[{self.layer}]" if self.layer else ""
        letter = _AS_TEXT.get(self.letter, self.letter.replace("_", ""))
        whole = self.prefix + letter + "′" * self.primes + layer
        return f"{self.owner}_{whole}" if self.owner else whole

    @property
    def gradient(self) -> "Symbol":
        return replace(self, prefix="d")


def formula_of(operation: Operation) -> Formula:
    formula = operation.explain()
    return replace(formula, title=operation.title or formula.title)


def symbols(network: Network) -> dict[Node, Symbol]:
    """Of the nodes that a step uses, each after its inputs."""
    head, layers = network.head, _layers(network)
    named: dict[Node, Symbol] = {}
    seen = Counter[Symbol]()
    for node in ancestors(head.loss, head.output, *(one.loss for one in network.objectives)):
        if node is network.input:
            symbol = Symbol("X")
        elif node is head.target:
            symbol = Symbol("Y" if head.loss in node.consumers else "y")
        elif isinstance(node, Parameter):
            layer, _, letter = node.name.rpartition(".")
            symbol = Symbol(
                node.symbol or _GREEK.get(letter, letter), re.sub(r"\.[a-z]+$", "", layer)
            )
        elif isinstance(node, Constant):
            if not node.symbol and not node.shape:
                named[node] = Symbol(f"{node.value:g}")
                continue
            symbol = Symbol(node.symbol or "C")
        elif isinstance(node, Operation) and node.inputs != (head.target,):
            letter = node.symbol or formula_of(node).letter
            symbol = Symbol(letter, layers.get(node, "") if node.needs_gradient else "")
        else:
            symbol = Symbol("Y")
        seen[symbol] += 1
        if symbol.letter == "U":  # a value with no name of its own, of which a layer may have many
            named[node] = replace(symbol, letter=f"U{seen[symbol]}".translate(_LOWERED))
        else:
            named[node] = replace(symbol, primes=seen[symbol] - 1)
    return named


def _layers(network: Network) -> dict[Node, str]:
    """Each node belongs to the first layer whose output comes at or after it."""
    ends = {node: name for name, node in reversed(network.outputs.items())}
    layers, name = {}, ""
    for node in reversed(network.graph.nodes):
        layers[node] = name = ends.get(node, name)
    return layers


class AxisSpan(BaseModel):
    """What an excerpt holds along one axis: from `start` up to `stop`."""

    axis: str = Field(description='Its name. That of the batch is "examples".')
    start: int
    stop: int
    step: int = Field(description="How many an excerpt can hold.")


class Excerpt(BaseModel):
    """A number that isn't finite is null, but −∞ is the lowest float32, and outside `min`."""

    name: str
    shape: list[int] = Field(description="With the batch last, where there is one.")
    part: str = Field(description="Which numbers `values` holds, as a NumPy index.")
    spans: list[AxisSpan] = Field(description="The same, for each axis.")
    values: list[list[float | None]]
    min: float | None
    max: float | None


def excerpt(
    name: str,
    array: Array,
    kind: Kind,
    example: int | None,
    start: Sequence[int] = (),
    axes: Sequence[str] = (),
) -> Excerpt:
    """Along its first two axes, from `start` on. Only an array with a batch has an `example`."""
    array, spans = np.atleast_1d(array), []
    names = axes or _AXES.get(kind, ("rows", "columns"))
    for axis, length in enumerate(array.shape):
        step = SIDE if axis < 2 else 1
        if example is not None and axis == array.ndim - 1:
            title, first, step = "examples", example, min(step, EXAMPLES)
        else:
            title = names[axis] if axis < len(names) else f"axis {axis}"
            # An image's corner is mostly background.
            usual = max(length - step, 0) // 2 if kind == "image" and axis < 2 else 0
            first = start[axis] if axis < len(start) else usual
        first = min(first, length - 1)
        spans.append(AxisSpan(axis=title, start=first, stop=min(first + step, length), step=step))
    part = [f"{s.start}:{s.stop}" if axis < 2 else str(s.start) for axis, s in enumerate(spans)]
    shown = array[tuple(slice(span.start, span.stop) for span in spans)]
    if (masked := np.isneginf(array)).any():  # they would leave the others no colours
        shown, array = np.maximum(shown, np.finfo(np.float32).min), np.where(masked, 0, array)
    is_row = array.ndim == 1 and example is not None
    return Excerpt(
        name=name,
        shape=list(array.shape),
        part=", ".join(part),
        spans=spans,
        values=[list(map(number, row)) for row in shown.reshape(1 if is_row else len(shown), -1)],
        min=number(array.min()),
        max=number(array.max()),
    )


def number(value: float | np.float32) -> float | None:
    """With as few digits as give the same float32 back."""
    return float(str(value)) if math.isfinite(value) else None
