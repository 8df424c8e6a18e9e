"""The catalogue: finding a spec's data set, describing it, and loading it."""

import json
from collections.abc import Callable, Hashable, Iterator, Mapping
from contextlib import suppress
from dataclasses import asdict
from difflib import get_close_matches
from threading import Condition
from typing import Any
from weakref import WeakValueDictionary

from cachetools import cached
from pydantic import BaseModel, ConfigDict, Field

from nablab.data.builtin import SOURCES
from nablab.data.dataset import Dataset, Kind, Origin, Outline, ProgressCallback, Task
from nablab.data.errors import DataUnavailable
from nablab.data.label_noise import require_classes, with_label_noise
from nablab.data.reading.table import Alternative
from nablab.data.source import Source
from nablab.data.uploads import library, storage
from nablab.data.uploads.storage import Column, ColumnChoices, Guess, Part
from nablab.registry import TASKS
from nablab.spec.data import DataSpec
from nablab.spec.errors import SpecError


def with_defaults(data: DataSpec, one_shot: bool = False) -> DataSpec:
    """`data` with the defaults of its set filled in. Settings that don't apply stay null."""
    defaults = _source(data.id, one_shot).defaults_for(data)
    given = data.model_dump(exclude_defaults=True, exclude={"id"})
    if data.normalize == "none" and "normalize" not in defaults:
        del given["normalize"]  # tokens are never scaled, which is just what was asked
    if one_shot:  # identities are held out, whatever was chosen for classifying the same images
        given = {name: value for name, value in given.items() if name not in ("split", "test")}
    if strays := [name for name in given if name not in defaults]:
        raise SpecError(
            ("data",),
            f"This data has no setting {' or '.join(strays)}: remove "
            f"{'them' if len(strays) > 1 else 'it'}. Its settings are {', '.join(defaults)}.",
            {name: DataSpec.model_fields[name].default for name in strays},
        )
    return DataSpec(id=data.id, **(defaults | given))


def without_guessed_target(data: DataSpec) -> DataSpec:
    return _source(data.id, False).without_guessed_target(data)


def as_released(stored: str) -> str:
    """A spec as 0.1.0 stored it, or a record with one, with its split and scaling made explicit."""
    record = json.loads(stored)
    spec = record.get("spec", record)
    if spec["loss"]["type"] not in ("triplet", "pair"):
        spec["data"] = _as_released(spec["data"])
    return json.dumps(record)


def _as_released(data: dict[str, Any]) -> dict[str, Any]:
    if data["id"] == "sunspots":
        return {"split": "time", "forecast": "value"} | data
    if data["id"] in SOURCES:
        return {"split": "time" if data["id"] == "shakespeare" else "random"} | data
    if data.get("text"):
        return {"split": "random", "test": 0, "tokens": "words"} | data
    if data.get("length") and data.get("target"):
        return {"split": "time", "test": 0, "forecast": "value", "series_by": []} | data
    if data.get("features"):  # painted points
        return {"split": "random"} | data
    return {"split": "time" if data.get("length") else "random", "test": 0} | data


def outline(data: DataSpec, one_shot: bool = False, side: int | None = None) -> Outline:
    """The shapes and sizes that `load` will give, without loading or downloading."""
    found = _source(data.id, one_shot, side).outline(with_defaults(data, one_shot))
    require_classes(found, data)
    return found


def load(
    data: DataSpec,
    seed: int,
    progress: ProgressCallback = lambda message, share: None,
    one_shot: bool = False,
    side: int | None = None,
) -> Dataset:
    """Generate, read or download the data, then split and scale it. Safe from any thread.

    With `one_shot`, whole identities are held out instead of some examples of each. With a
    `side`, uploaded photos come at up to that many pixels each way.
    Raises DataUnavailable. To cancel a download, raise an exception of your own from `progress`.
    """
    if uploaded := data.id not in SOURCES and storage.ID.fullmatch(data.id):
        library.find(data.id)  # if it is gone, that is no fault of the spec's
    source, filled = _source(data.id, one_shot, side), with_defaults(data, one_shot)

    def loaded() -> Dataset:
        return with_label_noise(source.load(filled, seed, progress), data, seed)

    if not uploaded:
        return loaded()
    key = source, filled.model_dump_json(), seed
    return library.while_kept(_shared(key, loaded), data.id)


# An upload never changes, so runs that use it alike hold one copy, for as long as any needs it.
_in_use: WeakValueDictionary[Hashable, Dataset] = WeakValueDictionary()


@cached(_in_use, lambda key, load: key, condition=Condition())
def _shared(key: Hashable, load: Callable[[], Dataset]) -> Dataset:
    return load()


def _source(name: str, one_shot: bool, side: int | None = None) -> Source:
    try:
        whole = SOURCES.get(name) or library.find(name).source
    except storage.Gone as gone:
        if storage.ID.fullmatch(name):
            raise SpecError(("data", "id"), str(gone)) from gone
        raise _unknown(name) from None
    whole = whole.at_side(side) if side else whole
    if source := whole.one_shot if one_shot else whole:
        return source
    suitable = [other for other, source in SOURCES.items() if source.one_shot]
    raise SpecError(
        ("data", "id"),
        f"One-shot recognition needs labelled images, which this data doesn't have. Use another "
        f"loss, or one of {', '.join(suitable)}.",
    )


