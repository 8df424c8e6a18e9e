"""Bringing a trainer to any step of a run: restore the nearest checkpoint, and replay from it."""

from collections.abc import Callable
from itertools import pairwise

from nablab.data import Dataset
from nablab.runs.checkpoints import Mark
from nablab.runs.store import Revision
from nablab.training import Trainer
from nablab.training.moment import differ_only_live, revised, share_memory
from nablab.training.trainer import Checkpoint

# A run's last checkpoint up to the first mark, if it comes later than the second.
Nearest = Callable[[Mark, Mark | None], tuple[Mark, Checkpoint] | None]


class Replay:
    """It keeps its trainer, so that seeking again builds nothing, and going forward goes on."""

    def __init__(self, dataset: Dataset, nearest: Nearest) -> None:
        self._dataset, self._nearest = dataset, nearest
        self._last: tuple[Trainer, Mark] | None = None

    def seek(
        self,
        step: int,
        revisions: list[Revision],
        on_replay: Callable[[int], None] = lambda _: None,
    ) -> Trainer:
        """A trainer with the very bits that the run had, set as it was for its next step."""
        revisions = [revision for revision in revisions if revision.step <= step]
        end = Mark(step, len(revisions) - 1)
        trainer, changes = self._start(end, revisions)
        for revision in revisions[changes + 1 :]:
            _replay(trainer, revision.step, on_replay)
            trainer = revised(trainer, revision.spec)
        _replay(trainer, step, on_replay)
        self._last = trainer, end
        return trainer

    def _start(self, end: Mark, revisions: list[Revision]) -> tuple[Trainer, int]:
        """A trainer as near before `end` as there is, and how many changes it has had."""
        trainer, here = self._last or (None, None)
        self._last = None  # if seeking fails, nothing says where the trainer is
        if here and not here.within(end):
            here = None
        if not (found := self._nearest(end, here)):
            if trainer and here:
                return trainer, here.changes
            return Trainer(revisions[0].spec, self._dataset), 0

        (_, changes), checkpoint = found
        spec, since = revisions[changes].spec, _optimizer_since(revisions[: changes + 1])
        if trainer and trainer.optimizer_since == since and differ_only_live(trainer.spec, spec):
            trainer.change(spec)
        else:
            trainer = Trainer(spec, self._dataset, since)
        trainer.restore(checkpoint)
        return trainer, changes


def _optimizer_since(revisions: list[Revision]) -> int:
    swaps = (
        new.step
        for old, new in pairwise(revisions)
        if not share_memory(old.spec.optimizer, new.spec.optimizer)
    )
    return max(swaps, default=0)


def _replay(trainer: Trainer, until: int, on_replay: Callable[[int], None]) -> None:
    while trainer.step < until:
        if trainer.ending is not None:
            raise RuntimeError(f"the replay ended at step {trainer.step}, short of step {until}")
        on_replay(trainer.step)
        trainer.advance(min(until - trainer.step, 1_000))
