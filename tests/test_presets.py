"""The presets that train in seconds. `python -m benchmarks.presets` trains them all."""

import numpy as np
import pytest

from nablab.data import CATALOGUE
from nablab.engine.native import Array
from nablab.presets import PRESETS, Preset
from nablab.registry import TASKS
from nablab.tasks import Metric
from nablab.training import Trainer, check, load_data, outline_of
from nablab.training.events import Scores

BY_ID = {preset.id: preset for preset in PRESETS}
DOWNLOADED = {
    "mnist",
    "fashion-mnist",
    "cifar-10",
    "names",
    "shakespeare",
    "sentiment",
    "faces",
    "omniglot",
}
OFFLINE = [preset.id for preset in PRESETS if preset.spec.data.id not in DOWNLOADED]
ON_MNIST = [
    pytest.param(f"mnist-{n}", marks=pytest.mark.needs_data("mnist")) for n in ("softmax", "mlp")
]


def finished(preset: Preset, seed: int) -> Trainer:
    spec = check(preset.spec.model_copy(update={"seed": seed})).spec
    trainer = Trainer(spec, load_data(spec))
    trainer.advance(trainer.total_steps)
    return trainer


def train(preset: Preset, seed: int) -> Scores:
    """The scores on the test set, or on the validation set where there is none."""
    trainer = finished(preset, seed)
    scores = trainer.scores("test") or trainer.scores("validation")
    assert scores is not None
    return scores


def metric_of(preset: Preset) -> Metric:
    return TASKS[outline_of(preset.spec).task].metric


def keeps_promise(preset: Preset, scores: Scores) -> bool:
    return metric_of(preset).merit(scores.accuracy) >= metric_of(preset).merit(preset.accuracy)


@pytest.mark.parametrize("name", [*OFFLINE, *ON_MNIST])
def test_a_preset_keeps_its_promise(name):
    assert keeps_promise(BY_ID[name], train(BY_ID[name], seed=0))


def test_every_data_set_has_a_valid_preset():
    assert len(BY_ID) == len(PRESETS)
    assert {check(preset.spec).spec.data.id for preset in PRESETS} == set(CATALOGUE)


def blobs_hit(points: Array) -> tuple[float, int]:
    """The share of points within 3σ of a blob of `ring`, and how many blobs have 5% of them."""
    centres = 0.8 * np.exp(2j * np.pi * np.arange(8) / 8)
    near = abs((points @ [1, 1j])[:, None] - centres) < 3 * 0.04
    return near.any(1).mean(), int((near.mean(0) >= 0.05).sum())


@pytest.mark.parametrize("name", ["ring-gan", "ring-diffusion"])
def test_samples_of_the_ring_find_every_blob(name):
    share, blobs = blobs_hit(np.asarray(finished(BY_ID[name], seed=1).model().sample(1000).outputs))
    assert (share >= 0.9, blobs) == (True, 8)
