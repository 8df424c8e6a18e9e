"""How much memory each kind of request takes for a run. `tests.faults.estimates` checks it."""

from dataclasses import dataclass
from typing import Self

from nablab.runs.drivers import data_bytes
from nablab.spec import RunSpec
from nablab.training import check
from nablab.training.model import probe_batch
from nablab.training.network import build_network


@dataclass(frozen=True)
class Footprint:
    """In bytes, but for the first two."""

    batch: int = 0  # examples in a training step
    outputs: int = 0  # numbers for each example
    weights: int = 0
    data: int = 0
    example: int = 0  # of a pass forward and back, in which no two arrays share memory
    look: int = 0  # putting examples through a copy of the net
    replay: int = 0  # a trainer of its own, and a look at it

    @classmethod
    def of(cls, spec: RunSpec) -> Self:
        blueprint = check(spec)
        network = build_network(blueprint.spec, blueprint.outline)
        weights, example = 4 * blueprint.parameters, 4 * network.numbers_per_example
        data = data_bytes(blueprint)
        probed = probe_batch(network)  # these only go forward
        look = weights + probed * example * 2 // 3 + 4 * network.scratch(probed)
        batch = min(spec.training.batch_size, blueprint.outline.train_examples)
        return cls(
            batch, network.head.output.size, weights, data, example, look, blueprint.memory + data
        )

    def step(self, examples: int, copies: int) -> int:
        """A replay, and beside it a step with all its values and copies of the weights."""
        return self.replay + copies * self.weights + examples * self.example
