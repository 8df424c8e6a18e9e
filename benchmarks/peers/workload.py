"""What both peers are given, and how they are timed."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Layer = dict[str, Any]
EXAMPLES = 4096
MARGIN = 0.2  # of the triplet loss
_ROUNDS, _ROUND_SECONDS = 5, 0.4
_FIELDS = {
    **dict.fromkeys(["dense", "embedding"], "units"),
    **dict.fromkeys(["rnn", "gru", "lstm"], "units bidirectional"),
    **dict.fromkeys(["activation", "batch_norm", "layer_norm", "positions"], ""),
    **dict.fromkeys(["global_avg_pool", "flatten", "last_step"], ""),
    **dict.fromkeys(["avg_pool", "upsample", "photo"], "size"),
    "attention": "heads",
    "transformer": "heads ratio",
    "patches": "size units",
    "conv": "filters size stride padding dilation groups",
    "conv1d": "filters size dilation",
    "conv_transpose": "filters",
    "max_pool": "size stride padding",
    "reshape": "shape",
    "dropout": "rate",
    "residual": "layers",
    "parallel": "branches",
}


@dataclass(frozen=True)
class Workload:
    task: str
    layers: list[Layer]  # the output layer included
    optimizer: dict[str, Any]
    batch: int
    shape: list[int]
    classes: int
    vocabulary: int
    parameters: int  # nablab's count, which a peer must match
    loss: dict[str, Any]
    compiled: bool  # whether to try torch.compile, which takes long

    @property
    def causal(self) -> bool:
        return self.task in ("next_token", "answering")

    @property
    def per_step(self) -> bool:
        return self.causal or self.task == "tagging"

    @property
    def generative(self) -> bool:
        return self.task in ("reconstruction", "gan", "diffusion")

    def require_supported(self, layers: list[Layer]) -> None:
        """Refuse what the peers would get wrong, rather than time another net."""
        for layer in layers:
            fields, known = set(layer) - {"type", "activation"}, _FIELDS.get(layer["type"])
            supported = known is not None and fields <= set(known.split())
            if layer["type"] == "conv" or "padding" in layer:
                centred = layer.get("padding", "same") in ("same", layer["size"] // 2)
                supported &= centred and layer["size"] % 2 == 1
            if layer["type"] == "transformer":
                supported &= "activation" not in layer
            if not supported:
                raise ValueError(f"the peers can't build {layer}")
            for inner in [layer.get("layers", []), *layer.get("branches", [])]:
                self.require_supported(inner)

    def require_same_size(self, parameters: int) -> None:
        if parameters != self.parameters:
            raise ValueError(f"the peer has {parameters} parameters, not {self.parameters}")

    def diffusion_tables(self) -> tuple[NDArray[Any], NDArray[Any]]:
        """Stand-ins of the right shapes: the signal left at each step, and the step's waves."""
        left = np.linspace(0.99, 0.01, self.loss["steps"], dtype=np.float32)[:, None]
        return left, np.sin(left * np.arange(16, dtype=np.float32))

    def data(self) -> tuple[NDArray[Any], NDArray[Any]]:
        rng, shape = np.random.default_rng(0), (EXAMPLES, *self.shape)
        x = rng.integers(self.vocabulary, size=shape) if self.vocabulary else _normal(rng, shape)
        if self.task == "regression":
            return x, _normal(rng, (EXAMPLES, 1))
        classes = self.batch // 4 if self.task == "one_shot" else self.classes
        return x, rng.integers(classes, size=shape[: 1 + self.per_step])


def _normal(rng: np.random.Generator, shape: tuple[int, ...]) -> NDArray[Any]:
    return rng.standard_normal(shape, np.float32)


class Times(dict[str, float]):
    """Microseconds for a step, by the way of driving a peer."""

    def measure(self, way: str, step: Callable[[], object], steps_per_call: int = 1) -> None:
        """The best of five rounds, which is the peer at its fastest on a noisy machine.

        A way that is far behind another after two rounds gets no more of them.
        """
        step(), step()
        best, rival = float("inf"), min(self.values(), default=float("inf"))
        for done in range(_ROUNDS):
            if done >= 2 and best > 1.3 * rival:
                break
            calls, start = 0, time.perf_counter()
            while not calls or time.perf_counter() - start < _ROUND_SECONDS:
                step()
                calls += 1
            best = min(best, 1e6 * (time.perf_counter() - start) / calls / steps_per_call)
        self[way] = best
