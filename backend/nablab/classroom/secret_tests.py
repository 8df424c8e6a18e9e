"""Test sets that students can't read.

The examples are in a file that only `score` opens, and in no data set that a student can load.
Generated points are drawn with a seed that no spec can hold, and that isn't kept. An upload is
divided, and students get a new upload that never had the secret examples.
"""

import hashlib
import io
import os
import secrets
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple
from zipfile import ZipFile

import numpy as np
import orjson
import safetensors.numpy

from nablab import metrics
from nablab.classroom.assignments import Assignments, Divided, Sharing
from nablab.classroom.records import Assignment
from nablab.data import CATALOGUE, Dataset, DataUnavailable, InputError, Split, load
from nablab.data.dataset import Rows
from nablab.data.encoding import from_bytes_scale
from nablab.data.reading.images import from_photo
from nablab.data.reading.table import MISSING, Remarks, Table, quoted
from nablab.data.uploads import library, storage
from nablab.data.uploads.plan import Field
from nablab.data.uploads.storage import PARTS, Part, Upload, column_file
from nablab.data.uploads.tables import UploadedTable
from nablab.engine.native import Array
from nablab.registry import TASKS
from nablab.runs import WrongState
from nablab.spec import RunSpec, SpecError
from nablab.spec.data import DataSpec
from nablab.training import Model, check

_GENERATED = 2_000  # examples
_SHARE = 0.2  # of an upload, where the spec keeps none for a test
_FEWEST = 20
_BY_CHANCE = 0.1  # of the smaller of two uploads: more in common, and they are the same data
_AT_ONCE = 500  # images
# A score says little about single examples: about ten bits. A cost could be made to say far more.
_DECIMALS = 3
_ALL_AS_THEY_ARE = dict.fromkeys(("train_examples", "label_noise", "folds", "fold"))

_Files = list[tuple[str, bytes]]
_Arrays = dict[str, Array]


class _Parts(NamedTuple):
    """An upload in two."""

    upload: Upload  # the students'
    files: _Files
    secret: _Arrays


