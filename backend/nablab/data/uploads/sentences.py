"""An uploaded table's column of text, as sentences to judge."""

from collections import Counter
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nablab.data.dataset import Dataset, Outline
from nablab.data.splitting import Rows
from nablab.data.tokens import BY_WORD, Vocabulary, padded, token_dataset, words
from nablab.data.uploads.values import Field

MOST_WORDS = 5_000
_SAMPLED_TEXTS = 2_000


class TextSize(NamedTuple):
    vocabulary: int
    length: int


@lru_cache(maxsize=32)
def text_size(field: Field) -> TextSize:
    """Room for the words that recur, so that the token for rarer ones is learned too."""
    cells = field.cells()
    sample = [words(cell[:5_000]) for cell in cells[:: len(cells) // _SAMPLED_TEXTS + 1]]
    counts = Counter(word for sentence in sample for word in sentence)
    recurring = sum(count > 1 for count in counts.values()) * len(cells) // len(sample)
    usual = int(np.percentile([len(sentence) for sentence in sample], 95))
    return TextSize(min(max(recurring + 1, 50), MOST_WORDS), min(max(usual, 20), 200))


def sentences_dataset(
    field: Field, outline: Outline, rows: Rows, targets: NDArray[Any], split: tuple[Rows, Rows]
) -> Dataset:
    (length,), cells = outline.shape, field.cells()
    sentences = [words(cells[row])[:length] for row in rows]
    known = Vocabulary.fit((sentences[row] for row in split[0]), outline.vocabulary)

    def ids(sentence: list[str]) -> list[int]:
        return known.ids(sentence[:length]) or [0]  # an empty cell is one unknown word

    inputs = padded([ids(sentence) for sentence in sentences], length)
    return token_dataset(
        outline, inputs, targets, split, known.tokens, lambda t: ids(words(t)), BY_WORD, field.name
    )
