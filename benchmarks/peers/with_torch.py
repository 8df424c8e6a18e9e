"""PyTorch: eager, and with a fused optimizer and channels last."""

import os
from collections.abc import Callable

import torch
from torch import Tensor, nn

from benchmarks.peers.workload import EXAMPLES, Layer, Workload, microseconds

_ACTIVATIONS = {"relu": nn.ReLU, "tanh": nn.Tanh, "sigmoid": nn.Sigmoid}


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


class Block(nn.Module):
    """A transformer block, with one product for Q, K and V, and PyTorch's fused attention."""

    def __init__(self, n: int, heads: int, ratio: int, causal: bool) -> None:
        super().__init__()
        self.heads, self.causal = heads, causal
        self.qkv, self.join = nn.Sequential(nn.LayerNorm(n), nn.Linear(n, 3 * n)), nn.Linear(n, n)
        self.dense = nn.Sequential(
            nn.LayerNorm(n), nn.Linear(n, ratio * n), nn.GELU("tanh"), nn.Linear(ratio * n, n)
        )

    def forward(self, x: Tensor) -> Tensor:
        q, k, v = self.qkv(x).unflatten(2, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        heads = nn.functional.scaled_dot_product_attention(q, k, v, is_causal=self.causal)
        x = x + self.join(heads.transpose(1, 2).flatten(2))
        return x.add(self.dense(x))


def chain(layers: list[Layer], x: Tensor, workload: Workload) -> nn.Sequential:
    """`x` is an example of the input, from which each layer takes its size."""
    modules = nn.Sequential()
    for layer in layers:
        parts = _build(layer, x, workload)
        if layer.get("activation") in _ACTIVATIONS:
            parts.append(_ACTIVATIONS[layer["activation"]]())
        modules.extend(parts)
        x = nn.Sequential(*parts)(x)
    return modules


def _build(layer: Layer, x: Tensor, workload: Workload) -> list[nn.Module]:
    size = layer.get("size", 0)
    match layer["type"]:
        case "dense" if x.ndim == 4:
            return [nn.Flatten(), nn.Linear(x[0].numel(), layer["units"])]
        case "dense":
            return [nn.Linear(x.shape[-1], layer["units"])]
        case "conv":
            return [
                nn.Conv2d(x.shape[1], layer["filters"], size, layer.get("stride", 1), size // 2)
            ]
        case "max_pool":
            return [nn.MaxPool2d(size, layer.get("stride"), size // 2 if "padding" in layer else 0)]
        case "global_avg_pool":
            return [nn.AdaptiveAvgPool2d(1) if x.ndim == 4 else Apply(lambda x: x.mean(1))]
        case "layer_norm":
            return [nn.LayerNorm(x.shape[-1])]
        case "positions":
            return [Positions(*x.shape[1:])]
        case "transformer":
            return [Block(x.shape[-1], layer["heads"], layer.get("ratio", 4), workload.text)]
        case "patches":
            cut = nn.Conv2d(x.shape[1], layer["units"], size, size)
            return [cut, Apply(lambda x: x.flatten(2).mT.contiguous())]
        case "batch_norm":
            return [(nn.BatchNorm2d if x.ndim == 4 else nn.BatchNorm1d)(x.shape[1])]
        case "dropout":
            return [nn.Dropout(layer["rate"])]
        case "residual":
            return [Apply(lambda x, body: x + body(x), chain(layer["layers"], x, workload))]
        case "parallel":
            branches = (chain(branch, x, workload) for branch in layer["branches"])
            return [Apply(lambda x, *parts: torch.cat([part(x) for part in parts], 1), *branches)]
        case "embedding":
            return [nn.Embedding(workload.classes, layer["units"])]
        case "rnn" | "lstm" | "gru":
            cell = getattr(nn, layer["type"].upper())(x.shape[-1], layer["units"], batch_first=True)
            return [Apply(lambda x, cell: cell(x)[0], cell)]
    return []


def use_every_core() -> None:
    torch.set_num_threads(len(os.sched_getaffinity(0)))


def times(workload: Workload) -> dict[str, float]:
    use_every_core()
    x, y = map(torch.tensor, workload.data())
    inputs = x.movedim(3, 1).contiguous() if x.ndim == 4 else x

    def variant(tuned: bool) -> float:
        model = chain(workload.layers, inputs[:2], workload)
        sizes = [p.numel() for name, p in model.named_parameters() if "bias_hh" not in name]
        workload.require_same_size(sum(sizes))
        if tuned and x.ndim == 4:
            model = model.to(memory_format=torch.channels_last)
        kind = {"adam": torch.optim.Adam, "sgd": torch.optim.SGD}[workload.optimizer["type"]]
        optimizer = kind(model.parameters(), workload.optimizer["learning_rate"], fused=tuned)

        def step() -> tuple[float, float]:
            rows = torch.randint(EXAMPLES, (workload.batch,))
            z, labels = model(inputs[rows]).flatten(0, -2), y[rows].flatten()
            if workload.classes == 2:
                cost = nn.functional.binary_cross_entropy_with_logits(z[:, 0], labels.float())
            else:
                cost = nn.functional.cross_entropy(z, labels)
            optimizer.zero_grad()
            cost.backward()
            optimizer.step()
            guesses = z[:, 0] > 0 if workload.classes == 2 else z.argmax(1)
            return cost.item(), (guesses == labels).float().mean().item()

        return microseconds(step)

    return {"eager": variant(False), "tuned": variant(True)}
