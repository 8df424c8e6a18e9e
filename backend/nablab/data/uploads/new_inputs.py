"""Files to predict from, read as the net's training data was."""

import io
import math
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import orjson
import safetensors.numpy

from nablab.data import limits
from nablab.data.dataset import Dataset, Future
from nablab.data.errors import Unreadable
from nablab.data.reading.archives import ZIP, contents, open_zip
from nablab.data.reading.cells import all_numbers, parse_dates, parse_numbers, typed_text
from nablab.data.reading.files import TABLE_ENDINGS, read_table, unpacked
from nablab.data.reading.images import (
    ImageFiles,
    Pixels,
    as_photo,
    from_photo,
    in_shape,
    pixel_columns,
    to_bytes,
)
from nablab.data.reading.layout import Expected
from nablab.data.reading.table import (
    JOINT,
    Choices,
    Decimal,
    Remarks,
    Table,
    match_columns,
    quoted,
    some,
)
from nablab.data.scaling import Floats
from nablab.data.uploads import library, storage
from nablab.data.uploads.future import future_of
from nablab.data.uploads.image_folders import LONGEST_SIDE
from nablab.data.uploads.storage import Column, Upload


def _upload(data_id: str) -> Upload | None:
    return library.find(data_id).upload if storage.has(data_id) else None


class NewTable:
    def __init__(
        self, dataset: Dataset, data_id: str, content: bytes, filename: str, choices: Choices
    ) -> None:
        upload, needed = _upload(data_id), dataset.recipe["columns"]
        trained = {column.name: column for column in upload.columns} if upload else {}
        expected = Expected(needed, list(trained), upload.encoding if upload else None)
        self.as_read = read_table(content, filename, choices, expected=expected)
        self._choices, self._remarks = choices, self.as_read.remarks
        self._dataset, self._layout = dataset, list(trained)
        self._categories = {one["category"] or "" for one in dataset.recipe["inputs"]}
        self._pairs: dict[str, Column] = {}  # each needed column by its name here
        if trained and not dataset.recipe["tokenizer"]:
            names = match_columns(self.as_read, needed, list(trained))
            self._pairs = {own: trained[name] for own, name in zip(names, needed, strict=True)}
        if trained and "timeline" in dataset.recipe:
            dates = set(dataset.recipe["timeline"]["dates"]) & set(self.as_read.columns)
            self._pairs |= {name: trained[name] for name in dates}

    def future(self) -> Future:
        """Where it holds the past of one series or several."""
        dataset = self._dataset
        return future_of(self.conformed(), dataset.outline, dataset.recipe, self._layout)

    def conformed(self) -> Table:
        """With any cell rewritten that the training table's spelling would misread."""
        table = self.as_read
        joined = dict(zip(table.columns, table.joined, strict=True))
        for name, column in self._pairs.items():
            cells = table.column(name)
            if column.type == "number":
                cells = self._as_spelt(column, self._numbers(name, column, cells))
            elif column.type == "date":
                cells = self._dates(name, column, cells)
            joined[name] = JOINT.join(cells)
        return replace(table, joined=tuple(joined.values()))

    def _numbers(self, name: str, column: Column, cells: list[str]) -> list[str]:
        numbers = parse_numbers(cells, "%" if column.percent else column.unit)
        decimal, row = column.decimal, numbers.first_ambiguous()
        if row is not None and not numbers.votes():
            decimal = self._choices.decimal or self._decimal(name, column, cells[row])
        values = numbers.read_own(decimal)
        signed = np.array(["%" in cell for cell in cells]) if column.percent or column.unit else 0
        if column.percent:
            values = np.where(signed, values / 100, values)
        elif column.unit == "%" and name in self.as_read.percent:
            values = np.where(signed, values, values * 100)
        else:
            if column.unit == "%" and not np.any(signed):
                self._remarks.note(f"{quoted(name)} has no % signs, so 1 is read as 1%.")
            if decimal == column.decimal:
                return cells
        return [
            cell if math.isnan(value) else typed_text(float(f"{value:.15g}"))
            for cell, value in zip(cells, values.tolist(), strict=True)
        ]

    def _decimal(self, name: str, column: Column, cell: str) -> Decimal:
        """For a column such as 1,234: by the other columns, by training, or by the separator."""
        table = self.as_read
        numeric = [own for own, other in self._pairs.items() if other.type == "number"]
        shown = {mark for own in numeric for mark in parse_numbers(table.column(own)).votes()}
        mark = "," if "," in cell else "."
        if len(shown) == 1:
            return next(iter(shown))
        if any(mark in example for example in column.examples):
            return column.decimal
        signs = (mark == ",") + (table.separator == ";") + (column.decimal == "comma")
        decimal: Decimal = "comma" if signs > 1 else "point"
        if signs:
            other = "point" if decimal == "comma" else "comma"
            self._remarks.note(
                f"In {quoted(name)}, {quoted(cell)} is read with a decimal {decimal}."
            )
            self._remarks.offer(f"Read with a decimal {other}", decimal=other)
        return decimal

    def _as_spelt(self, column: Column, cells: list[str]) -> list[str]:
        """A spreadsheet makes 7 of the category 007."""
        if not column.spelt:
            return cells
        spelt = {label.lstrip("0") or "0": label for label in self._categories if label.isdecimal()}
        return [cell if cell in self._categories else spelt.get(cell, cell) for cell in cells]

    def _dates(self, name: str, column: Column, cells: list[str]) -> list[str]:
        dates = parse_dates(cells, column.serial)
        if dates.votes() or (row := dates.first_ambiguous()) is None:
            return cells
        if order := self._choices.dates:
            days = dates.read(order).tolist()
            return [_iso(day) or cell for day, cell in zip(days, cells, strict=True)]
        taken, other = ("day", "month") if column.order == "day_first" else ("month", "day")
        self._remarks.note(
            f"In {quoted(name)}, {quoted(cells[row])} is read with the {taken} first."
        )
        self._remarks.offer(f"Read dates with the {other} first", dates=f"{other}_first")
        return cells


