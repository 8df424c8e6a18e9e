"""Which examples are trained on, and which are held out for validation and for the final test.

The seed chooses the validation rows but never the test rows, so no run on the data learns from
another's test set. Nor does it change how many there are, which `check` tells without a seed.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from nablab.data.dataset import Division, Outline, Rows
from nablab.engine.randomness import generator
from nablab.spec.data import DataSpec
from nablab.spec.errors import SpecError

TRAIN, VALIDATION, TEST = range(3)
TEST_SHARE = 0.15
_FEWEST_FOR_A_TEST = 100  # examples
_FEWEST_UNITS = 5  # dates, groups, or different examples of each class, to be worth dividing
_LEAST_LEFT = 0.2  # of a class in a given training part, once copies are taken out

Numbers = NDArray[np.int64]  # one for each example


@dataclass(frozen=True, eq=False)
class Examples:
    """What is known of how the examples belong together. Equal numbers mean the same."""

    labels: NDArray[np.int32]  # classes, to be kept in proportion; zeros where there are none
    ways: tuple[str, ...] = ("random",)  # the splits that can be made
    windows: bool = False  # whether they are cut from one long series or text, in its order
    parts: Numbers | None = None  # TRAIN, VALIDATION or TEST, as the upload came
    times: Numbers | None = None  # later is larger; without them, the examples' own order
    until: Numbers | None = None  # where an example's targets span several times, the last of them
    dated_by: str | None = None  # the column of those times, quoted
    groups: Numbers | None = None
    recorded: bool = False  # whether the groups are a camera's recordings, each of one class
    copies: Numbers | None = None  # None if no example repeats another

    @classmethod
    def unlabelled(cls, count: int, **known: Any) -> "Examples":
        return cls(np.zeros(count, np.int32), **known)


def worth_keeping_together(copies: Numbers, labels: NDArray[np.int32]) -> Numbers | None:
    """`copies`, unless there are none, or so few different examples that repeats are natural."""
    different, classes = len(np.unique(copies)), max(len(np.unique(labels)), 2)
    return copies if _FEWEST_UNITS * classes <= different < len(copies) else None


# Choosing a split


def choose(examples: Examples, group: str | None) -> str:
    """What `auto` comes to: the first split that the data calls for."""
    if examples.parts is not None and _apart_from_copies(examples) is not None:
        return "given"
    if examples.windows:
        return "time"
    if group or examples.recorded:
        return "group"
    if examples.times is not None and len(np.unique(examples.times)) >= _FEWEST_UNITS:
        return "time"
    return "random" if examples.copies is None else "distinct"


def upload_defaults(examples: Examples, data: DataSpec, validation: float) -> dict[str, Any]:
    """The `split` and `test` of a user's own data."""
    split = choose(examples, data.group) if data.split == "auto" else data.split
    units = {"time": examples.times, "group": examples.groups}.get(split)
    enough = len(examples.labels) >= _FEWEST_FOR_A_TEST and (
        units is None or len(np.unique(units)) >= _FEWEST_UNITS
    )
    if split == "group" and examples.recorded and units is not None:
        firsts = np.unique(units, return_index=True)[1]
        enough &= bool(np.bincount(examples.labels[firsts]).min() >= _FEWEST_UNITS)
    room = (validation if data.validation is None else data.validation) <= 0.8
    brought = split == "given" and examples.parts is not None and TEST in examples.parts
    return {"split": split, "test": TEST_SHARE if enough and room and not brought else 0.0}


# Dividing the rows


class _Shares(NamedTuple):
    """The settings that decide the division."""

    split: str
    group: str | None
    validation: float
    test: float
    folds: int | None
    fold: int

    @classmethod
    def of(cls, data: DataSpec, ways: tuple[str, ...]) -> "_Shares":
        if data.split not in ways:
            raise SpecError(
                ("data",),
                f"This data can't have the split {data.split}. Use {' or '.join(ways)}.",
                {"split": "auto"},
            )
        if (data.fold or 0) > (data.folds or 0):
            message = f"There is no fold {data.fold}: set folds to that or more."
            raise SpecError(("data",), message, {"fold": None})
        validation, test = data.validation or 0, data.test or 0
        if validation + test >= 1 and not data.folds:
            message = "The validation and test shares leave nothing to train on. Lower one."
            raise SpecError(("data",), message, {"test": 0})
        return cls(data.split, data.group, validation, test, data.folds, data.fold or 1)


def split_rows(examples: Examples, data: DataSpec, seed: int) -> Division:
    """Training on fewer examples gives a subset of the same rows, and leaves the others alone."""
    train, validation, test = _divide(examples, _Shares.of(data, examples.ways), seed)
    return Division(train[: trained_on(len(train), len(validation), data)], validation, test)


