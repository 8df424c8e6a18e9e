"""Nets that make things, from Python."""

import gc

import numpy as np
import pandas as pd
import pytest

import nablab

CODE = {"type": "latent", "units": 2, "variational": True}
RNG = np.random.default_rng(0)


@pytest.mark.parametrize("shape", [(4,), (6, 6, 1)])
def test_an_autoencoder_needs_no_y_and_answers_in_the_units_of_x(shape, tmp_path):
    X = RNG.normal(-500, 2, (80, *shape))
    model = nablab.fit(X, layers=[8, CODE], loss={"type": "reconstruction"}, epochs=3)
    loaded = nablab.load(model.save(tmp_path / "net.safetensors"))
    assert loaded.encode(X).shape == (80, 2)
    np.testing.assert_allclose(loaded.decode(loaded.encode(X)), model.predict(X), rtol=1e-6)
    assert loaded.sample(5).shape == (5, *shape)
    assert np.abs(loaded.sample(5) + 500).max() < 20
    assert model.evaluate(X)["examples"] == 80
    del model  # and with it the examples
    gc.collect()
    with pytest.raises(ValueError, match="needs the examples"):
        loaded.evaluate(X)


def test_a_saved_diffusion_model_makes_the_class_that_is_asked_for(tmp_path):
    y = np.arange(400) % 2 == 1
    X = RNG.normal(0, 0.1, (400, 2)) + 5 * y[:, None]
    loss = {"type": "diffusion", "steps": 20, "conditional": True}
    model = nablab.fit(X, y, layers=[32, 32], loss=loss, epochs=60, learning_rate=0.01)
    loaded = nablab.load(model.save(tmp_path / "net.safetensors"))
    for label in (False, True):
        made = loaded.sample(50, seed=3, label=label)
        assert (made == model.sample(50, seed=3, label=label)).all()
        np.testing.assert_allclose(np.median(made, 0), 5 * label, atol=0.3)
    with pytest.raises(ValueError, match="Only an autoencoder"):
        model.encode(X)


@pytest.mark.parametrize("frozen", ["D", "1"])
def test_either_net_of_a_gan_can_be_frozen(frozen):
    dense = {"type": "dense", "units": 4}
    loss = {"type": "gan", "discriminator": [dense | {"frozen": frozen == "D"}]}
    held = {"frozen": frozen == "1"}
    short, longer = (
        nablab.fit("ring", layers=[dense | held], output=held, loss=loss, training={"steps": n})
        for n in (1, 5)
    )
    moved = {name for name, w in short.weights.items() if (w != longer.weights[name]).any()}
    assert {name for name in moved if "W" in name} == (
        {"1.W", "2.W", "D.2.W"} if frozen == "D" else {"D.1.W", "D.2.W"}
    )


def test_a_data_frame_needs_no_y():
    frame = pd.DataFrame({"x": RNG.normal(9, 1, 60), "label": ["a", "b", "c"] * 20})
    model = nablab.fit(frame, layers=[CODE], loss={"type": "reconstruction"}, epochs=1)
    assert model.predict(frame).shape == (60, 2)
    assert set(model.sample(9)[:, 1]) <= {"a", "b", "c"}
