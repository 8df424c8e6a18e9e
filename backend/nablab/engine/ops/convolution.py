"""Convolution, as the course defines it: the filter isn't flipped.

At each output pixel it is a small dense layer on the patch below. Padding is never stored: a
window that hangs over the edge just has fewer terms.
"""

from dataclasses import replace

from nablab.engine.formula import Formula
from nablab.engine.graph import Node, Operation, Pass
from nablab.engine.native import (
    Array,
    feature_sums,
    temporary,
    transpose,
    zeros,
)
from nablab.engine.native.convolution import Direct
from nablab.engine.native.winograd import Winograd
from nablab.engine.ops.windows import PIXEL, Window


class Convolution(Operation):
    """Z[i, j, f] = b[f] + Σ W[u, v, c, f] · X[i·s + u − p, j·s + v − p, c], summed over u, v, c.

    X is (H, W, channels, N), W is (size, size, channels, filters) and Z is (H′, W′, filters, N).
    Where W has fewer channels than X, channels and filters fall into that many times more groups.
    Where the window is wider than W, the taps are spread over it: the filter is dilated.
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
        self.groups = x.shape[-1] // w.shape[2]
        self.dilation = (window.size - 1) // (w.shape[0] - 1) if w.shape[0] > 1 else 1
        self.winograd = Winograd.over(window) if self.groups == self.dilation == 1 else None

    def method(self, batch: int) -> Direct | Winograd:
        if self.winograd and self.winograd.pays(self.w.shape[2], self.w.shape[3], batch):
            return self.winograd
        return Direct(*self.geometry, self.dilation)

    def scratch(self, batch: int) -> tuple[int, int]:
        if isinstance(method := self.method(batch), Winograd):
            return method.scratch(self.w.shape[2], self.w.shape[3], batch)
        return self.w.size, 2 * self.w.size

    def explain(self) -> Formula:
        where = [self.window.formula]
        if self.dilation > 1:
            where.append(rf"u, v \text{{ in steps of }} {self.dilation}")
        if self.groups > 1:
            where.append(rf"c \text{{ in the group of }} f \text{{, one of }} {self.groups}")
        return replace(self.formula, where=tuple(where))

    def forward(self, run: Pass) -> Array:
        z = run.buffer(self.shape)
        self.method(run.batch).forward(z, run[self.x], run[self.w], run[self.b])
        return z

    def backward(self, run: Pass, dz: Array) -> None:
        if run.wants(self.b):
            feature_sums(run.gradient_buffer(self.b), dz)
        dw, dx = (run.gradient_buffer(n) if run.wants(n) else None for n in (self.w, self.x))
        self.method(run.batch).backward(dw, dx, dz, run[self.x], run[self.w])


class TransposedConvolution(Operation):
    """A convolution's backward pass, used as a forward one: each pixel stamps the filters on Z.

    W is (size, size, channels, filters). The window lies on Z, and has a place for each pixel of X.
    """

    formula = Formula(
        "Z", "Transposed convolution",
        (r"$y_f = $c_f + \sum_{i,j,c} $a_{ijc} \, \big( $b_{cf} \text{ laid on patch } ij \big)",),
        (
            r"\sum_{u,v,f} $b_{uvcf} \, d$y_{is + u - p,\ js + v - q,\ f}",
            r"\sum_{i,j,n} $a_{ijn} \, \big( \text{patch } ij \text{ of } d$y_n \big)",
            r"\sum_{i,j,n} d$y_{ijn}",
        ),
        "Each input pixel lays a copy of the filters on the output, s pixels from the last.",
        "The gradient comes back by an ordinary convolution with the same filters.",
    )  # fmt: skip

    def __init__(self, x: Node, w: Node, b: Node, stride: int) -> None:
        shape = x.shape[0] * stride, x.shape[1] * stride, w.shape[-1]
        super().__init__(shape, x, w, b)
        self.x, self.w, self.b = x, w, b
        self.window = window = Window.over(shape, w.shape[0], stride, "same")
        self.geometry = stride, window.top, window.left

    def scratch(self, batch: int) -> tuple[int, int]:
        return self.w.size, 3 * self.w.size

    def explain(self) -> Formula:
        return replace(self.formula, where=(self.window.formula,))

    def forward(self, run: Pass) -> Array:
        z = run.buffer(self.shape)
        Direct(*self.geometry).input_gradient(z, run[self.x], run[self.w], run[self.b])
        return z

    def backward(self, run: Pass, dz: Array) -> None:
        w_t, convolution = run[self.w].mT, Direct(*self.geometry)
        if run.wants(self.b):
            feature_sums(run.gradient_buffer(self.b), dz)
        if run.wants(self.w):
            dw_t = temporary(w_t.shape)
            convolution.filter_gradient(dw_t, dz, run[self.x])
            transpose(run.gradient_buffer(self.w), dw_t)
        if run.wants(self.x):
            convolution.forward(run.gradient_buffer(self.x), dz, w_t, zeros(self.x.shape[-1]))
