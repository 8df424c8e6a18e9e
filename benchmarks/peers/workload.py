"""What both peers are given, and how they are timed."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Layer = dict[str, Any]
EXAMPLES = 4096
_FIELDS = {
    **dict.fromkeys(["dense", "embedding", "rnn", "gru", "lstm"], "units"),
    **dict.fromkeys(["activation", "batch_norm", "layer_norm", "positions", "global_avg_pool"], ""),
    "transformer": "heads ratio",
    "patches": "size units",
    "conv": "filters size stride padding",
    "max_pool": "size stride padding",
    "dropout": "rate",
    "residual": "layers",
    "parallel": "branches",
}


@dataclass(frozen=True)
class Workload:
    layers: list[Layer]  # the output layer included
    optimizer: dict[str, Any]
    batch: int
    shape: list[int]
    classes: int
    text: bool
    parameters: int  # nablab's count, which a peer must match
    loss: dict[str, Any]  # empty for a classifier

    def require_supported(self, layers: list[Layer]) -> None:
        """Refuse what the peers would get wrong, rather than time another net."""
        for layer in layers:
            fields, known = set(layer) - {"type", "activation"}, _FIELDS.get(layer["type"])
            supported = known is not None and fields <= set(known.split())
            supported &= layer.get("activation", "linear") in ("linear", "relu", "tanh", "sigmoid")
            if layer["type"] == "conv" or "padding" in layer:
                supported &= layer.get("padding") == "same" and layer["size"] % 2 == 1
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
        rng = np.random.default_rng(0)
        if self.text:
            text = rng.integers(0, self.classes, (EXAMPLES, self.shape[0] + 1))
            return text[:, :-1].copy(), text[:, 1:].copy()
        x = rng.normal(size=(EXAMPLES, *self.shape)).astype(np.float32)
        return x, rng.integers(0, self.classes, EXAMPLES)


def microseconds(step: Callable[[], object], steps_per_call: int = 1, seconds: float = 2) -> float:
    """The best of five rounds, which is the peer at its fastest on a noisy machine."""
    step(), step()
    best = float("inf")
    for _ in range(5):
        calls, start = 0, time.perf_counter()
        while not calls or time.perf_counter() - start < seconds / 5:
            step()
            calls += 1
        best = min(best, (time.perf_counter() - start) / calls / steps_per_call)
    return round(best * 1e6, 2)
