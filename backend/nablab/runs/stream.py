"""A run's stream. A viewer is a cursor into the history, not a queue: a slow one costs nothing."""

import asyncio
import time
from collections.abc import AsyncGenerator, AsyncIterator, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Annotated, Literal

from pydantic import Field

from nablab.runs.history import (
    Curves,
    History,
    MetricsCursor,
    Series,
    TrainingCurves,
    batches,
    bucket_width,
    nested,
    selected,
    to_json,
)
from nablab.runs.job import Job
from nablab.runs.state import Run, RunState
from nablab.runs.store import Store
from nablab.training.events import Histograms

_MESSAGES_PER_SECOND = 60
_LONGEST_REST = 0.1
_CHART_REST = 0.08  # a thinned stream feeds charts, which are redrawn ten times a second
_STATUS_INTERVAL = 0.25  # while only the step or the progress moves
_NUMBERS_PER_MESSAGE = 60_000  # under 1 MiB of text, which is all that some clients accept
_PIECE = _NUMBERS_PER_MESSAGE // 3  # steps, each with its number, cost and accuracy
_THINNED_HISTOGRAMS = 200
_NEWS = Run.model_fields.keys() - {"step", "seconds", "validation", "message", "progress"}


class MetricsMessage(TrainingCurves):
    type: Literal["metrics"]
    penalty: float | list[float] = Field(description="One number if all these steps share it.")
    learning_rate: float | list[float] = Field(
        description="One number if all these steps share it."
    )


class ValidationMessage(Curves):
    type: Literal["validation"]


class HistogramsMessage(Histograms):
    type: Literal["histograms"]


class StatusMessage(RunState):
    type: Literal["status"]
    run: Run | None = Field(
        None, description="The whole run: in the first status, and after any change but training."
    )


StreamMessage = Annotated[
    MetricsMessage | ValidationMessage | HistogramsMessage | StatusMessage,
    Field(discriminator="type"),
]


class Stream:
    """Every message after a step: first from the past, then as they come."""

    def __init__(
        self, job: Job, store: Store, after: int, points: int | None, smoothing: float | None
    ) -> None:
        self._job = job
        self._store = store
        self._after = after
        self._points = points
        self._metrics = MetricsCursor(store, job.id, after, smoothing)
        self._history = History.of(store, job.id, after, after)
        self._histogram_step = self._history.after
        self._live = False
        self._status: Run | None = None
        self._status_time = 0.0

    async def messages(self) -> AsyncGenerator[str]:
        """Goes on past the end, as more epochs may follow. Raises UnknownRun on deletion."""
        with self._job.watched() as subscription:
            while True:
                run = subscription.look()
                sent, began = 0, time.perf_counter()
                async for message in self._read(run):
                    yield message.decode()
                    sent += 1
                rest = _CHART_REST if self._points else sent / _MESSAGES_PER_SECOND
                if self._metrics.step <= self._after:
                    rest = 0  # never hold back the first point
                # A queued run's progress isn't announced, so look at it now and then.
                await _at_most(
                    _STATUS_INTERVAL if run.status == "queued" else None, subscription.changed
                )
                if (rest := began + min(rest, _LONGEST_REST) - time.perf_counter()) > 0:
                    await _at_most(rest, subscription.halted)

    async def _read(self, run: Run) -> AsyncIterator[bytes]:
        """A viewer that keeps up is served from memory, and needs no other thread."""
        recent = self._job.recent
        self._metrics.own = run.series
        keeps_up = self._live and recent.since < self._metrics.step and not self._metrics.looks_back
        self._metrics.store = source = recent if keeps_up else self._store
        self._history = replace(self._history, store=source)
        if keeps_up:
            for message in self._messages_until(run):
                yield message
            return
        unread = batches(self._messages_until(run))
        while batch := await asyncio.to_thread(next, unread, None):
            for message in batch:
                yield message

    def _messages_until(self, run: Run) -> Iterator[bytes]:
        # What belongs to a step goes out before its metrics: a client that reconnects after the
        # last step it saw has then missed nothing.
        for metrics in self._unread_metrics(run):
            until = int(metrics["step"][-1])
            validation = replace(self._history, after=self._history.until, until=until).validation()
            if validation["step"]:
                yield to_json({"type": "validation", **validation})
            yield from self._histograms_until(until)
            yield from _metrics_messages(metrics)
            self._history = replace(self._history, until=until)
        yield from self._histograms_until(run.step)  # those taken at the start, or on pausing
        self._live = True
        if status := self._status_if_due(run):
            yield status.model_dump_json().encode()

    def _unread_metrics(self, run: Run) -> Iterator[Series]:
        unread = run.step - self._metrics.step
        if self._points is None:
            yield from self._metrics.pieces(run.step, _PIECE)
        elif unread > 0:
            span = run.total_steps - self._after if self._live else unread
            yield self._metrics.thinned(run.step, bucket_width(span, self._points))

    def _histograms_until(self, until: int) -> Iterator[bytes]:
        most = self._points and (1 if self._live else min(self._points, _THINNED_HISTOGRAMS))
        unread = replace(self._history, after=self._histogram_step, until=until)
        for histograms in unread.histograms(most):
            self._histogram_step = histograms["step"]
            yield to_json({"type": "histograms", **histograms})

    def _status_if_due(self, run: Run) -> StatusMessage | None:
        last, now = self._status, time.perf_counter()
        changed = last is None or any(getattr(run, name) != getattr(last, name) for name in _NEWS)
        if last and not changed and (run.message, run.progress) == (last.message, last.progress):
            overdue = now - self._status_time >= _STATUS_INTERVAL
            if run.step == last.step or (run.active and not overdue):
                return None
        self._status, self._status_time = run, now
        state = {name: getattr(run, name) for name in RunState.model_fields}
        return StatusMessage(type="status", run=run if changed else None, **state)


def _metrics_messages(metrics: Series) -> Iterator[bytes]:
    constant = {
        name: metrics[name][0]
        for name in ("penalty", "learning_rate")
        if (metrics[name] == metrics[name][0]).all()
    }
    varying = {name: values for name, values in metrics.items() if name not in constant}
    size = _NUMBERS_PER_MESSAGE // len(varying)
    for start in range(0, len(metrics["step"]), size):
        part = selected(varying, slice(start, start + size))
        yield to_json({"type": "metrics", **nested(part), **constant})


async def _at_most(seconds: float | None, event: asyncio.Event) -> None:
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()
