"""Ways to draw initial weights. All but `constant` have mean zero."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

Draw = Callable[[Generator, int, int], NDArray[np.float64]]
Variance = Callable[[int, int], float]


@dataclass(frozen=True)
class Initializer:
    """`draw(rng, units, n_in)` gives a (units, n_in) matrix, to be multiplied by √variance."""

    title: str
    description: str
    formula: str
    draw: Draw
    variance: Variance = lambda n_in, n_out: 1

    def weights(self, rng: Generator, units: int, n_in: int, n_out: int) -> NDArray[np.float64]:
        return self.draw(rng, units, n_in) * float(np.sqrt(self.variance(n_in, n_out)))


def _normal(rng: Generator, units: int, n_in: int) -> NDArray[np.float64]:
    return rng.standard_normal((units, n_in))


def _uniform(rng: Generator, units: int, n_in: int) -> NDArray[np.float64]:
    return rng.uniform(-np.sqrt(3), np.sqrt(3), (units, n_in))


def _orthogonal(rng: Generator, units: int, n_in: int) -> NDArray[np.float64]:
    q, r = np.linalg.qr(_normal(rng, max(units, n_in), min(units, n_in)))
    q = q * np.sign(np.diag(r))  # QR fixes the signs, which would bias the draw
    return np.asarray(q if units >= n_in else q.T, np.float64)


def _pair(
    name: str, title: str, description: str, formula: str, variance: Variance
) -> dict[str, Initializer]:
    formula = rf"\operatorname{{Var}}(W) = {formula}"
    return {
        f"{name}{kind}": Initializer(title.format(kind), description, formula, draw, variance)
        for kind, draw in (("normal", _normal), ("uniform", _uniform))
    }


INITIALIZERS = {
    **_pair(
        "he_",
        "He {}",
        "Keeps the variance steady through ReLU layers.",
        r"2 / n_{\text{in}}",
        lambda n_in, n_out: 2 / n_in,
    ),
    **_pair(
        "xavier_",
        "Xavier {}",
        "Balances the variance going forward with that of the gradient coming back.",
        r"2 / (n_{\text{in}} + n_{\text{out}})",
        lambda n_in, n_out: 2 / (n_in + n_out),
    ),
    **_pair(
        "lecun_",
        "LeCun {} (Xavier in many courses)",
        "Keeps the variance steady going forward. Advised for tanh.",
        r"1 / n_{\text{in}}",
        lambda n_in, n_out: 1 / n_in,
    ),
    **_pair(
        "",
        "Plain {}",
        "Ignores the layer's size: the initial scale is the standard deviation.",
        "1",
        lambda n_in, n_out: 1,
    ),
    "orthogonal": Initializer(
        "Orthogonal", "Turns its input without stretching it.", r"W^\top W = I", _orthogonal
    ),
    "zeros": Initializer(
        "Zeros",
        "Every unit starts alike, and stays alike.",
        "W = 0",
        lambda rng, units, n_in: np.zeros((units, n_in)),
    ),
    "constant": Initializer(
        "Constant",
        "Every weight is the initial scale, so the units never come to differ.",
        "W = 1",
        lambda rng, units, n_in: np.ones((units, n_in)),
    ),
}
