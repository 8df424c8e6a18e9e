"""The formulas of an update. They come from the settings' own descriptions."""

import re
from typing import Any

from nablab.engine.graph import Parameter
from nablab.spec import RunSpec
from nablab.spec.optimizers import Adam, AdamW, Moments, Optimizer
from nablab.training.state import TrainState
from nablab.views.walk.notation import Symbol

_LETTERS = {
    "beta": "β",
    "beta1": "β₁",
    "beta2": "β₂",
    "epsilon": "ε",
    "weight_decay": "d",
    "clip_norm": "c",
}


def update_formulas(spec: RunSpec, parameter: Parameter, symbol: Symbol) -> list[str]:
    how, penalized = spec.optimizer, parameter.role == "weights"
    gradient = "g = dW"
    if penalized and spec.regularization.l1:
        gradient += r" + \frac{\lambda_1}{m} \operatorname{sign} W"
    if penalized and spec.regularization.l2:
        gradient += r" + \frac{\lambda_2}{m} W"
    formulas = [gradient]
    if how.clip_norm is not None:
        formulas.append(_formula(Optimizer.model_fields["clip_norm"].json_schema_extra))
    if isinstance(how, AdamW) and penalized:
        formulas.append(r"W \leftarrow W - \alpha \, d \cdot W")
    if isinstance(how, Moments):
        correction = Moments.model_fields["bias_correction"].json_schema_extra
        formulas.append(_formula(Adam.model_config["json_schema_extra"]))
        formulas.append(_formula(correction) if how.bias_correction else r"\hat V = V, \hat S = S")
    else:
        formulas.append(_formula(how.model_config["json_schema_extra"]))
    return [re.sub("W", lambda _: symbol.tex, formula) for formula in formulas]


def settings_in_words(moment: TrainState, rate: float) -> str:
    how = moment.spec.optimizer
    settings = {"α": rate} | {
        _LETTERS[name]: x for name, x in how if name in _LETTERS and x is not None
    }
    for letter, (_, strength) in zip(("λ₁/m", "λ₂/m"), moment.spec.regularization, strict=True):
        if strength:
            settings[letter] = strength / moment.dataset.outline.train_examples
    words = [f"{letter} = {value:.6g}" for letter, value in settings.items()]
    if isinstance(how, Moments):
        words.append(f"t = {moment.step + 1 - moment.optimizer_since:,}")
    return ", ".join(words)


def _formula(extras: Any) -> str:
    return str(extras["x-formula"])
