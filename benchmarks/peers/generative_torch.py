"""An autoencoder, a GAN and a diffusion model in PyTorch: eager, and with a fused optimizer."""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn.functional import mse_loss, one_hot, softplus

from benchmarks.peers.with_torch import chain, use_every_core
from benchmarks.peers.workload import EXAMPLES, Workload, microseconds

Descend = Callable[[Tensor], float]
Descent = Callable[[nn.Module], Descend]
Step = Callable[[Tensor, Tensor], object]


def reconstruction(workload: Workload, x: Tensor, descent: Descent) -> Step:
    descend = descent(net := chain(workload.layers, x, workload))
    return lambda x, y: descend(mse_loss(net(x), x, reduction="sum") / len(x))


def gan(workload: Workload, x: Tensor, descent: Descent) -> Step:
    size = workload.loss["noise_size"]
    generator = chain(workload.layers, torch.randn(2, size), workload)
    judge = chain([*workload.loss["discriminator"], {"type": "dense", "units": 1}], x, workload)
    improve_judge, improve_generator = descent(judge), descent(generator)

    def step(x: Tensor, y: Tensor) -> object:
        fake = generator(torch.randn(len(x), size))
        of_real, of_fake = judge(torch.cat([x, fake.detach()])).chunk(2)  # one pass for both
        caught = improve_judge((softplus(-of_real) + softplus(of_fake)).mean())
        return caught, improve_generator(softplus(-judge(fake)).mean())

    return step


def diffusion(workload: Workload, x: Tensor, descent: Descent) -> Step:
    left, waves = map(torch.tensor, workload.diffusion_tables())
    widths = [x.shape[1], *(layer["units"] for layer in workload.layers)]
    dense = nn.ModuleList(map(nn.Linear, widths[:-1], widths[1:]))
    shifts = nn.ModuleList(nn.Linear(waves.shape[1] + workload.classes, n) for n in widths[1:])
    descend = descent(nn.ModuleList([dense, shifts]))

    def step(x: Tensor, y: Tensor) -> object:
        t = torch.randint(len(left), (len(x),))
        told = torch.cat([waves[t], one_hot(y, workload.classes)], 1)
        a = left[t].sqrt() * x + (1 - left[t]).sqrt() * torch.randn_like(x)
        for layer, shift in zip(dense, shifts, strict=True):
            z = layer(a).add_(shift(told))
            a = z.sigmoid_() if layer is dense[-1] else z.relu_()
        return descend(mse_loss(a, x, reduction="sum") / len(x))

    return step


def times(workload: Workload) -> dict[str, float]:
    use_every_core()
    x, y = (torch.tensor(array) for array in workload.data())
    x, build = x.flatten(1), {f.__name__: f for f in (reconstruction, gan, diffusion)}

    def variant(tuned: bool) -> float:
        sizes: list[int] = []

        def descent(net: nn.Module) -> Descend:
            parameters = list(net.parameters())
            optimizer = torch.optim.Adam(
                parameters, workload.optimizer["learning_rate"], fused=tuned
            )
            sizes.extend(p.numel() for p in parameters)

            def descend(cost: Tensor) -> float:
                optimizer.zero_grad()
                torch.autograd.backward(cost, inputs=parameters)
                optimizer.step()
                return cost.item()

            return descend

        train = build[workload.loss["type"]](workload, x[:2], descent)
        workload.require_same_size(sum(sizes))

        def step() -> object:
            rows = torch.randint(EXAMPLES, (workload.batch,))
            return train(x[rows], y[rows])

        return microseconds(step)

    return {"eager": variant(False), "tuned": variant(True)}
