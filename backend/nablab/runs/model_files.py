"""A trained net as one safetensors file: its weights, curves and settings, and no examples.

The net's own arrays have their plain names, such as "1.W". "state/…" is what else training on
needs, and "history/…" has a number for each step. The metadata's "model" is a `Header`.
"""

import hashlib
import json
from collections.abc import Iterable, Mapping
from contextlib import closing, suppress
from dataclasses import asdict, dataclass, replace
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal, Self

import numpy as np
import safetensors.numpy
from pydantic import BaseModel, ConfigDict, Field
from safetensors import SafetensorError

from nablab.data import CATALOGUE, Dataset, DataUnavailable, Unreadable
from nablab.data.description import Description, StandIn
from nablab.data.uploads import library
from nablab.engine.measures import SERIES
from nablab.engine.native import Array
from nablab.runs.changes import changed_settings
from nablab.runs.history import History, joined
from nablab.runs.rewind import optimizer_since
from nablab.runs.state import Change, Run, new_run
from nablab.runs.store import Revision
from nablab.spec import RunSpec, SpecError
from nablab.spec.changes import merged
from nablab.spec.plugins import REGISTRIES
from nablab.training import Model, Trainer, check, load_data
from nablab.training.early_stopping import EarlyStopping
from nablab.training.events import Scores, Validation
from nablab.training.network import build_network
from nablab.training.start import StartingWeights
from nablab.training.state import TrainState
from nablab.training.trainer import Checkpoint

FORMAT = 1
_STATE, _HISTORY = "state/", "history/"


