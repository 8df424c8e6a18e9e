"""What every data set provides. A new kind of data is a new subclass of `Source`."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Any, Literal

from nablab.data.dataset import Dataset, Outline, ProgressCallback
from nablab.spec.data import DataSpec
from nablab.spec.errors import SpecError

Origin = Literal["generated", "packaged", "download"]


@dataclass(frozen=True)
class About:
    id: str
    title: str
    description: str
    credit: str | None = None
    licence: str | None = None
    source: str | None = None


class Source(ABC):
    """One entry of the catalogue. The `data` that its methods take has its defaults filled in."""

    origin: Origin
    one_shot: "Source | None" = None  # the same data with whole identities held out

    def __init__(self, about: About, validation: float = 0.2, **settings: Any) -> None:
        self.about = about
        # Every DataSpec field that applies to this set, with its default.
        self.defaults: dict[str, Any] = {
            **settings,
            "validation": validation,
            "normalize": "standard",
            "train_examples": None,
        }

    def bytes_to_download(self) -> int:
        return 0

    @abstractmethod
    def outline(self, data: DataSpec) -> Outline: ...

    @abstractmethod
    def load(self, data: DataSpec, seed: int, progress: ProgressCallback) -> Dataset: ...


def held_out(whole: Outline, data: DataSpec) -> Outline:
    """`whole`, where everything counts as training data, divided up as the spec asks."""
    examples = whole.train_examples
    validation = 0
    if data.validation:
        validation = min(max(1, round(data.validation * examples)), examples - 1)
    left = examples - validation
    if data.train_examples is not None and data.train_examples > left:
        raise SpecError(
            ("data",),
            f"train_examples is {data.train_examples:,}, but only {left:,} examples are left once "
            f"{validation:,} are held out for validation. Use {left:,} or fewer.",
            {"train_examples": None},
        )
    return replace(
        whole, train_examples=data.train_examples or left, validation_examples=validation
    )
