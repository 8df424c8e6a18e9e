"""The course's formulas in JAX and float64, sharing no code with the engine. Examples first."""

import jax
import jax.numpy as jnp
import numpy as np
import optax

jax.config.update("jax_enable_x64", True)

ACTIVATIONS = {
    "linear": lambda z: z,
    "sigmoid": jax.nn.sigmoid,
    "tanh": jnp.tanh,
    "relu": jax.nn.relu,
    "leaky_relu": jax.nn.leaky_relu,
    "elu": jax.nn.elu,
    "gelu": jax.nn.gelu,
    "softmax": jax.nn.softmax,
}
DISTANCES = {
    "squared": lambda f, g: (f - g) ** 2,
    "absolute": lambda f, g: jnp.sign(f - g) * (f - g),  # its slope at zero is zero
    "chi_squared": lambda f, g: (f - g) ** 2 / (f + g + 1e-8),
}


def _padding(padding):
    return padding.upper() if isinstance(padding, str) else [(padding, padding)] * 2


def conv(x, w, b, stride, padding):
    layout = ("NHWC", "HWIO", "NHWC")
    return (
        jax.lax.conv_general_dilated(x, w, (stride,) * 2, _padding(padding), None, None, layout) + b
    )


def _pool(x, start, combine, size, stride, padding):
    padding = (
        _padding(padding) if isinstance(padding, str) else [(0, 0), *_padding(padding), (0, 0)]
    )
    return jax.lax.reduce_window(
        x, start, combine, (1, size, size, 1), (1, stride, stride, 1), padding
    )


def max_pool(x, *window):
    return _pool(x, -jnp.inf, jax.lax.max, *window)


def avg_pool(x, *window):
    return _pool(x, 0.0, jax.lax.add, *window) / _pool(jnp.ones_like(x), 0.0, jax.lax.add, *window)


def batch_norm(x, gamma, beta):
    return jax.nn.standardize(x, tuple(range(x.ndim - 1)), epsilon=1e-5) * gamma + beta


def recurrent(kind, x, w, b):
    """The states (N, T, units) of a cell whose gates are stacked in w and b."""
    count = {"rnn": 1, "simple_gru": 2, "gru": 3, "lstm": 4}[kind]
    ws, bs = jnp.split(w, count), jnp.split(b, count)

    def step(state, x_t):
        a, c = state

        def gate(index, squash=jax.nn.sigmoid, of=a):
            return squash(jnp.concatenate([of, x_t], 1) @ ws[index].T + bs[index])

        if kind == "rnn":
            a = gate(0, jnp.tanh)
        elif kind == "lstm":
            c = gate(0) * gate(3, jnp.tanh) + gate(1) * c
            a = gate(2) * jnp.tanh(c)
        else:
            candidate = gate(-1, jnp.tanh, gate(1) * a if kind == "gru" else a)
            a = gate(0) * candidate + (1 - gate(0)) * a
        return (a, c), a

    start = jnp.zeros((len(x), len(bs[0])))
    return jax.lax.scan(step, (start, start), x.swapaxes(0, 1))[1].swapaxes(0, 1)


def reverse(x, lengths):
    return jnp.stack(
        [jnp.concatenate([s[:n][::-1], s[n:]]) for s, n in zip(x, lengths, strict=True)]
    )


def embed(tokens, table):
    return jax.nn.one_hot(tokens, len(table)) @ table


def two_term(z, y):
    everything = jax.nn.logsumexp(z, -1, keepdims=True)
    others = jax.nn.logsumexp(z[..., None, :], -1, where=~np.eye(z.shape[-1], dtype=bool))
    return -(y * (z - everything) + (1 - y) * (others - everything)).sum(-1)


def unit_length(x):
    return x / jnp.linalg.norm(x, axis=-1, keepdims=True)


def similarity(e, w, b, distance):
    return DISTANCES[distance](e[:, None], e[None]) @ w + b


def triplet(distances, who, margin, mining):
    """The mean loss of each anchor, from squared distances (anchor, other)."""
    same = who[:, None] == who[None]
    positives, negatives = same & ~np.eye(len(who), dtype=bool), ~same[:, None, :]
    to_negative = jnp.broadcast_to(distances[:, None, :], (len(who),) * 3)
    mined = to_negative.min(-1, where=negatives, initial=jnp.inf)
    if mining == "semi_hard":
        beyond = negatives & (to_negative > distances[:, :, None])
        farthest = to_negative.max(-1, where=negatives, initial=-jnp.inf)
        mined = jnp.where(beyond.any(-1), to_negative.min(-1, where=beyond, initial=1e9), farthest)
    return jax.nn.relu(distances - mined + margin).mean(1, where=positives)


def pair(z, who):
    """Each anchor's part of the cost, times the batch size."""
    same = who[:, None] == who[None]
    positives = same & ~np.eye(len(who), dtype=bool)
    weights = positives / positives.sum() + ~same / (~same).sum()
    return (optax.sigmoid_binary_cross_entropy(z, same) * weights).sum(1) * len(who) / 2
