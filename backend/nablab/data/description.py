"""All that a net needs to know of its data to predict, with none of the examples."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, NoReturn, Self, cast

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, model_validator

from nablab.data.dataset import Dataset, Division, Outline, ProgressCallback, Split
from nablab.data.encoding import (
    encode_images,
    encode_measured_images,
    encode_rows,
    encode_steps,
    encode_windows,
)
from nablab.data.errors import DataUnavailable
from nablab.data.recipe import Recipe, offset_and_scale, token_ids
from nablab.data.scaling import Floats, Scaling
from nablab.data.source import About, Source
from nablab.data.texts import token_dataset
from nablab.data.uploads.rows import RecipeEncoder
from nablab.spec.data import FEATURES, DataSpec

NO_EXAMPLES = (
    "This needs the examples that the net was trained on, which its file doesn't hold. "
    "It can still predict."
)


class Description(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    outline: Outline
    recipe: dict[str, Any]  # a Recipe
    tokens: tuple[str, ...]
    offset: list[float]
    scale: list[float]
    target_offset: list[float]
    target_spread: list[float]
    usual_targets: list[float]  # the commonest classes or tags, or the mean: a baseline's guess
    level: float | None  # of a series: the size of its largest value

    @classmethod
    def of(cls, dataset: Dataset) -> Self:
        train = dataset.train
        targets = train.targets[train.rows]
        if targets.dtype.kind == "i":
            counts = np.bincount(targets[targets >= 0])
            usual = np.flatnonzero(counts == counts.max())
        elif dataset.outline.task == "multilabel":
            sets, counts = np.unique(targets, axis=0, return_counts=True)
            usual = sets[counts.argmax()]
        else:
            usual = targets.mean(axis=0, dtype=float).ravel()
        return cls(
            outline=dataset.outline,
            recipe=dict(dataset.recipe),
            tokens=dataset.tokens,
            offset=dataset.offset.tolist(),
            scale=dataset.scale.tolist(),
            target_offset=dataset.target_scaling.offset.tolist(),
            target_spread=dataset.target_scaling.spread.tolist(),
            usual_targets=usual.tolist(),
            level=None if train.last is None else np.abs(train.last).max(),
        )

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        """Kernels trust shapes and token ids, and this may come from anyone's file."""
        outline, how = self.outline, self.recipe.get("tokenizer") or {}
        special = [how[name] for name in ("start", "end", "unknown") if name in how]
        if not (
            min(*outline.shape, outline.train_examples) > 0
            and len(outline.shape) <= 3
            and len(self.target_offset) == len(self.target_spread) == (len(outline.targets) or 1)
            and 1 <= outline.horizon <= len(self.target_offset)
            and min(outline.validation_examples, outline.test_examples) >= 0
            and len(self.tokens) == outline.vocabulary
            and bool(how) == bool(outline.vocabulary)
            and all(one in range(outline.vocabulary) for one in special)
        ):
            raise ValueError("the description of its data contradicts itself")
        return self

    def matches(self, other: Self) -> bool:
        """Whether both are of the same examples, split alike. Machines round sums differently."""
        return _alike(self.model_dump(mode="json"), other.model_dump(mode="json"))

    def dataset(self) -> Dataset:
        """It encodes new inputs. Looking at its examples raises DataUnavailable."""
        recipe, absent = cast(Recipe, self.recipe), _Absent(self.level)
        return Dataset(
            self.outline,
            *(absent, absent, absent),
            encoder=encoder_of(self.outline, recipe, self.tokens),
            target_scaling=Scaling(np.array(self.target_offset), np.array(self.target_spread)),
            recipe=recipe,
            offset=np.array(self.offset, np.float32),
            scale=np.array(self.scale, np.float32),
            tokens=self.tokens,
        )

    def for_scoring(self) -> Dataset:
        """In place of the training examples, it has what a baseline takes from them."""
        usual = np.array(self.usual_targets, np.int32 if self.outline.classes else np.float64)
        usual = usual[None] if len(self.target_offset) > 1 else usual  # one row of several means
        return replace(self.dataset(), train=_Absent(self.level, usual))


