"""Nets that nobody tuned for: one of each family, with odd batches and widths.

Between them the families have every layer but the pretrained one, which is a workload of its own,
and every task but multilabel, for which there is no built-in data set.
"""

import random
from typing import Any

Spec = dict[str, Any]
_BATCHES = 1, 12, 25
_EPOCHS = {"spiral": 200, "hills": 200, "adding": 5, "lookahead": 20, "sentiment": 15}
_IMAGES = "mnist", "fashion-mnist"


def draw(seed: int) -> list[Spec]:
    families = _Families(seed)
    drawn = [getattr(families, name)() for name in vars(_Families) if not name.startswith("_")]
    return [_finished(families, spec, _BATCHES[(seed + n) % 3]) for n, spec in enumerate(drawn)]


def _finished(rng: random.Random, spec: Spec, batch: int) -> Spec:
    data, loss = spec["data"]["id"], spec.get("loss", {}).get("type")
    optimizer, batch = rng.choice(["adam", "sgd"]), max(batch, spec.pop("least_batch", 1))
    return spec | {
        "name": f"{data}, {f'{loss}, ' if loss else ''}batch {batch}, {optimizer}:"
        f" {_words(spec['layers'])}",
        "optimizer": {"type": optimizer, "learning_rate": 0.001},
        "training": {"batch_size": batch, "epochs": _EPOCHS.get(data, 1)},
    }


def _words(part: Any) -> str:
    if isinstance(part, list):
        return f"({'; '.join(map(_words, part))})"
    if isinstance(part, dict):
        named = ("bidirectional", "dilation", "groups", "stride")
        return " ".join(f"{k} " * (k in named) + _words(v) for k, v in part.items())
    return str(part)


def _layer(kind: str, **settings: Any) -> Spec:
    return {"type": kind, **settings}


def _net(data: str, *layers: Spec, **others: Any) -> Spec:
    return {"data": {"id": data}, "layers": list(layers), **others}


class _Families(random.Random):
    """Each public method draws a net."""

    def _pick(self, *choices: Any) -> Any:
        return self.choice(choices)

    def _activation(self) -> str:
        return self._pick("tanh", "sigmoid", "relu", "leaky_relu", "elu", "gelu")

    def _dense(self, most: int = 3, **settings: Any) -> list[Spec]:
        return [
            _layer("dense", units=self._pick(30, 100), activation=self._activation()) | settings
            for _ in range(self.randint(1, most))
        ]

    def _conv(self, **settings: Any) -> Spec:
        shape = {"filters": self._pick(6, 10, 20, 30), "size": self._pick(3, 5)}
        return _layer("conv", **shape, activation=self._activation()) | settings

    def _halving(self) -> list[Spec]:
        pool = _layer(self._pick("max_pool", "avg_pool"), size=2)
        return self._pick([self._conv(stride=2)], [self._conv(), pool])

    def _recurrent(self, **settings: Any) -> Spec:
        return _layer(self._pick("rnn", "gru", "lstm"), units=self._pick(30, 100), **settings)

    def _conv1d(self) -> Spec:
        shape = {"filters": self._pick(30, 100), "size": self._pick(3, 5)}
        return _layer("conv1d", **shape, dilation=self._pick(1, 2), activation=self._activation())

    def _embedding(self) -> Spec:
        return _layer("embedding", units=self._pick(12, 30, 60))

    def _attending(self) -> list[Spec]:
        heads = self._pick(2, 3)
        block = _layer("transformer", heads=heads, ratio=self._pick(2, 4))
        alone = _layer("residual", layers=[_layer("layer_norm"), _layer("attention", heads=heads)])
        return [_layer("positions"), *self._pick([block], [block, block], [alone, block])]

    def perceptron(self) -> Spec:
        return _net(self._pick("mnist", "spiral"), *self._dense())

    def regression(self) -> Spec:
        extra = self._pick(_layer("layer_norm"), _layer("dropout", rate=0.2))
        return _net("hills", *self._dense(2), extra, *self._dense(1))

    def convolutional(self) -> Spec:
        layers = *self._halving(), *self._halving(), _layer("flatten")
        return _net(self.choice(_IMAGES), *layers, *self._dense(1))

    def blocks(self) -> Spec:
        n = self._pick(10, 20, 30)
        special = self._pick({}, {"dilation": 2}, {"groups": 2}, {"groups": n})
        body = [self._conv(filters=n, size=3, activation="linear", **special), _layer("batch_norm")]
        block = self._pick(
            _layer("residual", layers=body),
            _layer("parallel", branches=[body, [self._conv(size=1)]]),
        )
        layers = self._conv(filters=n, stride=2), block, _layer("activation", activation="relu")
        return _net(self.choice(_IMAGES), *layers, _layer("global_avg_pool"))

    def language_model(self) -> Spec:
        cells = [self._recurrent() for _ in range(self.randint(1, 2))]
        return _net("shakespeare", self._embedding(), *cells)

    def sequence_regression(self) -> Spec:
        return _net("adding", self._recurrent())

    def tagging(self) -> Spec:
        reader = self._pick(self._recurrent(bidirectional=True), self._conv1d())
        return _net("lookahead", self._embedding(), reader)

    def text_classification(self) -> Spec:
        return _net("sentiment", self._embedding(), self._conv1d(), _layer("global_avg_pool"))

    def transformer(self) -> Spec:
        return _net(self._pick("names", "sort"), self._embedding(), *self._attending())

    def vision_transformer(self) -> Spec:
        patches = _layer("patches", size=self._pick(7, 14), units=self._pick(30, 60))
        return _net(self.choice(_IMAGES), patches, *self._attending(), _layer("global_avg_pool"))

    def one_shot(self) -> Spec:
        loss = {"type": "triplet", "mining": "hard"}
        return _net("omniglot", *self._halving(), *self._halving(), loss=loss, least_batch=24)

    def autoencoder(self) -> Spec:
        n = self._pick(6, 10)
        transposed = _layer("conv_transpose", filters=n, activation=self._activation())
        larger = self._pick([transposed], [_layer("upsample", size=2), self._conv(filters=n)])
        code = _layer("latent", units=self._pick(2, 10)), *self._dense(1, units=49 * n)
        layers = *self._halving(), *code, _layer("reshape", shape=[7, 7, n]), *larger, transposed
        return _net(self.choice(_IMAGES), *layers, loss={"type": "reconstruction"})

    def gan(self) -> Spec:
        loss = {"type": "gan", "noise_size": self._pick(10, 50), "discriminator": self._dense(2)}
        return _net(self.choice(_IMAGES), *self._dense(2), loss=loss)

    def diffusion(self) -> Spec:
        loss = {"type": "diffusion", "steps": 50, "conditional": True}
        return _net(self.choice(_IMAGES), *self._dense(activation="relu"), loss=loss)
