"""An autoencoder, a GAN and a diffusion model in JAX: one compiled step, and a `scan` of many."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import optax
from jax import Array
from jax.nn import relu, sigmoid, softplus

from benchmarks.peers.with_jax import fastest, forward, initial_weights, optimizer_of
from benchmarks.peers.workload import Times, Workload

Net = list[Array]


def times(workload: Workload) -> Times:
    images, y = map(jnp.array, workload.data())
    x, layers, optimizer = images.reshape(len(images), -1), workload.layers, optimizer_of(workload)

    def descend(cost: Callable[[Any], Array], state: Any) -> Any:
        value, gradient = jax.value_and_grad(cost)(state[0])
        change, moments = optimizer.update(gradient, state[1])
        return (optax.apply_updates(state[0], change), moments), value

    def reconstruction(state: Any, rows: Array) -> Any:
        def cost(net: Net) -> Array:
            guess = forward(net, layers, images[rows], rows, workload).reshape(len(rows), -1)
            return jnp.square(guess - x[rows]).sum(1).mean()

        trained, value = descend(cost, state[0])
        return [trained], [value]

    def gan(state: Any, rows: Array) -> Any:
        noise = jax.random.normal(jax.random.key(rows[0]), (len(rows), workload.loss["noise_size"]))

        def caught(judge: Net) -> Array:
            both = jnp.concatenate([x[rows], forward(state[0][0], layers, noise, rows, workload)])
            of_real, of_fake = jnp.split(forward(judge, judging, both, rows, workload), 2)
            return (softplus(-of_real) + softplus(of_fake)).mean()

        def fooled(generator: Net) -> Array:  # XLA computes the fakes only once
            fake = forward(generator, layers, noise, rows, workload)
            return softplus(-forward(judge[0], judging, fake, rows, workload)).mean()

        judge, first = descend(caught, state[1])
        generator, second = descend(fooled, state[0])
        return [generator, judge], [first, second]

    def diffusion(state: Any, rows: Array) -> Any:
        of_step, of_noise = jax.random.split(jax.random.key(rows[0]))
        t = jax.random.randint(of_step, rows.shape, 0, len(left))
        told = jnp.concatenate([waves[t], jax.nn.one_hot(y[rows], workload.classes)], 1)
        noise = jax.random.normal(of_noise, x[rows].shape)
        noisy = jnp.sqrt(left[t]) * x[rows] + jnp.sqrt(1 - left[t]) * noise

        def cost(nets: tuple[Net, list[Net]]) -> Array:
            a = noisy
            for w, b, (v, c) in zip(nets[0][::2], nets[0][1::2], nets[1], strict=True):
                z = a @ w + (b + (told @ v + c))
                a = relu(z)
            return jnp.square(sigmoid(z) - x[rows]).sum(1).mean()

        trained, value = descend(cost, state[0])
        return [trained], [value]

    inputs = jnp.zeros((2, workload.loss["noise_size"])) if workload.task == "gan" else images[:2]
    nets: list[Any] = [initial_weights(layers, inputs, workload)]
    if workload.task == "gan":
        judging = [*workload.loss["discriminator"], {"type": "dense", "units": 1}]
        nets.append(initial_weights(judging, x[:2], workload))
    if workload.task == "diffusion":
        left, waves = map(jnp.array, workload.diffusion_tables())
        told = jnp.zeros((2, waves.shape[1] + workload.classes))
        nets = [(nets[0], [initial_weights([layer], told, workload) for layer in layers])]
    workload.require_same_size(sum(array.size for array in jax.tree.leaves(nets)))
    update = {f.__name__: f for f in (reconstruction, gan, diffusion)}[workload.task]
    return fastest(update, [(net, optimizer.init(net)) for net in nets], workload.batch)
