"""Text as token ids: names and running text to continue, and sentences to classify."""

import re
import string
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple, Self, TypeVar
from zipfile import Path as Member

import numpy as np
from numpy.typing import NDArray

from nablab.data.dataset import PADDING, Dataset, Division, Outline, ProgressCallback, Split
from nablab.data.encoding import describe, input_error, items
from nablab.data.errors import DataUnavailable, InputError
from nablab.data.files import PackagedFiles, RemoteFiles
from nablab.data.formats import members, opened_zip, read_text, reading
from nablab.data.reading.table import Table, cell_error, pick
from nablab.data.recipe import Recipe, Tokenizer, pieces
from nablab.data.scaling import Scaling
from nablab.data.source import MOST_STEPS, About, Stored, require_steps, require_windows
from nablab.data.splitting import (
    Examples,
    held_out,
    split_rows,
    windows_in_order,
    worth_keeping_together,
)
from nablab.spec.data import MAX_LENGTH, DataSpec

Tokens = NDArray[np.int32]
Reader = Callable[[str], list[int]]  # raises ValueError, saying what is wrong with the text

MOST_CHARACTERS = 50 * MAX_LENGTH  # in one input, to bound the work of splitting it into words
UNKNOWN = "<unknown>"
BY_WORD = Tokenizer(unit="word", case="lower", plain=True, unknown=0)


class Alphabet:
    """A fixed set of characters. Nothing is fitted, so held-out text can't affect it."""

    def __init__(self, characters: str) -> None:
        self.tokens = tuple(characters)
        self._ids = {character: index for index, character in enumerate(characters)}

    def ids(self, text: Iterable[str]) -> list[int]:
        try:
            return [self._ids[character] for character in text]
        except KeyError as error:
            known = "".join(self.tokens).strip()
            raise ValueError(f"{error.args[0]!r} is not among the characters {known}") from None


def words(text: str) -> list[str]:
    return pieces(text, BY_WORD)