def _alike(one: Any, other: Any) -> bool:
    if isinstance(one, dict) and isinstance(other, dict):
        return all(_alike(one.get(key), other.get(key)) for key in (one | other).keys() - _WORDS)
    if isinstance(one, list) and isinstance(other, list):
        return len(one) == len(other) and all(map(_alike, one, other))
    if isinstance(one, float) and isinstance(other, float):
        return abs(one - other) <= 1e-6 * abs(one) + 1e-9
    return bool(one == other)


_WORDS = {"split_reason"}  # another version may put it differently


class _Absent(Split):
    """It has no inputs. If it has targets, they are only the usual ones."""

    def __init__(self, level: float | None, targets: NDArray[Any] | None = None) -> None:
        vars(self)["last"] = None if level is None else np.array([level])
        if targets is not None:
            vars(self).update(targets=targets, rows=np.arange(len(targets)))

    def holds(self, inputs: NDArray[Any]) -> bool:
        return False

    def __getattr__(self, name: str) -> NoReturn:
        if name in ("inputs", "targets", "rows"):
            raise DataUnavailable(NO_EXAMPLES)
        raise AttributeError(name)


def encoder_of(
    outline: Outline, recipe: Recipe, tokens: tuple[str, ...] = ()
) -> Callable[[object], NDArray[Any]]:
    """What follows a recipe: from raw inputs to the form of `Split.inputs`."""
    if how := recipe["tokenizer"]:
        index, none = {token: n for n, token in enumerate(tokens)}, np.empty(0, np.int32)

        def read(text: str) -> list[int]:
            try:
                return token_ids(text, how, index)
            except KeyError as error:
                raise ValueError(f"the net doesn't know {error.args[0]!r}") from None

        rows = Division(*np.empty((3, 0), np.int64))
        return token_dataset(
            outline, none, none, rows, tokens, read, how, *recipe["columns"]
        ).encoder
    if outline.series:
        count = outline.columns_forecast
        return partial(encode_windows, length=outline.shape[0], forecast=count, recipe=recipe)
    if "spellings" in recipe:
        return RecipeEncoder(recipe)
    if "pixel_range" in recipe:
        return partial(encode_measured_images, shape=outline.shape, span=recipe["pixel_range"])
    if outline.kind == "image":
        return partial(encode_images, shape=outline.shape)
    offset, scale = offset_and_scale(recipe["inputs"])
    features = [FEATURES[one["name"]] for one in recipe["inputs"] if one["kind"] == "feature"]

    def transform(values: Floats) -> NDArray[np.float32]:
        if features:
            values = np.column_stack([feature.of(*values.T) for feature in features])
        return ((values - offset) * scale).astype(np.float32, order="C")

    columns = tuple(recipe["columns"])
    if len(outline.shape) == 2:
        return partial(encode_steps, length=outline.shape[0], columns=columns, transform=transform)
    return partial(encode_rows, columns=columns, transform=transform)


class StandIn(BaseModel):
    """What is kept of a saved net's data, where its examples aren't at hand."""

    data: DataSpec
    description: Description


class Described(Source):
    origin = "upload"

    def __init__(self, about: About, stand_in: StandIn) -> None:
        super().__init__(about)
        self.defaults, self._stand_in = {}, stand_in  # nothing about it can be chosen
        if stand_in.description.outline.task == "one_shot":
            self.one_shot = self

    def defaults_for(self, data: DataSpec) -> dict[str, Any]:
        return self._stand_in.data.model_dump(exclude={"id"})

    def outline(self, data: DataSpec) -> Outline:
        return replace(self._stand_in.description.outline, splits=())

    def load(self, data: DataSpec, seed: int, progress: ProgressCallback) -> Dataset:
        return self._stand_in.description.dataset()
