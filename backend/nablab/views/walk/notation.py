"""A name for every node, as the course writes it: X, W[1], Z[1], A[1], dZ[1]."""

import re
from collections import Counter
from dataclasses import dataclass, replace

from nablab.engine.graph import Constant, Node, Operation, Parameter, ancestors
from nablab.training.network import Network
from nablab.views.walk.formulas import entry_of

_GREEK = {"gamma": r"\gamma", "beta": r"\beta"}
_AS_TEXT = {
    r"\gamma": "γ",
    r"\beta": "β",
    r"\mathcal L": "L",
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
        whole = self.prefix + _AS_TEXT.get(self.letter, self.letter) + "′" * self.primes + layer
        return f"{self.owner}_{whole}" if self.owner else whole

    @property
    def gradient(self) -> "Symbol":
        return replace(self, prefix="d")


def symbols(network: Network) -> dict[Node, Symbol]:
    """Of the nodes that a step uses, each after its inputs."""
    head, layers = network.head, _layers(network)
    named: dict[Node, Symbol] = {}
    seen = Counter[Symbol]()
    for node in ancestors(head.loss, head.output):
        if node is network.input:
            symbol = Symbol("X")
        elif node is head.target:
            symbol = Symbol("Y" if head.loss in node.consumers else "y")
        elif isinstance(node, Parameter):
            layer, _, letter = node.name.rpartition(".")
            symbol = Symbol(_GREEK.get(letter, letter), re.sub(r"\.[a-z]+$", "", layer))
        elif isinstance(node, Constant):
            if not node.symbol and not node.shape:
                named[node] = Symbol(f"{node.value:g}")
                continue
            symbol = Symbol(node.symbol or "C")
        elif isinstance(node, Operation) and node.inputs != (head.target,):
            letter = node.symbol or entry_of(node).letter
            symbol = Symbol(letter, layers.get(node, "") if node.needs_gradient else "")
        else:
            symbol = Symbol("Y")
        named[node] = replace(symbol, primes=seen[symbol])
        seen[symbol] += 1
    return named


def _layers(network: Network) -> dict[Node, str]:
    """Each node belongs to the first layer whose output comes at or after it."""
    ends = {node: name for name, node in reversed(network.outputs.items())}
    layers, name = {}, ""
    for node in reversed(network.graph.nodes):
        layers[node] = name = ends.get(node, name)
    return layers
