"""The arrays behind a graph's parameters."""

from typing import get_args

from nablab.engine.graph import Graph, Parameter, Role
from nablab.engine.native import Array, zeros
from nablab.engine.randomness import generator

_ALIGNMENT = 16  # numbers to a cache line


class Weights:
    """All parameters end to end in `values`, so that an update or a copy is one pass.

    The weights come first, then the biases, then the statistics. So `values[:penalized]` is what
    regularization sees, and `values[:trained]` is what an optimizer changes.
    """

    def __init__(self, graph: Graph) -> None:
        self._places: dict[Parameter, slice] = {}
        ends, end = [], 0
        for role in get_args(Role):
            for parameter in graph.parameters:
                if parameter.role == role:
                    self._places[parameter] = slice(end, end + parameter.size)
                    end += parameter.size + -parameter.size % _ALIGNMENT
            ends.append(end)
        self.penalized, self.trained, size = ends
        self.values = zeros(size)
        self.arrays = self.split(self.values)

    def split(self, flat: Array) -> dict[Parameter, Array]:
        """Each parameter's part of an array that is laid out like `values`, or like its start."""
        return {
            parameter: flat[place].reshape(parameter.shape)
            for parameter, place in self._places.items()
            if place.stop <= len(flat)
        }

    def initialize(self, seed: int) -> None:
        # Counting weight matrices rather than layers lets an added dropout layer change nothing.
        for index, (parameter, array) in enumerate(self.arrays.items()):
            array[...] = parameter.initial(generator(seed, "initial weights", index))
