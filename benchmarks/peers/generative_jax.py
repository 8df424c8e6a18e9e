"""An autoencoder, a GAN and a diffusion model in JAX: one compiled step, and a `scan` of many."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array
from jax.nn import relu, sigmoid, softplus

from benchmarks.peers.with_jax import fastest
from benchmarks.peers.workload import Layer, Workload

Net = list[tuple[Array, Array]]


def times(workload: Workload) -> dict[str, float]:
    x, y = map(jnp.array, workload.data())
    x, kind, rng = x.reshape(len(x), -1), workload.loss["type"], np.random.default_rng(0)
    optimizer = optax.adam(workload.optimizer["learning_rate"])

    def affine(inputs: int, units: int) -> tuple[Array, Array]:
        return jnp.array(0.05 * rng.normal(size=(inputs, units))), jnp.zeros(units)

    def dense(inputs: int, layers: list[Layer]) -> Net:
        return [affine(*pair) for pair in pairwise([inputs, *(one["units"] for one in layers)])]

    def forward(
        net: Net, layers: list[Layer], a: Array, shifts: list[Array] | None = None
    ) -> Array:
        for n, ((w, b), layer) in enumerate(zip(net, layers, strict=True)):
            a = a @ w + (b + shifts[n] if shifts else b)
            a = (
                {"relu": relu, "sigmoid": sigmoid}[layer["activation"]](a)
                if "activation" in layer
                else a
            )
        return a

    def descend(cost: Callable[[Any], Array], state: Any) -> Any:
        value, gradient = jax.value_and_grad(cost)(state[0])
        change, moments = optimizer.update(gradient, state[1])
        return (optax.apply_updates(state[0], change), moments), value

    def reconstruction(state: Any, rows: Array) -> Any:
        def cost(net: Net) -> Array:
            return jnp.square(forward(net, workload.layers, x[rows]) - x[rows]).sum(1).mean()

        trained, value = descend(cost, state[0])
        return [trained], [value]

    def gan(state: Any, rows: Array) -> Any:
        noise = jax.random.normal(jax.random.key(rows[0]), (len(rows), workload.loss["noise_size"]))

        def caught(judge: Net) -> Array:
            both = jnp.concatenate([x[rows], forward(state[0][0], workload.layers, noise)])
            of_real, of_fake = jnp.split(forward(judge, judging, both), 2)  # one pass for both
            return (softplus(-of_real) + softplus(of_fake)).mean()

        def fooled(generator: Net) -> Array:  # XLA computes the fakes only once
            fake = forward(generator, workload.layers, noise)
            return softplus(-forward(judge[0], judging, fake)).mean()

        judge, first = descend(caught, state[1])
        generator, second = descend(fooled, state[0])
        return [generator, judge], [first, second]

    def diffusion(state: Any, rows: Array) -> Any:
        of_step, of_noise = jax.random.split(jax.random.key(rows[0]))
        t = jax.random.randint(of_step, rows.shape, 0, len(left))
        told = jnp.concatenate([waves[t], jax.nn.one_hot(y[rows], workload.classes)], 1)
        noise = jax.random.normal(of_noise, x[rows].shape)
        noisy = jnp.sqrt(left[t]) * x[rows] + jnp.sqrt(1 - left[t]) * noise

        def cost(nets: tuple[Net, Net]) -> Array:
            guess = forward(nets[0], workload.layers, noisy, [told @ w + b for w, b in nets[1]])
            return jnp.square(guess - x[rows]).sum(1).mean()

        trained, value = descend(cost, state[0])
        return [trained], [value]

    nets: list[Any] = [dense(workload.loss.get("noise_size", x.shape[1]), workload.layers)]
    if kind == "gan":
        judging = [*workload.loss["discriminator"], {"units": 1}]
        nets.append(dense(x.shape[1], judging))
    if kind == "diffusion":
        left, waves = map(jnp.array, workload.diffusion_tables())
        size = waves.shape[1] + workload.classes
        nets = [(nets[0], [affine(size, layer["units"]) for layer in workload.layers])]
    workload.require_same_size(sum(array.size for array in jax.tree.leaves(nets)))
    update = {f.__name__: f for f in (reconstruction, gan, diffusion)}[kind]
    return fastest(update, [(net, optimizer.init(net)) for net in nets], workload.batch)
