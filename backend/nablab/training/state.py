"""A trainer's state between two steps: probing its next step, or going on with other settings."""

from dataclasses import asdict, dataclass
from typing import Self

import numpy as np

from nablab import work
from nablab.data import Dataset
from nablab.engine.graph import Node
from nablab.engine.native import Array, Tape, noting, zeros
from nablab.engine.weights import Weights
from nablab.spec import RunSpec
from nablab.spec.changes import differences
from nablab.spec.layers import is_frozen, walk
from nablab.spec.optimizers import Moments
from nablab.training.data_loader import DataLoader
from nablab.training.early_stopping import EarlyStopping
from nablab.training.network import build_network
from nablab.training.schedule import StepSchedule
from nablab.training.start import StartingWeights
from nablab.training.step import Step, Update
from nablab.training.trainer import Checkpoint, Trainer


@dataclass(frozen=True)
class TrainState:
    """All that decides the next step. It shares no array with the trainer that it came from."""

    spec: RunSpec
    dataset: Dataset
    checkpoint: Checkpoint
    optimizer_since: int
    start: StartingWeights | None = None

    @classmethod
    def of(cls, trainer: Trainer) -> Self:
        whole = trainer.checkpoint(whole=True)
        return cls(trainer.spec, trainer.dataset, whole, trainer.optimizer_since, trainer.start)

    @property
    def step(self) -> int:
        return int(self.checkpoint["step"].item())

    def laid_out(self, weights: Weights, group: str = "weights") -> Array:
        """Its weights, or its V or S, in one array like `weights.values`."""
        flat = zeros(len(weights.values))
        for parameter, array in weights.split(flat).items():
            array[...] = self.checkpoint.get(f"{group}/{parameter.name}", 0)
        return flat


class ProbeStep(Step):
    """A run's next step, on arrays of its own, in parts that can be looked at in between."""

    def __init__(self, state: TrainState) -> None:
        spec, outline, split = state.spec, state.dataset.outline, state.dataset.train
        network, schedule = build_network(spec, outline), StepSchedule.of(spec, outline)
        self.weights = weights = network.weights()
        weights.values[:] = state.laid_out(weights)
        self.update = update = Update(spec.optimizer, weights, state.optimizer_since)
        for name in _optimizer_memory(state.checkpoint):
            update.memory[name] = state.laid_out(weights, name)[: weights.trained]
        update.regularize(spec.regularization, outline.train_examples)
        done, drops = np.array([state.step], np.int64), state.checkpoint["drops"].item()
        update.rate[:] = schedule.learning_rates(spec.optimizer, done, drops)
        batches = network.task.sampler(split, schedule.batch_size, training=True)
        size = int(batches.sizes[state.step % len(batches.sizes)])
        loader = DataLoader(spec, state.dataset, network)
        self._forward = Tape()
        with noting(self._forward.transposes):
            super().__init__(loader, split, batches, size, weights, update, done)
        with self._forward:
            self.run.forward(network.head.loss, *(one.loss for one in network.objectives))

    def forward(self) -> None:
        """It can be repeated, after changing `weights`."""
        work.proceed()
        self._forward.replay()
        self._transposes = dict(self._forward.transposes)

    def compute(self, node: Node) -> None:
        """Go on from `forward`, to a node that it left out or that an update has changed."""
        with noting(self._transposes):
            self.run.forward(node)

    def backward(self, group: int = 0) -> None:
        with noting(self._transposes):
            super().backward(group)

    def cost(self, shares: Array, loss: Node | None = None) -> float:
        """The run's losses in the last forward pass, or others, weighed and summed in float64."""
        return float((self.run[loss or self.network.head.loss] * shares.astype(float)).sum())


def _optimizer_memory(checkpoint: Checkpoint) -> set[str]:
    return {name.partition("/")[0] for name in checkpoint if "/" in name} - {"weights", "best"}


def differ_only_live(old: RunSpec, new: RunSpec) -> bool:
    """Whether one trainer can serve both."""
    return all(live for _, _, live in differences(old, new))


def share_memory(old: RunSpec, new: RunSpec) -> bool:
    """Whether V and S mean the same to both, and cover the same parameters."""
    one, other = old.optimizer, new.optimizer
    alike = one.type == other.type or (isinstance(one, Moments) and isinstance(other, Moments))
    return alike and _padlocks(old) == _padlocks(new)


def _padlocks(spec: RunSpec) -> list[bool]:
    return [is_frozen(layer) for layer in (*walk(spec.layers + spec.loss.inner()), spec.output)]


def revised(trainer: Trainer, spec: RunSpec) -> Trainer:
    """A trainer that goes on from the same step with `spec`, which has the same parameters."""
    old = trainer.spec
    if differ_only_live(old, spec):
        trainer.change(spec)
        return trainer

    state = trainer.checkpoint(whole=True)
    same_optimizer = share_memory(old, spec)
    afresh = set() if same_optimizer else _optimizer_memory(state)
    if old.optimizer.schedule.type != spec.optimizer.schedule.type:
        afresh |= {"drops", "since_drop"}
    if (
        spec.training.epochs > old.training.epochs
        or (spec.training.steps or 0) > trainer.total_steps
    ):
        afresh.add("since_best")
    newly_watched = spec.training.early_stopping and not old.training.early_stopping
    if old.loss != spec.loss or newly_watched or _padlocks(old) != _padlocks(spec):
        # The best cost so far was of another kind, or its weights weren't kept or can't return.
        afresh |= set(asdict(EarlyStopping())) - {"drops"}
        state |= {n.replace("weights/", "best/"): a for n, a in state.items() if "weights/" in n}

    since = trainer.optimizer_since if same_optimizer else trainer.step
    heir = Trainer(spec, trainer.dataset, since, trainer.start)
    kept = {name: array for name, array in state.items() if name.split("/")[0] not in afresh}
    heir.restore(heir.checkpoint() | kept)
    return heir
