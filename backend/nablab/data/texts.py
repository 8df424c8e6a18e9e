"""Text files: lists of names and running text to continue, and sentences to classify."""

import re
import string
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple, TypeVar
from zipfile import Path as Member

import numpy as np

from nablab.data.dataset import PADDING, Dataset, Outline, ProgressCallback
from nablab.data.errors import DataUnavailable
from nablab.data.files import PackagedFiles, RemoteFiles
from nablab.data.formats import members, opened_zip, read_text, reading
from nablab.data.recipe import Tokenizer
from nablab.data.source import About, held_out, require_steps, require_windows
from nablab.data.splitting import split_by_time, split_rows
from nablab.data.stored import Stored
from nablab.data.tokens import (
    BY_WORD,
    Alphabet,
    Tokens,
    Vocabulary,
    in_windows,
    padded,
    plain,
    token_dataset,
    words,
)
from nablab.spec.data import DataSpec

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
    ) -> None:
        super().__init__(about, files, published, length=length, validation=validation)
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


def _next_token(alphabet: Alphabet, examples: int, data: DataSpec, padded: bool) -> Outline:
    shape, classes = (require_steps(examples, data),), alphabet.tokens
    whole = Outline("text", "next_token", shape, classes, (), examples, 0, 0, len(classes), padded)
    return held_out(whole, data)


class Names(Text[list[list[int]]]):
    """A name a line. Token 0, the line break, starts each input and ends each target."""

    alphabet = Alphabet("\n" + string.ascii_lowercase)

    def outline(self, data: DataSpec) -> Outline:
        return _next_token(self.alphabet, self.size(), data, padded=True)

    def load(self, data: DataSpec, seed: int, progress: ProgressCallback) -> Dataset:
        names = self.content(progress)
        outline = _next_token(self.alphabet, len(names), data, padded=True)
        # A name too long to fit loses its end marker along with its last letters.
        targets = padded([[*name, 0] for name in names], *outline.shape)
        inputs = np.roll(targets, 1, axis=1)
        inputs[:, 0] = 0
        inputs[targets == PADDING] = PADDING
        rows = split_rows(np.zeros(len(names), np.int32), outline, seed)
        how = Tokenizer(unit="character", case="lower", plain=True, start=0)
        return token_dataset(
            outline,
            inputs,
            targets,
            rows,
            self.alphabet.tokens,
            lambda t: [0, *self._letters(t)],
            how,
        )

    def _read(self, paths: list[Path]) -> list[list[int]]:
        with reading(paths[0]):
            names = _lines(read_text(paths[0]), self._letters)
            return _two_or_more([name for name in names if name], "names")

    def _letters(self, name: str) -> list[int]:
        letters = self.alphabet.ids(plain(name).casefold().strip())
        if 0 in letters:
            raise ValueError("a name can't have a line break in it")
        return letters


class Shakespeare(Text[Tokens]):
    """One long text, cut into windows that don't overlap. Its end is held out."""

    alphabet = Alphabet("\n !$&',-.3:;?" + string.ascii_uppercase + string.ascii_lowercase)

    def outline(self, data: DataSpec) -> Outline:
        return self._outline(data, self.size())

    def load(self, data: DataSpec, seed: int, progress: ProgressCallback) -> Dataset:
        text = self.content(progress)
        outline = self._outline(data, len(text))
        inputs, targets = in_windows(text, *outline.shape)
        rows = split_by_time(len(inputs), outline)
        how = Tokenizer(unit="character", case="kept", plain=True)
        return token_dataset(
            outline, inputs, targets, rows, self.alphabet.tokens, self._characters, how
        )

    def _outline(self, data: DataSpec, characters: int) -> Outline:
        windows = (characters - 1) // require_windows((characters - 1) // 2, data)
        return _next_token(self.alphabet, windows, data, padded=False)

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
        return self.alphabet.ids(plain(text).replace('"', "'"))  # the plays have only this quote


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
        rows = split_rows(labels, outline, seed)
        known = Vocabulary.fit((sentences[row].words[:length] for row in rows[0]), self.vocabulary)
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
        return held_out(whole, data)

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
