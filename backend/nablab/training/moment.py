"""A trainer's state between two steps, and carrying that state over to other settings."""

from dataclasses import asdict, dataclass
from typing import Self

from nablab.data import Dataset
from nablab.spec import RunSpec
from nablab.spec.changes import differences
from nablab.spec.optimizers import Moments, Optimizer
from nablab.training.patience import Patience
from nablab.training.trainer import Checkpoint, Trainer


@dataclass(frozen=True)
class Moment:
    """All that decides the next step. It shares no array with the trainer that it came from."""

    spec: RunSpec
    dataset: Dataset
    state: Checkpoint
    optimizer_since: int

    @classmethod
    def of(cls, trainer: Trainer) -> Self:
        return cls(trainer.spec, trainer.dataset, trainer.checkpoint(), trainer.optimizer_since)

    @property
    def step(self) -> int:
        return int(self.state["step"].item())


def differ_only_live(old: RunSpec, new: RunSpec) -> bool:
    """Whether one trainer can serve both."""
    return all(live for _, _, live in differences(old, new))


def share_memory(old: Optimizer, new: Optimizer) -> bool:
    """Whether V and S mean the same to both."""
    return old.type == new.type or (isinstance(old, Moments) and isinstance(new, Moments))


def revised(trainer: Trainer, spec: RunSpec) -> Trainer:
    """A trainer that goes on from the same step with `spec`, which has the same parameters."""
    old = trainer.spec
    if differ_only_live(old, spec):
        trainer.change(spec)
        return trainer

    state = trainer.checkpoint()
    same_optimizer = share_memory(old.optimizer, spec.optimizer)
    afresh = set() if same_optimizer else {"V", "S"}
    if old.optimizer.schedule.type != spec.optimizer.schedule.type:
        afresh |= {"drops", "since_drop"}
    if spec.training.epochs > old.training.epochs:
        afresh.add("since_best")
    if old.loss != spec.loss or (spec.training.early_stopping and not old.training.early_stopping):
        # The best cost so far was another kind of cost, or its weights weren't kept.
        afresh |= set(asdict(Patience())) - {"drops"}
        state |= {n.replace("weights/", "best/"): a for n, a in state.items() if "weights/" in n}

    heir = Trainer(
        spec, trainer.dataset, trainer.optimizer_since if same_optimizer else trainer.step
    )
    kept = {name: array for name, array in state.items() if name.split("/")[0] not in afresh}
    heir.restore(heir.checkpoint() | kept)
    return heir
