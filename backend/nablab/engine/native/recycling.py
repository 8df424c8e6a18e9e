"""Letting a tape's temporary arrays share memory.

A step that gave every value an array of its own would outgrow the processor's cache. But the tape
shows when each is first and last used, and outside that span its memory can serve another.
"""

from dataclasses import dataclass

import numpy as np

from nablab.engine.native.arguments import CACHE_LINE, Array, zeros


@dataclass(eq=False)
class Temporary:
    array: Array
    over: Array | None  # an input whose place it may take, if that is the input's last use
    optional: bool  # if nothing reads it, the call that fills it can go
    first: int = -1  # rows of the tape
    last: int = -1
    offset: int = 0

    @property
    def end(self) -> int:
        return self.offset + self.array.nbytes + -self.array.nbytes % CACHE_LINE


def recycle(temporaries: list[Temporary], addresses: Array, rows: Array) -> tuple[Array, Array]:
    """Given the addresses on a tape and the row of each: new ones, and the memory behind them."""
    temporaries = sorted(temporaries, key=lambda one: one.array.ctypes.data)
    starts = np.array([one.array.ctypes.data for one in temporaries])
    owners = np.searchsorted(starts, addresses, side="right") - 1
    within = addresses - starts[owners]
    sizes = np.array([one.array.nbytes for one in temporaries])
    inside = (owners >= 0) & (within < sizes[owners])
    for owner, row in zip(owners[inside].tolist(), rows[inside].tolist(), strict=True):
        one = temporaries[owner]
        one.first, one.last = row if one.first < 0 else one.first, row
    memory = zeros(_place([one for one in temporaries if one.first >= 0]), np.uint8)
    offsets = np.array([one.offset for one in temporaries])
    return np.where(inside, memory.ctypes.data + offsets[owners] + within, addresses), memory


def _place(temporaries: list[Temporary]) -> int:
    """Give each the lowest offset that is free when it is first used. Returns the bytes needed."""
    living: list[Temporary] = []
    for one in sorted(temporaries, key=lambda one: one.first):
        living = sorted((old for old in living if old.last >= one.first), key=lambda t: t.offset)
        if spent := next((old for old in living if _replaces(one, old)), None):
            one.offset = spent.offset
            living.remove(spent)
        else:
            for old in living:
                if one.end <= old.offset:
                    break
                one.offset = max(one.offset, old.end)
        living.append(one)
    return max((one.end for one in temporaries), default=0)


def _replaces(new: Temporary, old: Temporary) -> bool:
    if new.over is None or old.last != new.first:
        return False
    return (new.over.ctypes.data, new.array.nbytes) == (old.array.ctypes.data, old.array.nbytes)
