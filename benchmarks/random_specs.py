"""Nets that nobody tuned for: odd batches and widths, strides, tanh, sigmoid, plain RNNs."""

import random
from typing import Any

Spec = dict[str, Any]


def draw(seed: int, count: int = 12) -> list[Spec]:
    rng = random.Random(seed)
    families = (_dense, _convolutional, _recurrent)
    return [_spec(rng, *families[n % 3](rng), (1, 12, 25)[(n + n // 3) % 3]) for n in range(count)]


def _spec(rng: random.Random, data: Spec, layers: list[Spec], batch: int) -> Spec:
    optimizer = rng.choice(["adam", "sgd"])
    words = [" ".join(str(v) for k, v in one.items() if k != "padding") for one in layers]
    return {
        "name": f"{data['id']}, batch {batch}, {optimizer}: {'; '.join(words)}",
        "data": data,
        "layers": layers,
        "optimizer": {"type": optimizer, "learning_rate": 0.001},
        "training": {"batch_size": batch, "epochs": 200 if data["id"] == "spiral" else 1},
    }


def _activation(rng: random.Random) -> str:
    return rng.choice(["tanh", "sigmoid", "relu"])


def _dense(rng: random.Random) -> tuple[Spec, list[Spec]]:
    return {"id": rng.choice(["mnist", "spiral"])}, [
        {"type": "dense", "units": rng.choice([30, 100]), "activation": _activation(rng)}
        for _ in range(rng.randint(1, 3))
    ]


def _convolutional(rng: random.Random) -> tuple[Spec, list[Spec]]:
    layers: list[Spec] = []
    for _ in range(2):
        stride, filters = rng.choice([1, 2]), rng.choice([6, 10, 20, 30])
        shape = {"filters": filters, "size": rng.choice([3, 5]), "stride": stride}
        layers.append({"type": "conv", **shape, "padding": "same", "activation": _activation(rng)})
        layers += [{"type": "max_pool", "size": 2}] * (stride == 1)
    return {"id": "fashion-mnist"}, layers


def _recurrent(rng: random.Random) -> tuple[Spec, list[Spec]]:
    kind = rng.choice(["rnn", "rnn", "gru", "lstm"])
    return {"id": "shakespeare", "length": rng.choice([20, 50])}, [
        {"type": "embedding", "units": rng.choice([10, 30])},
        *({"type": kind, "units": rng.choice([30, 100])} for _ in range(rng.randint(1, 2))),
    ]
