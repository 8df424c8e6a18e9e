"""Generated tests of memory, and a measured series to forecast."""

from functools import cached_property
from pathlib import Path
from typing import ClassVar

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from nablab.data.dataset import PADDING, Dataset, Outline, ProgressCallback, Split
from nablab.data.encoding import encode_steps
from nablab.data.recipe import Tokenizer, scaled
from nablab.data.scaling import Floats, Scaling, Statistics
from nablab.data.source import About, Source, held_out, require_steps, require_windows
from nablab.data.splitting import Rows, split_by_time, split_rows
from nablab.data.texts import Alphabet, Tokens, plain, token_dataset
from nablab.engine.randomness import generator
from nablab.spec.data import DataSpec
from nablab.spec.errors import SpecError

LETTERS = tuple("ABCD")  # what must be remembered; the digits only get in the way
SYMBOLS = Alphabet("".join(LETTERS) + "0123456789")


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
        rows = split_rows(labels, outline, seed)
        how = Tokenizer(unit="character", case="upper", plain=True)
        return token_dataset(outline, inputs, targets, rows, SYMBOLS.tokens, _symbols, how)


def _symbols(text: str) -> list[int]:
    return SYMBOLS.ids("".join(plain(text).upper().split()))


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
        rows = split_rows(np.zeros(examples, np.int32), outline, seed)
        scaling = Scaling.fit(data.normalize, Statistics.of(steps[rows[0]].reshape(-1, 2)))
        target_scaling = Scaling.of_targets(data.normalize, sums[rows[0], None])
        return steps_dataset(outline, steps, sums, rows, scaling, target_scaling)


class PackagedSeries(Source):
    """A CSV file of ours: a header, then a time and a value a line. A window predicts the next."""

    origin = "packaged"

    def __init__(self, about: About, path: Path, length: int) -> None:
        super().__init__(about, length=length)
        self._path = path

    @cached_property
    def _series(self) -> Floats:
        return np.loadtxt(self._path, delimiter=",", skiprows=1, usecols=1, encoding="utf-8")

    def outline(self, data: DataSpec) -> Outline:
        length = require_windows(len(self._series) - 2, data)
        examples, features = len(self._series) - length, (self.about.id,)
        whole = Outline("sequence", "regression", (length, 1), (), features, examples, 0, 0)
        return held_out(whole, data)

    def load(self, data: DataSpec, seed: int, progress: ProgressCallback) -> Dataset:
        outline = self.outline(data)
        length = outline.shape[0]
        windows = sliding_window_view(self._series[:-1], length)[..., None]
        rows = split_by_time(len(windows), outline)
        trained_on = self._series[: length + outline.train_examples, None]
        scaling = Scaling.of_targets(data.normalize, trained_on)
        return steps_dataset(outline, windows, self._series[length:], rows, scaling, scaling)


def steps_dataset(
    outline: Outline,
    steps: Floats,
    targets: Floats,
    rows: tuple[Rows, Rows],
    scaling: Scaling,
    target_scaling: Scaling,
) -> Dataset:
    return Dataset(
        outline,
        *Split.without_test(scaling.apply(steps), target_scaling.apply(targets), *rows),
        encoder=lambda raw: encode_steps(raw, outline.shape[0], outline.features, scaling.apply),
        target_scaling=target_scaling,
        recipe=scaled(outline.features, scaling),
    )
