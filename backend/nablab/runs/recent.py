"""The last few things that a run has stored, so that viewers who keep up needn't read them back."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from nablab.runs.saved import Saved, Scored

_MOST_SAVES = 8
_MOST_BYTES = 1 << 20


@dataclass(frozen=True)
class Recent:
    """It reads like the store, for the steps after `since`."""

    since: int
    saves: tuple[Saved, ...] = ()

    def then(self, saved: Saved) -> "Recent":
        since, saves = self.since, (*self.saves, saved)
        while len(saves) > _MOST_SAVES or sum(one.size for one in saves) > _MOST_BYTES:
            since, saves = saves[0].step, saves[1:]
        return Recent(since, saves)

    def metrics(self, run_id: str, after: int, until: int) -> NDArray[np.float32]:
        saves = [saved for saved in self.saves if saved.step > after]
        table = np.concatenate([saved.metrics for saved in saves])
        start = saves[-1].step - len(table)
        return table[after - start : until - start]

    def validations(self, run_id: str, after: int, until: int) -> list[Scored]:
        rows = (row for saved in self.saves if saved.step > after for row in saved.validations)
        return [row for row in rows if after < row[0] <= until]

    def histogram_steps(self, run_id: str, after: int, until: int) -> list[int]:
        steps = {step for saved in self.saves for step in saved.histograms}
        return sorted(step for step in steps if after < step <= until)

    def histogram_tensors(self, run_id: str, step: int) -> bytes | None:
        return next((one.histograms[step] for one in self.saves if step in one.histograms), None)
