"""JAX: one compiled step, and many steps in one `scan`."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array

from benchmarks.peers.workload import EXAMPLES, MARGIN, Layer, Times, Workload

_IMAGES = "NHWC", "HWIO", "NHWC"


class Net:
    """`weight(*shape)` gives the next parameter."""

    def __init__(self, weight: Callable[..., Array], key: Array, workload: Workload) -> None:
        self.weight, self.key, self.workload = weight, key, workload

    def chain(self, layers: list[Layer], x: Array) -> Array:
        for layer in layers:
            x = self.apply(layer, x)
            if layer.get("activation", "linear") != "linear":
                x = getattr(jax.nn, layer["activation"])(x)
        return x

    def apply(self, layer: Layer, x: Array) -> Array:
        weight, n, size = self.weight, layer.get("units") or layer.get("filters"), layer.get("size")
        gap, groups = layer.get("dilation", 1), layer.get("groups", 1)
        match layer["type"]:
            case "dense":
                return self.affine(x.reshape(len(x), -1) if x.ndim == 4 else x, layer["units"])
            case "conv":
                w = weight(size, size, x.shape[-1] // groups, n)
                how = (layer.get("stride", 1),) * 2, "SAME", None, (gap, gap), _IMAGES, groups
                return jax.lax.conv_general_dilated(x, w, *how) + weight(n)
            case "conv_transpose":
                w = weight(4, 4, x.shape[-1], n)
                return jax.lax.conv_transpose(x, w, (2, 2), "SAME") + weight(n)
            case "conv1d":  # as one product, which XLA does sooner than its convolution
                span = gap * (size - 1)
                before = span if self.workload.causal else span // 2
                padded = jnp.pad(x, ((0, 0), (before, span - before), (0, 0)))
                seen = [padded[:, t : t + x.shape[1]] for t in range(0, span + 1, gap)]
                return self.affine(jnp.concatenate(seen, 2), n)
            case "upsample":
                return x.repeat(size, 1).repeat(size, 2)
            case "photo":
                gain, shift = np.random.default_rng(0).random((2, 3), np.float32)
                return jax.image.resize(x * gain - shift, (len(x), size, size, 3), "bilinear")
            case "flatten" | "reshape":
                return x.reshape(len(x), *layer.get("shape", [-1]))
            case "last_step":
                return x[:, -1]
            case "avg_pool":
                window = 1, size, size, 1
                return jax.lax.reduce_window(x, 0.0, jax.lax.add, window, window, "VALID") / size**2
            case "max_pool":
                stride, pad = layer.get("stride", size), "SAME" if "padding" in layer else "VALID"
                window, steps = (1, size, size, 1), (1, stride, stride, 1)
                return jax.lax.reduce_window(x, -jnp.inf, jax.lax.max, window, steps, pad)
            case "global_avg_pool":
                return x.mean(range(1, x.ndim - 1))
            case "layer_norm":
                return self.normalize(x)
            case "positions":
                return x + weight(*x.shape[1:])
            case "attention":
                return self.attend(x, layer["heads"])
            case "transformer":
                x, width = x + self.attend(self.normalize(x), layer["heads"]), x.shape[-1]
                wide = self.affine(self.normalize(x), layer.get("ratio", 4) * width)
                return x + self.affine(jax.nn.gelu(wide), width)
            case "patches":
                batch, height, width, _ = x.shape
                grid = x.reshape(batch, height // layer["size"], size, width // layer["size"], -1)
                steps = grid.swapaxes(2, 3).reshape(batch, grid.shape[1] * grid.shape[3], -1)
                return self.affine(steps, layer["units"])
            case "batch_norm":
                standard = jax.nn.standardize(x, tuple(range(x.ndim - 1)))
                return standard * weight(x.shape[-1]) + weight(x.shape[-1])
            case "dropout":
                keep = 1 - layer["rate"]
                return x * jax.random.bernoulli(self.key, keep, x.shape) / keep
            case "residual":
                if (y := self.chain(layer["layers"], x)).shape != x.shape:
                    stride = x.shape[1] // y.shape[1]
                    x = self.affine(x[:, ::stride, ::stride], y.shape[-1])
                return x + y
            case "parallel":
                return jnp.concatenate([self.chain(branch, x) for branch in layer["branches"]], -1)
            case "embedding":
                return weight(self.workload.vocabulary, n)[x]
            case "rnn" | "lstm" | "gru":
                ways = range(1 + layer.get("bidirectional", False))
                return jnp.concatenate([self.recur(layer["type"], n, x, back) for back in ways], 2)
        return x

    def affine(self, x: Array, units: int) -> Array:
        """On a matrix, which XLA multiplies sooner than a stack of them."""
        z = x.reshape(-1, x.shape[-1]) @ self.weight(x.shape[-1], units) + self.weight(units)
        return z.reshape(*x.shape[:-1], units)

    def normalize(self, x: Array) -> Array:
        return jax.nn.standardize(x) * self.weight(x.shape[-1]) + self.weight(x.shape[-1])

    def attend(self, x: Array, heads: int) -> Array:
        """With one product for Q, K and V, and JAX's own attention."""
        n = x.shape[-1]
        q, k, v = jnp.split(self.affine(x, 3 * n).reshape(*x.shape[:2], 3 * heads, -1), 3, 2)
        mixed = jax.nn.dot_product_attention(q, k, v, is_causal=self.workload.causal)
        return self.affine(mixed.reshape(x.shape), n)

    def recur(self, kind: str, n: int, x: Array, backward: int) -> Array:
        width = {"rnn": 1, "gru": 3, "lstm": 4}[kind] * n
        inputs = x.swapaxes(0, 1) @ self.weight(x.shape[-1], width) + self.weight(width)
        w = self.weight(n, width)

        def cell(state: tuple[Array, Array], z: Array) -> tuple[tuple[Array, Array], Array]:
            a, c = state
            if kind == "lstm":
                u, f, g, o = jnp.split(z + a @ w, 4, 1)
                c = jax.nn.sigmoid(u) * jnp.tanh(g) + jax.nn.sigmoid(f) * c
                a = jax.nn.sigmoid(o) * jnp.tanh(c)
            elif kind == "gru":
                u, r = jnp.split(jax.nn.sigmoid(z[:, n:] + a @ w[:, n:]), 2, 1)
                a = u * jnp.tanh(z[:, :n] + (r * a) @ w[:, :n]) + (1 - u) * a
            else:
                a = jnp.tanh(z + a @ w)
            return (a, c), a

        start = jnp.zeros((len(x), n))
        return jax.lax.scan(cell, (start, start), inputs, reverse=bool(backward))[1].swapaxes(0, 1)


