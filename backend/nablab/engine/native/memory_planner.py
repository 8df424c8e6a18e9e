"""Letting a tape's temporary arrays share memory.

A step that gave every value an array of its own would outgrow the processor's cache. But the tape
shows when each is first and last used, and outside that span its memory can serve another.
"""

from dataclasses import dataclass

import numpy as np

from nablab.engine.native.arguments import CACHE_LINE, Array, zeros

Span = tuple[int, int]  # an address, and a number of bytes
Pointwise = dict[int, list[Span]]  # by row: what a pointwise kernel writes, then what it reads


def span(array: Array) -> Span:
    return array.ctypes.data, array.nbytes


@dataclass(eq=False)
class Temporary:
    array: Array
    optional: bool = False  # if nothing reads it, the call that fills it can go
    first: int = -1  # rows of the tape
    last: int = -1
    offset: int = 0

    @property
    def unread(self) -> bool:
        return self.optional and self.first == self.last >= 0

    @property
    def end(self) -> int:
        return self.offset + self.array.nbytes + -self.array.nbytes % CACHE_LINE


def plan(
    temporaries: list[Temporary], addresses: Array, rows: Array, pointwise: Pointwise
) -> tuple[Array, Array]:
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
    used = [one for one in temporaries if one.first >= 0 and not one.unread]
    memory = zeros(_place(used, pointwise), np.uint8)
    offsets = np.array([one.offset for one in temporaries])
    return np.where(inside, memory.ctypes.data + offsets[owners] + within, addresses), memory


def _place(temporaries: list[Temporary], pointwise: Pointwise) -> int:
    """Give each the lowest offset that is free when it is first used. Returns the bytes needed."""
    living: list[Temporary] = []
    for one in sorted(temporaries, key=lambda one: one.first):
        living = sorted((old for old in living if old.last >= one.first), key=lambda t: t.offset)
        if spent := _overwritten(one, living, pointwise.get(one.first, [])):
            one.offset = spent.offset
            living.remove(spent)
        else:
            for old in living:
                if one.end <= old.offset:
                    break
                one.offset = max(one.offset, old.end)
        living.append(one)
    return max((one.end for one in temporaries), default=0)


def _overwritten(new: Temporary, living: list[Temporary], spans: list[Span]) -> Temporary | None:
    """The input whose place the result of a pointwise kernel can take, if this is its last use."""
    if spans[:1] != [span(new.array)]:
        return None
    dying = {span(old.array): old for old in living if old.last == new.first}
    return next((dying[x] for x in spans[1:] if x in dying and x[1] == new.array.nbytes), None)
