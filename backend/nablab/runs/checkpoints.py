"""Bringing a trainer back: from its run's last checkpoint, replay to the last stored step."""

import shutil
from collections.abc import Callable
from pathlib import Path

from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from nablab.data import Dataset
from nablab.runs.records import Run
from nablab.runs.store import Revision
from nablab.training import Trainer


class Checkpoints:
    """One file a run. Training is deterministic, so losing it costs only time."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._unfinished = folder / "unfinished"
        folder.mkdir(mode=0o700, exist_ok=True)
        shutil.rmtree(self._unfinished, ignore_errors=True)
        self._unfinished.mkdir(exist_ok=True)

    def save(self, run: Run, trainer: Trainer) -> None:
        """Call it only once the store has the trainer's step and every change."""
        path = self._path(run.id)
        draft = self._unfinished / path.name
        moment = {"step": str(run.step), "changes": str(len(run.changes))}
        try:
            save_file(trainer.checkpoint(), draft, metadata=moment)
        except SafetensorError as error:
            draft.unlink(missing_ok=True)
            raise OSError(str(error)) from error
        draft.replace(path)

    def delete(self, run_id: str) -> None:
        self._path(run_id).unlink(missing_ok=True)

    def rebuild(
        self,
        run: Run,
        revisions: list[Revision],
        dataset: Dataset,
        on_replay: Callable[[Trainer], None],
    ) -> Trainer:
        """A trainer with the very bits that `run` had, after the last of `revisions`."""
        trainer, changes = self._restore(run, revisions, dataset)
        if trainer.step < run.step:
            on_replay(trainer)
        for revision in revisions[changes + 1 :]:
            _replay(trainer, revision.step)
            trainer.change(revision.spec)
        _replay(trainer, run.step)
        return trainer

    def _restore(
        self, run: Run, revisions: list[Revision], dataset: Dataset
    ) -> tuple[Trainer, int]:
        """The trainer at the checkpoint, or else at the start, and how many changes it has had."""
        try:
            with safe_open(self._path(run.id), "numpy") as file:
                step, changes = (int(file.metadata()[key]) for key in ("step", "changes"))
                arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        except (FileNotFoundError, SafetensorError):
            arrays = None
        # A power cut can damage the file, or leave it ahead of the store.
        if arrays is None or step > run.step or changes >= len(revisions):
            self.delete(run.id)
            return Trainer(revisions[0].spec, dataset), 0
        trainer = Trainer(revisions[changes].spec, dataset)
        trainer.restore(arrays)
        return trainer, changes

    def _path(self, run_id: str) -> Path:
        return self._folder / f"{run_id}.safetensors"


def _replay(trainer: Trainer, until: int) -> None:
    while trainer.step < until:
        if trainer.ending is not None:
            raise RuntimeError(f"the replay ended at step {trainer.step}, short of step {until}")
        trainer.advance(min(until - trainer.step, 1_000))
