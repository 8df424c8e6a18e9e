"""Taking in a file: what kind of data it is, and keeping it as that."""

from pathlib import Path, PureWindowsPath

import orjson

from nablab import work
from nablab.data.dataset import ProgressCallback
from nablab.data.errors import InputError, Unreadable
from nablab.data.limits import MAX_BYTES, require_within
from nablab.data.reading import files
from nablab.data.reading.archives import ZIP, contents, open_zip
from nablab.data.reading.cells import looks_numeric
from nablab.data.reading.delimited import decode_lines, find_separator
from nablab.data.reading.images import ImageFiles
from nablab.data.reading.records import is_json
from nablab.data.reading.table import Choices, Remarks, Table, quoted, some, tidy
from nablab.data.reading.workbook import is_workbook
from nablab.data.uploads import storage
from nablab.data.uploads.arrays import Arrays, PixelTable, keep_pixels
from nablab.data.uploads.image_folders import keep_folders
from nablab.data.uploads.ownership import principal
from nablab.data.uploads.plan import note_guesses, prompt_and_answer
from nablab.data.uploads.storage import Part, Upload, column_file
from nablab.data.uploads.texts import keep_text
from nablab.data.uploads.type_inference import TypeInference
from nablab.spec.data import DataSpec


def take_in(
    content: bytes,
    filename: str,
    choices: Choices | None = None,
    progress: ProgressCallback = lambda message, share: None,
) -> str:
    """Gives the new data set's id. Raises Unreadable, and then nothing is kept."""
    principal().require_room(0)
    require_within(len(content), MAX_BYTES, "bytes")
    title = tidy(PureWindowsPath(filename).name)[-200:] or "Upload"  # it parts at / and at \

    def report(message: str, share: float | None) -> None:
        work.proceed()
        progress(message, share)

    progress("Opening the file", None)
    return _Intake(title, choices or Choices(), report).file(*files.unpacked(content, title))


def take_in_table(table: Table, title: str) -> str:
    """One that comes from no file."""
    return _Intake(title, Choices(form="table"), lambda message, share: None).table(table)


class _Intake:
    def __init__(self, title: str, choices: Choices, progress: ProgressCallback) -> None:
        self._title, self._choices, self._progress = title, choices, progress
        self._remarks = Remarks()

    def file(self, content: bytes, name: str) -> str:
        if not content:
            raise Unreadable("The file is empty.")
        if is_workbook(content):
            return self.table(files.read_table(content, name, self._choices, self._progress))
        if content.startswith(ZIP):
            return self._zip(content)
        return self._text(decode_lines(content, self._choices.encoding, self._remarks), name)

    def _text(self, text: str, name: str) -> str:
        choices, remarks = self._choices, self._remarks
        named = name.lower().endswith(files.TABLE_ENDINGS)
        as_table = choices.form != "text" if choices.form else named or _is_table(name, text)
        if not (choices.form or named):
            label, form = ("plain text", "text") if as_table else ("a table", "table")
            remarks.offer(f"Read as {label}", form=form)
        if as_table:
            return self.table(files.text_table(text, name, choices, remarks, self._progress))
        files.refuse_other_formats(text)
        return keep_text(self._title, text, remarks)

    def _zip(self, content: bytes) -> str:
        members = contents(archive := open_zip(content), self._choices.encoding, self._remarks)
        if members and all(path.endswith(".npy") for path in members):
            arrays = Arrays(content, self._remarks)
            if arrays.inputs.ndim > 2:
                return keep_pixels(self._title, arrays.inputs, arrays.places, self._remarks)
            parts = storage.count_parts(place.part for place in arrays.places)
            return self.table(arrays.table(self._remarks), parts)
        images = ImageFiles.in_zip(archive, members, self._progress)
        tables = [quoted(path) for path in members if path.lower().endswith(files.TABLE_ENDINGS)]
        if tables and not images.sizes:
            raise Unreadable(f"Upload one table at a time. This zip has {some(tables)}.")
        return keep_folders(self._title, images, self._remarks)

    def table(self, table: Table, parts: dict[Part, int] | None = None) -> str:
        if len(table.lines) < 2:
            raise Unreadable(" ".join(["The table has only one row of data.", *table.notes]))
        form, pixels = self._choices.form, PixelTable(table)
        if form == "images" or (not form and pixels.fits and pixels.named):
            self._progress("Reading pixels", None)
            try:
                return pixels.keep(self._title, parts)
            except InputError as error:
                raise Unreadable(error.msg) from None
        if pixels.fits:
            table.remarks.offer(f"Read as images of {pixels.side}×{pixels.side}", form="images")
        on_reading = len(table.remarks.notes)
        columns = TypeInference(table, self._choices).columns(self._progress)
        if prompt_and_answer(Path(), columns, DataSpec(id="")):
            del table.remarks.notes[on_reading:]  # types play no part: cells are read as written
        guesses = note_guesses(columns, table.remarks)
        upload = Upload(
            form="table",
            title=self._title,
            rows=len(table.lines),
            notes=tuple(table.notes),
            alternatives=tuple(table.remarks.alternatives),
            columns=columns,
            guesses=guesses,
            parts=parts or {},
            encoding=self._choices.encoding,
        )
        self._progress("Saving", None)
        cells = (orjson.dumps(table.column(name)) for name in table.columns)
        return storage.add(upload, ((column_file(place), one) for place, one in enumerate(cells)))


def _is_table(name: str, text: str) -> bool:
    if is_json(name, text) or find_separator(text, surely_table=False):
        return True
    lines = text[:2_000].split()[1:-1]  # a series, of one number to a line
    return bool(lines) and sum(map(looks_numeric, lines)) > 0.9 * len(lines)
