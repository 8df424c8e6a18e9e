"""Reading a run's history in pieces, so that memory doesn't grow with its length."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import orjson

from nablab.runs.messages import to_json
from nablab.runs.recent import Recent
from nablab.runs.saved import SERIES
from nablab.runs.series import MovingAverage, Series, bucket_width, joined, thinned
from nablab.runs.store import Store

Source = Store | Recent

_PIECE = 1 << 16  # steps: few enough to stay in the processor's cache
_SCORES = ("cost", "accuracy")


class MetricsCursor:
    """Reads the steps after `step` in order, smoothing on the way."""

    def __init__(self, store: Source, run_id: str, after: int, smoothing: float | None) -> None:
        self.store = store
        self._run_id = run_id
        self.step = after
        self._averages = {
            name: MovingAverage(smoothing) for name in _SCORES if smoothing is not None
        }
        self._started = not after

    @property
    def looks_back(self) -> bool:
        """Whether it has yet to read steps before its own."""
        return bool(self._averages) and not self._started

    def pieces(self, until: int, size: int = _PIECE) -> Iterator[Series]:
        if self.looks_back and self.step < until:
            # The averages take in earlier steps, so that a part of a curve matches the whole.
            after, self._started = self.step, True
            self.step = max(0, after - self._averages["cost"].memory)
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
        columns = self.store.metrics(self._run_id, self.step, until).T.copy()
        series: Series = {"step": np.arange(self.step + 1, until + 1)}
        series |= dict(zip(SERIES, columns, strict=True))
        for name, average in self._averages.items():
            series[f"smooth_{name}"] = average.extend(series[name])
        self.step = until
        return series


@dataclass(frozen=True)
class History:
    """The stored steps of a run after one step, up to and including another."""

    store: Source
    run_id: str
    after: int
    until: int

    @classmethod
    def of(cls, store: Store, run_id: str, after: int, until: int) -> "History":
        """As clients ask: after step 0 means everything, the initial weights' histograms too."""
        return cls(store, run_id, after or -1, until)

    def validation(self) -> dict[str, list[Any]]:
        rows = self.store.validations(self.run_id, self.after, self.until)
        return {name: [row[i] for row in rows] for i, name in enumerate(("step", *_SCORES))}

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
        after = max(0, self.after)
        smooth = [f"smooth_{name}" for name in _SCORES if smoothing is not None]
        few = None
        if points is not None and after < self.until:
            cursor = MetricsCursor(self.store, self.run_id, after, smoothing)
            few = [cursor.thinned(self.until, bucket_width(self.until - after, points))]
        yield b"{"
        for name in ["step", *SERIES, *smooth]:
            beta = smoothing if name in smooth else None
            pieces = few or MetricsCursor(self.store, self.run_id, after, beta).pieces(self.until)
            yield to_json(name) + b":"
            yield from _json_list(piece[name] for piece in pieces)
            yield b","
        yield b'"validation":' + to_json(self.validation()) + b"}"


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
