"""PyTorch: with a fused optimizer and channels last, compiled as well, and plain."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from benchmarks.peers.workload import EXAMPLES, MARGIN, Layer, Times, Workload

_ACTIVATIONS = {
    "relu": nn.ReLU,
    "tanh": nn.Tanh,
    "sigmoid": nn.Sigmoid,
    "leaky_relu": nn.LeakyReLU,
    "elu": nn.ELU,
    "gelu": partial(nn.GELU, "tanh"),
}


class Apply(nn.Module):
    def __init__(self, function: Callable[..., Tensor], *parts: nn.Module) -> None:
        super().__init__()
        self.function, self.parts = function, nn.ModuleList(parts)

    def forward(self, x: Tensor) -> Tensor:
        return self.function(x, *self.parts)


class Positions(nn.Module):
    def __init__(self, steps: int, width: int) -> None:
        super().__init__()
        self.table = nn.Parameter(0.1 * torch.randn(steps, width))

    def forward(self, x: Tensor) -> Tensor:
        return x + self.table


class Attention(nn.Module):
    """With one product for Q, K and V, and PyTorch's fused attention."""

    def __init__(self, n: int, heads: int, causal: bool) -> None:
        super().__init__()
        self.heads, self.causal = heads, causal
        self.qkv, self.join = nn.Linear(n, 3 * n), nn.Linear(n, n)

    def forward(self, x: Tensor) -> Tensor:
        q, k, v = self.qkv(x).unflatten(2, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        heads = nn.functional.scaled_dot_product_attention(q, k, v, is_causal=self.causal)
        return self.join(heads.transpose(1, 2).flatten(2))


class Residual(nn.Module):
    def __init__(self, x: Tensor, *parts: nn.Module) -> None:
        super().__init__()
        self.body, self.shortcut = nn.Sequential(*parts), nn.Identity()
        if (y := self.body(x)).shape != x.shape:
            self.shortcut = nn.Conv2d(x.shape[1], y.shape[1], 1, x.shape[2] // y.shape[2])

    def forward(self, x: Tensor) -> Tensor:
        return self.shortcut(x) + self.body(x)


def chain(layers: list[Layer], x: Tensor, workload: Workload) -> nn.Sequential:
    """`x` is an example of the input, from which each layer takes its size."""
    modules = nn.Sequential()
    for layer in layers:
        parts = _build(layer, x, workload)
        if layer.get("activation", "linear") != "linear":
            parts.append(_ACTIVATIONS[layer["activation"]]())
        modules.extend(parts)
        x = nn.Sequential(*parts)(x)
    return modules


def _build(layer: Layer, x: Tensor, workload: Workload) -> list[nn.Module]:
    size, gap, n = layer.get("size", 0), layer.get("dilation", 1), x.shape[-1]
    match layer["type"]:
        case "dense" if x.ndim == 4:
            return [nn.Flatten(), nn.Linear(x[0].numel(), layer["units"])]
        case "dense":
            return [nn.Linear(x.shape[-1], layer["units"])]
        case "conv":
            how = layer.get("stride", 1), gap * (size // 2), gap, layer.get("groups", 1)
            return [nn.Conv2d(x.shape[1], layer["filters"], size, *how)]
        case "conv_transpose":
            return [nn.ConvTranspose2d(x.shape[1], layer["filters"], 4, 2, 1)]
        case "conv1d":
            span, steps = gap * (size - 1), x.shape[1]
            conv = nn.Conv1d(n, layer["filters"], size, 1, span if workload.causal else "same", gap)
            return [Apply(lambda x, conv: conv(x.mT).mT[:, :steps], conv)]
        case "upsample":
            return [nn.Upsample(scale_factor=size)]
        case "photo":
            gain, shift = torch.rand(2, 3, 1, 1)
            return [Apply(lambda x: x * gain - shift), nn.Upsample(size, mode="bilinear")]
        case "flatten":
            return [nn.Flatten()]
        case "reshape":
            return [Apply(lambda x: x.unflatten(1, layer["shape"]).movedim(3, 1))]
        case "last_step":
            return [Apply(lambda x: x[:, -1])]
        case "avg_pool":
            return [nn.AvgPool2d(size)]
        case "max_pool":
            return [nn.MaxPool2d(size, layer.get("stride"), size // 2 if "padding" in layer else 0)]
        case "global_avg_pool":
            return [nn.AdaptiveAvgPool2d(1) if x.ndim == 4 else Apply(lambda x: x.mean(1))]
        case "layer_norm":
            return [nn.LayerNorm(x.shape[-1])]
        case "positions":
            return [Positions(*x.shape[1:])]
        case "attention":
            return [Attention(n, layer["heads"], workload.causal)]
        case "transformer":
            wide = layer.get("ratio", 4) * n
            dense = nn.Linear(n, wide), nn.GELU("tanh"), nn.Linear(wide, n)
            attend = Attention(n, layer["heads"], workload.causal)
            return [Residual(x, nn.LayerNorm(n), attend), Residual(x, nn.LayerNorm(n), *dense)]
        case "patches":
            cut = nn.Conv2d(x.shape[1], layer["units"], size, size)
            return [cut, Apply(lambda x: x.flatten(2).mT.contiguous())]
        case "batch_norm":
            return [(nn.BatchNorm2d if x.ndim == 4 else nn.BatchNorm1d)(x.shape[1])]
        case "dropout":
            return [nn.Dropout(layer["rate"])]
        case "residual":
            return [Residual(x, *chain(layer["layers"], x, workload))]
        case "parallel":
            branches = (chain(branch, x, workload) for branch in layer["branches"])
            return [Apply(lambda x, *parts: torch.cat([part(x) for part in parts], 1), *branches)]
        case "embedding":
            return [nn.Embedding(workload.vocabulary, layer["units"])]
        case "rnn" | "lstm" | "gru":
            kind, both = getattr(nn, layer["type"].upper()), layer.get("bidirectional", False)
            cell = kind(n, layer["units"], batch_first=True, bidirectional=both)
            return [Apply(lambda x, cell: cell(x)[0], cell)]
    return []


def use_every_core() -> None:
    torch.set_num_threads(len(os.sched_getaffinity(0)))


@dataclass(frozen=True)
class Way:
    """Of driving PyTorch."""

    tuned: bool
    compiled: bool = False

    def laid_out(self, net: nn.Module) -> nn.Module:
        return net.to(memory_format=torch.channels_last) if self.tuned else net

    def prepared(self, function: Callable[..., Any]) -> Callable[..., Any]:
        return torch.compile(function, dynamic=False) if self.compiled else function

    def optimizer(self, net: nn.Module, workload: Workload) -> torch.optim.Optimizer:
        kind = {"adam": torch.optim.Adam, "sgd": torch.optim.SGD}[workload.optimizer["type"]]
        return kind(net.parameters(), workload.optimizer["learning_rate"], fused=self.tuned)


def each_way(workload: Workload, step_of: Callable[[Way], Callable[[], object]]) -> Times:
    use_every_core()
    times = Times()
    times.measure("fused", step_of(Way(tuned=True)))
    times.measure("eager", step_of(Way(tuned=False)))
    if workload.compiled:
        torch.compiler.reset()
        times.measure("compiled", step_of(Way(tuned=True, compiled=True)))
    return times


def examples(workload: Workload) -> tuple[Tensor, Tensor]:
    x, y = map(torch.tensor, workload.data())
    return x.movedim(3, 1).contiguous() if x.ndim == 4 else x, y


def _scores(z: Tensor, y: Tensor, workload: Workload) -> tuple[Tensor, Tensor]:
    """The cost and the accuracy."""
    if workload.task == "regression":
        return (cost := nn.functional.mse_loss(z, y)), cost
    if workload.task == "one_shot":  # each pair of one identity, with the anchor's nearest negative
        z = nn.functional.normalize(z)
        distances, same, itself = 2 - 2 * z @ z.T, y[:, None] == y, torch.eye(len(y), dtype=bool)
        nearest = distances.masked_fill(same, 4).amin(1, keepdim=True)
        cost = ((distances - nearest + MARGIN).relu() * (same & ~itself)).mean()
        return cost, (y[distances.masked_fill(itself, 4).argmin(1)] == y).float().mean()
    z, y = z.flatten(0, -2), y.flatten()
    if z.shape[1] == 1:
        cost = nn.functional.binary_cross_entropy_with_logits(z[:, 0], y.float())
        return cost, ((z[:, 0] > 0) == y).float().mean()
    return nn.functional.cross_entropy(z, y), (z.argmax(1) == y).float().mean()


def times(workload: Workload) -> Times:
    x, y = examples(workload)

    def step_of(way: Way) -> Callable[[], object]:
        model = way.laid_out(chain(workload.layers, x[:2], workload))
        sizes = [p.numel() for name, p in model.named_parameters() if "bias_hh" not in name]
        workload.require_same_size(sum(sizes))
        optimizer = way.optimizer(model, workload)
        measure = way.prepared(lambda x, y: _scores(model(x), y, workload))

        def step() -> tuple[float, float]:
            rows = torch.randint(EXAMPLES, (workload.batch,))
            cost, accuracy = measure(x[rows], y[rows])
            optimizer.zero_grad()
            cost.backward()
            optimizer.step()
            return cost.item(), accuracy.item()

        return step

    return each_way(workload, step_of)