def _divide(examples: Examples, shares: _Shares, seed: int) -> Division:
    rest, split = np.arange(len(examples.labels), dtype=np.int64), shares.split
    validation = test = rest[:0]
    if split == "given":
        parts = examples.parts if (apart := _apart_from_copies(examples)) is None else apart
        assert parts is not None
        if shares.folds or not shares.validation:
            parts = np.where(parts == VALIDATION, TRAIN, parts)
        rest, validation, test = (
            interleaved(examples.labels, rest[parts == part]) for part in (TRAIN, VALIDATION, TEST)
        )
        split = choose(replace(examples, parts=None), shares.group)
    take, whole = _taker(examples, split), len(rest)
    if shares.test and not len(test):
        test, rest = take(rest, _count(shares.test, whole, len(rest)), generator(0, "test"))
    random = generator(seed, "split")
    if shares.folds:
        return Division(*_fold(take, rest, shares, split == "time", random), test)
    if len(validation):
        return Division(take(rest, 0, random)[1], validation, test)
    validation, train = take(rest, _count(shares.validation, whole, len(rest)), random)
    return Division(train, validation, test)


def _count(share: float, whole: int, left: int) -> int:
    """At least one example on each side, unless the share is 0."""
    return min(max(1, round(share * whole)), left - 1) if share else 0


# Takes about so many of some rows, and gives those and the rest.
_Take = Callable[[Rows, int, Generator], tuple[Rows, Rows]]


def _taker(examples: Examples, split: str) -> _Take:
    labels = examples.labels
    if split == "time":
        times = np.arange(len(labels)) if examples.times is None else examples.times
        return lambda rows, count, random: _latest(times, rows, count, examples.until)
    groups = {"group": examples.groups, "distinct": examples.copies}.get(split)
    if groups is None:
        return lambda rows, count, random: _at_random(labels, rows, count, random)
    whole = _whole_recordings if split == "group" and examples.recorded else _whole_groups
    return lambda rows, count, random: whole(labels, groups, rows, count, random)


def _fold(
    take: _Take, rest: Rows, shares: _Shares, in_time: bool, random: Generator
) -> tuple[Rows, Rows]:
    """One fold's training and validation rows. In time, a fold learns only from its past."""
    assert shares.folds
    blocks: list[Rows] = []
    for left in range(shares.folds + in_time, 1, -1):
        if len(rest) < left:
            message = f"There are too few examples for {shares.folds} folds. Use fewer."
            raise SpecError(("data", "folds"), message)
        block, rest = take(rest, round(len(rest) / left), random)
        blocks.insert(0, block)
    blocks.insert(0, rest)
    held = shares.fold - 1 + in_time
    others = blocks[:held] if in_time else blocks[:held] + blocks[held + 1 :]
    return take(np.concatenate(others), 0, random)[1], blocks[held]


def _at_random(
    labels: NDArray[np.int32], rows: Rows, count: int, random: Generator
) -> tuple[Rows, Rows]:
    """From opposite ends of one order, so that both sides have the classes in proportion."""
    order = interleaved(labels, np.sort(rows)[random.permutation(len(rows))])
    return order[:count], order[count:][::-1].copy()


def _latest(times: Numbers, rows: Rows, count: int, until: Numbers | None) -> tuple[Rows, Rows]:
    """Both sides are in order of time. No date is on both: what spans the cut is left out."""
    order = rows[np.lexsort((rows, times[rows]))]
    if not count:
        return order[:0], order
    starts = np.flatnonzero(np.diff(times[order])) + 1
    if not len(starts):
        raise _too_few("dates")
    cut = starts[np.abs(starts - (len(order) - count)).argmin()]
    held, rest = order[cut:], order[:cut]
    if until is not None and not len(rest := rest[until[rest] < times[held[0]]]):
        message = "No window ends before those that are held out begin. Use fewer steps ahead."
        raise SpecError(("data",), message, {"horizon": None})
    return held, rest


def _whole_groups(
    labels: NDArray[np.int32], groups: Numbers, rows: Rows, count: int, random: Generator
) -> tuple[Rows, Rows]:
    """The seed chooses only among groups of one size and class, so the counts never vary."""
    rows = np.sort(rows)
    _, first, group_of, sizes = np.unique(groups[rows], True, True, True)
    if count and len(sizes) < 2:
        raise _too_few("groups")
    classes = labels[rows[first]]
    order = np.lexsort((random.permutation(len(sizes)), sizes, classes))
    order = order[interleaved(classes[order], generator(0, "groups").permutation(len(sizes)))]
    taken, room = np.zeros(len(sizes), bool), count
    for group, size in zip(order.tolist(), sizes[order].tolist(), strict=True):
        if size <= room:
            taken[group], room = True, room - size
    if count and not taken.any():
        taken[order[sizes[order].argmin()]] = True
    held, rest = (random.permutation(rows[side[group_of]]) for side in (taken, ~taken))
    return interleaved(labels, held), interleaved(labels, rest)


def _whole_recordings(
    labels: NDArray[np.int32], groups: Numbers, rows: Rows, count: int, random: Generator
) -> tuple[Rows, Rows]:
    """A class has only a few, so each gives its own share, and never its last."""
    held, rest = [rows[:0]], []
    for label in np.unique(labels[rows]):
        own = rows[labels[rows] == label]
        share = math.ceil(count * len(own) / len(rows)) if np.ptp(groups[own]) else 0
        taken, left = _whole_groups(labels, groups, own, min(share, len(own) - 1), random)
        held.append(taken)
        rest.append(left)
    return interleaved(labels, np.concatenate(held)), interleaved(labels, np.concatenate(rest))


