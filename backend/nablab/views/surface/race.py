"""Several optimizers on one exact surface, from the same weights and with the same batches."""

import math
from collections.abc import Iterator, Sequence

from nablab.spec import RunSpec, SpecError
from nablab.spec.changes import merged
from nablab.spec.optimizers import AnyOptimizer
from nablab.training import Trainer, check
from nablab.training.state import TrainState
from nablab.views.errors import Unsuitable
from nablab.views.surface.landscape import Surface, surface

_MOST_EXAMPLES = 200_000_000  # that all racers together put through the model


def race(state: TrainState, optimizers: Sequence[AnyOptimizer], steps: int) -> Surface:
    """They start where the run started. None of them is a run, and nothing is kept."""
    blueprint = check(state.spec)
    if blueprint.parameters != 2:
        raise Unsuitable(
            f"A race needs a model with two parameters, and this one has {blueprint.parameters:,}."
        )
    most = _MOST_EXAMPLES // (blueprint.outline.train_examples * len(optimizers))
    if steps > most:
        raise SpecError(("steps",), f"With this much data, a race can have {most:,} steps.")
    epochs = math.ceil(steps / blueprint.steps_per_epoch)
    training = {"epochs": epochs, "early_stopping": None, "histogram_every": None}
    spec = merged(state.spec, {"training": training})
    specs = [spec.model_copy(update={"optimizer": optimizer}) for optimizer in optimizers]
    courses = [
        (str(one.optimizer.model_config["title"]), _descent(one, state, steps)) for one in specs
    ]
    raced = surface(state, courses)
    for trail in raced.trails:
        trail.escaped = trail.step[-1] < steps  # one that overflows at once just stops
    return raced


def _descent(spec: RunSpec, like: TrainState, steps: int) -> Iterator[TrainState]:
    trainer = Trainer(spec, like.dataset, start=like.start)
    yield TrainState.of(trainer)
    while trainer.step < steps and len(trainer.advance(1).cost):
        yield TrainState.of(trainer)
