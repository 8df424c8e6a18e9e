"""Text as token ids: one per character or per word, however people happen to type it."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import Self

import numpy as np
from numpy.typing import NDArray

from nablab.data.dataset import PADDING, Dataset, Outline, Split
from nablab.data.encoding import describe, input_error, items
from nablab.data.errors import InputError
from nablab.data.reading.table import Table, cell_error, pick
from nablab.data.recipe import Recipe, Tokenizer
from nablab.data.scaling import Scaling
from nablab.data.source import MOST_STEPS
from nablab.data.splitting import Rows
from nablab.spec.data import MAX_LENGTH

Tokens = NDArray[np.int32]
Reader = Callable[[str], list[int]]  # raises ValueError, saying what is wrong with the text

MOST_CHARACTERS = 50 * MAX_LENGTH  # in one input, to bound the work of splitting it into words
UNKNOWN = "<unknown>"
BY_WORD = Tokenizer(unit="word", case="lower", plain=True, unknown=0)
WORD = re.compile(r"\w+(?:'\w+)*|[!?]")
TYPEWRITER = str.maketrans("‘’ʼ´`“”‐‑–—\t", "'''''\"\"---- ")


def plain(text: str) -> str:
    """Without accents, curly quotes, long dashes, odd spaces or invisible marks."""
    text = text.replace("\r\n", "\n").translate(TYPEWRITER)
    if text.isascii():
        return text
    parts = unicodedata.normalize("NFKD", text)
    return "".join(part for part in parts if unicodedata.category(part) not in ("Mn", "Cf"))


class Alphabet:
    """A fixed set of characters. Nothing is fitted, so held-out text can't affect it."""

    def __init__(self, characters: str) -> None:
        self.tokens = tuple(characters)
        self._ids = {character: index for index, character in enumerate(characters)}

    def ids(self, text: str) -> list[int]:
        try:
            return [self._ids[character] for character in text]
        except KeyError as error:
            known = "".join(self.tokens).strip()
            raise ValueError(f"{error.args[0]!r} is not among the characters {known}") from None


def words(text: str) -> list[str]:
    return WORD.findall(plain(text).casefold())


class Vocabulary:
    """Some words. Token 0 stands for all the others."""

    def __init__(self, tokens: Sequence[str]) -> None:
        self.tokens = tuple(tokens)
        self._ids = {word: index for index, word in enumerate(tokens)}

    @classmethod
    def fit(cls, sentences: Iterable[list[str]], size: int) -> Self:
        """The commonest words. If they are too few, the tokens left over have no text."""
        counts = Counter(word for sentence in sentences for word in sentence)
        tokens = [UNKNOWN, *(word for word, _ in counts.most_common(size - 1))]
        return cls(tokens + [""] * (size - len(tokens)))

    def ids(self, sentence: Iterable[str]) -> list[int]:
        return [self._ids.get(word, 0) for word in sentence]


def padded(sequences: Sequence[Sequence[int]], length: int) -> Tokens:
    """Each cut or padded to the length."""
    tokens = np.full((len(sequences), length), PADDING, np.int32)
    for row, sequence in zip(tokens, sequences, strict=True):
        row[: len(sequence)] = sequence[:length]
    return tokens


def in_windows(text: Tokens, length: int) -> tuple[Tokens, Tokens]:
    """Inputs that don't overlap, and their targets: the same, one step on."""
    used = (len(text) - 1) // length * length
    return text[:used].reshape(-1, length), text[1 : used + 1].reshape(-1, length)


def token_dataset(
    outline: Outline,
    inputs: Tokens,
    targets: Tokens,
    rows: tuple[Rows, Rows],
    tokens: tuple[str, ...],
    read: Reader,
    tokenizer: Tokenizer,
    column: str = "text",
) -> Dataset:
    any_length = outline.padded or outline.task in ("next_token", "tagging")
    length = None if any_length else outline.shape[0]
    return Dataset(
        outline,
        *Split.without_test(inputs, targets, *rows),
        encoder=lambda raw: _encode(raw, read, length, column),
        target_scaling=Scaling.identity(1),
        recipe=Recipe(columns=[column], inputs=[], tokenizer=tokenizer, target=None),
        tokens=tokens,
    )


def _encode(raw: object, read: Reader, length: int | None, column: str) -> Tokens:
    if isinstance(raw, Table):
        texts = raw.column(raw.columns[0]) if len(raw.columns) == 1 else pick(raw, [column])[0]
    else:
        texts = [one.get(column, one) if isinstance(one, dict) else one for one in items(raw)]
    sequences = []
    longest = 0
    for index, text in enumerate(texts):
        try:
            sequences.append(_sequence(text, read, length))
        except ValueError as error:
            if isinstance(raw, Table):
                raise cell_error(raw, index, column, str(error)) from None
            raise input_error((index,), str(error)) from None
        longest = max(longest, len(sequences[-1]))
        if len(texts) * longest > MOST_STEPS:
            raise InputError(
                (),
                f"{len(texts):,} inputs of up to {longest:,} steps are over the limit of "
                f"{MOST_STEPS:,} steps. Send fewer at a time.",
            )
    return padded(sequences, longest)


def _sequence(text: object, read: Reader, length: int | None) -> list[int]:
    if not isinstance(text, str):
        raise ValueError(f"expected a string, but got {describe(text)}")
    if len(text) > MOST_CHARACTERS:
        raise ValueError(f"{len(text):,} characters are over the limit of {MOST_CHARACTERS:,}")
    ids = read(text)
    if length is not None and len(ids) != length:
        raise ValueError(f"expected exactly {length:,} characters, but got {len(ids):,}")
    if not ids:
        raise ValueError("the text is empty: type at least one character")
    if len(ids) > MAX_LENGTH:
        raise ValueError(f"{len(ids):,} steps are over the limit of {MAX_LENGTH:,}")
    return ids
