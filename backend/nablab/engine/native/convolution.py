"""The gradient of a convolution's filters, summed in bands of the image."""

from nablab.engine.native.arguments import Array, Images, Part, Strided
from nablab.engine.native.broadcasting import column_sums
from nablab.engine.native.contraction import contract, rows_last
from nablab.engine.native.instructions import LANES
from nablab.engine.native.kernel import kernel
from nablab.engine.native.matmul import laid_out
from nablab.engine.native.tape import temporary
from nablab.engine.ops.windows import seen_by


def filter_gradient(dw: Array, x: Array, dz: Array, stride: int, top: int, left: int) -> None:
    """Each band of the image has its own sum, so that threads can work side by side."""
    bands = temporary((max(2, min(8, dz.size // dw.size)), *dw.shape))
    _band_gradient(range(len(bands)), bands, x.mT, _turned(dz, dw), stride, top, left)
    column_sums(dw, bands)


def _turned(dz: Array, w: Array) -> Array:
    """dZᵀ. With enough channels and filters, a copy pays: vectors can lie along the filters."""
    return laid_out(dz.mT) if min(w.shape[2] * 2, w.shape[3]) > LANES // 2 else dz.mT


@kernel
def _band_gradient(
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
