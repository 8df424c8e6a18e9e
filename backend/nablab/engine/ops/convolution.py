"""Convolution, as the course defines it: the filter isn't flipped.

At each output pixel it is a small dense layer on the patch below. Padding is never stored: a
window that hangs over the edge just has fewer terms.
"""

from nablab.engine.graph import Node, Operation, Pass
from nablab.engine.native import (
    Array,
    Flat,
    Images,
    Part,
    Strided,
    contract,
    kernel,
    laid_out,
    rows_last,
    temporary,
)
from nablab.engine.ops.dense import bias_gradient, column_sums
from nablab.engine.ops.windows import Window, for_filter_gradient, seeing, seen_by
from nablab.engine.ops.winograd import Winograd


class Convolution(Operation):
    """Z[i, j, f] = b[f] + Σ W[u, v, c, f] · X[i·s + u − p, j·s + v − p, c], summed over u, v, c.

    X is (H, W, channels, N), W is (size, size, channels, filters) and Z is (H′, W′, filters, N).
    """

    def __init__(self, x: Node, w: Node, b: Node, window: Window) -> None:
        super().__init__((window.height, window.width, w.shape[-1]), x, w, b)
        self.x, self.w, self.b = x, w, b
        self.geometry = window.stride, window.top, window.left
        self.winograd = Winograd.if_quicker(window, *w.shape[2:])  # the same sums, by a short cut

    @property
    def memory(self) -> int:
        if self.winograd is None:
            return super().memory + 2 * self.size
        (height, _, channels), (rows, _, filters) = self.x.shape, self.shape
        return super().memory + self.winograd.width * (2 * height * channels + 3 * rows * filters)

    def forward(self, run: Pass) -> Array:
        z, x, w, b = run.buffer(self.shape), run[self.x], run[self.w], run[self.b]
        if self.winograd:
            run.saved[self] = self.winograd.forward(z, x, w, b)
        else:
            _correlate(range(len(z)), z, x, w, b, *self.geometry)
        return z

    def backward(self, run: Pass, dz: Array) -> None:
        if run.wants(self.b):
            bias_gradient(run.gradient_buffer(self.b), dz)
        dw, dx = (run.gradient_buffer(n) if run.wants(n) else None for n in (self.w, self.x))
        if self.winograd:
            self.winograd.backward(dw, dx, dz, *run.saved[self])
            return
        if dw is not None:
            # Each band of the image has its own sum, so that threads can work side by side.
            bands = temporary((max(2, min(8, dz.size // dw.size)), *dw.shape))
            x_t, dz_t = run[self.x].mT, for_filter_gradient(dz, dw)
            _filter_gradient(range(len(bands)), bands, x_t, dz_t, *self.geometry)
            column_sums(dw, bands)
        if dx is not None:
            _input_gradient(range(len(dx)), dx, laid_out(run[self.w].mT), dz, *self.geometry)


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


@kernel
def _filter_gradient(
    part: Part, sums: Images, x_t: Strided, dz_t: Strided, stride: int, pad_top: int, pad_left: int
) -> None:
    """dW[u, v, c, f] = Σ X[i·s + u − p, j·s + v − p, c] · dZ[i, j, f], over pixels and examples."""
    size, (height, width) = sums.shape[1], dz_t.shape[:2]
    bands = len(sums) // size
    for band in part:
        dw = sums[band * size : (band + 1) * size]
        dw[:] = 0.0
        for i in range(band * height // bands, (band + 1) * height // bands):
            top, bottom, u = seen_by(i, size, stride, pad_top, len(x_t))
            for v in range(size):
                first = max(-((v - pad_left) // stride), 0)  # the first output whose tap is inside
                pixels = x_t[top:bottom, first * stride + v - pad_left :: stride][
                    :, : max(width - first, 0)
                ]
                errors = dz_t[i, first : first + pixels.shape[1]]
                taps = dw[u : u + bottom - top, v]
                if len(taps) <= taps.shape[1]:
                    for row in range(len(taps)):
                        contract(taps[row], pixels[row], errors, taps[row])
                else:  # with few channels, the filter's rows make the taller product
                    for c in range(taps.shape[1]):
                        contract(taps[:, c], rows_last(pixels[..., c]), errors, taps[:, c])
