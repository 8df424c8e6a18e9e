"""The update rules, and what is done to the gradient before them.

Each works on all parameters at once: w is their values, g their gradient, and v and s the
optimizer's memory. What can change during a run, such as the rate α, comes in an array of one.
"""

import numpy as np

from nablab.engine.native import Flat, Indices, Part, inline, kernel


@inline
def _average(beta: float, before: float, now: float) -> float:
    """A moving average. It is cut off near zero, where arithmetic would turn very slow."""
    after = beta * before + (1.0 - beta) * now
    return 0.0 if abs(after) < 1e-35 else after


@kernel
def sgd(part: Part, w: Flat, g: Flat, rate: Flat) -> None:
    alpha = rate[0]
    for i in part:
        w[i] -= alpha * g[i]


@kernel
def momentum(part: Part, w: Flat, g: Flat, v: Flat, rate: Flat, beta: float) -> None:
    alpha = rate[0]
    for i in part:
        v[i] = _average(beta, v[i], g[i])
        w[i] -= alpha * v[i]


@kernel
def adagrad(part: Part, w: Flat, g: Flat, s: Flat, rate: Flat, epsilon: float) -> None:
    """Duchi, Hazan and Singer 2011."""
    alpha = rate[0]
    for i in part:
        s[i] += g[i] * g[i] if abs(g[i]) > 1e-18 else 0.0
        w[i] -= alpha * g[i] / (np.sqrt(s[i]) + epsilon)


@kernel
def rmsprop(part: Part, w: Flat, g: Flat, s: Flat, rate: Flat, beta: float, epsilon: float) -> None:
    """Tieleman and Hinton 2012."""
    alpha = rate[0]
    for i in part:
        s[i] = _average(beta, s[i], g[i] * g[i])
        w[i] -= alpha * g[i] / (np.sqrt(s[i]) + epsilon)


@kernel
def adam(
    part: Part,
    w: Flat,
    g: Flat,
    v: Flat,
    s: Flat,
    rate: Flat,
    steps_done: Indices,
    since: int,
    beta1: float,
    beta2: float,
    epsilon: float,
    bias_correction: bool,
) -> None:
    """Kingma and Ba 2015. Bias correction counts `since` the step at which v and s were zero."""
    t = np.float64(steps_done[0] - since + 1)
    # Dividing in float64 keeps the compiler from moving that division into the loop.
    alpha = np.float32(rate[0] / (1.0 - beta1**t) if bias_correction else rate[0])
    unbias = np.float32(1.0 / np.sqrt(1.0 - beta2**t) if bias_correction else 1.0)
    for i in part:
        v[i] = _average(beta1, v[i], g[i])
        s[i] = _average(beta2, s[i], g[i] * g[i])
        w[i] -= alpha * v[i] / (np.sqrt(s[i]) * unbias + epsilon)


@kernel
def decay(part: Part, w: Flat, rate: Flat, weight_decay: float) -> None:
    """What AdamW adds to Adam (Loshchilov and Hutter 2019)."""
    shrink = rate[0] * weight_decay
    for i in part:
        w[i] -= shrink * w[i]


@kernel
def penalize(penalty: Flat, g: Flat, w: Flat, strengths: Flat) -> None:
    """penalty = l1 Σ|w| + (l2/2) Σw², and its gradient joins g. The strengths are λ/m."""
    l1, l2 = strengths[0], strengths[1]
    total = 0.0
    if l1 > 0.0 or l2 > 0.0:
        for i in range(w.size):
            total += l1 * abs(w[i]) + 0.5 * l2 * w[i] * w[i]
            g[i] += l1 * np.sign(w[i]) + l2 * w[i]
    penalty[0] = total


@kernel
def clip(g: Flat, longest: float) -> None:
    squares = np.float64(0)  # an exploding gradient's square is too large for float32
    for i in range(g.size):
        squares += np.float64(g[i]) * g[i]
    if np.sqrt(squares) > longest:
        shrink = longest / np.sqrt(squares)
        for i in range(g.size):
            g[i] *= shrink
