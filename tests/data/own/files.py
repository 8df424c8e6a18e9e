"""Small files for the tests of uploads."""

import io
import zipfile
from xml.sax.saxutils import escape

import numpy as np
from PIL import Image

from nablab.data.uploads import library, storage
from nablab.data.uploads.plan import Field


def stored(entry):
    """Each column's values as training reads them, with None where one is missing."""
    columns = {}
    for place, column in enumerate(library.find(entry.id).upload.columns):
        field = Field(storage.folder_of(entry.id), place, column, column.type, None)
        if column.type in ("number", "date"):
            columns[column.name] = [None if np.isnan(x) else x for x in field.values().tolist()]
        else:
            labels, codes = field.categories()
            columns[column.name] = [labels[code] if code >= 0 else None for code in codes]
    return columns


def flowers(rows=60):
    """A CSV whose kind follows from its size, with an id, a category and a date."""
    lines = ["id,size,colour,picked,kind"]
    for row in range(rows):
        size, colour = row * 7 % 20 + 0.5, ("red", "blue", "white")[row % 3]
        kind = "rose" if size > 10 else "daisy"
        lines.append(f"{row + 1},{size},{colour},2024-03-{row % 28 + 1:02},{kind}")
    return "\n".join(lines) + "\n"


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def picture(colour, size=(12, 12), format="PNG", mode="RGB"):
    buffer = io.BytesIO()
    Image.new(mode, size, colour).save(buffer, format)
    return buffer.getvalue()


def arrays(**named):
    buffer = io.BytesIO()
    np.savez(buffer, **named)
    return buffer.getvalue()


class Percent(float):
    """A cell that shows 0.4 as 40%."""


def sheet_column(name, *values):
    return {f"B{row}": value for row, value in enumerate((name, *values), 2)}


def workbook(**sheets):
    """An XLSX file. Each sheet is a dict of values by cell, such as B2. See Percent."""
    main = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"
    office = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
    package = "http://schemas.openxmlformats.org/package/2006"

    def cell(place, value):
        if isinstance(value, str):
            return f'<c r="{place}" t="inlineStr"><is><t>{escape(value)}</t></is></c>'
        return f'<c r="{place}" s="{int(isinstance(value, Percent))}"><v>{value}</v></c>'

    def links(*targets):
        each = "".join(
            f'<Relationship Id="{name}" Type="{office}/{kind}" Target="{target}"/>'
            for name, kind, target in targets
        )
        return f'<Relationships xmlns="{package}/relationships">{each}</Relationships>'

    listed = "".join(f'<sheet name="{name}" r:id="{name}"/>' for name in sheets)
    files = {
        "[Content_Types].xml": f'<Types xmlns="{package}/content-types"/>',
        "xl/styles.xml": f'<styleSheet xmlns="{main}"><cellXfs><xf numFmtId="0"/>'
        '<xf numFmtId="9"/></cellXfs></styleSheet>',
        "_rels/.rels": links(("book", "officeDocument", "xl/workbook.xml")),
        "xl/workbook.xml": f'<workbook xmlns="{main}" xmlns:r="{office}">'
        f"<sheets>{listed}</sheets></workbook>",
        "xl/_rels/workbook.xml.rels": links(
            *((name, "worksheet", f"worksheets/{name}.xml") for name in sheets)
        ),
    }
    for name, cells in sheets.items():
        rows = "".join(f'<row r="{at[1:]}">{cell(at, value)}</row>' for at, value in cells.items())
        files[f"xl/worksheets/{name}.xml"] = (
            f'<worksheet xmlns="{main}"><sheetData>{rows}</sheetData></worksheet>'
        )
    return zipped(files)
