"""Reading a run's history in pieces, smoothed and thinned, so memory doesn't grow with it."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import orjson
from numpy.typing import NDArray
from pydantic import BaseModel, Field

from nablab.engine.measures import SERIES
from nablab.runs.store import Saved, Scored, Store, rows_between, widened
from nablab.training.events import Histograms

# Arrays of one length, by name: "step", which ascends, "cost", "accuracy" and any others.
# A task's own are "series.NAME", so that they can have any name.
Series = dict[str, NDArray[Any]]

MIN_POINTS = 6  # both ends, and the lowest and highest cost and accuracy


_MOST_SAVES = 8
_MOST_BYTES = 1 << 20

_PIECE = 1 << 16  # steps: few enough to stay in the processor's cache
_SCORES = ("cost", "accuracy")


def joined(pieces: Sequence[Series]) -> Series:
    return {name: np.concatenate([piece[name] for piece in pieces]) for name in pieces[0]}


def nested(flat: Mapping[str, Any]) -> dict[str, Any]:
    """For the wire: "series.kl" becomes "kl" within "series"."""
    tree: dict[str, Any] = {}
    for key, value in flat.items():
        group, _, name = key.partition(".")
        tree[group] = tree.get(group, {}) | {name: value} if name else value
    return tree


def selected(series: Series, which: slice | NDArray[np.intp]) -> Series:
    return {name: values[which] for name, values in series.items()}


def bucket_width(steps: int, points: int) -> int:
    """How many steps must share a bucket for `thinned` to leave at most `points` of them."""
    return 1 if steps <= points else math.ceil(steps / ((points - 2) // 4))


def thinned(series: Series, width: int, origin: int = 0) -> Series:
    """Both ends, and each bucket's extremes of cost and accuracy, so that no spike is lost.

    A bucket is `width` steps, counted from `origin`. Thinning pieces, joining them and thinning
    again gives the same as thinning the whole.
    """
    step = series["step"]
    if width == 1 or len(step) == 0:
        return series
    first_edge = step[0] - (step[0] - origin - 1) % width
    starts = np.unique(np.searchsorted(step, np.arange(first_edge, step[-1] + 1, width)))
    lengths = np.diff(starts, append=len(step))
    keep = [np.array([0, len(step) - 1])]
    for values in (series["cost"], series["accuracy"]):
        for extreme in (np.fmin, np.fmax):  # these pass over NaN
            ties = np.flatnonzero(values == np.repeat(extreme.reduceat(values, starts), lengths))
            firsts = np.searchsorted(ties, starts)
            keep.append(ties[firsts[firsts < len(ties)]])
    return selected(series, np.unique(np.concatenate(keep)))


class MovingAverage:
    """vₜ = β vₜ₋₁ + (1 − β) xₜ with bias correction. A NaN counts as no value."""

    def __init__(self, beta: float) -> None:
        self._beta = beta
        self._longest_row = math.ceil(-100 / math.log10(beta)) if beta else 1  # βⁿ ≈ 1e-100
        self._powers: NDArray[Any] = np.empty(0)
        # The corrected average is Σ βᵗ⁻ⁱ xᵢ over Σ βᵗ⁻ⁱ. These are the two sums so far, by series.
        self._sums = np.zeros((2, 0))

    @property
    def memory(self) -> int:
        """Values more steps back than this have no say."""
        return math.ceil(50 / (1 - self._beta))

    def extend(
        self, values: NDArray[np.float32], shares: NDArray[np.float64] | float = 1.0
    ) -> NDArray[np.float32]:
        """The average at each of these values, which follow the last call's and count by share.

        They are one series, or a row for each of several. More may join in a later call.
        """
        table = np.atleast_2d(values)
        series, steps = table.shape
        if joining := series - self._sums.shape[1]:
            self._sums = np.pad(self._sums, ((0, 0), (0, joining)))
        width = min(steps, self._longest_row)
        rows = np.zeros((2, series, math.ceil(steps / width), width))
        totals, weights = sums = rows.reshape(2, series, -1)[..., :steps]
        np.copyto(weights, shares, where=(present := ~np.isnan(table)))
        np.multiply(table, weights, out=totals, where=present)
        self._accumulate(rows)
        self._sums = sums[..., -1].copy()
        with np.errstate(invalid="ignore"):  # 0/0 until the first value
            return np.asarray(totals / weights, np.float32).reshape(values.shape)

    def _accumulate(self, rows: NDArray[np.float64]) -> None:
        """sₜ = β sₜ₋₁ + xₜ in place, with no Python loop: sₜ = βᵗ Σ xᵢ/βⁱ is a running sum.

        1/βⁱ would overflow, so the sum starts afresh in rows, each so long that what came before
        it has faded away by its end.
        """
        if len(self._powers) < (width := rows.shape[-1]):
            self._powers = self._beta ** np.arange(width)
        powers = self._powers[:width]
        rows[..., 0, 0] += self._beta * self._sums
        rows /= powers
        rows.cumsum(-1, out=rows)
        if rows.shape[-2] > 1:
            rows[..., 1:, :] += self._beta * powers[-1] * rows[..., :-1, -1:]
        rows *= powers


@dataclass(frozen=True)
class Recent:
    """It reads like the store, for the steps after `since`."""

    since: int
    saves: tuple[Saved, ...] = ()

    def then(self, saved: Saved) -> "Recent":
        since, saves = self.since, (*self.saves, saved)
        while len(saves) > _MOST_SAVES or sum(one.size for one in saves) > _MOST_BYTES:
            since, saves = saves[0].step, saves[1:]
        return Recent(since, saves)

    def metrics(self, run_id: str, after: int, until: int) -> NDArray[np.float32]:
        saves = [saved for saved in self.saves if saved.step > after]
        return rows_between([saved.metrics for saved in saves], saves[-1].step, after, until)

    def validations(self, run_id: str, after: int, until: int) -> list[Scored]:
        rows = (row for saved in self.saves if saved.step > after for row in saved.validations)
        return [row for row in rows if after < row[0] <= until]

    def histogram_steps(self, run_id: str, after: int, until: int) -> list[int]:
        steps = {step for saved in self.saves for step in saved.histograms}
        return sorted(step for step in steps if after < step <= until)

    def histogram_tensors(self, run_id: str, step: int) -> bytes | None:
        return next((one.histograms[step] for one in self.saves if step in one.histograms), None)


# The schema of the routes. Answers are written straight from arrays by `to_json`, because a Python
# object per step would cost more than the step did.
class Curves(BaseModel):
    step: list[int]
    cost: list[float]
    accuracy: list[float | None] = Field(description="From 0 to 1; for regression, R².")
    series: dict[str, list[float | None]] = Field(default_factory=dict, description="A task's own.")


class TrainingCurves(Curves):
    smooth_cost: list[float] | None = Field(None, description="Only with `smoothing`.")
    smooth_accuracy: list[float | None] | None = Field(None, description="Only with `smoothing`.")
    smooth_series: dict[str, list[float | None]] = Field(default_factory=dict)


class Metrics(TrainingCurves):
    penalty: list[float] = Field(description="The L1 and L2 terms, which `cost` leaves out.")
    learning_rate: list[float] = Field(description="With the schedule applied.")
    validation: Curves


class HistogramList(BaseModel):
    histograms: list[Histograms]


def to_json(value: object) -> bytes:
    """Strict JSON: a float32 gets its shortest text, and NaN and infinity become null."""
    return orjson.dumps(value, option=orjson.OPT_SERIALIZE_NUMPY)


Source = Store | Recent


class MetricsCursor:
    """Reads the steps after `step` in order, smoothing on the way."""

    def __init__(
        self,
        store: Source,
        run_id: str,
        after: int,
        smoothing: float | None,
        own: Sequence[str] = (),
    ) -> None:
        self.store = store
        self.own = own  # the run's `series`, for a reader that wants them
        self._run_id = run_id
        self.step = after
        self._average = MovingAverage(smoothing or 0)
        self._smooths = smoothing is not None
        self._started = not after
        self._short_batches = []
        if self._smooths:
            assert isinstance(store, Store), "smoothing starts in the store"
            self._short_batches = store.short_batches(run_id)

    @property
    def looks_back(self) -> bool:
        """Whether it has yet to read steps before its own."""
        return self._smooths and not self._started

    def pieces(self, until: int, size: int = _PIECE) -> Iterator[Series]:
        if self.looks_back and self.step < until:
            # The averages take in earlier steps, so that a part of a curve matches the whole.
            after, self._started = self.step, True
            self.step = max(0, after - self._average.memory)
            for _ in self.pieces(after):
                pass
        while self.step < until:
            yield self._read(min(until, self.step + size))

    def thinned(self, until: int, width: int) -> Series:
        """The steps up to `until`, of which there must be some, in buckets of `width`."""
        origin = self.step
        pieces = [thinned(piece, width, origin) for piece in self.pieces(until)]
        return pieces[0] if len(pieces) == 1 else thinned(joined(pieces), width, origin)

    def _read(self, until: int) -> Series:
        own = [f"series.{name}" for name in self.own]
        names = [*SERIES, *own]
        table = widened(self.store.metrics(self._run_id, self.step, until), len(names))
        series: Series = {"step": np.arange(self.step + 1, until + 1)}
        series |= dict(zip(names, table[:, : len(names)].T.copy(), strict=True))
        if self._smooths:
            scores = [*_SCORES, *own]
            values = np.array([series[name] for name in scores])
            smooth = self._average.extend(values, self._shares(until))
            series |= {f"smooth_{name}": row for name, row in zip(scores, smooth, strict=True)}
        self.step = until
        return series

    def _shares(self, until: int) -> NDArray[np.float64]:
        """Of each step, so that every example counts the same."""
        shares = np.ones(until - self.step)
        for since, steps_per_epoch, share in self._short_batches:
            start = max(since, self.step)
            shares[start - self.step :] = 1
            shares[start - self.step + (-start - 1) % steps_per_epoch :: steps_per_epoch] = share
        return shares


@dataclass(frozen=True)
class History:
    """The stored steps of a run after one step, up to and including another."""

    store: Source
    run_id: str
    after: int
    until: int
    own: Sequence[str] = ()  # the run's `series`

    @classmethod
    def of(
        cls, store: Store, run_id: str, after: int, until: int, own: Sequence[str] = ()
    ) -> "History":
        """As clients ask: after step 0 means everything, the initial weights' histograms too."""
        return cls(store, run_id, after or -1, until, own)

    def cursor(self, smoothing: float | None = None) -> MetricsCursor:
        return MetricsCursor(self.store, self.run_id, max(0, self.after), smoothing, self.own)

    def validation(self) -> dict[str, Any]:
        """A `Curves`."""
        rows = self.store.validations(self.run_id, self.after, self.until)
        usual = {name: [row[i] for row in rows] for i, name in enumerate(("step", *_SCORES))}
        names = dict.fromkeys(name for *_, own in rows for name in own)
        series = {name: [own.get(name) for *_, own in rows] for name in names}
        return usual | {"series": series} if series else usual

    def histograms(self, most: int | None) -> Iterator[dict[str, Any]]:
        """All sets, or `most` of them evenly spread, ending with the newest."""
        steps = self.store.histogram_steps(self.run_id, self.after, self.until)
        if most is not None and len(steps) > most:
            steps = [steps[i] for i in np.linspace(len(steps) - 1, 0, most, dtype=int)[::-1]]
        for step in steps:
            if (tensors := self.store.histogram_tensors(self.run_id, step)) is not None:
                yield {"step": step, "tensors": orjson.Fragment(tensors)}

    def histograms_json(self, points: int | None) -> Iterator[bytes]:
        """A `HistogramList`, bit by bit."""
        yield b'{"histograms":'
        yield from _json_list([each] for each in self.histograms(points))
        yield b"}"

    def metrics_json(self, points: int | None, smoothing: float | None) -> Iterator[bytes]:
        """A `Metrics`, bit by bit."""
        steps, few = self.until - max(0, self.after), None
        if points is not None and steps > 0:
            few = [self.cursor(smoothing).thinned(self.until, bucket_width(steps, points))]
        own = [f"series.{name}" for name in self.own]
        smooth = [f"smooth_{name}" for name in (*_SCORES, *own) if smoothing is not None]

        def members(keys: dict[str, Any]) -> Iterator[bytes]:
            for index, (name, key) in enumerate(keys.items()):
                yield (b"," if index else b"{") + to_json(name) + b":"
                if isinstance(key, dict):
                    yield from members(key)
                    yield b"}"
                else:
                    beta = smoothing if key in smooth else None
                    pieces = few or self.cursor(beta).pieces(self.until)
                    yield from _json_list(piece[key] for piece in pieces)

        yield from members(nested({key: key for key in ["step", *SERIES, *own, *smooth]}))
        yield b',"validation":' + to_json(self.validation()) + b"}"


def batches(parts: Iterable[bytes], size: int = 1 << 18) -> Iterator[list[bytes]]:
    """The parts in groups of about `size` bytes, each worth a trip to another thread."""
    batch, filled = [], 0
    for part in parts:
        batch.append(part)
        filled += len(part)
        if filled >= size:
            yield batch
            batch, filled = [], 0
    if batch:
        yield batch


def _json_list(pieces: Iterable[object]) -> Iterator[bytes]:
    """One JSON list made of several lists, none of them empty."""
    yield b"["
    for index, piece in enumerate(pieces):
        yield (b"," if index else b"") + to_json(piece)[1:-1]
    yield b"]"
