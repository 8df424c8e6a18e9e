"""How many examples a picture may put through a net."""

import math
from enum import IntEnum

from nablab.engine.ops.sequences import Embed
from nablab.training.network import Network

_FEWEST = 64  # one evaluation batch, which `check` has found room for
_MOST_KEPT = 2**23
_COST_OF_A_NUMBER = 8  # in multiply-adds: activations and copies are slower than products


class Budget(IntEnum):
    """In multiply-adds. A core does some tens of thousands of millions a second."""

    LIVE = 400_000_000  # while the net trains
    FULL = 200_000_000_000  # once it has halted


def affordable(network: Network, budget: Budget, kept: int) -> int:
    """`kept` is how many numbers are held on to for each example."""
    work = _COST_OF_A_NUMBER * network.numbers_per_example
    for parameter in network.graph.parameters:
        user = next(iter(parameter.consumers), None)  # a fact of the data may have none
        if user and not isinstance(user, Embed):  # it is used again at every pixel or step
            work += parameter.size * math.prod(user.shape[:-1])
    return max(_FEWEST, min(budget // work, _MOST_KEPT // kept))
