"""An uploaded table as prompts with answers, which are read and written character by character."""

from dataclasses import replace
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from nablab.data.dataset import Dataset, Outline
from nablab.data.prompts import ANSWER, prompt_dataset, prompt_outline
from nablab.data.reading.table import quoted
from nablab.data.recipe import Tokenizer
from nablab.data.splitting import Examples, held_out, split_rows, upload_defaults
from nablab.data.uploads.examples import part_numbers
from nablab.data.uploads.plan import Field
from nablab.data.uploads.storage import Part
from nablab.spec.data import DataSpec
from nablab.spec.errors import SpecError

_USUAL_LENGTH = 200
_MOST_CHARACTERS = 5_000
_HOW = Tokenizer(unit="character", case="kept", plain=False, spaces="trimmed", end=ANSWER)


class _Pairs(NamedTuple):
    pairs: list[tuple[str, str]]
    examples: Examples
    characters: list[str]
    longest_prompt: int
    longest_answer: int
    uneven: bool
    left_out: int


class PromptTable(NamedTuple):
    prompt: Field
    answer: Field
    parts: tuple[tuple[Part, int], ...]

    def defaults_for(self, data: DataSpec) -> dict[str, Any]:
        found = _pairs(self, data.length or _USUAL_LENGTH)
        length = max(found.longest_prompt, found.longest_answer)
        columns = {"prompt": self.prompt.name, "answer": self.answer.name, "length": length}
        return columns | upload_defaults(found.examples, data, 0.2)

    def outline(self, data: DataSpec) -> Outline:
        found = _pairs(self, data.length)
        steps = found.longest_prompt + 1 + found.longest_answer
        whole = prompt_outline(found.characters, len(found.pairs), steps, found.uneven)
        outline = held_out(whole, data, found.examples)
        if not found.left_out:
            return outline
        why = f"a prompt or answer that is empty or over {data.length:,} characters"
        reason = f"{outline.split_reason} Rows with {why} are left out: {found.left_out:,}."
        return replace(outline, split_reason=reason)

    def load(self, data: DataSpec, seed: int) -> Dataset:
        found = _pairs(self, data.length)
        how, rows = _HOW.copy(), split_rows(found.examples, data, seed)
        how["lengths"] = [1, found.longest_prompt]
        dataset = prompt_dataset(self.outline(data), found.pairs, rows, how, self.prompt.name)
        dataset.recipe["target"] = self.answer.name
        return dataset


@lru_cache(maxsize=8)
def _pairs(table: PromptTable, length: int) -> _Pairs:
    cells = [map(str.strip, field.cells()) for field in (table.prompt, table.answer)]
    every = list(zip(*cells, strict=True))
    rows = [n for n, pair in enumerate(every) if all(0 < len(cell) <= length for cell in pair)]
    pairs, numbers = [every[row] for row in rows], dict[str, int]()
    copies = np.array([numbers.setdefault(prompt, len(numbers)) for prompt, _ in pairs], np.int64)
    if len(numbers) < 2:
        raise SpecError(
            ("data", "prompt"),
            f"{quoted(table.prompt.name)} has fewer than two different prompts with an answer, of"
            f" up to {length:,} characters each. Choose other columns, or raise the length.",
        )
    characters = sorted({character for pair in pairs for character in "".join(pair)})
    if len(characters) > _MOST_CHARACTERS:
        message = f"The prompts and answers have {len(characters):,} different characters"
        raise SpecError(("data", "prompt"), f"{message}, and the limit is {_MOST_CHARACTERS:,}.")
    parts = part_numbers(dict(table.parts))
    examples = Examples.unlabelled(
        len(rows),
        ways=("given",) * (parts is not None) + ("distinct",),
        parts=None if parts is None else parts[rows],
        copies=copies,
    )
    sizes = np.array([(len(prompt), len(answer)) for prompt, answer in pairs])
    longest, uneven = sizes.max(axis=0).tolist(), bool(np.ptp(sizes, axis=0).any())
    return _Pairs(
        pairs, examples, characters, longest[0], longest[1], uneven, len(every) - len(rows)
    )