def initial_weights(layers: list[Layer], x: Array, workload: Workload) -> list[Array]:
    rng, weights = np.random.default_rng(0), []

    def new_weight(*shape: int) -> Array:
        weights.append(rng.standard_normal(shape, np.float32) * np.float32(0.05))
        return jnp.zeros(shape)

    jax.eval_shape(lambda: Net(new_weight, jax.random.key(0), workload).chain(layers, x))
    return weights


def forward(
    weights: list[Array], layers: list[Layer], x: Array, rows: Array, workload: Workload
) -> Array:
    supply = iter(weights)
    return Net(lambda *_: next(supply), jax.random.key(rows[0]), workload).chain(layers, x)


def optimizer_of(workload: Workload) -> optax.GradientTransformation:
    return getattr(optax, workload.optimizer["type"])(workload.optimizer["learning_rate"])


def _scores(z: Array, y: Array, workload: Workload) -> tuple[Array, Array]:
    """The cost and the accuracy."""
    if workload.task == "regression":
        return (cost := jnp.square(z - y).mean()), cost
    if workload.task == "one_shot":  # each pair of one identity, with the anchor's nearest negative
        z /= jnp.linalg.norm(z, axis=1, keepdims=True)
        distances, same, itself = 2 - 2 * z @ z.T, y[:, None] == y, jnp.eye(len(y), dtype=bool)
        nearest = jnp.where(same, 4, distances).min(1, keepdims=True)
        cost = (jax.nn.relu(distances - nearest + MARGIN) * (same & ~itself)).mean()
        return cost, (y[jnp.where(itself, 4, distances).argmin(1)] == y).mean()
    if z.shape[-1] == 1:
        return optax.sigmoid_binary_cross_entropy(z[:, 0], y).mean(), ((z[:, 0] > 0) == y).mean()
    return optax.softmax_cross_entropy_with_integer_labels(z, y).mean(), (z.argmax(-1) == y).mean()


def times(workload: Workload) -> Times:
    (x, y), batch = map(jnp.array, workload.data()), workload.batch
    weights, optimizer = (
        initial_weights(workload.layers, x[:batch], workload),
        optimizer_of(workload),
    )
    workload.require_same_size(sum(w.size for w in weights))

    def measure(weights: list[Array], rows: Array) -> tuple[Array, Array]:
        z = forward(weights, workload.layers, x[rows], rows, workload)
        return _scores(z, y[rows], workload)

    def update(state: Any, rows: Array) -> Any:
        metrics, grads = jax.value_and_grad(measure, has_aux=True)(state[0], rows)
        change, moments = optimizer.update(grads, state[1])
        return (optax.apply_updates(state[0], change), moments), metrics

    return fastest(update, (weights, optimizer.init(weights)), batch)


def fastest(update: Callable[[Any, Array], Any], start: Any, batch: int) -> Times:
    """`update` takes a state and a batch's rows, and gives the next state and some metrics."""
    rng, times = np.random.default_rng(0), Times()

    def measure(way: str, function: Callable[..., Any], *leading: int) -> None:
        compiled, state = jax.jit(function, donate_argnums=0), [jax.tree.map(jnp.array, start)]

        def step() -> object:
            state[0], metrics = compiled(state[0], rng.integers(EXAMPLES, size=(*leading, batch)))
            return [np.asarray(metric) for metric in metrics]

        times.measure(way, step, int(np.prod(leading)))

    measure("jit", update)
    if times["jit"] < 10_000:  # a scan over many steps only pays where a call's overhead shows
        steps = int(5e4 / times["jit"])
        measure("scan", lambda state, rows: jax.lax.scan(update, state, rows), steps)
    return times