class Vocabulary:
    """Some words. Token 0 stands for all the others."""

    def __init__(self, tokens: Sequence[str]) -> None:
        self.tokens = tuple(tokens)
        self.index = {word: index for index, word in enumerate(tokens)}

    @classmethod
    def fit(cls, sentences: Iterable[list[str]], size: int) -> Self:
        """The commonest words. If they are too few, the tokens left over have no text."""
        counts = Counter(word for sentence in sentences for word in sentence)
        tokens = [UNKNOWN, *(word for word, _ in counts.most_common(size - 1))]
        return cls(tokens + [""] * (size - len(tokens)))

    def ids(self, sentence: Iterable[str]) -> list[int]:
        return [self.index.get(word, 0) for word in sentence]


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
    rows: Division,
    tokens: tuple[str, ...],
    read: Reader,
    tokenizer: Tokenizer,
    column: str = "text",
) -> Dataset:
    any_length = outline.padded or outline.task in ("next_token", "answering", "tagging")
    length = None if any_length else outline.shape[0]
    return Dataset(
        outline,
        *Split.each(inputs, targets, rows),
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


Content = TypeVar("Content", bound="Tokens | list[Any]")
Line = TypeVar("Line")


class Text(Stored[Content, int]):
    """Its size is a number of names, characters or sentences."""

    def __init__(
        self,
        about: About,
        files: PackagedFiles | RemoteFiles,
        published: int,
        length: int,
        validation: float,
        split: str = "random",
    ) -> None:
        super().__init__(about, files, published, length=length, validation=validation, split=split)
        del self.defaults["normalize"]

    def _measure(self, paths: list[Path]) -> int:
        with suppress(DataUnavailable):
            return len(self._read(paths))
        return self._published


def _lines(text: str, read: Callable[[str], Line], where: str = "line") -> Iterator[Line]:
    # Not splitlines, which also splits at control characters that occur inside sentences.
    for number, line in enumerate(text.split("\n"), 1):
        try:
            yield read(line)
        except ValueError as error:
            raise ValueError(f"in {where} {number:,}, {error}") from None


def _two_or_more(found: Content, what: str) -> Content:
    if len(found) < 2:
        raise ValueError(f"it has fewer than two {what}")
    return found


def _next_token(alphabet: Alphabet, examples: Examples, data: DataSpec) -> Outline:
    count, padded = len(examples.labels), not examples.windows
    shape, classes = (require_steps(count, data),), alphabet.tokens
    whole = Outline("text", "next_token", shape, classes, (), count, 0, 0, len(classes), padded)
    return held_out(whole, data, examples)


@lru_cache(maxsize=8)
def _mostly_distinct(count: int) -> Examples:
    """Most names and sentences occur once, so keeping copies together changes no count."""
    return Examples.unlabelled(count, ways=("distinct", "random"))


class Names(Text[list[list[int]]]):
    """A name a line. Token 0, the line break, starts each input and ends each target."""

    alphabet = Alphabet("\n" + string.ascii_lowercase)
    how = Tokenizer(unit="character", case="lower", plain=True, start=0, spaces="trimmed")

    def outline(self, data: DataSpec) -> Outline:
        return _next_token(self.alphabet, _mostly_distinct(self.size()), data)

    def load(self, data: DataSpec, seed: int, progress: ProgressCallback) -> Dataset:
        names = self.content(progress)
        copies = np.unique([bytes(name) for name in names], return_inverse=True)[1]
        examples = replace(_mostly_distinct(len(names)), copies=copies)
        outline = _next_token(self.alphabet, _mostly_distinct(len(names)), data)
        # A name too long to fit loses its end marker along with its last letters.
        targets = padded([[*name, 0] for name in names], *outline.shape)
        inputs = np.roll(targets, 1, axis=1)
        inputs[:, 0] = 0
        inputs[targets == PADDING] = PADDING
        rows = split_rows(examples, data, seed)
        return token_dataset(
            outline,
            inputs,
            targets,
            rows,
            self.alphabet.tokens,
            lambda t: [0, *self._letters(t)],
            self.how,
        )

    def _read(self, paths: list[Path]) -> list[list[int]]:
        with reading(paths[0]):
            names = _lines(read_text(paths[0]), self._letters)
            return _two_or_more([name for name in names if name], "names")

    def _letters(self, name: str) -> list[int]:
        letters = self.alphabet.ids(pieces(name, self.how))
        if 0 in letters:
            raise ValueError("a name can't have a line break in it")
        return letters


class Shakespeare(Text[Tokens]):
    """One long text, cut into windows that don't overlap. Its end is held out."""

    alphabet = Alphabet("\n !$&',-.3:;?" + string.ascii_uppercase + string.ascii_lowercase)
    # The plays have only single quotes.
    how = Tokenizer(unit="character", case="kept", plain=True, swaps={'"': "'"})

    def outline(self, data: DataSpec) -> Outline:
        return self._outline(data, self.size())

    def load(self, data: DataSpec, seed: int, progress: ProgressCallback) -> Dataset:
        text = self.content(progress)
        outline = self._outline(data, len(text))
        inputs, targets = in_windows(text, *outline.shape)
        rows = split_rows(windows_in_order(len(inputs)), data, seed)
        return token_dataset(
            outline, inputs, targets, rows, self.alphabet.tokens, self._characters, self.how
        )

    def _outline(self, data: DataSpec, characters: int) -> Outline:
        windows = (characters - 1) // require_windows((characters - 1) // 2, data)
        return _next_token(self.alphabet, windows_in_order(windows), data)

    def _read(self, paths: list[Path]) -> Tokens:
        with reading(paths[0]):
            lines = _lines(
                read_text(paths[0]).rstrip("\n"), lambda line: self._characters(line + "\n")
            )
            text = np.array([token for line in lines for token in line], np.int32)
            if len(text) < 3:
                raise ValueError("it has too little text")
            return text

    def _characters(self, text: str) -> list[int]:
        return self.alphabet.ids(pieces(text, self.how))


class Sentence(NamedTuple):
    words: list[str]
    label: int


class Sentiment(Text[list[Sentence]]):
    """An archive of files whose lines are a sentence, a tab, and 0 or 1."""

    # Few enough to leave out some of the training words, so that the unknown token is learned.
    vocabulary = 4_000
    member = re.compile(r"(?:amazon_cells|imdb|yelp)_labelled\.txt")

    def outline(self, data: DataSpec) -> Outline:
        return self._outline(data, self.size())

    def load(self, data: DataSpec, seed: int, progress: ProgressCallback) -> Dataset:
        sentences = self.content(progress)
        outline = self._outline(data, len(sentences))
        length = outline.shape[0]
        labels = np.array([sentence.label for sentence in sentences], np.int32)
        copies = np.unique([" ".join(one.words) for one in sentences], return_inverse=True)[1]
        together = worth_keeping_together(copies, labels)
        examples = replace(_mostly_distinct(len(labels)), labels=labels, copies=together)
        rows = split_rows(examples, data, seed)
        known = Vocabulary.fit(
            (sentences[row].words[:length] for row in rows.train), self.vocabulary
        )
        inputs = padded([known.ids(sentence.words) for sentence in sentences], length)
        return token_dataset(
            outline,
            inputs,
            labels,
            rows,
            known.tokens,
            lambda text: known.ids(_some_words(text)),
            BY_WORD,
        )

    def _outline(self, data: DataSpec, examples: int) -> Outline:
        shape, classes = (require_steps(examples, data),), ("negative", "positive")
        whole = Outline(
            "text", "classification", shape, classes, (), examples, 0, 0, self.vocabulary, True
        )
        return held_out(replace(whole, words=True), data, _mostly_distinct(examples))

    def _read(self, paths: list[Path]) -> list[Sentence]:
        with opened_zip(paths[0]) as archive:
            found = members(archive, self.member)
            if len(found) != 3:
                raise ValueError(f"it has {len(found)} of the three *_labelled.txt files")
            files = [
                _lines(read_text(Member(archive, name)), _sentence, f"{name}, line")
                for name in found
            ]
            return _two_or_more([line for file in files for line in file if line], "sentences")


def _sentence(line: str) -> Sentence | None:
    if not line.strip():
        return None
    text, _, label = line.rstrip().rpartition("\t")
    if label.strip() not in ("0", "1"):
        raise ValueError("there is no tab followed by 0 or 1")
    return Sentence(_some_words(text), int(label))


def _some_words(text: str) -> list[str]:
    if not (found := words(text)):
        raise ValueError("the sentence has no words")
    return found
