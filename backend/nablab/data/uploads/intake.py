"""Taking in a file: what kind of data it is, and keeping it as that."""

from pathlib import PureWindowsPath
from threading import Lock

import orjson

from nablab.data.dataset import ProgressCallback
from nablab.data.errors import Unreadable
from nablab.data.limits import MAX_BYTES, require_within
from nablab.data.reading.delimited import decode, find_separator
from nablab.data.reading.files import ZIP, is_workbook, open_zip, read_table, text_table, unpacking
from nablab.data.reading.numbers import looks_numeric
from nablab.data.reading.table import Choices, Remarks, Table, tidy
from nablab.data.uploads import storage
from nablab.data.uploads.image_folders import contents, keep_images
from nablab.data.uploads.ownership import principal
from nablab.data.uploads.plan import column_file
from nablab.data.uploads.storage import Upload
from nablab.data.uploads.texts import keep_text
from nablab.data.uploads.type_inference import TypeInference

_TABLES = (".csv", ".tsv", ".tab", ".data", ".xlsx")
_one_at_a_time = Lock()  # bounds the memory that uploads take


def take_in(
    content: bytes,
    filename: str,
    choices: Choices | None = None,
    progress: ProgressCallback = lambda message, share: None,
) -> str:
    """Gives the new data set's id. Raises Unreadable, and then nothing is kept."""
    principal().require_room(0)
    progress("Waiting for another upload", None)
    with _one_at_a_time:
        progress("Opening the file", None)
        return _take_in(content, filename, choices or Choices(), progress)


def _take_in(content: bytes, filename: str, choices: Choices, progress: ProgressCallback) -> str:
    require_within(len(content), MAX_BYTES, "bytes")
    title = tidy(PureWindowsPath(filename).name)[-200:] or "Upload"  # it parts at / and at \
    if not content:
        raise Unreadable("The file is empty.")
    if is_workbook(content):
        return _keep_table(title, read_table(content, title, choices, progress), choices, progress)
    if content.startswith(ZIP):
        members = contents(archive := open_zip(content))
        if len(members) != 1 or not members[0].filename.lower().endswith(_TABLES):
            return keep_images(title, archive, progress)
        require_within(members[0].file_size, MAX_BYTES, "bytes when unpacked")
        with unpacking():
            content = archive.read(members[0])
        return _keep_table(title, read_table(content, title, choices, progress), choices, progress)
    remarks = Remarks()
    text = decode(content, remarks)
    if text.lstrip()[:2] in ('{"', "{\n", "[{", "[\n", "<?", "<!") or text.startswith("%PDF"):
        raise Unreadable("JSON, XML, HTML and PDF can't be read. Save it as CSV or plain text.")
    form = choices.form or ("table" if _is_table(title, text) else "text")
    if not (choices.form or title.lower().endswith(_TABLES)):
        other = "text" if form == "table" else "table"
        remarks.offer(f"Read as {'plain text' if other == 'text' else 'a table'}", form=other)
    if form == "text":
        return keep_text(title, text, remarks)
    return _keep_table(title, text_table(text, choices, remarks, progress), choices, progress)


def _is_table(title: str, text: str) -> bool:
    if title.lower().endswith(_TABLES) or find_separator(text, surely_table=False):
        return True
    lines = text[:2_000].split()[1:-1]  # a series, of one number to a line
    return bool(lines) and sum(map(looks_numeric, lines)) > 0.9 * len(lines)


def _keep_table(title: str, table: Table, choices: Choices, progress: ProgressCallback) -> str:
    if len(table.lines) < 2:
        raise Unreadable(" ".join(["The table has only one row of data.", *table.notes]))
    columns = TypeInference(table, choices).columns(progress)
    upload = Upload(
        form="table",
        title=title,
        rows=len(table.lines),
        notes=tuple(table.notes),
        alternatives=tuple(table.remarks.alternatives),
        columns=columns,
    )
    progress("Saving", None)
    cells = (orjson.dumps(table.column(name)) for name in table.columns)
    return storage.add(upload, ((column_file(place), one) for place, one in enumerate(cells)))