class Header(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    format: int = FORMAT
    revisions: list[Revision] = Field(min_length=1, max_length=10_000)  # the last is in force
    plugins: dict[str, str]
    status: Literal["paused", "finished", "diverged"] = "paused"
    message: str | None = Field(None, max_length=1_000)
    kept_step: int | None = None
    inherited: list[str] = []
    seconds: float = Field(0, ge=0)
    validation: Scores | None = None  # of the weights that were kept
    validations: list[Validation] = []
    data: Description
    labels: list[bool | int | float | str] | None = None  # the classes, as the user had them
    pixel_range: tuple[float, float] | None = None  # of an upload: what became 0 and 255


@dataclass(frozen=True)
class ModelFile:
    header: Header
    checkpoint: Checkpoint
    series: Mapping[str, Array]

    @classmethod
    def of(cls, run: Run, trainer: Trainer, revisions: list[Revision], history: History) -> Self:
        """`trainer` is at the run's step."""
        names = {name: name for name in SERIES} | {name: f"series.{name}" for name in run.series}
        none = dict.fromkeys(names.values(), np.empty(0, np.float32))
        steps = joined([none, *history.cursor().pieces(run.step)])
        *earlier, last = (one for one in revisions if one.step <= run.step)
        header = Header(
            revisions=[*earlier, Revision(last.step, run.spec)],  # it may have been renamed
            plugins=run.plugins,
            inherited=run.inherited,
            seconds=run.seconds,
            validations=[
                Validation(step=step, cost=cost, accuracy=accuracy, series=own)
                for step, cost, accuracy, own in history.store.validations(run.id, 0, run.step)
            ],
            data=Description.of(trainer.dataset),
            pixel_range=library.pixel_range(run.spec.data.id),
        )
        series = {name: steps[key] for name, key in names.items()}
        file = cls(header, trainer.checkpoint(whole=True), series)
        file = file.changed(**progress_of(trainer))
        diverged = run.status == "diverged"  # a replay stops short of that
        return file.changed(status=run.status, message=run.message) if diverged else file

    def run(self) -> Run:
        header = self.header
        changes = [
            Change(step=new.step, settings=changed_settings(old.spec, new.spec))
            for old, new in pairwise(header.revisions)
        ]
        stuck = header.status == "paused" and library.is_stand_in(self.spec.data.id)
        fields = header.model_dump(include={"plugins", "message", "kept_step", "seconds"}) | {
            "status": "stopped" if stuck else header.status,
            "step": self.step,
            "opened_at": self.step,
            "changes": changes,
            "inherited": header.inherited,
            "series": list(self.series)[len(SERIES) :],
            "validation": header.validation,
        }
        return new_run(check(self.spec)).model_copy(update=fields)

    @property
    def spec(self) -> RunSpec:
        return self.header.revisions[-1].spec

    @property
    def step(self) -> int:
        return int(self.checkpoint["step"].item())

    def changed(self, **fields: object) -> Self:
        return replace(self, header=self.header.model_copy(update=fields))

    def on_data(self, data_id: str) -> Self:
        """The same, where its data has another id."""

        def moved(spec: RunSpec) -> RunSpec:
            return spec.model_copy(update={"data": spec.data.model_copy(update={"id": data_id})})

        return self.changed(
            revisions=[Revision(step, moved(spec)) for step, spec in self.header.revisions]
        )

    def named(self, name: str) -> Self:
        *earlier, (step, spec) = self.header.revisions
        return self.changed(revisions=[*earlier, Revision(step, merged(spec, {"name": name}))])

    def own_data(self) -> Dataset | None:
        """The very examples that it was trained on, if they are here with no download."""
        with suppress(DataUnavailable, SpecError):
            if CATALOGUE[self.spec.data.id].available:
                dataset = load_data(self.spec)
                if Description.of(dataset).matches(self.header.data):
                    return dataset
        return None

    @property
    def stand_in(self) -> StandIn:
        return StandIn(data=self.spec.data, description=self.header.data)

    def keep_stand_in(self) -> str:
        """Add a data set that stands for the missing examples, and give its id."""
        title = self.spec.name or self.spec.data.id
        return library.keep_stand_in(f"{title[:150]} (no examples)", self.stand_in)

    def model(self, dataset: Dataset) -> Model:
        return model_at(self.spec, dataset, self.checkpoint, self.header.kept_step)

    def start(self, dataset: Dataset) -> StartingWeights | None:
        """It has no steps to take again, so its own weights stand in for any that it began with."""
        return StartingWeights.of(self.model(dataset)) if self.spec.start else None

    def trainer(self, dataset: Dataset) -> Trainer:
        since = optimizer_since(self.header.revisions)
        trainer = Trainer(self.spec, dataset, since, self.start(dataset))
        if _shapes(trainer.checkpoint(whole=True)) != _shapes(self.checkpoint):
            raise _damaged("its optimizer's state doesn't fit its net")
        trainer.restore(self.checkpoint)
        return trainer

    def to_bytes(self) -> bytes:
        own = f"{_group(self.header.kept_step)}/"
        tensors = {f"{_HISTORY}{name}": array for name, array in self.series.items()}
        for name, array in self.checkpoint.items():
            tensors[name.removeprefix(own) if name.startswith(own) else _STATE + name] = array
        tensors = {name: np.ascontiguousarray(array) for name, array in tensors.items()}
        header, order = self.header.model_dump_json(), json.dumps(list(self.series))
        metadata = {"model": header, "series": order}
        return safetensors.numpy.save(tensors, metadata | {"sha256": _digest(metadata, tensors)})

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        """It may be anyone's. Raises Unreadable."""
        metadata, tensors = _unpacked(content)
        try:
            _require_known(json.loads(metadata["model"]))
            header = Header.model_validate_json(metadata["model"])
            series = {name: tensors.pop(_HISTORY + name) for name in json.loads(metadata["series"])}
            own = f"{_group(header.kept_step)}/"
            checkpoint = {
                name.removeprefix(_STATE) if name.startswith(_STATE) else own + name: array
                for name, array in tensors.items()
            }
            file = cls(header, checkpoint, series)
            file._require_sound()
        except Unreadable:
            raise
        except SpecError as error:
            raise Unreadable(f"The file's net can't be built. {error}") from None
        except Exception as error:  # what a wrong recipe or header does can't be listed
            raise _damaged("its settings make no sense") from error
        return file

    def _require_sound(self) -> None:
        header, steps = self.header, self.step
        counters = {"step": 0} | asdict(EarlyStopping())
        if not (
            _shapes({name: np.array([number]) for name, number in counters.items()}).items()
            <= _shapes(self.checkpoint).items()
            and list(self.series)[: len(SERIES)] == list(SERIES)
            and set(_shapes(self.series).values()) == {((steps,), "f")}
            and header.revisions[0].step == 0
            and _ascending([*(one.step for one in header.revisions), steps])
            and _ascending([0, *(one.step for one in header.validations), steps])
            and _ascending([0, header.kept_step or 0, steps])
        ):
            raise _damaged("its curves don't fit its steps")
        own = {name for one in header.validations for name in one.series}
        if not all(name.isidentifier() for name in (*self.series, *own)):  # they head a CSV file
            raise _damaged("its curves have strange names")
        outline = header.data.outline
        if header.labels is not None and len(header.labels) != len(outline.classes):
            raise _damaged("its labels don't fit its net")
        with closing(library.Temporary(self.keep_stand_in)) as stand_in:
            check(self.on_data(stand_in.id).spec)  # the limits, before anything is allocated
        dataset, recipe = header.data.dataset(), header.data.recipe
        sample: object = np.zeros((1, *outline.shape))
        if recipe["tokenizer"]:
            sample = None
        elif len(outline.shape) == 1:
            sample = [[None if "spellings" in recipe else 0] * len(recipe["columns"])]
        if sample is not None and dataset.encode(sample).shape[1:] != outline.shape:
            raise _damaged("its inputs don't fit its net")
        np.broadcast_shapes(outline.shape, dataset.offset.shape, dataset.scale.shape)
        self.model(dataset)


def progress_of(trainer: Trainer) -> dict[str, object]:
    """The fields of a header that say how far a trainer has come."""
    paused: dict[str, object] = {"status": "paused", "message": None, "kept_step": None}
    ending = asdict(trainer.ending) if trainer.ending else paused
    return ending | {"validation": trainer.scores("validation")}


def write_whole(path: Path, pieces: Iterable[bytes]) -> Path:
    """If writing fails, a file that was there is left as it was."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=path.parent, prefix=".") as folder:
        with (draft := Path(folder, "draft")).open("wb") as file:
            file.writelines(pieces)
        draft.replace(path)
    return path


def model_at(
    spec: RunSpec, dataset: Dataset, checkpoint: Checkpoint, kept_step: int | None
) -> Model:
    """The net of a checkpoint, which needs no trainer and so no examples."""
    network, group = build_network(spec, dataset.outline), _group(kept_step)
    state, weights = TrainState(spec, dataset, checkpoint, 0), network.weights()
    needed = _shapes({f"{group}/{one.name}": array for one, array in weights.arrays.items()})
    if not needed.items() <= _shapes(checkpoint).items():
        raise _damaged("its weights don't fit its layers")
    weights.values[:] = state.laid_out(weights, group)
    return Model(spec, dataset, network, weights, state.step)


def _group(kept_step: int | None) -> str:
    return "weights" if kept_step is None else "best"


def _shapes(arrays: Mapping[str, Array]) -> dict[str, tuple[tuple[int, ...], str]]:
    return {name: (array.shape, array.dtype.kind) for name, array in arrays.items()}


def _ascending(numbers: Iterable[int]) -> bool:
    return all(one <= other for one, other in pairwise(numbers))


def _digest(metadata: Mapping[str, str], tensors: Mapping[str, Array]) -> str:
    digest = hashlib.sha256(f"{metadata['model']}{metadata.get('series')}".encode())
    for name in sorted(tensors):
        digest.update(name.encode())
        digest.update(tensors[name].data)
    return digest.hexdigest()


def _unpacked(content: bytes) -> tuple[dict[str, str], dict[str, Array]]:
    advice = "Use a file from model.save, nablab train --out, or the export Saved model."
    try:
        tensors = safetensors.numpy.load(content)
    except KeyError:  # a type of number that NumPy lacks, and that no model has
        tensors = {}
    except SafetensorError:
        if content[8:10] == b'{"':
            raise _damaged("it is cut short or altered") from None
        raise Unreadable(f"This isn't a safetensors file. {advice}") from None
    # The library reads metadata only from a path: it is the JSON after a length of 8 bytes.
    header = json.loads(content[8 : 8 + int.from_bytes(content[:8], "little")])
    metadata = header.get("__metadata__") or {}
    if not {"model", "sha256"} <= metadata.keys():
        what = "weights alone" if "nablab" in metadata else "arrays from another program"
        raise Unreadable(f"This file holds {what}, not a nablab model. {advice}")
    if metadata["sha256"] != _digest(metadata, tensors):
        raise _damaged("it has changed since it was saved")
    return metadata, tensors


def _require_known(header: dict[str, object]) -> None:
    if header["format"] != FORMAT:
        raise Unreadable("This model was saved by a newer nablab. Upgrade to open it.")
    assert isinstance(header["plugins"], dict)
    for kind, name in map(str.split, header["plugins"]):
        if name not in REGISTRIES[kind]:
            raise Unreadable(
                f"This model uses someone's own {kind} {name!r}, and a file holds no code. "
                "Define that class first, or load its file with --plugins."
            )


def _damaged(how: str) -> Unreadable:
    return Unreadable(f"The model's file is damaged: {how}. Get another copy, or save it again.")
