"""The arrays behind a graph's parameters."""

from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple, get_args

from nablab.engine.graph import Graph, Parameter, Role
from nablab.engine.native import Array, zeros
from nablab.engine.randomness import generator

_ALIGNMENT = 16  # numbers to a cache line


class Group(NamedTuple):
    """Where the parameters lie that one optimizer trains."""

    penalized: slice  # their weights, which come before their biases
    trained: slice


class Weights:
    """All parameters end to end in `values`, so that an update or a copy is one pass.

    Each group of trained parameters comes in turn, and `values[:trained]` holds them all.
    Statistics follow, then the `frozen`. A group given as None has all that can be trained.
    """

    def __init__(
        self, graph: Graph, groups: Sequence[Collection[Parameter] | None] = (None,)
    ) -> None:
        self._parameters = sorted(graph.parameters, key=lambda p: get_args(Role).index(p.role))
        self._places: dict[Parameter, slice] = {}
        self._end, self.groups = 0, list[Group]()
        for group in groups:
            own = [p for p in self._parameters if p.needs_gradient and (not group or p in group)]
            weights = self._place(p for p in own if p.role == "weights")
            biases = self._place(p for p in own if p.role != "weights")
            self.groups.append(Group(weights, slice(weights.start, biases.stop)))
        self.trained = self._end
        self._place([p for p in self._parameters if p not in self._places and not p.frozen])
        self.frozen = self._place([p for p in self._parameters if p.frozen])
        self.values = zeros(self._end)
        self.arrays = self.split(self.values)

    def _place(self, parameters: Iterable[Parameter]) -> slice:
        start = self._end
        for parameter in parameters:
            self._places[parameter] = slice(self._end, self._end + parameter.size)
            self._end += parameter.size + -parameter.size % _ALIGNMENT
        return slice(start, self._end)

    def split(self, flat: Array) -> dict[Parameter, Array]:
        """Each parameter's part of an array that is laid out like `values`, or like its start."""
        return {
            parameter: flat[place].reshape(parameter.shape)
            for parameter, place in self._places.items()
            if place.stop <= len(flat)
        }

    def initialize(self, seed: int) -> None:
        # Counting weight matrices rather than layers lets an added dropout layer change nothing.
        for index, parameter in enumerate(self._parameters):
            rng = generator(seed, "initial weights", index)
            self.arrays[parameter][...] = parameter.initial(rng)
