"""Convolution, as the course defines it: the filter isn't flipped.

At each output pixel it is a small dense layer on the patch below. Padding is never stored: a
window that hangs over the edge just has fewer terms.
"""

import math
from dataclasses import dataclass, replace

from nablab.engine.formula import Formula
from nablab.engine.graph import Node, Operation, Pass
from nablab.engine.native import (
    Array,
    Flat,
    Images,
    Part,
    Strided,
    add,
    contract,
    feature_sums,
    inline,
    kernel,
    laid_out,
    temporary,
    transpose,
    zeros,
)
from nablab.engine.native.convolution import filter_gradient
from nablab.engine.native.winograd import Winograd
from nablab.engine.ops.windows import PIXEL, Window, seeing, seen_by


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

    def method(self, batch: int) -> "Direct | Winograd":
        if self.winograd and self.winograd.pays(self.w.shape[2], self.w.shape[3], batch):
            return self.winograd
        plain = self.groups == self.dilation == 1
        return Direct(self.geometry) if plain else Sparse(self.geometry, self.dilation)

    @property
    def memory(self) -> int:
        at_points = self.winograd.memory(self.x.shape, self.shape) if self.winograd else 0
        return super().memory + max(2 * self.size, at_points)

    @property
    def kept(self) -> int:
        return self.size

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

    @property
    def memory(self) -> int:
        return super().memory + 2 * (self.size + self.x.size)

    def explain(self) -> Formula:
        return replace(self.formula, where=(self.window.formula,))

    def forward(self, run: Pass) -> Array:
        sums, z = run.buffer(self.shape), run.buffer(self.shape)
        _input_gradient(range(len(z)), sums, run[self.w], run[self.x], *self.geometry)
        add(z, sums, run[self.b][:, None])
        return z

    def backward(self, run: Pass, dz: Array) -> None:
        w_t = run[self.w].mT
        if run.wants(self.b):
            feature_sums(run.gradient_buffer(self.b), dz)
        if run.wants(self.w):
            dw_t = temporary(w_t.shape)
            filter_gradient(dw_t, dz, run[self.x], *self.geometry)
            transpose(run.gradient_buffer(self.w), dw_t)
        if run.wants(self.x):
            dx, no_bias = run.gradient_buffer(self.x), zeros(self.x.shape[-1])
            _correlate(range(len(dx)), dx, dz, laid_out(w_t), no_bias, *self.geometry)


@dataclass(frozen=True)
class Direct:
    """The sums as they are written. Winograd's method gets the same ones by a short cut."""

    geometry: tuple[int, int, int]

    def forward(self, z: Array, x: Array, w: Array, b: Array) -> None:
        _correlate(range(len(z)), z, x, w, b, *self.geometry)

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


@dataclass(frozen=True)
class Sparse(Direct):
    """The same sums, for a filter that sees one group of channels, or has gaps between its taps."""

    dilation: int

    def forward(self, z: Array, x: Array, w: Array, b: Array) -> None:
        _correlate_sparse(range(len(z)), z, x, w, b, *self.geometry, self.dilation)

    def backward(self, dw: Array | None, dx: Array | None, dz: Array, x: Array, w: Array) -> None:
        how = *self.geometry, self.dilation
        if dw is not None:
            _sparse_filter_gradient(range(len(w) ** 2), dw, x.mT, dz.mT, *how)
        if dx is not None:
            common = math.gcd(self.geometry[0], self.dilation)
            _sparse_input_gradient(range(len(dx)), dx, laid_out(w.mT), dz, *how, common)


@inline
def _inside(start: int, step: int, count: int, limit: int) -> tuple[int, int, int]:
    """Of `count` pixels a `step` apart: the first inside the image, how many are, and its place."""
    first = max(-(start // step), 0)
    return first, max(min(count, -((start - limit) // step)) - first, 0), start + first * step


@kernel
def _correlate_sparse(
    part: Part, z: Images, x: Images, w: Images, b: Flat, stride: int, top: int, left: int, gap: int
) -> None:
    channels, groups = w.shape[2], x.shape[2] // w.shape[2]
    filters = w.shape[3] // groups
    for i in part:
        u, rows, h = _inside(i * stride - top, gap, len(w), x.shape[0])
        for j in range(z.shape[1]):
            v, columns, k = _inside(j * stride - left, gap, len(w), x.shape[1])
            taps, patch = w[u : u + rows, v : v + columns], x[h::gap, k::gap][:rows, :columns]
            for g in range(groups):
                c, f = (
                    slice(g * channels, (g + 1) * channels),
                    slice(g * filters, (g + 1) * filters),
                )
                contract(z[i, j, f], taps[:, :, :, f], patch[:, :, c], b[f])


@kernel
def _sparse_filter_gradient(
    part: Part, dw: Images, x_t: Strided, dz_t: Strided, stride: int, top: int, left: int, gap: int
) -> None:
    channels, groups = dw.shape[2], x_t.shape[3] // dw.shape[2]
    filters = dw.shape[3] // groups
    for tap in part:
        u, v = tap // len(dw), tap % len(dw)
        i, rows, h = _inside(u * gap - top, stride, dz_t.shape[0], x_t.shape[0])
        j, columns, k = _inside(v * gap - left, stride, dz_t.shape[1], x_t.shape[1])
        pixels = x_t[h::stride, k::stride][:rows, :columns]
        errors = dz_t[i : i + rows, j : j + columns]
        for g in range(groups):
            c, f = slice(g * channels, (g + 1) * channels), slice(g * filters, (g + 1) * filters)
            contract(dw[u, v, :, f], pixels[:, :, :, c], errors[:, :, :, f], None)


@inline
def _taps_on(h: int, size: int, stride: int, gap: int, outputs: int) -> tuple[int, int, int]:
    """Of the outputs that see padded pixel h: the first, its tap, and how many there are."""
    first = tap = count = 0
    for u in range(size):
        i = (h - u * gap) // stride
        if i * stride + u * gap == h and 0 <= i < outputs:
            first, tap, count = i, u, count + 1
    return first, tap, count


@kernel
def _sparse_input_gradient(
    part: Part,
    dx: Images,
    w_t: Images,
    dz: Images,
    stride: int,
    top: int,
    left: int,
    gap: int,
    common: int,
) -> None:
    """`common` is the greatest divisor of the stride and the gap."""
    channels, groups = w_t.shape[3], dx.shape[2] // w_t.shape[3]
    filters, back, on = w_t.shape[2] // groups, stride // common, gap // common
    for h in part:
        i, u, rows = _taps_on(h + top, len(w_t), stride, gap, dz.shape[0])
        for k in range(dx.shape[1]):
            j, v, columns = _taps_on(k + left, len(w_t), stride, gap, dz.shape[1])
            taps = w_t[u::-back, v::-back][:rows, :columns]
            errors = dz[i::on, j::on][:rows, :columns]
            for g in range(groups):
                c, f = (
                    slice(g * channels, (g + 1) * channels),
                    slice(g * filters, (g + 1) * filters),
                )
                contract(dx[h, k, c], taps[:, :, f], errors[:, :, f], None)