class SecretTests:
    def __init__(self, folder: Path, sharing: Sharing, assignments: Assignments) -> None:
        self._folder, self._sharing, self._assignments = folder, sharing, assignments

    def set_aside(self, work: Assignment) -> RunSpec:
        """Keep its secret examples, and give the spec for students. Raises SpecError."""
        spec, outline = work.spec, check(work.spec).outline
        task, origin = TASKS[outline.task], CATALOGUE[spec.data.id].origin
        if origin in ("packaged", "download"):
            raise _refusal("This data set is public, so students could read any part of it.")
        if outline.series or not (task.has_one_class or task.gives_amounts):
            raise _refusal("A secret test needs a class or numbers to predict, and no series.")
        if origin == "generated" and outline.kind == "points":
            data = spec.data.model_copy(update=_ALL_AS_THEY_ARE)
            self._keep(work, _fresh_points(data))
            return spec
        if origin != "upload" or library.find(spec.data.id).upload.form not in ("table", "images"):
            raise _refusal("This kind of data can't have a secret test.")
        data, secret = self._divide(spec.data)
        self._keep(work, secret)
        return check(spec.model_copy(update={"data": data})).spec

    def size(self, work: Assignment) -> int:
        return self._path(work).stat().st_size

    def score(self, work: Assignment, model: Model) -> float | None:
        self._sharing.note_scored(work.spec.data.id)
        secret = safetensors.numpy.load(self._path(work).read_bytes())
        truth = _unpacked(secret["answers"])
        try:
            answers = [one for raw in _inputs(secret, model) for one in model.predict(raw).labels]
        except InputError:  # its message would quote an example
            raise WrongState("This run's data settings can't read the test examples.") from None
        if model.task.has_one_class:
            hits = [str(given) == str(right) for given, right in zip(answers, truth, strict=True)]
            return round(float(np.mean(hits)), _DECIMALS)
        found = metrics.of_numbers(np.array(truth), np.array(answers), 0).accuracy
        # Far below 0, an R² would have many more digits to tell the answers by.
        return None if found is None else round(max(found, -1), _DECIMALS)

    def delete(self, work: Assignment) -> None:
        self._path(work).unlink(missing_ok=True)

    def _path(self, work: Assignment) -> Path:
        return self._folder / f"{work.id}.safetensors"

    def _keep(self, work: Assignment, secret: _Arrays) -> None:
        self._folder.mkdir(mode=0o700, exist_ok=True)
        with self._path(work).open("wb") as file:
            file.write(safetensors.numpy.save(secret))
            file.flush()
            os.fsync(file.fileno())

    def _divide(self, data: DataSpec) -> tuple[DataSpec, _Arrays]:
        """The secret examples are the upload's own test set, so copies and groups stay together."""
        name, sharing = data.id, self._sharing
        if storage.owner_of(name):
            raise _refusal("This upload is a student's.")
        self._require_unused(name)
        whole = data.model_copy(update=_ALL_AS_THEY_ARE)
        if not len((dataset := load(whole, 0)).test.rows):
            dataset = load(whole := whole.model_copy(update={"test": _SHARE}), 0)
        if (count := len(dataset.test.rows)) < _FEWEST:
            message = f"A secret test needs {_FEWEST} examples, and this would have {count}."
            raise SpecError(("secret_test",), f"{message} Raise the test share, or add examples.")
        upload, source = library.find(name)
        public, secret = np.union1d(dataset.train.rows, dataset.validation.rows), dataset.test.rows
        if isinstance(source, UploadedTable):
            rows = source.rows_with_answers(whole)
            public, secret = rows[public], rows[secret]
        digest = hashlib.sha256(np.sort(secret).tobytes()).hexdigest()
        before = sharing.divided.get(name)
        if before and before.digest != digest:
            raise SpecError(
                ("secret_test",),
                "This upload has given a secret test of other examples, and students have the rest."
                " Use the same target, split and test share as then.",
            )
        self._require_no_twin(name)
        divide = _divide_table if upload.form == "table" else _divide_images
        parts = divide(storage.folder_of(name), _students_upload(upload, public), public, secret)
        if not (before and storage.has(part := before.students_part)):
            part = storage.add(parts.upload, parts.files)
            sharing.note_divided(name, Divided(students_part=part, digest=digest, scored=False))
        still_given = data.split != "given" or parts.upload.parts
        changes = {"id": part, "test": 0, "split": data.split if still_given else "auto"}
        answers = _packed(_answers(dataset, dataset.test))
        return data.model_copy(update=changes), parts.secret | {"answers": answers}

    def _require_unused(self, name: str) -> None:
        """An upload has one set of secret examples, and each score on them tells a little."""
        sharing = self._sharing
        parts = (one.students_part for one in sharing.divided.values())
        if sharing.was_shared(name) or name in parts:
            raise _refusal("This upload is or was shared, so students may have all its answers.")
        if (before := sharing.divided.get(name)) is None:
            return
        if before.scored:
            raise _refusal("Students have been scored on this upload's secret examples already.")
        for work in self._assignments.newest():
            if work.secret_test and work.spec.data.id == before.students_part:
                raise SpecError(
                    ("secret_test",),
                    f"“{work.title}” has this upload's secret examples, and its scores would"
                    " tell about them. Delete that assignment first, or use other data.",
                )

    def _require_no_twin(self, name: str) -> None:
        """The same file can be uploaded twice, perhaps sorted or with a few more examples."""
        sharing, examples = self._sharing, cache(_fingerprints)
        assigned = {work.spec.data.id for work in self._assignments.newest()}
        layout, own = _layout(library.find(name).upload), sharing.part_of(name)
        for other in storage.names():
            part = sharing.part_of(other)
            if part != own and (sharing.was_shared(part) or part in assigned):
                with suppress(DataUnavailable):  # it is damaged, or has just been deleted
                    if _layout(upload := library.find(other).upload) != layout:
                        continue
                    ours, theirs = examples(name), _fingerprints(other)
                    if len(ours & theirs) > _BY_CHANCE * min(len(ours), len(theirs)):
                        raise _refusal(
                            f"This upload repeats the examples of {quoted(upload.title)}, which is"
                            " shared or assigned."
                        )


def _layout(upload: Upload) -> object:
    return upload.form, upload.shape, {column.name for column in upload.columns}


def _fingerprints(name: str) -> set[int]:
    """One for each different row or image of an upload."""
    folder, upload = storage.folder_of(name), library.find(name).upload
    if upload.form == "images":
        images = storage.read(folder, storage.IMAGES, safetensors.numpy.load)["images"]
        return {hash(image.tobytes()) for image in images}
    fields = sorted(_fields(folder, upload), key=lambda field: field.name)
    return set(map(hash, zip(*(field.cells() for field in fields), strict=True)))


def _fields(folder: Path, upload: Upload) -> list[Field]:
    return [Field(folder, place, one, one.type, None) for place, one in enumerate(upload.columns)]


def _refusal(cause: str) -> SpecError:
    advice = "Use generated 2-D points, or a table or images of your own that are new to the class."
    return SpecError(("secret_test",), f"{cause} {advice}")


