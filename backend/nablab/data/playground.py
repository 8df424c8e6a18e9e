"""A TensorFlow Playground link as the nearest spec, with a note of each way that it differs."""

import math
from typing import Any, TypeVar
from urllib.parse import parse_qsl

from pydantic import BaseModel, ValidationError

from nablab.data.reading.table import quoted
from nablab.spec import RunSpec, SpecError

Value = TypeVar("Value")

# What the Playground takes for a setting that a link leaves out.
_DEFAULTS = {
    **{"problem": "classification", "dataset": "circle", "regDataset": "reg-plane"},
    **{"networkShape": "4,2", "activation": "tanh", "learningRate": "0.03", "batchSize": "10"},
    **{"noise": "0", "percTrainData": "50", "regularization": "none", "regularizationRate": "0"},
    **{"initZero": "false", "x": "true", "y": "true", "seed": "0"},
    **dict.fromkeys(("xSquared", "ySquared", "xTimesY", "sinX", "sinY"), "false"),
}
_PATTERNS = {"circle": "circle", "xor": "xor", "gauss": "blobs", "spiral": "spiral"}
_SURFACES = {"reg-plane": "plane", "reg-gauss": "hills"}
_FEATURES = {"x": "x", "y": "y", "xSquared": "x_squared", "ySquared": "y_squared"}
_FEATURES |= {"xTimesY": "xy", "sinX": "sin_x", "sinY": "sin_y"}
_ACTIVATIONS = {name: name for name in ("relu", "tanh", "sigmoid", "linear")}
_PENALTIES = {"none": None, "null": None, "L1": "l1", "L2": "l2"}
_FLAGS = {"true": True, "false": False}
_EPOCHS, _EPOCHS_PER_SECOND = 1_000, 60


class Translation(BaseModel):
    spec: RunSpec
    notes: list[str]


class _Link:
    def __init__(self, link: str) -> None:
        self.given = dict(parse_qsl(link.strip().rpartition("#")[2], keep_blank_values=True))
        if "playground.tensorflow.org" not in link and _DEFAULTS.keys().isdisjoint(self.given):
            raise _fault("This isn't a TensorFlow Playground link. Copy its whole address.")
        self.settings = _DEFAULTS | self.given

    def choice(self, name: str, options: dict[str, Value]) -> Value:
        if (value := self.settings[name]) not in options:
            raise _fault(f"Its {name} is {quoted(value)}, and not one of {', '.join(options)}.")
        return options[value]

    def numbers(self, name: str, lowest: float, highest: float) -> list[float]:
        try:
            values = [float(part) for part in self.settings[name].split(",") if part]
        except ValueError:
            values = [math.nan]
        if not all(lowest <= value <= highest for value in values):
            value = quoted(self.settings[name])
            raise _fault(f"Its {name} is {value}, and not from {lowest:g} to {highest:g}.")
        return values

    def number(self, name: str, lowest: float, highest: float) -> float:
        return (self.numbers(name, lowest, highest) or [float(_DEFAULTS[name])])[0]


def translate(address: str) -> Translation:
    """Raises SpecError, naming the part of the link at fault."""
    link = _Link(address)
    regression = link.choice("problem", {"classification": False, "regression": True})
    examples, trained = 1_200 if regression else 500, link.number("percTrainData", 1, 100) / 100
    features = [ours for theirs, ours in _FEATURES.items() if link.choice(theirs, _FLAGS)]
    noise = link.number("noise", 0, 100) / 100
    data = {
        "id": link.choice(*(("regDataset", _SURFACES) if regression else ("dataset", _PATTERNS))),
        "examples": examples,
        "noise": round(noise / math.sqrt(3), 3),  # the deviation of an even scatter within ±noise
        "validation": round(1 - trained, 4),
        "features": features or ["x", "y"],
    }
    init = {"init": "zeros" if link.choice("initZero", _FLAGS) else "auto"}
    layer = {"type": "dense", "activation": link.choice("activation", _ACTIVATIONS), **init}
    penalty, rate = (
        link.choice("regularization", _PENALTIES),
        link.number("regularizationRate", 0, 1e6),
    )
    batch, m = int(link.number("batchSize", 1, 1e6)), round(examples * trained)
    spec: dict[str, Any] = {
        "seed": round(link.number("seed", 0, 1e9) * 100_000),
        "data": data,
        "layers": [layer | {"units": units} for units in link.numbers("networkShape", 1, 1_000)],
        "output": init,
        "optimizer": {"type": "sgd", "learning_rate": link.number("learningRate", 0, 1e6)},
        "regularization": {penalty: round(rate * m, 10)} if penalty else {},
        "training": {
            "batch_size": batch,
            "epochs": _EPOCHS,
            "steps_per_second": _EPOCHS_PER_SECOND * math.ceil(m / batch),
        },
    }
    differences = {
        "The points are drawn afresh, from −1 to 1 instead of −6 to 6, and standardized.": True,
        "Cost is cross-entropy on a sigmoid, not squared error on a tanh.": not regression,
        "Initial weights suit each activation, instead of lying within ±0.5.": init["init"]
        == "auto",
        f"Noise of {noise:.0%} became a standard deviation of {data['noise']}.": noise,
        f"The rate of {rate:g} per weight became λ = {rate * m:g}, since the penalty here is λ/m, "
        f"with m = {m} training points.": penalty and rate,
        "No input was switched on, so x₁ and x₂ are used.": not features,
        "cos x₁ and cos x₂ are left out.": "true"
        in (link.given.get("cosX"), link.given.get("cosY")),
        "Controls that the link hides are shown.": any(
            name.endswith("_hide") and value == "true" for name, value in link.given.items()
        ),
        f"Training ends after {_EPOCHS:,} epochs. Add more to go on.": True,
    }
    try:
        run = RunSpec.model_validate(spec)
    except ValidationError as error:
        raise _fault(f"Its networkShape can't be used: {error.errors()[0]['msg']}.") from None
    return Translation(spec=run, notes=[note for note, holds in differences.items() if holds])


def _fault(message: str) -> SpecError:
    return SpecError(("link",), message)
