"""Showing how training goes: a bar in a terminal, and live curves in a notebook."""

import math
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from html import escape
from typing import TYPE_CHECKING, Any

import numpy as np

from nablab.engine.native import Array
from nablab.tasks import task_for
from nablab.training import Trainer
from nablab.training.events import Validation

if TYPE_CHECKING:
    from rich.progress import Progress

Series = Callable[[], Mapping[str, Array]]

_REDRAW_SECONDS = 0.3
_POINTS = 150
_WIDTH, _HEIGHT, _LEFT, _TOP = 270, 140, 64, 24  # of a chart, and its margins
_TRAINING, _VALIDATION = "#7a6cf0", "#de780a"  # these read on light and on dark


class Display:
    """This one shows nothing."""

    def waiting(self, message: str, share: float | None = None) -> None:
        """Before training starts."""

    def update(self, trainer: Trainer, series: Series, validations: Sequence[Validation]) -> None:
        """After each slice of steps."""


def in_notebook() -> bool:
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    return hasattr(shell, "kernel")


@contextmanager
def displayed(wanted: bool | None) -> Iterator[Display]:
    """Unless told, it shows only where someone is watching, and not in a log."""
    if wanted is not False and in_notebook():
        yield (curves := _Curves())
        curves.draw()
    elif wanted or (wanted is None and sys.stderr and sys.stderr.isatty()):
        from rich.console import Console
        from rich.progress import Progress

        with Progress(console=Console(stderr=True), redirect_stdout=False) as bar:
            yield _Bar(bar)
    else:
        yield Display()


def _status(trainer: Trainer, validations: Sequence[Validation]) -> str:
    words = f"Step {trainer.step:,} of {trainer.total_steps:,}"
    if validations and (score := validations[-1].accuracy) is not None:
        metric = task_for(trainer.spec, trainer.dataset.outline).metric
        words += f" · {metric.title} {metric.text(score)} on validation"
    return words


class _Bar(Display):
    def __init__(self, bar: "Progress") -> None:
        self._bar, self._task = bar, bar.add_task("Starting", total=1)

    def waiting(self, message: str, share: float | None = None) -> None:
        self._bar.update(self._task, description=message.replace("[", r"\["), completed=share or 0)

    def update(self, trainer: Trainer, series: Series, validations: Sequence[Validation]) -> None:
        self.waiting(_status(trainer, validations), trainer.step / trainer.total_steps)


class _Curves(Display):
    """Plain SVG, which every kind of notebook shows and keeps with no extension."""

    def __init__(self) -> None:
        self._handle: Any = None
        self._html: Callable[[], str] = str
        self._due = 0.0

    def waiting(self, message: str, share: float | None = None) -> None:
        self._offer(lambda: escape(message) + (f": {share:.0%}" if share else "…"))

    def update(self, trainer: Trainer, series: Series, validations: Sequence[Validation]) -> None:
        self._offer(lambda: _charts(trainer, series(), validations))

    def _offer(self, html: Callable[[], str]) -> None:
        self._html = html
        if time.perf_counter() >= self._due:
            self.draw()

    def draw(self) -> None:
        began, bundle = time.perf_counter(), {"text/html": self._html()}
        if self._handle is None:
            self._handle = sys.modules["IPython"].display.display(bundle, raw=True, display_id=True)
        else:
            self._handle.update(bundle, raw=True)
        self._due = began + max(_REDRAW_SECONDS, 20 * (time.perf_counter() - began))


def _charts(
    trainer: Trainer, series: Mapping[str, Array], validations: Sequence[Validation]
) -> str:
    metric, charts = task_for(trainer.spec, trainer.dataset.outline).metric, []
    starts = np.unique(np.linspace(0, trainer.step, _POINTS, endpoint=False).astype(int))
    ends = np.append(starts[1:], trainer.step)
    for name, title, text in (
        ("cost", "Cost", "{:.3g}".format),
        ("accuracy", metric.title, metric.text),
    ):
        means = np.add.reduceat(series[name], starts, dtype=float) / (ends - starts)
        held_out = np.array([(one.step, getattr(one, name)) for one in validations], float)
        lines = {_TRAINING: np.column_stack([ends, means]), _VALIDATION: held_out.reshape(-1, 2)}
        charts.append(_chart(title, lines, trainer.total_steps, text))
    key = f'<span style="color:{_TRAINING}">━</span> training'
    key += f' <span style="color:{_VALIDATION}">━</span> validation' * bool(validations)
    return f"<div>{''.join(charts)}</div><div>{escape(_status(trainer, validations))} {key}</div>"


def _chart(title: str, lines: dict[str, Array], steps: int, text: Callable[[float], str]) -> str:
    lines = {colour: points[np.isfinite(points[:, 1])] for colour, points in lines.items()}
    if not len(values := np.concatenate([points[:, 1] for points in lines.values()])):
        return ""
    low, high = values.min(), values.max()
    right, bottom, drawn = _LEFT + _WIDTH, _TOP + _HEIGHT, []
    for colour, points in lines.items():
        xs = _LEFT + _WIDTH * points[:, 0] / steps
        ys = bottom - _HEIGHT * (points[:, 1] - low) / (high - low or math.inf)
        path = " ".join(f"{x:.1f},{y:.1f}" for x, y in zip(xs, ys, strict=True))
        drawn.append(f'<polyline points="{path}" fill="none" stroke="{colour}" stroke-width="2"/>')
    return (
        f'<svg width="{right + 8}" height="{bottom + 20}" font-size="12" fill="currentColor">'
        f'<path d="M{_LEFT} {_TOP}V{bottom}H{right}" fill="none" stroke="#999"/>{"".join(drawn)}'
        f'<text x="{_LEFT}" y="14" font-weight="600">{escape(title)}</text><g text-anchor="end">'
        f'<text x="{_LEFT - 5}" y="{_TOP + 8}">{text(high)}</text>'
        f'<text x="{_LEFT - 5}" y="{bottom}">{text(low)}</text>'
        f'<text x="{right}" y="{bottom + 15}">step {steps:,}</text></g></svg>'
    )
