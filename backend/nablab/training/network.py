"""The graph that a spec describes."""

import threading
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from cachetools import LRUCache, cached

from nablab.data import Outline
from nablab.engine.graph import Graph, Input, Node, Operation, Shape, ancestors
from nablab.engine.native import Array
from nablab.engine.weights import Weights
from nablab.layers import BuildContext, Built, LayerSummary, Signal, chain
from nablab.registry import Registry
from nablab.spec import RunSpec
from nablab.spec.layers import walk
from nablab.spec.plugins import has_plugins, up_to_date
from nablab.tasks import Head, Objective, Task, task_for
from nablab.training.frozen_front import Front

_NUMBERS_IN_CACHE = 2**18
_VERY_LARGE = 2**22  # numbers for each example


@dataclass(frozen=True)
class Network:
    """It holds no numbers and never changes, so runs and threads share it."""

    graph: Graph
    task: Task
    input: Input
    head: Head
    outputs: dict[str, Node]  # each layer's, by the name in its summary; the output layer's last
    summaries: list[LayerSummary]
    window: int | None  # the most steps that it reads at once, if there is a limit

    @property
    def objectives(self) -> tuple[Objective, ...]:
        return self.head.objectives or (Objective(self.head.loss),)

    def weights(self, values: Array | None = None) -> Weights:
        """Arrays for its parameters: zeros, or a copy of `values`."""
        weights = Weights(self.graph, [objective.trains for objective in self.objectives])
        if values is not None:
            weights.values[:] = values
        return weights

    @cached_property
    def numbers_per_example(self) -> int:
        """At most how many a pass holds, forward and backward."""
        head = self.head
        used = ancestors(head.loss, head.output, *(one.loss for one in self.objectives))
        operations = sum(node.memory for node in used if isinstance(node, Operation))
        return operations + 3 * self.input.size + (head.target.size if head.target else 0)

    @cached_property
    def numbers_in_training(self) -> int:
        """Likewise where arrays share memory.

        While an operation goes backward, those before it still hold what they have kept.
        """
        if has_plugins(self.task.spec):
            return self.numbers_per_example
        kept = most = 0
        for node in self._operations:
            most = max(most, kept + node.memory)
            kept += node.kept * node.needs_gradient
        return min(most + 3 * self.input.size, self.numbers_per_example)

    def numbers_in_evaluation(self, batch: int) -> int:
        """For a whole batch, in a pass that only goes forward and whose arrays share memory."""
        if has_plugins(self.task.spec):
            return batch * self.numbers_per_example // 2 + self.scratch(batch)
        return numbers_going_forward(self._operations, batch)

    def scratch(self, batch: int, backward: bool = False, shared: bool = False) -> int:
        """Numbers that a pass needs beside those for each example."""
        needs = [
            need
            for node in self._operations
            for need in node.scratch(batch)[: 1 + (backward and node.needs_gradient)]
        ]
        return max(needs) if shared and not has_plugins(self.task.spec) else sum(needs)

    @property
    def _operations(self) -> list[Operation]:
        return [node for node in self.graph.nodes if isinstance(node, Operation)]

    @cached_property
    def front(self) -> Front:
        data = self.task.outline
        return Front.of(
            self.input, data.train_examples + data.validation_examples + data.test_examples
        )

    @property
    def evaluation_batch(self) -> int:
        """As many examples as stay in cache, in whole panels of vectors."""
        if self.numbers_per_example > _VERY_LARGE:
            return 16
        return min(max(_NUMBERS_IN_CACHE // self.numbers_per_example // 64, 1), 8) * 64


def numbers_going_forward(operations: list[Operation], batch: int) -> int:
    """Where arrays share memory, a pass that only goes forward holds one operation's at a time."""
    return max(3 * batch * op.memory // 4 + op.scratch(batch)[0] for op in operations)


def _key(
    spec: RunSpec, outline: Outline, input_gradient: bool = False, shape: Shape | None = None
) -> tuple[object, ...]:
    return spec.model_dump_json(), outline, input_gradient, shape or outline.shape, Registry.changes


@cached(LRUCache(32), _key, threading.Lock())
def build_network(
    spec: RunSpec, outline: Outline, input_gradient: bool = False, shape: Shape | None = None
) -> Network:
    """For inputs like the data's, or for sequences of another `shape`, with the same parameters.

    Raises SpecError, naming the layer at fault, if the shapes can't work.
    """
    spec = up_to_date(spec)
    task, batch = task_for(spec, outline), min(spec.training.batch_size, outline.train_examples)
    steps = outline.shape[0] if outline.vocabulary or len(outline.shape) == 2 else None
    context = BuildContext(
        spec.seed, batch, outline.padded, task.per_step, task.causal, steps, loc=("layers",)
    )
    with Graph() as graph:
        dtype = np.int32 if outline.vocabulary else np.float32
        x = Input(shape or outline.shape, dtype, input_gradient)
        context = task.layer_context(x, context)
        hidden, summaries = chain(spec.layers, task.first_signal(x, context), context)
        hidden = hidden if task.per_step else hidden.summed_up(outline.padded)
        last, first = context.inside(len(spec.layers) + 1), len(graph.nodes)
        head = task.head(hidden, last)
    summary = Built(Signal(head.output)).summary(last.name, graph.nodes[first:])
    own = summary.parameters - sum(layer.parameters for layer in head.discriminator or ())
    summaries.append(summary.model_copy(update={"activation": head.activation, "parameters": own}))
    outputs = context.outputs | {last.name: head.output}
    window = steps if any(layer.windowed for layer in walk(spec.layers)) else None
    return Network(graph, task, x, head, outputs, summaries, window)
