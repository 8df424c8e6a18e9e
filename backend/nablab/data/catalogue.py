"""The catalogue: what the page and scripts are told about each data set."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import asdict

from pydantic import BaseModel, ConfigDict, Field

from nablab.data.builtin import SOURCES
from nablab.data.dataset import Kind, Outline, Task
from nablab.data.errors import DataUnavailable
from nablab.data.loading import with_defaults
from nablab.data.reading.table import Alternative
from nablab.data.source import Origin
from nablab.data.uploads import library, storage
from nablab.data.uploads.storage import Column
from nablab.spec.data import DataSpec
from nablab.spec.errors import SpecError

_OF_UPLOADS = ("rows", "columns", "notes", "alternatives")


class CatalogueEntry(BaseModel):
    """A data set. Its shape, classes and sizes are those of its default settings."""

    model_config = ConfigDict(frozen=True)

    id: str
    title: str
    description: str
    origin: Origin
    kind: Kind
    task: Task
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
        return CatalogueEntry(
            **asdict(source.about),
            **asdict(outline),
            **own,
            origin=source.origin,
            available=missing == 0,
            download_bytes=missing,
            settings=tuple(source.defaults),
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
