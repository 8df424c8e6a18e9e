"""The changes that the coach can make to a spec. Each moves a setting towards the usual."""

import math
from collections.abc import Iterator
from typing import Any

from nablab import data
from nablab.data import Outline
from nablab.registry import LAYERS, TASKS
from nablab.spec import RunSpec

Json = dict[str, Any]

ROOMY = {"units": 32, "filters": 16}
USUAL_BATCH = 32
_DEEP = 6  # layers


def usual_rate(spec: RunSpec, outline: Outline) -> float:
    """A learning rate at which this optimizer does well on such data, in a net so deep."""
    large = outline.kind == "image" and math.prod(outline.shape) > 100
    if spec.optimizer.type in ("sgd", "momentum"):
        rate = 0.3 if outline.classes and outline.kind != "image" else 0.1
    elif spec.optimizer.type == "adagrad":
        rate = 0.02 if large else 0.1
    else:
        rate = 0.002 if large else 0.01
    depth = sum("init" in layer for _, layer in named_layers(spec.model_dump()["layers"]))
    return rate * (0.3 if depth > _DEEP else 1)


def usual_steps(outline: Outline) -> int:
    """Enough for a healthy net. Curves in the plane take long to bend."""
    return 2500 if outline.kind == "points" else 1000


def named_layers(layers: list[Json], prefix: str = "") -> Iterator[tuple[str, Json]]:
    """Each hidden layer's settings under the name on its card, those within blocks too."""
    for place, layer in enumerate(layers, 1):
        yield f"{prefix}{place}", layer
        branches = layer.get("branches", [layer.get("layers", [])])
        yield from named_layers([one for b in branches for one in b], f"{prefix}{place}.")


def is_recurrent(layer: Json) -> bool:
    return bool(LAYERS[layer["type"]].recurrent)


def width(layer: Json) -> float:
    """As a share of a roomy layer's. One with no width of its own never narrows the net."""
    return float(min((layer[n] / ROOMY[n] for n in ROOMY if n in layer), default=math.inf))


