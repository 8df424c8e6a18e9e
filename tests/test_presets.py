"""The presets that train in seconds. `python -m benchmarks.presets` trains them all."""

import pytest

from nablab.data import CATALOGUE
from nablab.presets import PRESETS, Preset
from nablab.training import Trainer, check, load_data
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


def train(preset: Preset, seed: int) -> Scores:
    """The scores on the test set, or on the validation set where there is none."""
    spec = check(preset.spec.model_copy(update={"seed": seed})).spec
    trainer = Trainer(spec, load_data(spec))
    trainer.advance(trainer.total_steps)
    scores = trainer.scores("test") or trainer.scores("validation")
    assert scores is not None
    return scores


@pytest.mark.parametrize("name", [*OFFLINE, *ON_MNIST])
def test_a_preset_keeps_its_promise(name):
    assert train(BY_ID[name], seed=0).accuracy >= BY_ID[name].accuracy


def test_every_data_set_has_a_valid_preset():
    assert len(BY_ID) == len(PRESETS)
    assert {check(preset.spec).spec.data.id for preset in PRESETS} == set(CATALOGUE)
