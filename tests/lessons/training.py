"""Training lessons and challenges without a server."""

import time

from nablab.lessons import Challenge, Lesson, Ruling, Trained
from nablab.lessons.lesson import Readings
from nablab.spec import RunSpec
from nablab.spec.changes import merged
from nablab.training import Trainer, check, load_data
from nablab.training.start import StartingWeights


def train(spec: RunSpec, start: StartingWeights | None = None) -> Trained:
    """Its seconds are this thread's, so that a busy machine doesn't change them."""
    spec = check(spec).spec
    trainer = Trainer(spec, load_data(spec), start=start if spec.start else None)
    trainer.advance(1)  # which may compile
    started = time.thread_time()
    trainer.advance(trainer.total_steps)
    return Trained(trainer.model(), time.thread_time() - started)


def run_arms(lesson: Lesson, seed_set: int = 0) -> dict[str, list[Readings]]:
    seeds = lesson.seed_list(seed_set)
    start = lesson.pretraining and StartingWeights.of(train(lesson.pretraining).model)
    return {
        label: [lesson.read(train(merged(spec, {"seed": seed}), start)) for seed in seeds]
        for label, spec in lesson.specs.items()
    }


def holds_with_equal_arms(lesson: Lesson, readings: dict[str, list[Readings]]) -> bool:
    """Runs are deterministic, so an arm's readings are also those of any copy of it."""
    return any(lesson.judge(dict.fromkeys(readings, runs)).holds for runs in readings.values())


def attempt(challenge: Challenge, part: dict[str, object]) -> Ruling:
    return challenge.judge(train(merged(challenge.spec, part)))
