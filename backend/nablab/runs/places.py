"""Where runs train: in this process, or on the workers of a cluster."""

import os
from dataclasses import dataclass


def usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


@dataclass(frozen=True, eq=False)
class Place:
    cores: int

    @property
    def turns(self) -> int:
        """At once. Two even on one core, so that one net's long steps don't stop all others."""
        return max(2, self.cores)

    @property
    def all_turns(self) -> int:
        """There is one more for brief turns, so that no long step holds up a paced run."""
        return self.turns + 1


HERE = Place(usable_cores())
