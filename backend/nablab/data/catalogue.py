"""The catalogue: what the page and scripts are told about each data set."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict

from pydantic import BaseModel, ConfigDict, Field

from nablab.data.builtin import SOURCES
from nablab.data.dataset import Kind, Task
from nablab.data.loading import with_defaults
from nablab.data.source import Origin
from nablab.spec.data import DataSpec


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


class Catalogue(Mapping[str, CatalogueEntry]):
    """Entries by id. Each is made when asked for, since files come and go."""

    def __getitem__(self, name: str) -> CatalogueEntry:
        source = SOURCES[name]
        defaults = with_defaults(DataSpec(id=name))
        missing = source.bytes_to_download()
        return CatalogueEntry(
            **asdict(source.about),
            **asdict(source.outline(defaults)),
            origin=source.origin,
            available=missing == 0,
            download_bytes=missing,
            settings=tuple(source.defaults),
            defaults=defaults,
            one_shot_defaults=with_defaults(DataSpec(id=name), True) if source.one_shot else None,
        )

    def __iter__(self) -> Iterator[str]:
        return iter(SOURCES)

    def __len__(self) -> int:
        return len(SOURCES)


CATALOGUE = Catalogue()
