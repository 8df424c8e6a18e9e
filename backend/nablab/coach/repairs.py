"""The changes that the coach can make to a spec."""

import math
from collections.abc import Iterator
from typing import Any

from nablab.data import Outline
from nablab.data import outline as outline_of
from nablab.layers.dense import Dense
from nablab.spec import RunSpec

Json = dict[str, Any]

_RECURRENT = ("rnn", "gru", "lstm")
_ROOMY = 32  # units
_DEEP = 6  # layers
_STEPS_FOR_POINTS, _STEPS_FOR_OTHERS = 2000, 400
_RATE = "optimizer.learning_rate"


def usual_rate(spec: RunSpec, outline: Outline) -> float:
    """A learning rate at which this optimizer does well on data of this kind."""
    large = outline.kind == "image" and math.prod(outline.shape) > 100
    if spec.optimizer.type in ("sgd", "momentum"):
        return 0.3 if outline.classes and outline.kind != "image" else 0.1
    if spec.optimizer.type == "adagrad":
        return 0.02 if large else 0.1
    return 0.002 if large else 0.01


class Repair:
    """A spec on its way to health, and what has been done to it."""

    def __init__(self, spec: RunSpec, outline: Outline, steps_per_epoch: int) -> None:
        self._spec, self._first_rate = spec.model_dump(), spec.optimizer.learning_rate
        self._outline, self._steps_per_epoch = outline, steps_per_epoch
        self.changes: list[str] = []
        self.extras: dict[str, str] = {}  # the changes that aren't the cure, by path

    @property
    def spec(self) -> RunSpec:
        return RunSpec.model_validate(self._spec)

    def scale_inputs(self) -> None:
        self._set(self._spec["data"], "Standardize the inputs", normalize="standard")

    def draw_weights_afresh(self) -> None:
        for layer in (*self._layers(), self._spec["output"]):
            if "init" in layer:
                self._set(layer, "Use automatic initial weights", init="auto", init_scale=1.0)

    def use_usual_rate(self) -> None:
        self._set_rate(self._safe_rate())

    def slow_down(self) -> None:
        rate = min(self._safe_rate(), float(f"{self._first_rate / 10:.3g}"))
        self._set_rate(rate)

    def keep_rate_sensible(self) -> None:
        """A rate that was tuned to a sick net may not suit the repaired one."""
        rate = self._spec["optimizer"]["learning_rate"]
        slowest = 0.2 if self._outline.kind == "points" else 0.08  # curves take long to bend
        if not slowest < rate / self._safe_rate() < 2.5:
            self._set_rate(
                self._safe_rate(), extra=rate == self._first_rate or _RATE in self.extras
            )

    def keep_rate_up(self, first: float, tiny: float) -> None:
        optimizer = self._spec["optimizer"]
        if optimizer["learning_rate"] < tiny:
            self._set_rate(float(f"{first:.3g}"))
        if optimizer["schedule"]["type"] != "constant":
            cosine = {"type": "cosine", "warmup_steps": optimizer["schedule"]["warmup_steps"]}
            self._set(optimizer, "Use the cosine schedule, which falls late", schedule=cosine)
        self.keep_rate_sensible()

    def use_adam(self) -> None:
        optimizer = self._spec["optimizer"]
        if optimizer["type"] not in ("adam", "adamw"):
            kept = {name: optimizer[name] for name in ("schedule", "clip_norm")}
            self._spec["optimizer"] = {"type": "adam", **kept}
            self._note("Use Adam")
            self.use_usual_rate()

    def clip(self) -> None:
        if (self._spec["optimizer"]["clip_norm"] or math.inf) > 1:
            words = self.extras["optimizer.clip_norm"] = "Clip the gradient at 1"
            self._set(self._spec["optimizer"], words, clip_norm=1.0)

    def give_time(self) -> None:
        """A run too short for even a healthy net would hide what the repair did."""
        steps = _STEPS_FOR_POINTS if self._outline.kind == "points" else _STEPS_FOR_OTHERS
        epochs, training = math.ceil(steps / self._steps_per_epoch), self._spec["training"]
        if training["epochs"] < epochs:
            words = self.extras["training.epochs"] = f"Train for {epochs:,} epochs"
            self._set(training, words, epochs=epochs)

    def add_activations(self) -> None:
        self._replace_activations("linear", "Give each hidden layer an activation")

    def replace_sigmoids(self) -> None:
        self._replace_activations("sigmoid", "Replace sigmoid with tanh, or ReLU in wide layers")

    def let_relus_leak(self) -> None:
        for layer in self._layers():
            if layer.get("activation") == "relu":
                self._set(layer, "Replace ReLU with leaky ReLU", activation="leaky_relu")

    def remember_longer(self) -> None:
        """A gate that keeps σ(bias) at each step remembers for about e^bias steps."""
        bias = float(max(round(math.log(self._outline.shape[0])), 1))
        for layer in self._layers():
            if layer["type"] in _RECURRENT:
                kind = "gru" if layer["type"] == "rnn" else layer["type"]
                words = f"Use gated cells, with a gate bias of {bias:g}"
                self._set(layer, words, type=kind, gate_bias=bias)

    def enlarge(self) -> None:
        for layer in self._layers():
            for size, least in (("units", _ROOMY), ("filters", _ROOMY // 2)):
                if layer.get(size, least) < least:
                    self._set(layer, "Widen the narrow layers", **{size: least})
        weighted = sum("init" in layer for layer in self._layers())
        if self._outline.kind in ("sequence", "text"):
            if not any(layer["type"] in _RECURRENT for layer in self._layers()):
                self._append({"type": "gru", "units": _ROOMY}, "Add a GRU")
        else:
            for _ in range((2 if self._outline.kind == "points" else 1) - weighted):
                layer = Dense(units=_ROOMY, activation="relu").model_dump()
                self._append(layer, f"Add hidden layers of {_ROOMY} ReLU units")

    def loosen(self) -> None:
        self._set(self._spec["regularization"], "Switch L1 and L2 off", l1=0.0, l2=0.0)
        if self._spec["optimizer"].get("weight_decay", 0) > 0.1:
            self._set(self._spec["optimizer"], "Lower the weight decay", weight_decay=0.01)
        for layer in self._layers():
            if layer.get("rate", 0) > 0.2:
                self._set(layer, "Lower dropout to 0.2", rate=0.2)

    def stop_early(self, patience: int) -> None:
        words = "Stop early, and keep the best weights"
        self._set(self._spec["training"], words, early_stopping=patience)

    def use_all_examples(self) -> None:
        """For about as many steps as before, as each epoch is now longer."""
        data, training = self._spec["data"], self._spec["training"]
        self._set(data, "Train on all the examples", train_examples=None)
        examples = outline_of(self.spec.data, self.spec.one_shot).train_examples
        steps = training["epochs"] * self._steps_per_epoch
        self._steps_per_epoch = math.ceil(examples / training["batch_size"])
        epochs = max(math.ceil(steps / self._steps_per_epoch), min(training["epochs"], 5))
        self._set(training, f"Train for {epochs:,} of these longer epochs", epochs=epochs)

    def penalize(self) -> None:
        l2 = max(10 * self._spec["regularization"]["l2"], 1.0)
        self._set(self._spec["regularization"], f"Set L2 to {l2:g}", l2=l2)

    def balance_classes(self) -> None:
        words = "Make all classes count alike, though that raises the validation cost"
        self._set(self._spec["training"], words, balance_classes=True)

    def mine_gently(self) -> None:
        if self._spec["loss"].get("mining") == "hard":
            self._set(self._spec["loss"], "Mine semi-hard negatives", mining="semi_hard")

    def _safe_rate(self) -> float:
        deep = sum("init" in layer for layer in self._layers()) > _DEEP
        return round(usual_rate(self.spec, self._outline) * (0.3 if deep else 1), 6)

    def _set_rate(self, rate: float, extra: bool = False) -> None:
        words = "Set the learning rate to"
        self.changes = [change for change in self.changes if not change.startswith(words)]
        self._spec["optimizer"]["learning_rate"] = rate
        self.extras.pop(_RATE, None)
        if rate != self._first_rate:
            self._note(f"{words} {rate:g}")
            if extra:
                self.extras[_RATE] = self.changes[-1]

    def _replace_activations(self, old: str, words: str) -> None:
        for layer in self._layers():
            if layer.get("activation") == old:
                narrow = layer["type"] != "conv" and layer.get("units", 0) < _ROOMY
                self._set(layer, words, activation="tanh" if narrow else "relu")

    def _layers(self) -> Iterator[Json]:
        return _nested(self._spec["layers"])

    def _append(self, layer: Json, words: str) -> None:
        self._spec["layers"].append(layer)
        self._note(words)

    def _set(self, settings: Json, words: str, **values: object) -> None:
        if any(settings.get(name) != value for name, value in values.items()):
            settings.update(values)
            self._note(words)

    def _note(self, words: str) -> None:
        if words not in self.changes:
            self.changes.append(words)


def _nested(layers: list[Json]) -> Iterator[Json]:
    for layer in layers:
        yield layer
        for inner in (layer.get("layers", []), *layer.get("branches", [])):
            yield from _nested(inner)