def _iso(days: float) -> str:
    return "" if math.isnan(days) else str(np.datetime64(round(days * 86_400), "s"))


def unknown_categories(dataset: Dataset, data_id: str, raw: Any) -> list[str]:
    """A note for each column with a category that has no input. `raw` must be fit to encode."""
    slots: dict[str, list[int]] = defaultdict(list)
    for slot, one in enumerate(dataset.recipe["inputs"]):
        if one["kind"] == "category" and one["column"]:
            slots[one["column"]].append(slot)
    if not slots:
        return []
    upload = _upload(data_id)
    inputs, needed, notes = dataset.encode(raw), dataset.recipe["columns"], []
    if dataset.outline.series:
        inputs, raw = np.concatenate(inputs), [step for window in raw for step in window]
    for name, own in slots.items():
        if not (rows := np.flatnonzero(~inputs[:, own].any(axis=1)).tolist()):
            continue
        place = needed.index(name)
        if isinstance(raw, Table):
            layout = [column.name for column in upload.columns] if upload else []
            cells = raw.column(match_columns(raw, needed, layout)[place])
        else:
            cells = [row[name if isinstance(row, Mapping) else place] for row in raw]
        unknown = [*dict.fromkeys(quoted(str(cells[row])) for row in rows)]
        notes.append(
            f"The net wasn't trained on {some(unknown)} in {quoted(name)}, so it sees no category "
            "there. Check the spelling."
        )
    return notes


class NewImages(NamedTuple):
    names: list[str]
    pixels: Pixels
    remarks: Remarks


def unlabelled_images(shape: tuple[int, ...], data_id: str) -> NewImages:
    upload = _upload(data_id)
    if not (upload and "unlabelled" in upload.parts):
        raise Unreadable("Send an image, or a zip of them. This data has no unlabelled images.")
    folder = storage.folder_of(data_id)
    pixels = storage.read(folder, storage.UNLABELLED, safetensors.numpy.load)["images"]
    if shape != upload.shape:
        numbers = range(upload.rows, upload.rows + len(pixels))
        pixels = library.photos(storage.folder_of(data_id), numbers, shape)
    return NewImages(
        storage.read(folder, storage.UNLABELLED_NAMES, orjson.loads), pixels, Remarks()
    )


def new_images(shape: tuple[int, ...], data_id: str, content: bytes, filename: str) -> NewImages:
    """From an image, a zip of images, or a table with a grey image in each row."""
    upload, remarks, (height, width, _) = _upload(data_id), Remarks(), shape
    span = upload.pixel_range if upload else None
    content, filename = unpacked(content, filename)
    if filename.lower().endswith(TABLE_ENDINGS):
        table = read_table(content, filename)
        pixels = to_bytes(_pixel_rows(table, shape), span)
        return NewImages([str(row + 1) for row in range(len(pixels))], pixels, table.remarks)
    if content.startswith(ZIP):
        archive = open_zip(content)
        files = ImageFiles.in_zip(archive, contents(archive, None, remarks), lambda *_: None)
    else:
        files = ImageFiles({filename: partial(io.BytesIO, content)}, lambda *_: None)
    count = len(files.sizes)
    limits.require_total(count, "images", count * height * width, limits.MAX_KEPT_PIXELS, "pixels")
    # Whether the net was trained on the upload's larger copies.
    sharper = upload is not None and shape != upload.shape and height > LONGEST_SIDE
    found = {
        name: from_photo(as_photo(image), shape) if sharper else in_shape(image, shape)
        for name, image in files.decoded(list(files.sizes), span or files.pixel_range())
    }
    files.report(remarks)
    if not found:
        raise Unreadable(" ".join(["There is no image in this file.", *remarks.notes]))
    return NewImages(list(found), np.array([*found.values()]), remarks)


def _pixel_rows(table: Table, shape: tuple[int, ...]) -> Floats:
    columns = pixel_columns(table) or table.columns
    if len(columns) != math.prod(shape) or shape[2] != 1:
        raise Unreadable(
            f"This net reads images of {'×'.join(map(str, shape))}, and the table has "
            f"{len(columns):,} columns of pixels. A table can hold only grey images of that size."
        )
    return all_numbers(table, columns).reshape(-1, *shape)