def _too_few(units: str) -> SpecError:
    return SpecError(
        ("data", "split"),
        f"There are too few different {units} for every side of the split to have one. Use no "
        "test share, fewer folds, or another split.",
    )


def _apart_from_copies(examples: Examples) -> Numbers | None:
    """The given parts, with −1 for each copy of an example in a later part.

    None if that would leave too little of a class to train on.
    """
    parts, copies, labels = examples.parts, examples.copies, examples.labels
    if parts is None or copies is None:
        return parts
    latest = np.zeros(copies.max() + 1, np.int64)
    np.maximum.at(latest, copies, parts)
    apart = np.where(parts < latest[copies], -1, parts)
    before, after = (
        np.bincount(labels[one == TRAIN], minlength=labels.max() + 1) for one in (parts, apart)
    )
    return apart if (after >= _LEAST_LEFT * before).all() else None


def interleaved(labels: NDArray[np.int32], rows: Rows) -> Rows:
    """`rows` with each class spread evenly from the start to the end."""
    place = np.empty(len(rows))
    row_labels = labels[rows]
    for label in np.unique(row_labels):
        members = np.flatnonzero(row_labels == label)
        place[members] = (np.arange(len(members)) + 0.5) / len(members)
        # However rare the class, it has a row at either end. A lone row goes to training.
        place[members[0]] = 0
        place[members[-1]] = 1
    return rows[np.argsort(place, kind="stable")]


# Describing the division


def held_out(whole: Outline, data: DataSpec, examples: Examples | None = None) -> Outline:
    """`whole`, where all but a published test set counts as training data, divided as asked.

    Without `examples`, nothing is known to belong together.
    """
    examples = examples or _unrelated(whole.train_examples)
    (train, validation, test), reason = _described(examples, _Shares.of(data, examples.ways))
    return replace(
        whole,
        train_examples=trained_on(train, validation, data),
        validation_examples=validation,
        test_examples=whole.test_examples + test,
        split=data.split,
        splits=examples.ways,
        split_reason=reason + " The test set is the publisher's." * bool(whole.test_examples),
    )


def trained_on(left: int, validation: int, data: DataSpec) -> int:
    """How many of the examples that are left after validation the spec trains on."""
    if data.train_examples is not None and data.train_examples > left:
        raise SpecError(
            ("data",),
            f"train_examples is {data.train_examples:,}, but only {left:,} examples are left once "
            f"{validation:,} are held out for validation. Use {left:,} or fewer.",
            {"train_examples": None},
        )
    return data.train_examples or left


@lru_cache(maxsize=32)
def _unrelated(count: int) -> Examples:
    return Examples.unlabelled(count)


@lru_cache(maxsize=32)
def windows_in_order(count: int) -> Examples:
    """Of one long text or series."""
    return Examples.unlabelled(count, ways=("time",), windows=True)


@lru_cache(maxsize=64)
def _described(examples: Examples, shares: _Shares) -> tuple[tuple[int, ...], str]:
    sizes = tuple(map(len, _divide(examples, shares, seed=0)))
    reason = _how(examples, shares)
    if left_out := len(examples.labels) - sum(sizes) if shares.split == "given" else 0:
        in_time = shares.folds and choose(replace(examples, parts=None), shares.group) == "time"
        reason += f" {left_out:,} copies of held-out examples are left out." * (not in_time)
    if examples.until is not None and not shares.folds and sum(sizes) < len(examples.labels):
        reason += " Windows that would forecast into a later part are left out."
    if shares.folds:
        reason += f" Validation is fold {shares.fold} of {shares.folds}."
    return sizes, reason


def _how(examples: Examples, shares: _Shares) -> str:
    """How the data is split and why, with a warning if that split may flatter the net."""
    dated = f"dates in {examples.dated_by}" if examples.dated_by else "examples"
    how = {
        "given": "Split into the parts that the upload came in.",
        "time": f"The latest {dated} are held out, since a net is used on what comes later.",
        "group": f"Rows with the same “{shares.group}” stay on one side, so that the score is "
        "for new ones.",
        "distinct": "Split at random, with all copies of an example on one side, so that "
        "learning them by heart doesn't score.",
        "random": "Split at random, each example by itself.",
    }[shares.split]
    risks = {
        "given": "This ignores the upload's own parts",
        "time": "Later examples are trained on",
        "group": f"Rows with the same “{shares.group}” can be on both sides",
        "distinct": "Copies of an example can be on both sides",
    }
    if examples.recorded:
        risks["group"] = "Frames of one recording can be on both sides"
    if examples.recorded and shares.split == "group":
        how = (
            "Frames of one recording stay on one side, since they are nearly copies. A class is "
            "scored only if it has a second recording, or other images."
        )
    advised = choose(examples, shares.group)
    if shares.split == "given" and advised != "given":
        advised = "distinct"
    if advised in (shares.split, "random"):
        return how
    return f"{how} {risks[advised]}, so the score may be too good."
