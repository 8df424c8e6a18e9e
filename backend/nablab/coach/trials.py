"""Training a spec to its end to see how it does, within a budget.

Work is counted from the spec, never timed, so the same run always gets the same answer. A unit of
work is about a nanosecond of one core.
"""

import math
import threading
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import partial

import numpy as np
from cachetools import LRUCache

from nablab.coach.causes import Code
from nablab.coach.evidence import Revisions, recall
from nablab.coach.generative import faults
from nablab.data import Outline
from nablab.plugins.watchdog import supervised
from nablab.spec import RunSpec
from nablab.spec.changes import changed, find
from nablab.spec.run import COSMETIC
from nablab.training import Model, Trainer, check, load_data
from nablab.training.network import build_network
from nablab.training.schedule import StepSchedule
from nablab.training.start import StartingWeights
from nablab.training.state import revised

BUDGET = 3e9  # for all the trials of one diagnosis
_FEWEST_TRIALS = 5  # no single one may take more than its share of so many
MOST_MEMORY = 256 << 20
_SLICE = 1e7
_PER_TRIAL, _PER_VALIDATION, _PER_STEP = 5e6, 1e5, 2e3
_PER_PARAMETER, _PER_NUMBER, _PER_PRODUCT = 0.3, 0.2, 0.015
_VECTOR = 16  # a smaller batch takes as long


@dataclass(frozen=True)
class Outcome:
    """How a net does on the validation examples, or on its training examples if it has none."""

    cost: float
    accuracy: float
    balanced_accuracy: float  # the mean of the classes' recalls; NaN unless it was asked for
    loss: object  # only costs under the same loss can be compared
    diverged: bool
    faults: tuple[Code, ...]  # of a net that makes things

    @classmethod
    def of(cls, model: Model, diverged: bool, balanced: bool) -> "Outcome":
        data = model.dataset
        split = data.validation if len(data.validation.rows) else data.train
        scores = model.scores(split)
        assert scores
        labels: list[int] = np.unique(split.targets[split.rows]).tolist() if balanced else []
        recalls = [recall(model, split, label) for label in labels]
        return cls(
            math.inf if scores.cost is None else scores.cost,
            -math.inf if scores.accuracy is None else scores.accuracy,
            sum(recalls) / len(recalls) if balanced else math.nan,
            model.spec.loss if model.spec.one_shot else type(model.network.head.loss),
            diverged,
            tuple(fault.code for fault in faults(model)),
        )


class Trials:
    """Runs trials and remembers their outcomes. Safe to use from several threads."""

    def __init__(self, budget: float = BUDGET) -> None:
        self.budget = budget
        self._outcomes: LRUCache[Hashable, Outcome] = LRUCache(4096)
        self._lock = threading.Lock()

    def outcome(
        self,
        revisions: Revisions,
        balanced: bool,
        pause: Callable[[], None],
        start: StartingWeights | None = None,
    ) -> Outcome:
        """`pause` is called before each short slice of work. It may wait, or raise to give up."""
        changes: list[tuple[int, RunSpec]] = []
        for step, spec in revisions:
            plain = changed(spec, _cosmetic_defaults(spec))
            if not changes or plain != changes[-1][1]:
                changes.append((step, plain))
        key = (
            balanced,
            start and start.digest,
            *((step, spec.model_dump_json()) for step, spec in changes),
        )
        with self._lock:
            outcome = self._outcomes.get(key)
        if outcome is None:
            outcome = _train(changes, balanced, pause, start)
            with self._lock:
                self._outcomes[key] = outcome
        return outcome


class Budget:
    """What one diagnosis may still try. A remembered trial counts like a new one."""

    def __init__(
        self,
        trials: Trials,
        balanced: bool,
        pause: Callable[[], None],
        start: StartingWeights | None,
    ) -> None:
        self._start = start
        self._trials, self._balanced, self._pause = trials, balanced, pause
        self._left, self.per_trial = trials.budget, trials.budget / _FEWEST_TRIALS

    def attempt(self, revisions: Revisions) -> Outcome | None:
        """None if it is too costly."""
        cost = work(revisions[-1][1])
        if cost > min(self._left, self.per_trial):
            return None
        self._left -= cost
        return self._trials.outcome(revisions, self._balanced, self._pause, self._start)


def _cosmetic_defaults(spec: RunSpec) -> dict[str, object]:
    return {path: found.field.default for path in COSMETIC if (found := find(spec, path))}


def work(spec: RunSpec) -> float:
    """Of a whole run. One that needs much memory is never tried."""
    blueprint = check(spec)
    if blueprint.memory > MOST_MEMORY:
        return math.inf
    return _PER_TRIAL + blueprint.total_steps * _work_per_step(spec, blueprint.outline)


def _work_per_step(spec: RunSpec, outline: Outline) -> float:
    """With its share of the validations, in which an example costs a third as much."""
    network, calendar = build_network(spec, outline), StepSchedule.of(spec, outline)
    parameters = network.graph.parameters
    # A weight is used once at each pixel, or at each step of a sequence.
    products = sum(p.size * math.prod(use.shape[:-1]) for p in parameters for use in p.consumers)
    example = _PER_NUMBER * network.numbers_per_example + _PER_PRODUCT * products
    validation = _PER_VALIDATION + network.task.validation_passes() * example / 3
    update = _PER_STEP + _PER_PARAMETER * sum(p.size for p in parameters)
    batch = max(calendar.batch_size, _VECTOR)
    return update + batch * example + validation / calendar.validate_every


def _train(
    revisions: Revisions, balanced: bool, pause: Callable[[], None], start: StartingWeights | None
) -> Outcome:
    pause()
    first = revisions[0][1]
    trainer = Trainer(first, load_data(first), start=start)
    steps = math.ceil(_SLICE / _work_per_step(first, trainer.dataset.outline))

    def advance(until: float) -> None:
        while trainer.step < until and not trainer.ending:
            supervised(partial(trainer.advance, int(min(steps, until - trainer.step))))
            pause()

    for step, spec in revisions[1:]:
        advance(step)
        trainer = revised(trainer, spec)
    advance(math.inf)
    assert trainer.ending
    return Outcome.of(trainer.model(), trainer.ending.status == "diverged", balanced)
