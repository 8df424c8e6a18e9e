"""Nets to export: some chosen, and as many random ones as are asked for."""

import random

from nablab.registry import ACTIVATIONS
from nablab.spec import RunSpec, SpecError
from nablab.spec.data import FEATURES
from nablab.training import Trainer, check, load_data


def trainer(spec, steps=4):
    filled = check(RunSpec.model_validate(spec)).spec
    made = Trainer(filled, load_data(filled))
    made.advance(steps)
    return made


def trained(spec, steps=4):
    return trainer(spec, steps).model()


def layer(kind, /, **fields):
    return {"type": kind, **fields}


def random_spec(seed, text=None):
    """Drawn until `check` accepts one, on the data that the seed picks, or on that text."""
    rng = random.Random(seed)
    data, kinds = (_sequences(text), _TOKENS) if text else _DATA[seed % len(_DATA)]
    while True:
        spec = {
            "seed": seed,
            "data": data(rng),
            "layers": _layers(rng, kinds, rng.randint(1, 4), depth=0),
            "optimizer": {"learning_rate": 0.02},
            "training": {"batch_size": 16},
        } | _head(rng, one_shot=kinds is _IMAGES and rng.random() < 0.3)
        try:
            if check(RunSpec.model_validate(spec)).parameters < 50_000:
                return spec
        except SpecError:
            pass


def _points(rng):
    name = rng.choice(["spiral", "hills", "blobs"])
    return {
        "id": name,
        "examples": 100,
        "features": rng.sample(list(FEATURES), rng.randint(1, len(FEATURES))),
        "normalize": rng.choice(["standard", "minmax", "none"]),
    } | ({"classes": 4} if name == "blobs" else {})


def _sequences(name):
    return lambda rng: {"id": name, "length": rng.randint(3, 9), "train_examples": 80}


_ROWS = ["dense", "dense", "activation", "dropout", "batch_norm", "layer_norm"]
_ATTENDING = ["positions", "attention", "transformer", "conv1d"]
_STEPS = [*_ROWS, "rnn", "gru", "gru", "lstm", "global_avg_pool", "flatten", *_ATTENDING]
_TOKENS = [*_STEPS, "embedding", "embedding"]
_IMAGES = [*_STEPS, *["conv"] * 8, *["max_pool", "avg_pool", "patches"] * 3]
_DATA = [
    (_points, _ROWS),
    (lambda rng: {"id": rng.choice(["penguins", "breast-cancer"])}, _ROWS),
    *[(lambda rng: {"id": "digits"}, _IMAGES)] * 3,
    *[(_sequences(name), _STEPS) for name in ("adding", "sunspots")],
    *[(_sequences(name), _TOKENS) for name in ("recall", "lookahead", "first-names")],
]


def _layers(rng, kinds, count, depth):
    blocks = ["residual", "parallel"] * (len(kinds) // 6 + 1) * (depth < 2)
    return [_layer(rng, rng.choice(kinds + blocks), kinds, depth) for _ in range(count)]


def _layer(rng, kind, kinds, depth):
    def inner():
        return _layers(rng, kinds, rng.randint(0, 2), depth + 1)

    units = {"units": rng.randint(1, 7)}
    activation = {"activation": rng.choice(list(ACTIVATIONS))}
    recurrent = units | {"bidirectional": rng.random() < 0.5}
    window = {
        "size": rng.randint(1, 5),
        "stride": rng.randint(1, 3),
        "padding": rng.choice(["same", "same", "valid", 1, 2]),
    }
    heads = {
        "heads": rng.randint(1, 3),
        "scale": rng.random() < 0.8,
        "rotary": rng.random() < 0.3,
        "dropout": rng.choice([0, 0, 0.2]),
    }
    match kind:
        case "positions":
            return layer(kind, kind=rng.choice(["learned", "sinusoidal"]))
        case "attention":
            return layer(kind, **heads)
        case "transformer":
            return layer(kind, **heads, **activation, ratio=rng.randint(1, 2))
        case "conv1d":
            taps = {"size": window["size"], "dilation": window["stride"]}
            return layer(kind, filters=units["units"], **taps, **activation)
        case "patches":
            return layer(kind, **units, size=rng.choice([1, 2, 4]))
        case "dense":
            return layer(kind, **units, **activation)
        case "activation":
            return layer(kind, **activation)
        case "conv":
            return layer(kind, filters=units["units"], **window, **activation)
        case "max_pool" | "avg_pool":
            return layer(kind, **window)
        case "embedding":
            return layer(kind, **units)
        case "rnn" | "lstm":
            return layer(kind, **recurrent)
        case "gru":
            return layer(kind, **recurrent, gates=rng.choice(["full", "simple"]))
        case "residual":
            return layer(kind, layers=inner(), **activation)
        case "parallel":
            return layer(kind, branches=[inner() for _ in range(rng.randint(1, 3))])
    return layer(kind)


def _head(rng, one_shot):
    output = {"activation": rng.choice(["auto", "auto", "auto", "sigmoid", "softmax", "tanh"])}
    if one_shot:
        triplet = {"type": "triplet", "mining": rng.choice(["random", "semi_hard", "hard"])}
        pair = {"type": "pair", "distance": rng.choice(["absolute", "chi_squared"])}
        return {"loss": rng.choice([triplet, pair]), "output": output | {"units": 5}}
    loss = rng.choice(["auto", "auto", "quadratic", "two_term_cross_entropy"])
    return {"loss": {"type": loss}, "output": output}
