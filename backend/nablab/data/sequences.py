"""Generated tests of memory, and measured series to forecast."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import ClassVar, NamedTuple, Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from nablab.data.dataset import PADDING, Dataset, Division, Outline, ProgressCallback, Rows, Split
from nablab.data.encoding import encode_steps
from nablab.data.recipe import Tokenizer, pieces, scaled
from nablab.data.scaling import Floats, Scaling, Statistics
from nablab.data.source import About, Source, require_steps, require_windows
from nablab.data.splitting import (
    Examples,
    held_out,
    split_rows,
    windows_in_order,
)
from nablab.data.texts import Alphabet, Tokens, token_dataset
from nablab.engine.randomness import generator
from nablab.spec.data import DataSpec
from nablab.spec.errors import SpecError

LETTERS = tuple("ABCD")  # what must be remembered; the digits only get in the way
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
        super().__init__(about, length=length, split="time", forecast="value")
        self._path = path

    @cached_property
    def _series(self) -> Floats:
        return np.loadtxt(self._path, delimiter=",", skiprows=1, usecols=1, encoding="utf-8")

    def outline(self, data: DataSpec) -> Outline:
        length = require_windows(len(self._series) - 2, data)
        examples = windows_in_order(len(self._series) - length)
        return series_outline(self.about.id, examples, data)

    def load(self, data: DataSpec, seed: int, progress: ProgressCallback) -> Dataset:
        outline = self.outline(data)
        windows = Windows.of([self._series], outline.shape[0])
        rows = split_rows(windows_in_order(len(windows.ends)), data, seed)
        return series_dataset(outline, data, windows, rows)


class Windows(NamedTuple):
    """Series laid end to end, and the places in them that are forecast."""

    values: Floats  # NaN in a gap
    filled: Floats  # a gap repeats the value before it, and is never itself a target
    series: Rows  # which series each value belongs to
    ends: Rows  # each window's target: the place just after it

    @classmethod
    def of(cls, series: Sequence[Floats], length: int) -> Self:
        filled, ends, start = [], [], 0
        for values in series:
            known = np.flatnonzero(~np.isnan(values))
            before = np.searchsorted(known, np.arange(len(values)), "right").clip(1) - 1
            filled.append(values[known[before]] if len(known) else values)
            ends.append(start + known[length:])
            start += len(values)
        owners = np.repeat(np.arange(len(series)), [len(values) for values in series])
        return cls(np.concatenate(series), np.concatenate(filled), owners, np.concatenate(ends))

    def seen_by(self, rows: Rows) -> Floats:
        """The values of each series up to its last target among these windows."""
        latest = np.full(self.series[-1] + 1, -1)
        np.maximum.at(latest, self.series[self.ends[rows]], self.ends[rows])
        seen = self.values[np.arange(len(self.values)) <= latest[self.series]]
        return seen[~np.isnan(seen)]


def series_outline(name: str, examples: Examples, data: DataSpec) -> Outline:
    count = len(examples.labels)
    shape = (require_steps(count, data), 1)
    whole = Outline("sequence", "regression", shape, (), (name,), count, 0, 0, series=True)
    return held_out(whole, data, examples)


def series_dataset(outline: Outline, data: DataSpec, windows: Windows, rows: Division) -> Dataset:
    """A trend leads beyond all the values that were trained on, but not beyond their changes."""
    length, relative = outline.shape[0], data.forecast == "change"
    steps = sliding_window_view(windows.filled, length)[windows.ends - length, :, None]
    targets, last = windows.values[windows.ends], windows.filled[windows.ends - 1]

    def shifted(steps: Floats) -> Floats:
        return steps - steps[:, -1:] if relative else steps

    if relative:
        targets = targets - last
        scaling = Scaling.of_targets(data.normalize, shifted(steps[rows.train]).reshape(-1, 1))
        target_scaling = Scaling.of_targets(data.normalize, targets[rows.train, None])
    else:
        seen = windows.seen_by(rows.train)
        scaling = target_scaling = Scaling.of_targets(data.normalize, seen[:, None])

    def transform(steps: Floats) -> NDArray[np.float32]:
        return scaling.apply(shifted(steps))

    recipe = scaled(outline.features, scaling)
    recipe["relative"] = relative
    return Dataset(
        outline,
        *Split.each(transform(steps), target_scaling.apply(targets), rows, last),
        encoder=lambda raw: encode_steps(raw, length, outline.features, transform),
        target_scaling=target_scaling,
        recipe=recipe,
    )
