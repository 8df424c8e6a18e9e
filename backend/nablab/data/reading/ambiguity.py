"""Cells that can be read in two ways, such as 1,234 and 01/02/2024."""

from collections import Counter
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np

from nablab.data.scaling import Floats

Way = TypeVar("Way", bound=str)


@dataclass(frozen=True)
class Ambiguous(Generic[Way]):
    readings: dict[Way, Floats]  # NaN wherever a cell makes no sense that way
    unit: str = ""

    def read(self, way: Way) -> Floats:
        """A cell that makes sense only the other way is read that way."""
        values = self.readings[way]
        return np.where(np.isnan(values), np.fmax(*self.readings.values()), values)

    def read_own(self, otherwise: Way) -> Floats:
        """In the way that the cells themselves show, if they show one."""
        votes = self.votes()
        return self.read(votes.most_common(1)[0][0] if votes else otherwise)

    def votes(self) -> Counter[Way]:
        """How many cells make sense in only that way."""
        either = ~np.isnan(np.fmax(*self.readings.values()))
        fails = [int((np.isnan(values) & either).sum()) for values in self.readings.values()]
        return +Counter(dict(zip(self.readings, reversed(fails), strict=True)))

    def first_ambiguous(self) -> int | None:
        differs = np.abs(np.subtract(*self.readings.values())) > 0
        return int(differs.argmax()) if differs.any() else None
