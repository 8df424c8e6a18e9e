"""An autoencoder, a GAN and a diffusion model in PyTorch."""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn.functional import mse_loss, one_hot, softplus

from benchmarks.peers.with_torch import Way, chain, each_way, examples
from benchmarks.peers.workload import EXAMPLES, Times, Workload

Descend = Callable[[Tensor], float]
Descent = Callable[[nn.Module], Descend]
Step = Callable[[Tensor, Tensor], object]


def reconstruction(workload: Workload, x: Tensor, descent: Descent, way: Way) -> Step:
    descend = descent(net := chain(workload.layers, x, workload))
    cost = way.prepared(lambda x: mse_loss(net(x).view(x.shape), x, reduction="sum") / len(x))
    return lambda x, y: descend(cost(x))


def gan(workload: Workload, x: Tensor, descent: Descent, way: Way) -> Step:
    size, x = workload.loss["noise_size"], x.flatten(1)
    generator = chain(workload.layers, torch.randn(2, size), workload)
    judge = chain([*workload.loss["discriminator"], {"type": "dense", "units": 1}], x, workload)
    improve_judge, improve_generator = descent(judge), descent(generator)
    generate, fooled = way.prepared(generator), way.prepared(lambda x: softplus(-judge(x)).mean())

    @way.prepared
    def caught(x: Tensor, fake: Tensor) -> Tensor:
        of_real, of_fake = judge(torch.cat([x.flatten(1), fake])).chunk(2)  # one pass for both
        return (softplus(-of_real) + softplus(of_fake)).mean()

    def step(x: Tensor, y: Tensor) -> object:
        fake = generate(torch.randn(len(x), size))
        return improve_judge(caught(x, fake.detach())), improve_generator(fooled(fake))

    return step


def diffusion(workload: Workload, x: Tensor, descent: Descent, way: Way) -> Step:
    left, waves = map(torch.tensor, workload.diffusion_tables())
    widths = [x[0].numel(), *(layer["units"] for layer in workload.layers)]
    dense = nn.ModuleList(map(nn.Linear, widths[:-1], widths[1:]))
    shifts = nn.ModuleList(nn.Linear(waves.shape[1] + workload.classes, n) for n in widths[1:])
    descend = descent(nn.ModuleList([dense, shifts]))

    @way.prepared
    def cost(x: Tensor, y: Tensor) -> Tensor:
        t = torch.randint(len(left), (len(x),))
        told = torch.cat([waves[t], one_hot(y, workload.classes)], 1)
        a = left[t].sqrt() * x + (1 - left[t]).sqrt() * torch.randn_like(x)
        for layer, shift in zip(dense, shifts, strict=True):
            z = layer(a).add_(shift(told))
            a = z.sigmoid_() if layer is dense[-1] else z.relu_()
        return mse_loss(a, x, reduction="sum") / len(x)

    return lambda x, y: descend(cost(x.flatten(1), y))


def times(workload: Workload) -> Times:
    x, y = examples(workload)
    build = {f.__name__: f for f in (reconstruction, gan, diffusion)}[workload.task]

    def step_of(way: Way) -> Callable[[], object]:
        sizes: list[int] = []

        def descent(net: nn.Module) -> Descend:
            optimizer = way.optimizer(way.laid_out(net), workload)
            parameters = list(net.parameters())
            sizes.extend(p.numel() for p in parameters)

            def descend(cost: Tensor) -> float:
                optimizer.zero_grad()
                torch.autograd.backward(cost, inputs=parameters)
                optimizer.step()
                return cost.item()

            return descend

        train = build(workload, x[:2], descent, way)
        workload.require_same_size(sum(sizes))

        def step() -> object:
            rows = torch.randint(EXAMPLES, (workload.batch,))
            return train(x[rows], y[rows])

        return step

    return each_way(workload, step_of)
