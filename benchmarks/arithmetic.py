"""How much arithmetic a step needs, and how much a core can do."""

import time

from nablab.engine.native import LANES, Tape, matmul, zeros
from nablab.engine.ops.attention import Attention
from nablab.engine.ops.convolution import Convolution, TransposedConvolution
from nablab.engine.ops.dense import Affine
from nablab.engine.ops.recurrence import Recurrence
from nablab.training import Blueprint
from nablab.training.network import build_network


def peak_flops() -> float:
    """The rate of our multiply-add tile on matrices that stay in the first-level cache."""
    m, k, n = 48, 96, 4 * LANES
    with Tape() as tape:
        matmul(zeros((m, n)), zeros((m, k)), zeros((k, n)))
    best = float("inf")
    for _ in range(20):
        began = time.perf_counter()
        tape.replay(2000)
        best = min(best, time.perf_counter() - began)
    return 2 * m * k * n * 2000 / best


def flops_per_step(plan: Blueprint) -> int:
    """Of the matrix products alone, forward and back. A filter's taps on padding don't count."""
    total = 0
    for node in build_network(plan.spec, plan.outline).graph.nodes:
        if isinstance(node, Affine | Convolution | Recurrence):
            x, w, _ = node.inputs
            uses = (
                _taps_inside(node) if isinstance(node, Convolution) else node.size / node.shape[-1]
            )
            total += round(2 * w.size * uses * (3 if x.needs_gradient else 2))
        elif isinstance(node, TransposedConvolution):
            total += 6 * node.w.size * node.x.size // node.x.shape[-1]
        elif isinstance(node, Attention):  # two products forward and four back, less the mask
            total += 6 * node.size * (node.steps + 1 if node.causal else 2 * node.steps)
    return total * plan.spec.training.batch_size


def _taps_inside(node: Convolution) -> float:
    (stride, *pads), size, uses = node.geometry, node.w.shape[0], 1.0
    for pad, inputs, outputs in zip(pads, node.x.shape, node.shape, strict=False):
        taps = (i * stride + u * node.dilation - pad for i in range(outputs) for u in range(size))
        uses *= sum(0 <= tap < inputs for tap in taps) / size
    return uses
