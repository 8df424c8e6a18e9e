"""What every format needs to know of the engine's operations."""

from collections.abc import Iterable, Mapping
from itertools import groupby, takewhile
from typing import Any, TypeVar

import numpy as np

from nablab.engine.graph import Node, Operation, Parameter, ancestors
from nablab.engine.native import Array
from nablab.engine.ops.joins import Reshape
from nablab.engine.ops.sequences import Summarize
from nablab.export.errors import CannotExport, no_exporter
from nablab.plugins.versions import plugins_of
from nablab.training import Model
from nablab.training.network import Network

Entry = TypeVar("Entry")
Margins = tuple[int, int, int, int]  # top, left, bottom, right; less than 0 crops


def operations(network: Network) -> list[Operation]:
    """Those that a prediction passes through, each after its inputs."""
    used = ancestors(network.head.output, known=(given := network.head.given))
    return [node for node in used if isinstance(node, Operation) and node not in given]


def require_built_in(network: Network, format: str, trains: bool = False) -> None:
    """A format that `trains` needs the loss and the optimizer too."""
    for plugin in plugins_of(network.task.spec):
        if trains or plugin.kind in ("layer", "activation"):
            raise CannotExport(
                f"The {format} export can't hold your own {plugin.kind} {plugin.name!r}."
                " Use a built-in one, or export the weights."
            )


def require_known(network: Network, registered: Iterable[type], format: str) -> None:
    """`registered` is what a format's `singledispatch` function has in its registry."""
    known = tuple(kind for kind in registered if kind is not object)
    for node in operations(network):
        if not isinstance(node, known):
            raise no_exporter(f"the operation {type(node).__name__}", format)


def entry_for(node: Node, table: Mapping[Any, Entry]) -> Entry:
    """From a table by class, in which a subclass counts as its base."""
    return next(entry for kind, entry in table.items() if isinstance(node, kind))


def value(model: Model, parameter: Node) -> Array:
    if not isinstance(parameter, Parameter):
        raise CannotExport("A layer's weights are computed, which exports can't write.")
    return model.parameters[parameter.name]


def is_image(node: Node) -> bool:
    return node.kind == "image"


def axis_of(node: Node, axis: int) -> int:
    """Where an axis of the engine's lies in ONNX and PyTorch, whose images are (N, C, H, W)."""
    return (2, 3, 1)[axis] if is_image(node) else range(len(node.shape))[axis] + node.batched


def unchanged_axes(node: Reshape) -> int:
    """How many leading axes a reshape leaves alone, so that the number of steps may vary."""
    alike = takewhile(
        lambda pair: pair[0] == pair[1], zip(node.x.shape[:-1], node.shape[:-1], strict=False)
    )
    return len(list(alike))


def start_of(parameter: Parameter) -> tuple[float, float]:
    """The mean and the standard deviation of its initial values."""
    drawn = np.asarray(parameter.initial(np.random.default_rng(0)), float)
    return float(f"{drawn.mean():.6g}"), float(f"{drawn.std():.3g}") if np.ptp(drawn) else 0


def moments(running: Array) -> tuple[Array, Array]:
    """The mean and variance that batch norm evaluates with."""
    means, variances, seen = running
    if not seen.all():
        return np.zeros_like(means), np.ones_like(variances)
    return means / seen, variances / seen


def margins(node: Operation, size: int, stride: int, top: int, left: int) -> Margins:
    """The border that makes a window with no padding of its own give the node's shape."""

    def after(axis: int, before: int) -> int:
        needed = (node.shape[axis] - 1) * stride + size - before - node.inputs[0].shape[axis]
        return 0 if -stride < needed < 0 else needed  # less than a stride is ignored anyway

    return top, left, after(0, top), after(1, left)


def covers_image(node: Operation, size: int, top: int, left: int) -> bool:
    """Whether a pool has one window, which sees every pixel."""
    height, width, _ = node.inputs[0].shape
    return node.shape[:2] == (1, 1) and size >= max(height + top, width + left)


def stretches(node: Summarize) -> list[tuple[int, int, int]]:
    """Neighbouring features that are summed up alike: the way, and from where to where."""
    found, start = [], 0
    for way, features in groupby(node.ways):
        stop = start + len(list(features))
        found.append((way, start, stop))
        start = stop
    return found
