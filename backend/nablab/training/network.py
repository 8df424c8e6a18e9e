"""The graph that a spec describes."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

import nablab.training.blocks  # noqa: F401  (it registers builders)
from nablab.data import Outline
from nablab.engine.graph import Graph, Input, Node, Operation, ancestors
from nablab.engine.ops.sequences import Lengths, OneHot
from nablab.spec import RunSpec
from nablab.spec.losses import Pair, Triplet
from nablab.training.head import Head, build_head
from nablab.training.layers import chain, summarize, summed_up
from nablab.training.one_shot_head import build_one_shot_head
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

    @cached_property
    def numbers_per_example(self) -> int:
        """At most how many a pass holds, forward and backward."""
        used = ancestors(self.head.loss, self.head.output)
        operations = sum(node.memory for node in used if isinstance(node, Operation))
        return operations + 3 * self.input.size + self.head.target.size

    @property
    def evaluation_batch(self) -> int:
        """As many examples as stay in cache, in whole panels of vectors."""
        return min(max(_NUMBERS_IN_CACHE // self.numbers_per_example // 64, 1), 8) * 64


def build_network(spec: RunSpec, outline: Outline, input_gradient: bool = False) -> Network:
    """Raises SpecError, naming the layer at fault, if the shapes can't work."""
    batch = min(spec.training.batch_size, outline.train_examples)
    site = Site(outline, spec.seed, batch, loc=("layers",))
    with Graph() as graph:
        x = Input(outline.shape, np.int32 if outline.vocabulary else np.float32, input_gradient)
        first_node = OneHot(x, outline.vocabulary) if outline.vocabulary else x
        lengths = Lengths(x) if len(first_node.shape) == 2 else None
        hidden, summaries = chain(spec.layers, Signal(first_node, lengths=lengths), site)
        hidden = hidden if site.per_step else summed_up(hidden, site)
        last, first = site.inside(len(spec.layers) + 1), len(graph.nodes)
        if isinstance(spec.loss, Triplet | Pair):
            head = build_one_shot_head(spec, spec.loss, hidden, last)
        else:
            head = build_head(spec, hidden, last)
    summary = summarize(last.name, Built(Signal(head.output)), graph.nodes[first:])
    summaries.append(summary.model_copy(update={"activation": head.activation}))
    return Network(graph, x, head, site.outputs | {last.name: head.output}, summaries)
