"""Small run specs for tests."""

from typing import Any

Spec = dict[str, Any]
STEPS_PER_EPOCH = 10
ENDLESS = 10_000_000  # epochs: the most that the limit on steps allows


def small(epochs=5, *, seed=0, pace=None, histogram_every=None, **fields):
    """A net that takes microseconds a step."""
    return {
        "seed": seed,
        "data": {"id": "moons", "examples": 100, "validation": 0.2},
        "layers": [{"type": "dense", "units": 4, "activation": "tanh"}],
        "training": {
            "batch_size": 8,
            "epochs": epochs,
            "steps_per_second": pace,
            "histogram_every": histogram_every,
        },
    } | fields


def stateful(epochs, **options):
    """A net with all that a restart could lose: moments, a schedule, dropout, running means."""
    layers = [
        {"type": "dense", "units": 6, "activation": "tanh"},
        {"type": "batch_norm"},
        {"type": "dropout", "rate": 0.1},
    ]
    optimizer = {"type": "adam", "schedule": {"type": "cosine"}}
    return small(epochs, layers=layers, optimizer=optimizer, **options)


DIVERGING = {
    "data": {"id": "plane"},
    "optimizer": {"type": "sgd", "learning_rate": 1000},
    "training": {"epochs": 50},
}

# It goes on and on even in a sweep, which ignores the pace, and writes little to the disk.
PLODDING = {
    "data": {"id": "moons", "examples": 20_000},
    "layers": [{"type": "dense", "units": 32}],
    "training": {"batch_size": 20_000, "epochs": ENDLESS, "histogram_every": ENDLESS},
}
