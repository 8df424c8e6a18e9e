"""Time a net with a user's own layer against plain NumPy: `python -m benchmarks.plugins`."""

import os

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import time
from collections.abc import Callable

import numpy as np

import nablab
from nablab.plugins import watchdog
from nablab.spec import RunSpec
from nablab.training import Trainer, check, load_data

STEPS, BATCH, RATE = 200, 32, 0.05
NETS = {"circle": 8, "mnist": 128}  # the units of the hidden layer


@nablab.layer
class MyDense:
    takes = "rows"
    units: int = 8

    def parameters(self, shape, rng):
        W = rng.normal(0, shape[0] ** -0.5, (self.units, *shape))
        return {"W": W, "b": np.zeros(self.units)}

    def forward(self, x, W, b):
        return x @ W.T + b

    def backward(self, dy, x, W, b):
        return {"x": dy @ W, "W": dy.T @ x, "b": dy.sum(0)}


def trainer(data: str, kind: str) -> Trainer:
    spec = {
        "data": {"id": data},
        "layers": [
            {"type": kind, "units": NETS[data]},
            {"type": "activation", "activation": "relu"},
        ],
        "output": {"activation": "softmax"},
        "optimizer": {"type": "sgd", "learning_rate": RATE},
        "training": {"batch_size": BATCH, "epochs": 1000, "validate_every": 10**6},
    }
    filled = check(RunSpec.model_validate(spec)).spec
    return Trainer(filled, load_data(filled))


def plain_numpy(like: Trainer) -> Callable[[], None]:
    """The same class under a hand-written loop, on inputs that are scaled already."""
    split, layer, rng = like.dataset.train, MyDense(), np.random.default_rng(0)
    rows = split.rows[:5000]
    inputs = split.inputs[rows].reshape(len(rows), -1).astype(np.float32)
    inputs, targets = (inputs - inputs.mean()) / inputs.std(), split.targets[rows].ravel()
    W1, b1, W2, b2 = (like.model().parameters[n] for n in ("1.W", "1.b", "3.W", "3.b"))

    def train() -> None:
        for _ in range(STEPS):
            batch = rng.integers(len(inputs), size=BATCH)
            x, right = inputs[batch], (np.arange(BATCH), targets[batch])
            h = np.maximum(layer.forward(x, W1, b1), 0)
            z = layer.forward(h, W2, b2)
            a = np.exp(z - z.max(1, keepdims=True))
            a /= a.sum(1, keepdims=True)
            -np.log(a[right]).mean()  # the cost, which nablab notes too
            a[right] -= 1
            top = layer.backward(a / BATCH, h, W2, b2)
            low = layer.backward(top["x"] * (h > 0), x, W1, b1)
            for w, dw in (W1, low["W"]), (b1, low["b"]), (W2, top["W"]), (b2, top["b"]):
                w -= RATE * dw

    return train


def microseconds(train: Callable[[], object]) -> float:
    """Of processor time for each step: the least of five tries."""
    times = []
    for _ in range(5):
        began = time.process_time()
        train()
        times.append(time.process_time() - began)
    return min(times) / STEPS * 1e6


def main() -> None:
    watchdog.enabled.set()  # as in a server
    print("| Data | Plain NumPy | Your layer in nablab | Built-in layer |\n|---|--:|--:|--:|")
    for data in NETS:
        own, built_in = trainer(data, "my_dense"), trainer(data, "dense")
        figures = [
            microseconds(plain_numpy(own)),
            microseconds(lambda own=own: watchdog.supervised(lambda: own.advance(STEPS))),
            microseconds(lambda built_in=built_in: built_in.advance(STEPS)),
        ]
        print(f"| `{data}` | {' | '.join(f'{figure:,.0f}' for figure in figures)} |")


if __name__ == "__main__":
    main()
