"""Training a spec without a server, and recording it as the coach would see it."""

import math
from dataclasses import dataclass

import numpy as np

from nablab.coach import Record
from nablab.spec import RunSpec
from nablab.training import Trainer, check, load_data


@dataclass(frozen=True)
class Trained:
    records: list[Record]  # at evenly spaced steps, the last at the end
    cost: float
    accuracy: float


def train(spec: RunSpec, looks: int = 1, later: dict[int, RunSpec] | None = None) -> Trained:
    """`later` has the specs that the run takes up on its way, by how many looks came before."""
    spec = check(spec).spec
    trainer, revisions = Trainer(spec, load_data(spec)), [(0, spec)]
    slices, records = [], []

    def series(name: str, after: int, until: int) -> np.ndarray:
        return np.concatenate([progress.series[name] for progress in slices])[after:until]

    while not trainer.ending:
        if later and len(records) in later:
            trainer.change(check(later[len(records)]).spec)
            revisions = [*revisions, (trainer.step, trainer.spec)]
        slices.append(trainer.advance(math.ceil(trainer.total_steps / looks)))
        status = trainer.ending.status if trainer.ending else "running"
        validation = {one.step: one.cost for progress in slices for one in progress.validations}
        kept = trainer.ending.kept_step if trainer.ending else None
        records.append(Record(trainer.model(), status, revisions, series, validation, kept))
    scores = trainer.scores("validation")
    if status == "diverged" or not scores or scores.cost is None or scores.accuracy is None:
        return Trained(records, math.inf, -math.inf)
    return Trained(records, scores.cost, scores.accuracy)