def _fresh_points(data: DataSpec) -> _Arrays:
    whole = {"validation": 0, "test": None, "copies": None, "split": "random"}
    data = data.model_copy(update={"examples": _GENERATED, **whole})
    dataset = load(data, 2**128 + secrets.randbits(128))
    assert dataset.points is not None
    answers = _packed(_answers(dataset, dataset.train))
    return {"points": dataset.points[dataset.train.rows], "answers": answers}


def _answers(dataset: Dataset, split: Split) -> Any:
    """As `predict` gives them."""
    if classes := dataset.outline.classes:
        return [classes[index] for index in split.targets[split.rows]]
    return dataset.targets_of(split, split.rows).tolist()


def _students_upload(whole: Upload, public: Rows) -> Upload:
    """Without the notes on reading it, which quote cells and file names."""
    places: list[Part] = [part for part in PARTS for _ in range(whole.parts.get(part, 0))]
    return whole.model_copy(
        update={
            "title": f"Students' part of {whole.title}"[:200],
            "rows": len(public),
            "notes": (),
            "alternatives": (),
            "guesses": {},
            "parts": storage.count_parts(places[row] for row in public) if places else {},
        }
    )


def _divide_table(folder: Path, upload: Upload, public: Rows, secret: Rows) -> _Parts:
    columns, files, hidden = [], [], {}
    for field in _fields(folder, upload):
        column, cells = field.column, field.cells()
        if column.strays:  # they count as missing, and the record would quote them
            blank = np.isnan(field.values())
            cells = ["" if is_blank else cell for cell, is_blank in zip(cells, blank, strict=True)]
        kept, hidden[column.name] = ([cells[row] for row in rows] for rows in (public, secret))
        known = {
            "examples": tuple(cell[:100] for cell in kept[: len(column.examples)]),
            "missing": sum(cell in MISSING for cell in kept),
            "distinct": min(column.distinct, len(set(kept) - MISSING)),
            "strays": (),
        }
        columns.append(column.model_copy(update=known))
        files.append((column_file(field.place), orjson.dumps(kept)))
    upload = upload.model_copy(update={"columns": tuple(columns)})
    return _Parts(upload, files, {"table": _packed(hidden)})


def _divide_images(folder: Path, upload: Upload, public: Rows, secret: Rows) -> _Parts:
    arrays = storage.read(folder, storage.IMAGES, safetensors.numpy.load)
    kept = {name: array[public] for name, array in arrays.items()}
    files = [(storage.IMAGES, safetensors.numpy.save(kept))]
    hidden = {"images": arrays["images"][secret]}
    if (folder / storage.PHOTOS).exists():
        photos = storage.read(folder, storage.PHOTOS, lambda zipped: ZipFile(io.BytesIO(zipped)))
        files.append((storage.PHOTOS, _some_photos(photos, public)))
        hidden["photos"] = np.frombuffer(_some_photos(photos, secret), np.uint8)
    counts = np.bincount(kept["labels"], minlength=len(upload.classes)).tolist()
    classes = dict(zip(upload.classes, counts, strict=True))
    return _Parts(upload.model_copy(update={"classes": classes}), files, hidden)


def _some_photos(photos: ZipFile, rows: Rows) -> bytes:
    with ZipFile(file := io.BytesIO(), "w") as archive:
        for number, row in enumerate(rows):
            archive.writestr(f"{number}.jpg", photos.read(f"{row}.jpg"))
    return file.getvalue()


def _inputs(secret: _Arrays, model: Model) -> Iterator[object]:
    """Raw, so that each net prepares them in its own way."""
    if "points" in secret:
        yield secret["points"]
    elif "table" in secret:
        columns = _unpacked(secret["table"])
        yield Table.of(list(columns), columns.values(), Remarks())
    else:
        images, shape = secret["images"], model.dataset.outline.shape
        larger = shape != images.shape[1:]
        photos = ZipFile(io.BytesIO(secret["photos"].tobytes())) if larger else None
        for start in range(0, len(images), _AT_ONCE):
            pixels = images[start : start + _AT_ONCE]
            if photos:  # a pretrained net reads the larger copies
                names = (f"{start + n}.jpg" for n in range(len(pixels)))
                pixels = np.array([from_photo(photos.read(name), shape) for name in names])
            yield from_bytes_scale(pixels, model.dataset.recipe.get("pixel_range"))


def _packed(value: object) -> Array:
    return np.frombuffer(orjson.dumps(value), np.uint8)


def _unpacked(array: Array) -> Any:
    return orjson.loads(array.tobytes())
