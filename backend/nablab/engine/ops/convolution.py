"""Convolution, as the course defines it: the filter isn't flipped.

At each output pixel it is a small dense layer on the patch below. Padding is never stored: a
window that hangs over the edge just has fewer terms.
"""

import math
from dataclasses import dataclass, replace

from nablab.engine.formula import Formula
from nablab.engine.graph import Node, Operation, Pass, Shape
from nablab.engine.native import Array, Flat, Images, Part, contract, feature_sums, kernel, laid_out
from nablab.engine.native.convolution import Winograd, filter_gradient
from nablab.engine.ops.windows import PIXEL, Window, seeing, seen_by


class Convolution(Operation):
    """Z[i, j, f] = b[f] + Σ W[u, v, c, f] · X[i·s + u − p, j·s + v − p, c], summed over u, v, c.

    X is (H, W, channels, N), W is (size, size, channels, filters) and Z is (H′, W′, filters, N).
    """

    formula = Formula(
        "Z", "Convolution",
        (rf"$y_{{ijf}} = $c_f + \sum_{{u,v,c}} $b_{{uvcf}} \, $a_{{{PIXEL}}}",),
        (
            r"\sum_{i,j,f} d$y_{ijf} \, \big( $b_f \text{ laid on patch } ij \big)",
            r"\sum_{i,j,n} d$y_{ijn} \, \big( \text{patch } ij \text{ of } $a_n \big)",
            r"\sum_{i,j,n} d$y_{ijn}",
        ),
        "Each filter f slides over the image, with stride s and padding p.",
        "A filter is used at every pixel, so every pixel adds to its gradient.",
    )  # fmt: skip

    def __init__(self, x: Node, w: Node, b: Node, window: Window) -> None:
        super().__init__((window.height, window.width, w.shape[-1]), x, w, b)
        self.x, self.w, self.b = x, w, b
        self.geometry = window.stride, window.top, window.left
        self.window = window
        self.method = Winograd.if_quicker(window, *w.shape[2:]) or Direct(self.geometry)

    @property
    def memory(self) -> int:
        return super().memory + self.method.memory(self.x.shape, self.shape)

    def explain(self) -> Formula:
        return replace(self.formula, where=(self.window.formula,))

    def forward(self, run: Pass) -> Array:
        z = run.buffer(self.shape)
        run.saved[self] = self.method.forward(z, run[self.x], run[self.w], run[self.b])
        return z

    def backward(self, run: Pass, dz: Array) -> None:
        if run.wants(self.b):
            feature_sums(run.gradient_buffer(self.b), dz)
        dw, dx = (run.gradient_buffer(n) if run.wants(n) else None for n in (self.w, self.x))
        self.method.backward(dw, dx, dz, *run.saved[self])


@dataclass(frozen=True)
class Direct:
    """The sums as they are written. Winograd's method gets the same ones by a short cut."""

    geometry: tuple[int, int, int]

    def memory(self, x: Shape, z: Shape) -> int:
        return 2 * math.prod(z)

    def forward(self, z: Array, x: Array, w: Array, b: Array) -> tuple[Array, Array]:
        _correlate(range(len(z)), z, x, w, b, *self.geometry)
        return x, w

    def backward(self, dw: Array | None, dx: Array | None, dz: Array, x: Array, w: Array) -> None:
        if dw is not None:
            filter_gradient(dw, x, dz, *self.geometry)
        if dx is not None:
            _input_gradient(range(len(dx)), dx, laid_out(w.mT), dz, *self.geometry)


@kernel
def _correlate(
    part: Part, z: Images, x: Images, w: Images, b: Flat, stride: int, pad_top: int, pad_left: int
) -> None:
    for i in part:
        top, bottom, u = seen_by(i, len(w), stride, pad_top, x.shape[0])
        for j in range(z.shape[1]):
            left, right, v = seen_by(j, len(w), stride, pad_left, x.shape[1])
            taps = w[u : u + bottom - top, v : v + right - left]
            contract(z[i, j], taps, x[top:bottom, left:right], b)


@kernel
def _input_gradient(
    part: Part, dx: Images, w_t: Images, dz: Images, stride: int, pad_top: int, pad_left: int
) -> None:
    """A pixel's gradient is the sum over the outputs that saw it, each through its own tap."""
    for h in part:
        top, bottom, u = seeing(h, len(w_t), stride, pad_top, dz.shape[0])
        for k in range(dx.shape[1]):
            left, right, v = seeing(k, len(w_t), stride, pad_left, dz.shape[1])
            taps = w_t[u::-stride, v::-stride][: bottom - top, : right - left]
            contract(dx[h, k], taps, dz[top:bottom, left:right], None)
