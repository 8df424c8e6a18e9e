"""JAX: one compiled step, and many steps in one `scan`."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array

from benchmarks.peers.workload import EXAMPLES, Layer, Workload, microseconds

_ACTIVATIONS = {"relu": jax.nn.relu, "tanh": jnp.tanh, "sigmoid": jax.nn.sigmoid}


class Net:
    """`weight(*shape)` gives the next parameter."""

    def __init__(self, weight: Callable[..., Array], key: Array, workload: Workload) -> None:
        self.weight, self.key, self.workload = weight, key, workload

    def chain(self, layers: list[Layer], x: Array) -> Array:
        for layer in layers:
            x = _ACTIVATIONS.get(layer.get("activation", ""), lambda x: x)(self.apply(layer, x))
        return x

    def apply(self, layer: Layer, x: Array) -> Array:
        weight, n, size = self.weight, layer.get("units") or layer.get("filters"), layer.get("size")
        match layer["type"]:
            case "dense":
                return self.affine(x.reshape(len(x), -1) if x.ndim == 4 else x, layer["units"])
            case "conv":
                w, strides = weight(size, size, x.shape[-1], n), (layer.get("stride", 1),) * 2
                names = ("NHWC", "HWIO", "NHWC")
                z = jax.lax.conv_general_dilated(x, w, strides, "SAME", None, None, names)
                return z + weight(n)
            case "max_pool":
                stride, pad = layer.get("stride", size), layer.get("padding", "valid").upper()
                window, steps = (1, size, size, 1), (1, stride, stride, 1)
                return jax.lax.reduce_window(x, -jnp.inf, jax.lax.max, window, steps, pad)
            case "global_avg_pool":
                return x.mean(range(1, x.ndim - 1))
            case "layer_norm":
                return self.normalize(x)
            case "positions":
                return x + weight(*x.shape[1:])
            case "transformer":
                return self.block(x, layer["heads"], layer.get("ratio", 4))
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
                return x + self.chain(layer["layers"], x)
            case "parallel":
                return jnp.concatenate([self.chain(branch, x) for branch in layer["branches"]], -1)
            case "embedding":
                return weight(self.workload.classes, n)[x]
            case "rnn" | "lstm" | "gru":
                return self.recur(layer["type"], layer["units"], x)
        return x

    def affine(self, x: Array, units: int) -> Array:
        """On a matrix, which XLA multiplies sooner than a stack of them."""
        z = x.reshape(-1, x.shape[-1]) @ self.weight(x.shape[-1], units) + self.weight(units)
        return z.reshape(*x.shape[:-1], units)

    def normalize(self, x: Array) -> Array:
        return jax.nn.standardize(x) * self.weight(x.shape[-1]) + self.weight(x.shape[-1])

    def block(self, x: Array, heads: int, ratio: int) -> Array:
        """A transformer block, with one product for Q, K and V, and JAX's own attention."""
        n = x.shape[-1]
        qkv = self.affine(self.normalize(x), 3 * n).reshape(*x.shape[:2], 3 * heads, -1)
        q, k, v = jnp.split(qkv, 3, 2)
        mixed = jax.nn.dot_product_attention(q, k, v, is_causal=self.workload.text)
        x = x + self.affine(mixed.reshape(x.shape), n)
        return x + self.affine(jax.nn.gelu(self.affine(self.normalize(x), ratio * n)), n)

    def recur(self, kind: str, n: int, x: Array) -> Array:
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
        return jax.lax.scan(cell, (start, start), inputs)[1].swapaxes(0, 1)


def times(workload: Workload) -> dict[str, float]:
    x, y = map(jnp.array, workload.data())
    rng, batch, weights = np.random.default_rng(0), workload.batch, []

    def new_weight(*shape: int) -> Array:
        weights.append(rng.normal(size=shape).astype(np.float32) * np.float32(0.05))
        return jnp.array(weights[-1])

    first = Net(new_weight, jax.random.key(0), workload)
    jax.eval_shape(lambda: first.chain(workload.layers, x[:batch]))
    workload.require_same_size(sum(w.size for w in weights))
    optimizer = getattr(optax, workload.optimizer["type"])(workload.optimizer["learning_rate"])

    def measure(weights: list[Array], rows: Array) -> tuple[Array, Array]:
        supply = iter(weights)
        net = Net(lambda *_: next(supply), jax.random.key(rows[0]), workload)
        z, labels = net.chain(workload.layers, x[rows]), y[rows]
        if workload.classes == 2:
            cost = optax.sigmoid_binary_cross_entropy(z[:, 0], labels).mean()
            return cost, ((z[:, 0] > 0) == labels).mean()
        cost = optax.softmax_cross_entropy_with_integer_labels(z, labels).mean()
        return cost, (z.argmax(-1) == labels).mean()

    def update(state: Any, rows: Array) -> Any:
        metrics, grads = jax.value_and_grad(measure, has_aux=True)(state[0], rows)
        change, moments = optimizer.update(grads, state[1])
        return (optax.apply_updates(state[0], change), moments), metrics

    return fastest(update, (weights, optimizer.init(weights)), batch)


def fastest(update: Callable[[Any, Array], Any], start: Any, batch: int) -> dict[str, float]:
    """`update` takes a state and a batch's rows, and gives the next state and some metrics."""
    rng = np.random.default_rng(0)

    def variant(function: Callable[..., Any], *leading: int) -> float:
        compiled, state = jax.jit(function, donate_argnums=0), [jax.tree.map(jnp.array, start)]

        def step() -> object:
            state[0], metrics = compiled(state[0], rng.integers(EXAMPLES, size=(*leading, batch)))
            return [np.asarray(metric) for metric in metrics]

        return microseconds(step, int(np.prod(leading)))

    result = {"jit": variant(update)}
    if result["jit"] < 3000:  # a scan over many steps only pays where a call's overhead shows
        steps = int(5e4 / result["jit"])
        result["scan"] = variant(lambda state, rows: jax.lax.scan(update, state, rows), steps)
    return result
