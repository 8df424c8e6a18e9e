"""The sums of a convolution, with one call of `contract` for each run of pixels that are alike.

Along one axis, output i meets input h = i·stride + u·gap − pad through tap u. Grouping these
meetings by output gives Z, grouping them by input gives dX, and grouping them by tap gives dW.
"""

from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numba import int64
from numpy.lib.stride_tricks import as_strided

from nablab.engine.native.arguments import Array, Flat, Images, Labels, Part, Strided, zeros
from nablab.engine.native.broadcasting import column_sums
from nablab.engine.native.compiler import inline
from nablab.engine.native.contraction import contract
from nablab.engine.native.instructions import LANES
from nablab.engine.native.kernel import kernel
from nablab.engine.native.layouts import laid_out
from nablab.engine.native.tape import temporary
from nablab.engine.native.tile import PANEL

_OUTPUT, _TAP, _INPUT = range(3)
_BANDS = 8
_MANY_WEIGHTS = 2**16  # more would crowd the second-level cache


class _Axis(NamedTuple):
    outputs: int
    taps: int
    inputs: int
    stride: int
    gap: int
    pad: int


class _Run(NamedTuple):
    """Some targets, each a sum of `terms` products a · b. The next has the same a's."""

    target: int
    target_step: int
    targets: int
    terms: int
    a: int
    a_step: int
    b: int
    b_step: int
    slide: int  # of the b's, from one target to the next


@lru_cache(256)
def _runs(axis: _Axis, target: int, a: int, b: int, longest: int) -> Array:
    """A row for each `_Run`. The target and its factors are each the output, tap or input."""
    groups: list[list[tuple[int, int]]] = [[] for _ in range(axis[target])]
    for i, u in np.ndindex(axis.outputs, axis.taps):
        meeting = i, u, i * axis.stride + u * axis.gap - axis.pad
        if 0 <= meeting[_INPUT] < axis.inputs:
            groups[meeting[target]].append((meeting[a], meeting[b]))
    step, slide = (axis.stride, 1) if target == _INPUT else (1, axis.stride)
    runs: list[_Run] = []
    for place in sorted(range(len(groups)), key=lambda place: place % step):
        terms = groups[place] or [(0, 0)]
        (a_first, b_first), steps = terms[0], np.diff(terms[:2], axis=0)
        a_step, b_step = steps[0] if len(steps) else (1, 1)
        run = _Run(place, step, 1, len(groups[place]), a_first, a_step, b_first, b_step, slide)
        if runs and runs[-1].targets < longest and run == _following(runs[-1]):
            run = runs[-1]._replace(targets=runs.pop().targets + 1)
        runs.append(run)
    return np.array(runs, np.int32)


def _following(run: _Run) -> _Run:
    target, b = run.target + run.targets * run.target_step, run.b + run.targets * run.slide
    return run._replace(target=target, targets=1, b=b)


