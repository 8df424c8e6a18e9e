"""Building trainers from plain dicts, and the same nets in JAX."""

import jax
import jax.numpy as jnp
import numpy as np
import optax

from nablab.spec import RunSpec
from nablab.training import Trainer, check, load_data
from tests import oracle


def blueprint(**spec):
    return check(RunSpec.model_validate({"data": {"id": "spiral"}} | spec))


def trainer(**spec):
    filled = blueprint(**spec).spec
    return Trainer(filled, load_data(filled))


def weights(one):
    return {name: array.copy() for name, array in one.model().parameters.items()}


def bits(one):
    return {name: array.tobytes() for name, array in one.checkpoint().items()}


def layer(kind, **fields):
    return {"type": kind, **fields}


def dense(units, activation="tanh", **fields):
    return layer("dense", units=units, activation=activation, **fields)


class JaxNet:
    """A spec's training cost over a whole split, as a function of the named parameters."""

    def __init__(self, spec, dataset, split):
        self.spec, self.outline = spec, dataset.outline
        self.x, self.y = split.inputs[split.rows], split.targets[split.rows]
        if self.outline.vocabulary:
            self.lengths = (self.x >= 0).sum(1)
        else:
            self.x = (self.x - dataset.offset.astype(float)) * dataset.scale
            self.lengths = np.full(len(self.x), self.x.shape[1])

    def cost(self, parameters):
        self.p = {name: array.astype(float) for name, array in parameters.items()}
        layers, outline = self.spec.layers, self.outline
        x = jax.nn.one_hot(self.x, outline.vocabulary) if outline.vocabulary else self.x
        per_step = self.y.ndim == 2
        last = max((i for i, one in enumerate(layers) if hasattr(one, "bidirectional")), default=-1)
        for i, one in enumerate(layers):
            x = self.apply(one, x, str(i + 1))
            if i == last and not per_step:
                final = x[np.arange(len(x)), self.lengths - 1]
                x = jnp.concatenate([final[:, : one.units], x[:, 0, one.units :]], 1)
        if x.ndim == 3 and not per_step:
            x = self.mean_of_steps(x) if outline.padded else x.reshape(len(x), -1)
        z = self.affine(x, str(len(layers) + 1))
        if not outline.classes:
            return optax.squared_error(z[:, 0], self.y).mean()
        y = jax.nn.one_hot(self.y, len(outline.classes))[..., -z.shape[-1] :]
        if self.spec.loss.type == "quadratic":
            a = jax.nn.sigmoid(z) if z.shape[-1] == 1 else jax.nn.softmax(z)
            losses = optax.squared_error(a, y).sum(-1)
        elif self.spec.loss.type == "two_term_cross_entropy":
            losses = oracle.two_term(z, y)
        elif z.shape[-1] == 1 or self.spec.output.activation == "sigmoid":
            losses = optax.sigmoid_binary_cross_entropy(z, y).sum(-1)
        else:
            losses = optax.softmax_cross_entropy(z, y)
        return losses.mean(where=self.y >= 0)

    def mean_of_steps(self, x):
        return x.mean(1, where=(np.arange(x.shape[1]) < self.lengths[:, None])[..., None])

    def affine(self, x, name):
        x = x.reshape(len(x), -1) if x.ndim == 4 else x
        return x @ self.p[f"{name}.W"].T + self.p[f"{name}.b"]

    def chain(self, layers, x, name):
        for i, one in enumerate(layers, 1):
            x = self.apply(one, x, f"{name}.{i}")
        return x

    def apply(self, one, x, name):
        return oracle.ACTIVATIONS[getattr(one, "activation", "linear")](self.linear(one, x, name))

    def linear(self, one, x, name):
        p = {key.removeprefix(f"{name}."): value for key, value in self.p.items()}
        match one.type:
            case "activation":
                return x
            case "dense":
                return self.affine(x, name)
            case "batch_norm":
                return oracle.batch_norm(x, p["gamma"], p["beta"])
            case "conv":
                return oracle.conv(x, p["W"], p["b"], one.stride, one.padding)
            case "max_pool" | "avg_pool":
                return getattr(oracle, one.type)(x, one.size, one.stride or one.size, one.padding)
            case "global_avg_pool":
                return x.mean((1, 2)) if x.ndim == 4 else self.mean_of_steps(x)
            case "flatten":
                return x.reshape(len(x), -1)
            case "embedding":
                return x @ p["E"]
            case "parallel":
                parts = [self.chain(b, x, f"{name}.{i}") for i, b in enumerate(one.branches, 1)]
                return jnp.concatenate(parts, -1)
            case "residual":
                y = self.chain(one.layers, x, name)
                if y.shape != x.shape and y.ndim == 4:
                    stride = round(x.shape[1] / y.shape[1])
                    return y + oracle.conv(x, p["shortcut.W"], p["shortcut.b"], stride, "valid")
                return y + (x if y.shape == x.shape else self.affine(x, f"{name}.shortcut"))
        kind = "simple_gru" if getattr(one, "gates", "") == "simple" else one.type
        x = x.reshape(*x.shape[:2], -1)
        a = oracle.recurrent(kind, x, p["W"], p["b"])
        if not one.bidirectional:
            return a
        mirrored = oracle.reverse(x, self.lengths)
        back = oracle.recurrent(kind, mirrored, p["backward.W"], p["backward.b"])
        return jnp.concatenate([a, oracle.reverse(back, self.lengths)], -1)