def _unknown(name: str) -> SpecError:
    close = get_close_matches(name.lower(), SOURCES, n=1, cutoff=0.7)
    advice = f"Did you mean {close[0]}?" if close else f"Choose from {', '.join(SOURCES)}."
    return SpecError(("data", "id"), f"There is no data set with the id {name!r}. {advice}")


_OF_UPLOADS = ("rows", "columns", "notes", "alternatives", "parts", "guesses")


class TaskTraits(BaseModel):
    """What kind of task it is, so that nobody has to know tasks by name."""

    model_config = ConfigDict(from_attributes=True)

    has_one_class: bool = Field(description="Whether each example has exactly one class.")
    has_tags: bool = Field(description="Whether each example has any number of tags.")
    per_step: bool = Field(description="Whether every step of a sequence has a target.")
    causal: bool = Field(description="Whether that target is the next input.")
    prompted: bool = Field(description="Whether an input is a prompt, which the net answers.")
    gives_amounts: bool = Field(description="Whether it predicts numbers rather than classes.")
    embeds: bool = Field(description="Whether its outputs are embeddings, which are compared.")


class CatalogueEntry(BaseModel):
    """A data set. Its shape, classes and sizes are those of its default settings."""

    model_config = ConfigDict(frozen=True)

    id: str
    title: str
    description: str
    origin: Origin
    kind: Kind
    task: Task
    traits: TaskTraits = Field(description="Of that task.")
    shape: tuple[int, ...] = Field(description="One example, as the net takes it.")
    classes: tuple[int | str, ...]
    features: tuple[str, ...] = Field(
        description="A name per input of the net; none for images or tokens."
    )
    train_examples: int
    validation_examples: int
    test_examples: int
    vocabulary: int = Field(description="How many different tokens there are; 0 for numbers.")
    padded: bool = Field(description="Whether sequences differ in length.")
    words: bool = Field(description="Whether the tokens are words, and not characters.")
    series: bool = Field(description="Whether a series is forecast from its own past.")
    horizon: int = Field(description="How many steps ahead it is forecast.")
    targets: tuple[str, ...] = Field(description="A name per output, for several numbers or tags.")
    splits: tuple[str, ...] = Field(description="What `data.split` can be, besides `auto`.")
    split_reason: str = Field(description="How it is split, and why.")
    one_shot: bool = Field(description="Whether it is meant for one-shot recognition.")
    credit: str | None
    licence: str | None
    source: str | None = Field(description="The publisher's page.")
    available: bool = Field(description="Whether it can be used now, with no download.")
    download_bytes: int = Field(description="How much is still to be downloaded.")
    settings: tuple[str, ...] = Field(description="The fields of `data` that apply, besides `id`.")
    defaults: DataSpec
    one_shot_defaults: DataSpec | None = Field(
        description="The defaults under a triplet or pair loss; null where those can't be used."
    )
    rows: int | None = Field(None, description="An upload's rows, images, characters or points.")
    columns: tuple[Column, ...] = Field((), description="Of an uploaded table.")
    notes: tuple[str, ...] = Field((), description="What was skipped, guessed or mended in it.")
    alternatives: tuple[Alternative, ...] = ()
    parts: dict[Part, int] = Field({}, description="How many examples came in each part.")
    guesses: dict[Guess, str] = Field({}, description="The notes on a guessed target or task.")
    chosen: ColumnChoices | None = Field(None, description="What was last chosen for its columns.")


class Catalogue(Mapping[str, CatalogueEntry]):
    """Entries by id. Each is made when asked for, since files come and go."""

    def __getitem__(self, name: str) -> CatalogueEntry:
        upload, source = (None, SOURCES[name]) if name in SOURCES else library.find(name)
        defaults, outline = (
            DataSpec(id=name),
            Outline("table", "classification", (), (), (), 0, 0, 0),
        )
        with suppress(SpecError):  # a table may have to be told what to predict
            defaults = with_defaults(defaults)
            outline = source.outline(defaults)
        missing = source.bytes_to_download()
        own = {field: getattr(upload, field) for field in _OF_UPLOADS} if upload else {}
        if upload and upload.columns:
            own["chosen"] = storage.column_choices(storage.folder_of(name))
        traits = TaskTraits.model_validate(TASKS[outline.task])
        classifiable = traits.has_one_class or bool(own.get("columns"))
        return CatalogueEntry(
            **asdict(source.about),
            **asdict(outline),
            **own,
            origin=source.origin,
            traits=traits,
            available=missing == 0,
            download_bytes=missing,
            settings=tuple(one for one in source.defaults if classifiable or one != "label_noise"),
            defaults=defaults,
            one_shot_defaults=with_defaults(DataSpec(id=name), True) if source.one_shot else None,
        )

    def __iter__(self) -> Iterator[str]:
        return iter([*SOURCES, *storage.names()])

    def __len__(self) -> int:
        return len(SOURCES) + len(storage.names())

    def entries(self) -> list[CatalogueEntry]:
        """An upload that is damaged, or is being deleted, doesn't keep the others back."""
        entries = []
        for name in self:
            with suppress(DataUnavailable):
                entries.append(self[name])
        return entries


CATALOGUE = Catalogue()
