"""Generated tests of memory, and measured series to forecast."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, lru_cache, partial
from pathlib import Path
from typing import ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from nablab.data.dataset import (
    PADDING,
    Dataset,
    Division,
    Future,
    Outline,
    ProgressCallback,
    Rows,
    Split,
)
from nablab.data.encoding import encode_steps, encode_windows
from nablab.data.limits import MAX_INPUT_NUMBERS
from nablab.data.reading.table import Remarks, Table
from nablab.data.recipe import Recipe, Tokenizer, less_last, pieces, scaled
from nablab.data.scaling import Floats, Scaling, Statistics
from nablab.data.source import About, Source, require_steps, require_windows
from nablab.data.splitting import (
    Examples,
    held_out,
    split_rows,
)
from nablab.data.texts import Alphabet, Tokens, token_dataset
from nablab.engine.randomness import generator
from nablab.spec.data import DataSpec
from nablab.spec.errors import SpecError

LETTERS = tuple("ABCD")  # what must be remembered; the digits only get in the way
STEPS_AHEAD = "steps ahead"
SYMBOLS = Alphabet("".join(LETTERS) + "0123456789")
_BY_SYMBOL = Tokenizer(unit="character", case="upper", plain=True, spaces="removed")


class GeneratedSequences(Source):
    origin = "generated"
    shortest: ClassVar[int] = 2

    def __init__(self, about: About, examples: int, length: int) -> None:
        super().__init__(about, examples=examples, length=length)

    def _size(self, data: DataSpec) -> tuple[int, int]:
        """How many examples, and of what length."""
        assert data.examples
        length = require_steps(data.examples, data)
        if length < self.shortest:
            raise SpecError(
                ("data",),
                f"{data.id} needs a length of {self.shortest} or more.",
                {"length": self.shortest},
            )
        return data.examples, length


class GeneratedSymbols(GeneratedSequences):
    def __init__(self, about: About, examples: int, length: int) -> None:
        super().__init__(about, examples, length)
        del self.defaults["normalize"]

    def _dataset(self, data: DataSpec, seed: int, inputs: Tokens, targets: Tokens) -> Dataset:
        outline = self.outline(data)
        labels = targets if targets.ndim == 1 else np.zeros(len(targets), np.int32)
        rows = split_rows(Examples(labels), data, seed)
        return token_dataset(outline, inputs, targets, rows, SYMBOLS.tokens, _symbols, _BY_SYMBOL)


def _symbols(text: str) -> list[int]:
    return SYMBOLS.ids(pieces(text, _BY_SYMBOL))


class Recall(GeneratedSymbols):
    """A letter, then digits. The class is the letter."""

    shortest = 1

    def outline(self, data: DataSpec) -> Outline:
        examples, length = self._size(data)
        symbols = len(SYMBOLS.tokens)
        whole = Outline(
            "sequence", "classification", (length,), LETTERS, (), examples, 0, 0, symbols
        )
        return held_out(whole, data)

    def load(self, data: DataSpec, seed: int, progress: ProgressCallback) -> Dataset:
        random = generator(seed, "sequences")
        inputs = random.integers(len(LETTERS), len(SYMBOLS.tokens), self._size(data), np.int32)
        inputs[:, 0] = np.arange(len(inputs)) % len(LETTERS)
        return self._dataset(data, seed, inputs, inputs[:, 0].copy())


class Lookahead(GeneratedSymbols):
    """Letters among digits, ending in a letter. A step's tag is the next letter after it."""

    def outline(self, data: DataSpec) -> Outline:
        examples, length = self._size(data)
        tags, symbols = (*LETTERS, "end"), len(SYMBOLS.tokens)
        whole = Outline("sequence", "tagging", (length,), tags, (), examples, 0, 0, symbols, True)
        return held_out(whole, data)

    def load(self, data: DataSpec, seed: int, progress: ProgressCallback) -> Dataset:
        examples, length = size = self._size(data)
        random = generator(seed, "sequences")
        last = random.integers(length // 2, length, (examples, 1))
        inputs = np.where(
            (random.random(size, np.float32) < 0.5) | (np.arange(length) == last),
            random.integers(0, len(LETTERS), size, np.int32),
            random.integers(len(LETTERS), len(SYMBOLS.tokens), size, np.int32),
        )
        padding = np.arange(length) > last
        inputs[padding] = PADDING
        tags = np.full(size, len(LETTERS), np.int32)
        for step in range(length - 1, 0, -1):
            is_letter = (inputs[:, step] >= 0) & (inputs[:, step] < len(LETTERS))
            tags[:, step - 1] = np.where(is_letter, inputs[:, step], tags[:, step])
        tags[padding] = PADDING
        return self._dataset(data, seed, inputs, tags)


class Adding(GeneratedSequences):
    """Numbers from 0 to 1, one marked in each half. The target is the sum of those two."""

    def outline(self, data: DataSpec) -> Outline:
        examples, length = self._size(data)
        features = ("value", "marker")
        whole = Outline("sequence", "regression", (length, 2), (), features, examples, 0, 0)
        return held_out(whole, data)

    def load(self, data: DataSpec, seed: int, progress: ProgressCallback) -> Dataset:
        outline = self.outline(data)
        examples, length = self._size(data)
        random = generator(seed, "sequences")
        steps = np.zeros((examples, length, 2))
        steps[..., 0] = random.random((examples, length))
        for half in ((0, length // 2), (length // 2, length)):
            steps[np.arange(examples), random.integers(half[0], half[1], examples), 1] = 1
        sums = steps.prod(axis=2).sum(axis=1)
        rows = split_rows(Examples.unlabelled(examples), data, seed)
        scaling = Scaling.fit(data.normalize, Statistics.of(steps[rows.train].reshape(-1, 2)))
        target_scaling = Scaling.of_targets(data.normalize, sums[rows.train, None])
        return Dataset(
            outline,
            *Split.each(scaling.apply(steps), target_scaling.apply(sums), rows),
            encoder=lambda raw: encode_steps(raw, length, outline.features, scaling.apply),
            target_scaling=target_scaling,
            recipe=scaled(outline.features, scaling),
        )


class PackagedSeries(Source):
    """A CSV file of ours: a header, then a time and a value a line. A window predicts the next."""

    origin = "packaged"

    def __init__(self, about: About, path: Path, length: int) -> None:
        # The sun's cycle has no trend, and how high it stands says where it will turn.
        super().__init__(about, length=length, horizon=None, split="time", forecast="value")
        self._path = path

    @cached_property
    def values(self) -> Floats:
        return np.loadtxt(self._path, delimiter=",", skiprows=1, usecols=1, encoding="utf-8")

    def _windows(self, data: DataSpec) -> tuple["Windows", Examples]:
        return _cut(self, require_windows(len(self.values) - 2, data), data.horizon or 1)

    def outline(self, data: DataSpec) -> Outline:
        return series_outline((self.about.id,), self._windows(data)[1], data)

    def load(self, data: DataSpec, seed: int, progress: ProgressCallback) -> Dataset:
        outline, (windows, examples) = self.outline(data), self._windows(data)
        dataset = series_dataset(outline, data, windows, split_rows(examples, data, seed))
        steps = Table.of([STEPS_AHEAD], [[str(n + 1) for n in range(outline.horizon)]], Remarks())
        return replace(
            dataset, future=lambda: Future(self.values[None, -outline.shape[0] :], steps)
        )


@lru_cache(maxsize=8)
def _cut(source: PackagedSeries, length: int, horizon: int) -> tuple["Windows", Examples]:
    windows = Windows.of([source.values[:, None]], length, horizon)
    starts, until = windows.ends, windows.ends + horizon - 1
    return windows, Examples.unlabelled(
        len(starts), ways=("time",), windows=True, times=starts, until=until
    )


class Windows(NamedTuple):
    """Series laid end to end, and the places in them that are forecast."""

    values: Floats  # (places, columns), with NaN in a gap
    filled: Floats  # a gap repeats the value before it, and is never itself a target
    series: Rows  # which series each place belongs to
    ends: Rows  # each window's first target: the place just after it
    horizon: int

    @classmethod
    def of(cls, series: Sequence[Floats], length: int, horizon: int) -> Self:
        ends, start = [], 0
        for values in series:
            known = np.flatnonzero(~np.isnan(values).any(axis=1))[length:]
            first, last = known[: max(len(known) - horizon + 1, 0)], known[horizon - 1 :]
            ends.append(start + first[last - first == horizon - 1])
            start += len(values)
        owners = np.repeat(np.arange(len(series)), [len(values) for values in series])
        filled = np.concatenate([gaps_filled(values) for values in series])
        return cls(np.concatenate(series), filled, owners, np.concatenate(ends), horizon).only()

    def only(self, kept: NDArray[np.bool_] | slice = slice(None)) -> Self:
        if len(ends := self.ends[kept]) < 2:
            message = f"This data has no two windows with {self.horizon:,} known values after them."
            raise SpecError(("data",), f"{message} Use fewer steps ahead.", {"horizon": None})
        return self._replace(ends=ends)

    @property
    def ahead(self) -> Rows:
        """(windows, horizon): the places of the targets."""
        return self.ends[:, None] + np.arange(self.horizon)

    def seen_by(self, rows: Rows) -> Rows:
        """The places of each series up to its last target among these windows."""
        latest = np.full(self.series[-1] + 1, -1)
        np.maximum.at(latest, self.series[self.ends[rows]], self.ends[rows] + self.horizon - 1)
        return np.flatnonzero(np.arange(len(self.values)) <= latest[self.series])


def gaps_filled(values: Floats) -> Floats:
    """In each column, a gap repeats the value before it, or at the start the first one."""
    known = ~np.isnan(values)
    places = np.where(known, np.arange(len(values))[:, None], known.argmax(axis=0))
    return np.take_along_axis(values, np.maximum.accumulate(places), axis=0)


class Further(NamedTuple):
    """Columns that are read beside those that are forecast."""

    inputs: NDArray[np.float32]  # scaled, for each place of the series
    recipe: Recipe  # its spellings include those of the forecast columns


def series_outline(
    names: tuple[str, ...], examples: Examples, data: DataSpec, further: tuple[str, ...] = ()
) -> Outline:
    """`names` are the columns that are forecast, and `further` the other inputs."""
    count, horizon, features = len(examples.labels), data.horizon or 1, names + further
    shape = (require_steps(count, data), len(features))
    if count * (shape[0] * shape[1] + horizon * len(names)) > MAX_INPUT_NUMBERS:
        raise SpecError(
            ("data",),
            f"{count:,} such windows are over the limit of {MAX_INPUT_NUMBERS:,} numbers. Use a "
            "shorter length, fewer columns or fewer steps ahead.",
        )
    ahead = tuple(f"{name} +{step + 1}" for step in range(horizon) for name in names)
    targets = ahead if horizon > 1 else names if len(names) > 1 else ()
    whole = Outline("sequence", "regression", shape, (), features, count, 0, 0, series=True)
    return held_out(replace(whole, targets=targets, horizon=horizon), data, examples)


def series_dataset(
    outline: Outline,
    data: DataSpec,
    windows: Windows,
    rows: Division,
    further: Further | None = None,
) -> Dataset:
    """A trend leads beyond all the values that were trained on, but not beyond their changes."""
    length, relative = outline.shape[0], data.forecast == "change"
    count, places = outline.columns_forecast, windows.ends[:, None] + np.arange(-length, 0)
    steps, targets = windows.filled[places], windows.values[windows.ahead].reshape(len(places), -1)
    last = np.tile(steps[:, -1], outline.horizon)
    if relative:
        steps, targets = less_last(steps, count), targets - last
        scaling = Scaling.of_targets(data.normalize, steps[rows.train].reshape(-1, count))
        target_scaling = Scaling.of_targets(data.normalize, targets[rows.train])
    else:
        seen = windows.values[windows.seen_by(rows.train)]
        scaling = Scaling.of_targets(data.normalize, seen[~np.isnan(seen).any(axis=1)])
        target_scaling = Scaling(*np.tile([scaling.offset, scaling.spread], outline.horizon))
    inputs, recipe = scaling.apply(steps), scaled(outline.features[:count], scaling)
    recipe["relative"] = relative
    if further:
        inputs = np.concatenate([inputs, further.inputs[places]], axis=2)
        recipe["columns"] += further.recipe["columns"]
        recipe["inputs"] += further.recipe["inputs"]
        recipe["spellings"] = further.recipe["spellings"]
    shape = (len(places), -1) if outline.targets else (len(places),)
    answers = target_scaling.apply(targets).reshape(shape)
    return Dataset(
        replace(outline, features=tuple(one["name"] for one in recipe["inputs"])),
        *Split.each(inputs, answers, rows, last.reshape(shape)),
        encoder=partial(encode_windows, length=length, forecast=count, recipe=recipe),
        target_scaling=target_scaling,
        recipe=recipe,
    )
