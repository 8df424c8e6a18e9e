"""The graph that a spec describes."""

from dataclasses import dataclass

import nablab.training.blocks  # noqa: F401  (it registers builders)
from nablab.data import Outline
from nablab.engine.graph import Graph, Input, Node, Operation
from nablab.spec import RunSpec
from nablab.training.head import Head, build_head
from nablab.training.layers import chain, summarize
from nablab.training.site import Built, Signal, Site
from nablab.training.summary import LayerSummary

_NUMBERS_IN_CACHE = 2**18


@dataclass(frozen=True)
class Network:
    graph: Graph
    input: Input
    head: Head
    outputs: dict[str, Node]  # each layer's, by the name in its summary; the output layer's last
    summaries: list[LayerSummary]

    @property
    def numbers_per_example(self) -> int:
        """At most how many a pass holds, forward and backward."""
        operations = sum(n.memory for n in self.graph.nodes if isinstance(n, Operation))
        return operations + 3 * self.input.size + self.head.target.size

    @property
    def evaluation_batch(self) -> int:
        """As many examples as stay in cache, in whole panels of vectors."""
        return min(max(_NUMBERS_IN_CACHE // self.numbers_per_example // 64, 1), 8) * 64


def build_network(spec: RunSpec, outline: Outline, input_gradient: bool = False) -> Network:
    """Raises SpecError, naming the layer at fault, if the shapes can't work."""
    site = Site(spec.seed, min(spec.training.batch_size, outline.train_examples), loc=("layers",))
    with Graph() as graph:
        x = Input(outline.shape, needs_gradient=input_gradient)
        hidden, summaries = chain(spec.layers, Signal(x), site)
        name, first = str(len(spec.layers) + 1), len(graph.nodes)
        head = build_head(spec, outline, hidden, name)
    summaries.append(summarize(name, Built(Signal(head.output)), graph.nodes[first:]))
    return Network(graph, x, head, site.outputs | {name: head.output}, summaries)
