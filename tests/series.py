"""Made-up series, and the net that the page starts a forecast with."""

import math

import numpy as np


def _noise(random, t):
    return random.normal(size=len(t))


def _year(t):
    return np.sin(2 * np.pi * t / 12)


# How each is made from a generator and the steps, and whether it has seasons.
SHAPES = {
    "random walk": (lambda r, t: 100 + _noise(r, t).cumsum(), False),
    "drift": (lambda r, t: 100 + (_noise(r, t) - 0.3).cumsum(), False),
    "growth": (lambda r, t: 100 * np.exp((0.03 * _noise(r, t) + 2 / len(t)).cumsum()), False),
    "seasons": (lambda r, t: 50 + 0.3 * t + 10 * _year(t) + _noise(r, t), True),
    "growing seasons": (
        lambda r, t: np.exp(t / len(t)) * (90 + 20 * _year(t) + 2 * _noise(r, t)),
        True,
    ),
    "weeks": (lambda r, t: 0.5 * _noise(r, t).cumsum() + 20 * (t % 7 > 4) + 2 * _noise(r, t), True),
}


def starter(name, train_examples):
    """A browser test holds this to what the page makes."""
    steps = math.ceil(train_examples / 32)
    epochs = min(max(round(1_000 / steps), 3), 500)
    return {
        "data": {"id": name},
        "layers": [{"type": "gru", "units": 16}],
        "optimizer": {"type": "adam", "learning_rate": 0.01},
        "regularization": {"l2": 5},
        "training": {"batch_size": 32, "epochs": epochs, "early_stopping": 40, "validate_every": 5},
    }


def error_ratio(model, split):
    """The net's RMSE over that of repeating the last value."""
    dataset, rows = model.dataset, split.rows
    truth, outputs = dataset.targets_of(split, rows), model.classify(split.inputs, rows)[0]
    forecasts = dataset.predictions_of(split, rows, outputs)[:, 0], dataset.last_values(split, rows)
    ours, repeated = (np.linalg.norm(forecast - truth) for forecast in forecasts)
    return ours / repeated