class Repair:
    """A spec on its way to health, and what has been done to it."""

    def __init__(self, spec: RunSpec, outline: Outline) -> None:
        self._spec, self._outline = spec.model_dump(), outline
        self.changes: dict[str, str] = {}  # in words, by the path of what they change

    @property
    def spec(self) -> RunSpec:
        return RunSpec.model_validate(self._spec)

    def start_again(self) -> None:
        self.changes["start"] = "Start again, with the settings that the run has now"

    def scale_inputs(self) -> None:
        self._set("data.normalize", "standard", "Standardize the inputs")

    def add_features(self, features: tuple[str, ...]) -> None:
        shown = (*self._spec["data"]["features"], *features)
        self._set("data.features", shown, f"Add {' and '.join(features)} to the features")

    def use_all_examples(self) -> None:
        """For no more steps than it needs, as each epoch is now longer."""
        steps = max(self._steps(), usual_steps(self._outline))
        self._set("data.train_examples", None, "Train on all the examples")
        self._outline = data.outline(self.spec.data, self.spec.one_shot)
        self.train_at_most(steps)

    def use_automatic_output(self) -> None:
        if not self.spec.one_shot:
            self._set("output.activation", "auto", "Use the automatic output activation")
            self._set("loss", {"type": "auto"}, "Use the automatic cost")

    def draw_weights_afresh(self) -> None:
        for layer in (*self._layers(), self._spec["output"]):
            if "init" in layer:
                usual = {"init": "auto", "init_scale": 1.0}
                self._update(layer, "init", "Use automatic initial weights", **usual)

    def drop_penalty(self, name: str) -> None:
        self._set(f"regularization.{name}", 0.0, f"Switch {name.upper()} off")

    def penalize(self, times: float = 1) -> None:
        l2 = times * max(10 * self._spec["regularization"]["l2"], 1.0)
        self._set("regularization.l2", l2, f"Set L2 to {l2:g}")

    def lower_weight_decay(self) -> None:
        if self._spec["optimizer"].get("weight_decay", 0) > 0.01:
            self._set("optimizer.weight_decay", 0.01, "Lower the weight decay to 0.01")

    def lower_dropout(self) -> None:
        for layer in self._layers():
            if layer.get("rate", 0) > 0.2:
                self._update(layer, "rate", "Lower dropout to 0.1", rate=0.1)

    def drop_augmentation(self) -> None:
        plain = RunSpec.model_fields["augmentation"].default.model_dump()
        self._set("augmentation", plain, "Switch augmentation off")

    def use_adam(self) -> None:
        optimizer = self._spec["optimizer"]
        if optimizer["type"] not in ("adam", "adamw"):
            kept = {name: optimizer[name] for name in ("learning_rate", "schedule", "clip_norm")}
            self._set("optimizer", {"type": "adam", **kept}, "Use Adam")
            self.set_rate()

    def reset_optimizer_setting(self, name: str) -> None:
        if field := type(self.spec.optimizer).model_fields.get(name):
            words = f"Put “{field.title}” back to its default"
            self._set(f"optimizer.{name}", field.default, words)

    def set_rate(self, times_usual: float = 1) -> None:
        rate = float(f"{times_usual * usual_rate(self.spec, self._outline):.2g}")
        self._set("optimizer.learning_rate", rate, f"Set the learning rate to {rate:g}")

    def use_cosine(self) -> None:
        cosine = {"type": "cosine", "warmup_steps": self._schedule["warmup_steps"]}
        self._set("optimizer.schedule", cosine, "Use the cosine schedule, which falls late")

    def drop_warmup(self) -> None:
        self._set("optimizer.schedule.warmup_steps", 0, "Do without the warm-up")

    def use_usual_batches(self) -> None:
        self._set("training.batch_size", USUAL_BATCH, f"Use batches of {USUAL_BATCH}")

    def train_at_least(self, steps: int) -> None:
        if self._steps() < steps:
            self._train_for(steps)

    def train_at_most(self, steps: int) -> None:
        if self._steps() > steps:
            self._train_for(steps)

    def stop_early(self, patience: int | None) -> None:
        words = "Stop early, and keep the best weights" if patience else "Switch early stopping off"
        self._set("training.early_stopping", patience, words)

    def balance_classes(self) -> None:
        words = "Make all classes count alike, though that raises the validation cost"
        self._set("training.balance_classes", True, words)

    def mine_gently(self) -> None:
        if "mining" in self._spec["loss"]:
            self._set("loss.mining", "semi_hard", "Mine semi-hard negatives")

    def set_beta(self, beta: float) -> None:
        for layer in self._layers():
            if layer.get("variational"):
                self._update(layer, "beta", f"Lower β to {beta:g}", beta=beta)

    def narrow_code(self, units: int) -> None:
        layers = self._spec["layers"]
        if code := next((layer for layer in layers if "variational" in layer), None):
            self._update(code, "code", f"Narrow the code to {units} numbers", units=units)
        else:
            layers.insert(math.ceil(len(layers) / 2), {"type": "latent", "units": units})
            self.changes["layers"] = f"Add a latent layer of {units} units"

    def steady_the_contest(self) -> None:
        """Each net's goal moves as the other learns, so momentum and long steps overshoot it."""
        self.use_adam()
        rate = 0.001 if self._outline.kind == "image" else 0.003
        if not rate / 3 <= self._spec["optimizer"]["learning_rate"] <= 2 * rate:
            self._set("optimizer.learning_rate", rate, f"Set the learning rate to {rate:g}")
        if self._spec["optimizer"]["beta1"] > 0.5:
            self._set("optimizer.beta1", 0.5, "Lower Adam’s β₁ to 0.5")

    def use_usual_noise(self) -> None:
        usual = min(math.prod(self._outline.shape), 16)
        if self._spec["loss"]["noise_size"] < usual or self._outline.kind == "points":
            self._set("loss.noise_size", usual, f"Give the generator {usual} random numbers")

    def strengthen_generator(self) -> None:
        """Only one of dense layers is rebuilt, and only if it is small or saturates."""
        layers = self._spec["layers"]
        if any(layer["type"] != "dense" for layer in layers):
            return
        units, depth = (128, 2) if self._outline.kind == "image" else (48, 3)
        weak = (one["units"] < units / 2 or "relu" not in one["activation"] for one in layers)
        if len(layers) < depth or any(weak):
            words = f"Give the generator {depth} ReLU layers of {units} units"
            self._set(
                "layers", [{"type": "dense", "units": units, "activation": "relu"}] * depth, words
            )

    def set_activation(self, names: list[str], activation: str, title: str) -> None:
        for name, layer in named_layers(self._spec["layers"]):
            if name in names:
                words = f"Use {title} in {listed(names)}"
                self._update(layer, f"{names[0]}.activation", words, activation=activation)

    def remember_longer(self) -> None:
        """A gate that keeps σ(bias) at each step remembers for about e^bias steps."""
        bias = float(max(round(math.log(self._outline.shape[0])), 1))
        for layer in filter(is_recurrent, self._layers()):
            if "gate_bias" not in layer:
                words = f"Use a GRU, with a gate bias of {bias:g}"
                self._update(layer, "type", words, type="gru", gate_bias=bias)
            else:
                self._update(layer, "gate_bias", f"Set the gate bias to {bias:g}", gate_bias=bias)

    def read_both_ways(self) -> None:
        for layer in self._layers():
            if "bidirectional" in layer:
                self._update(layer, "bidirectional", "Read in both directions", bidirectional=True)

    def mask_later_steps(self) -> None:
        for layer in self._layers():
            if layer.get("causal") is False:
                self._update(layer, "causal", "Put “Causal” back to automatic", causal="auto")

    def widen(self, names: list[str]) -> None:
        for name, layer in named_layers(self._spec["layers"]):
            for size in ROOMY.keys() & layer.keys() if name in names else ():
                words = f"Widen layer {name} to {ROOMY[size]} {size}"
                self._update(layer, f"{name}.{size}", words, **{size: ROOMY[size]})

    def deepen(self) -> None:
        units = ROOMY["units"]
        if self._outline.kind in ("sequence", "text"):
            reading = any(is_recurrent(one) or "causal" in one for one in self._layers())
            wanted = 0 if reading else 1
            layer, words = {"type": "gru", "units": units}, "a GRU"
            if (task := TASKS[self._outline.task]).per_step and not task.causal:
                layer, words = layer | {"bidirectional": True}, "a bidirectional GRU"
        else:
            weighted = sum("init" in layer for layer in self._layers())
            wanted = (2 if self._outline.kind == "points" else 1) - weighted
            layer = {"type": "dense", "units": units, "activation": "relu"}
            words = "two hidden ReLU layers" if wanted == 2 else "a hidden ReLU layer"
        if wanted > 0:
            self._spec["layers"] += [dict(layer) for _ in range(wanted)]
            self.changes["layers"] = f"Add {words} of {units} units"

    @property
    def _schedule(self) -> Json:
        schedule: Json = self._spec["optimizer"]["schedule"]
        return schedule

    def _steps_per_epoch(self) -> int:
        return math.ceil(self._outline.train_examples / int(self._spec["training"]["batch_size"]))

    def _steps(self) -> int:
        training = self._spec["training"]
        return int(training["steps"] or training["epochs"] * self._steps_per_epoch())

    def _train_for(self, steps: int) -> None:
        if self._spec["training"]["steps"]:
            self._set("training.steps", steps, f"Train for {steps:,} steps")
            return
        epochs = math.ceil(steps / self._steps_per_epoch())
        self._set("training.epochs", epochs, f"Train for {epochs:,} epoch{'s' * (epochs > 1)}")

    def _layers(self) -> list[Json]:
        return [layer for _, layer in named_layers(self._spec["layers"])]

    def _set(self, path: str, value: object, words: str) -> None:
        *groups, name = path.split(".")
        settings = self._spec
        for group in groups:
            settings = settings[group]
        if settings[name] != value:
            settings[name], self.changes[path] = value, words

    def _update(self, layer: Json, what: str, words: str, **values: object) -> None:
        if any(layer.get(name) != value for name, value in values.items()):
            layer.update(values)
            self.changes[f"layers.{what}"] = words


def listed(names: list[str]) -> str:
    if len(names) == 1:
        return f"layer {names[0]}"
    if len(names) > 4:
        return f"{len(names)} layers"
    return f"layers {', '.join(names[:-1])} and {names[-1]}"
