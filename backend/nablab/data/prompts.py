"""Prompts with their answers. The net reads a prompt, and is scored only on what it writes next."""

import re
import string
from abc import abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from nablab.data.dataset import PADDING, Dataset, Division, Outline, ProgressCallback
from nablab.data.recipe import Tokenizer, pieces, token_ids
from nablab.data.source import MOST_STEPS, About, Source
from nablab.data.splitting import Examples, held_out, split_rows
from nablab.data.texts import padded, token_dataset
from nablab.engine.randomness import generator
from nablab.spec.data import MAX_LENGTH, DataSpec
from nablab.spec.errors import SpecError

# No character can be taken for these two, which close an answer and a prompt.
MARKS = ("<end>", "<answer>")
END, ANSWER = range(2)
_DISTINCT_DIGITS = 18  # what a 64-bit integer holds

Digits = NDArray[np.uint8]


def prompt_outline(characters: Sequence[str], examples: int, steps: int, uneven: bool) -> Outline:
    """Before any examples are held out. The steps are a prompt's, its mark, and an answer's."""
    if steps > MAX_LENGTH or examples * steps > MOST_STEPS:
        raise SpecError(
            ("data", "length"),
            f"That makes {examples:,} examples of {steps:,} steps. The limits are {MAX_LENGTH:,}"
            f" steps in one and {MOST_STEPS:,} in all, so lower the length or use fewer examples.",
        )
    tokens = (*MARKS, *characters)
    return Outline("text", "answering", (steps,), tokens, (), examples, 0, 0, len(tokens), uneven)


def prompt_dataset(
    outline: Outline,
    pairs: Sequence[tuple[str, str]],
    rows: Division,
    how: Tokenizer,
    column: str = "prompt",
    require: Callable[[str], None] = lambda prompt: None,
) -> Dataset:
    """`require` raises ValueError for a new prompt that isn't of the right form."""
    tokens, (steps,) = tuple(map(str, outline.classes)), outline.shape
    index = {token: place for place, token in enumerate(tokens)}
    whole = [
        [*map(index.__getitem__, prompt), ANSWER, *map(index.__getitem__, answer), END]
        for prompt, answer in pairs
    ]
    sequences = padded(whole, steps + 1)
    inputs = np.where(sequences == END, np.int32(PADDING), sequences)[:, :-1].copy()
    answering = np.logical_or.accumulate(inputs == ANSWER, axis=1)
    targets = np.where(answering, sequences[:, 1:], np.int32(PADDING))

    def read(text: str) -> list[int]:
        require("".join(pieces(text, how)))
        try:
            return token_ids(text, how, index)
        except KeyError as error:
            raise ValueError(f"{error.args[0]!r} is in no prompt or answer of the data") from None

    return token_dataset(outline, inputs, targets, rows, tokens, read, how, column)


class DigitPuzzle(Source):
    """Each example is made from its own random digits, so no prompt comes twice."""

    origin = "generated"
    signs: ClassVar[str] = ""
    numbers: ClassVar[int] = 1  # of `length` digits, in one prompt
    uneven: ClassVar[bool] = False
    how = Tokenizer(
        unit="character", case="kept", plain=True, spaces="removed", swaps={"=": ""}, end=ANSWER
    )

    def __init__(self, about: About, examples: int, length: int) -> None:
        super().__init__(about, validation=0.05, examples=examples, length=length)
        del self.defaults["normalize"]

    @abstractmethod
    def pair(self, digits: str) -> tuple[str, str]:
        """A prompt and its answer."""

    def steps(self, length: int) -> int:
        return 2 * length + 1

    def lengths(self, length: int) -> list[int]:
        """Of the shortest prompt and of the longest."""
        return [length, length]

    def require(self, prompt: str, length: int) -> None:
        """Raises ValueError for a prompt that has a possible length, but not the right form."""

    def draw(self, random: np.random.Generator, examples: int, length: int) -> Digits:
        """A row for each example, and no two alike."""
        digits = random.integers(0, 10, (examples, self.numbers * length), np.uint8)
        distinct = random.choice(self._possible(length), examples, replace=False)
        for place in range(min(digits.shape[1], _DISTINCT_DIGITS)):
            digits[:, place] = distinct // 10**place % 10
        return digits

    def _possible(self, length: int) -> int:
        return int(10 ** min(self.numbers * length, _DISTINCT_DIGITS))

    def defaults_for(self, data: DataSpec) -> dict[str, Any]:
        possible = self._possible(data.length or self.defaults["length"])
        return self.defaults | {"examples": min(self.defaults["examples"], possible)}

    def outline(self, data: DataSpec) -> Outline:
        assert data.examples
        assert data.length
        if data.examples > (most := self._possible(data.length)):
            message = f"At length {data.length} there are only {most:,} different prompts."
            raise SpecError(("data",), f"{message} Make fewer examples.", {"examples": most})
        characters, steps = string.digits + self.signs, self.steps(data.length)
        return held_out(prompt_outline(characters, data.examples, steps, self.uneven), data)

    def load(self, data: DataSpec, seed: int, progress: ProgressCallback) -> Dataset:
        outline, random = self.outline(data), generator(seed, "sequences")
        examples, length = data.examples, data.length
        assert examples
        assert length
        digits = self.draw(random, examples, length)
        pairs = [self.pair(row.tobytes().decode()) for row in digits + ord("0")]
        rows = split_rows(Examples.unlabelled(examples), data, seed)
        how = self.how.copy()
        how["lengths"] = self.lengths(length)
        return prompt_dataset(
            outline, pairs, rows, how, require=lambda prompt: self.require(prompt, length)
        )


class Reverse(DigitPuzzle):
    def pair(self, digits: str) -> tuple[str, str]:
        return digits, digits[::-1]


class Sort(DigitPuzzle):
    def pair(self, digits: str) -> tuple[str, str]:
        return digits, "".join(sorted(digits))


class Addition(DigitPuzzle):
    """Written as people write it: with no leading zeros, and the highest digit first."""

    signs, numbers, uneven = "+", 2, True

    def pair(self, digits: str) -> tuple[str, str]:
        a, b = int(digits[: len(digits) // 2]), int(digits[len(digits) // 2 :])
        return f"{a}+{b}", str(a + b)

    def draw(self, random: np.random.Generator, examples: int, length: int) -> Digits:
        """Small numbers would be too rare to learn, so up to half the pairs are cut at random."""
        full = super().draw(random, examples, length).reshape(examples, 2, length)
        kept = np.arange(length) >= random.integers(0, length, (examples // 2, 2, 1))
        both = np.concatenate([full[: len(kept)] * kept, full[::-1]]).reshape(-1, 2 * length)
        first = np.unique(both, axis=0, return_index=True)[1]
        return both[np.sort(first)[:examples]]

    def steps(self, length: int) -> int:
        return 3 * length + 3

    def lengths(self, length: int) -> list[int]:
        return [3, 2 * length + 1]

    def require(self, prompt: str, length: int) -> None:
        if not re.fullmatch(rf"[0-9]{{1,{length}}}\+[0-9]{{1,{length}}}", prompt):
            raise ValueError(f"a prompt is like 7+5, with up to {length:,} digits in each number")