@dataclass(frozen=True)
class Direct:
    """The sums as they are written. Winograd's method gets the same ones by a short cut."""

    stride: int
    top: int
    left: int
    gap: int = 1  # between the taps of a dilated filter

    def forward(self, z: Array, x: Array, w: Array, b: Array) -> None:
        self._sum(z, w, x, b, self._axes(z, w, x), _OUTPUT, _INPUT)

    def backward(self, dw: Array | None, dx: Array | None, dz: Array, x: Array, w: Array) -> None:
        if dw is not None:
            self.filter_gradient(dw, x, dz)
        if dx is not None:
            self.input_gradient(dx, dz, w.mT, zeros(dx.shape[2]))

    def input_gradient(self, dx: Array, dz: Array, w_t: Array, b: Array) -> None:
        """A pixel's gradient is the sum over the outputs that saw it, each through its own tap."""
        self._sum(dx, w_t, dz, b, self._axes(dz, w_t, dx), _INPUT, _OUTPUT)

    def _axes(self, z: Array, w: Array, x: Array) -> list[_Axis]:
        sides = zip(z.shape, w.shape, x.shape, (self.top, self.left), strict=False)
        return [_Axis(i, u, h, self.stride, self.gap, pad) for i, u, h, pad in sides]

    def _sum(
        self, z: Array, w: Array, x: Array, b: Array, axes: list[_Axis], target: int, source: int
    ) -> None:
        # A few examples leave the vectors to W's columns. Many read a large W along its rows.
        along_rows = w.size > _MANY_WEIGHTS and z.shape[3] >= LANES // 2
        w = _contiguous(w.mT).mT if along_rows else _contiguous(w)
        rows = _runs(axes[0], target, _TAP, source, 1)
        columns = _runs(axes[1], target, _TAP, source, z.shape[1])
        groups = x.shape[2] * z.shape[2] // (w.shape[2] * w.shape[3])
        _correlate(range(len(rows)), z, w, x, b, rows, columns, groups)

    def filter_gradient(self, dw: Array, x: Array, dz: Array) -> None:
        (size, _, channels, filters), (down, across) = dw.shape, self._axes(dz, dw, x)
        groups = x.shape[2] // channels
        dz_t = laid_out(dz.mT) if _worth_turning(dw, groups, dz.shape[3]) else dz.mT
        if self.gap > 1 or groups > 1 or dw.size > _MANY_WEIGHTS // 4:
            rows, columns = (_runs(axis, _TAP, _OUTPUT, _INPUT, 1) for axis in (down, across))
            width = filters // groups if groups > 1 else PANEL
            jobs = range(size**2 * -(-filters // width))
            _tap_gradient(jobs, dw, x.mT, dz_t, rows, columns, width, groups > 1)
            return
        rows = _runs(down, _OUTPUT, _TAP, _INPUT, -(-len(dz) // _BANDS))
        columns = _runs(across, _OUTPUT, _TAP, _INPUT, across.outputs)
        bands = temporary((len(rows), size, size * channels, filters))
        shape = *x.shape[:2], x.shape[3], size * channels  # what a row of taps sees from each pixel
        windows = as_strided(x, shape, (*x.strides[:2], x.itemsize, x.itemsize * x.shape[3]))
        _band_gradient(range(len(bands)), bands, windows, dz_t, rows, columns)
        column_sums(dw, bands)


def _contiguous(view: Array) -> Array:
    return view if view.flags.c_contiguous else laid_out(view)


def _worth_turning(dw: Array, groups: int, batch: int) -> bool:
    """Whether vectors along the filters, rather than the examples, repay a copy of dZ."""
    weights, filters = dw.size // dw.shape[3], dw.shape[3] // groups
    wide, deep = (count + -count % LANES for count in (filters, batch))
    turned, as_is = wide * (weights * batch + 10 * deep), 1.2 * weights * filters * (deep + LANES)
    return batch > 1 and weights > 5 * len(dw) and turned < as_is


@inline
def _run(table: Labels, row: int) -> _Run:
    r = table[row]
    return _Run(
        int64(r[0]), int64(r[1]), int64(r[2]), int64(r[3]), int64(r[4]),
        int64(r[5]), int64(r[6]), int64(r[7]), int64(r[8]),
    )  # fmt: skip


@inline
def _factors(a: Array, b: Array, down: _Run, across: _Run) -> tuple[Array, Array]:
    """Those of the first target of a run."""
    these = a[down.a :: down.a_step, across.a :: across.a_step]
    those = b[down.b :: down.b_step, across.b :: across.b_step]
    return these[: down.terms, : across.terms], those[: down.terms, : across.terms]


@kernel
def _correlate(
    part: Part,
    z: Images,
    w: Strided,
    x: Images,
    b: Flat,
    rows: Labels,
    columns: Labels,
    groups: int,
) -> None:
    """Of W's last two axes, one has a stretch for each group, and the other serves them all."""
    channels, filters = x.shape[2] // groups, z.shape[2] // groups
    for row in part:
        down = _run(rows, row)
        for column in range(len(columns)):
            across = _run(columns, column)
            pixels = z[down.target, across.target :: across.target_step][: across.targets]
            taps, patch = _factors(w, x, down, across)
            for g in range(groups):
                c, f = g * channels, g * filters
                own = taps[:, :, c % w.shape[2] :, f % w.shape[3] :][:, :, :channels]
                sliding = patch[:, :, c:], across.slide * x.strides[1]
                contract(pixels[:, f : f + filters], own, sliding, b[f:])


@kernel
def _tap_gradient(
    part: Part,
    dw: Images,
    x_t: Strided,
    dz_t: Strided,
    rows: Labels,
    columns: Labels,
    width: int,
    grouped: bool,
) -> None:
    """dW[u, v] for `width` filters at a time, summed over the whole image."""
    size, _, channels, filters = dw.shape
    blocks = -(-filters // width)
    for job in part:
        u, v, block = job // blocks // size, job // blocks % size, job % blocks
        errors, pixels = _factors(dz_t, x_t, _run(rows, u), _run(columns, v))
        c, f = block * channels * grouped, block * width
        contract(dw[u, v, :, f : f + width], pixels[:, :, :, c:], errors[:, :, :, f:], None)


@kernel
def _band_gradient(
    part: Part, sums: Images, windows: Strided, dz_t: Strided, rows: Labels, columns: Labels
) -> None:
    """Each band of the image has its own sum. With few channels, a row of taps is one factor."""
    channels = sums.shape[2] // sums.shape[1]
    for band in part:
        down, dw = _run(rows, band), sums[band]
        dw[:] = 0.0
        for column in range(len(columns)):
            across = _run(columns, column)
            first, last = across.a * channels, (across.a + across.terms) * channels
            taps = dw[down.a : down.a + down.terms, first:last]
            seen = windows[down.b :: down.slide, across.b :: across.slide]
            pixels = seen[: down.targets, : across.targets], windows.strides[0]
            contract(taps, pixels, dz_t[down.target :, across.target :], taps)
