"""A table to predict from gives the inputs that the same rows would give as JSON."""

import numpy as np
import pytest

from nablab.data import InputError, Unreadable, load
from nablab.data.reading.table import Choices
from nablab.data.uploads.new_inputs import NewTable, unknown_categories
from nablab.spec.data import DataSpec
from tests.data.own.files import Percent, flowers, sheet_column, workbook

COMMAS = "a;y\n" + "".join(f"{n},5;{n % 7},25\n" for n in range(20))
PERCENTS = "a,y\n" + "".join(f"{n * n}%,{n % 7}.5\n" for n in range(20))
SHOWN_AS_PERCENTS = workbook(
    A={"A1": "a", "B1": "y"}
    | {f"A{n}": Percent(n / 20) for n in range(2, 20)}
    | {f"B{n}": n % 7 / 2 for n in range(2, 20)}
)
REVIEWS = "review,mood\n" + "".join(f"a fine film number {n},{'ab'[n % 2]}\n" for n in range(20))
SPECTRA = "400,450,500,y\n" + "".join(f"{n}.5,{n % 5}.5,{n % 3}.5,{n % 7}.5\n" for n in range(20))
RATINGS = "rating,a,y\n" + "".join(
    f"{('Poor', 'Average')[n % 2]},{n}.5,{n % 7}.5\n" for n in range(20)
)


def read(entry, content, choices=None, **settings):
    dataset = load(DataSpec(id=entry.id, **settings), 0)
    content = content.encode() if isinstance(content, str) else content
    return dataset, NewTable(dataset, entry.id, content, "new", choices or Choices()).conformed()


@pytest.mark.parametrize(
    ("trained", "new", "rows"),
    [
        (COMMAS, workbook(A=sheet_column("a", 1.234, 2.875)), [[1.234], [2.875]]),
        (COMMAS, '[{"a": 1.234}]', [[1.234]]),
        (COMMAS, "name,a\nx,1.234\n", [[1.234]]),
        (PERCENTS, "name;a\nx;1,234%\n", [[1.234]]),
        (PERCENTS, workbook(A=sheet_column("a", Percent(0.4), Percent(0.07))), [[40], [7]]),
        (PERCENTS, workbook(A=sheet_column("a", 40, 7)), [[40], [7]]),
        (SHOWN_AS_PERCENTS, "a\n40%\n7%\n", [[0.4], [0.07]]),
        (SHOWN_AS_PERCENTS, workbook(A=sheet_column("a", Percent(0.4))), [[0.4]]),
        (REVIEWS, "review,mood\na film,\nfine,\n", ["a film", "fine"]),
        (
            REVIEWS,
            "review,mood\na film\nfine,a\nfine film,b\na fine",
            ["a film", "fine", "fine film", "a fine"],
        ),
        (SPECTRA, "500,450,400\n3,2,1\n7,5,1\n", [[1, 2, 3], [1, 5, 7]]),
        (
            RATINGS,
            "rating,a\nPoor,1\nAverage,2\nAverage,\n",
            [["Poor", 1], ["Average", 2], ["Average", None]],
        ),
    ],
    ids=range(12),
)
def test_each_row_is_read_as_it_is_meant(upload, trained, new, rows):
    dataset, table = read(upload(trained), new)
    np.testing.assert_allclose(dataset.encode(table), dataset.encode(rows), 1e-6)


def test_a_spreadsheet_that_dropped_leading_zeros_still_names_the_category(upload):
    entry = upload("a,y\n" + "".join(f"{('007', '012')[n % 2]},{n}.5\n" for n in range(20)))
    dataset, table = read(entry, workbook(A=sheet_column("a", 12, 7)), types={"a": "category"})
    assert dataset.encode(table).tolist() == [[0, 1], [1, 0]]


def test_an_ambiguous_date_is_named_and_can_be_read_the_other_way(upload):
    entry, new = upload(flowers()), "size,colour,picked\n1,red,03/04/2024\n"
    dataset, table = read(entry, new)
    assert "“03/04/2024” is read with the day first" in table.notes[0]
    _, table = read(entry, new, table.remarks.alternatives[0].choices)
    assert (dataset.encode(table) == dataset.encode([[1, "red", "2024-03-04"]])).all()


def test_the_training_tables_encoding_is_tried(upload):
    text = "a,y\n" + "".join(f"{('первая', 'вторая')[n % 2]},{n}.5\n" for n in range(20))
    entry = upload(text.encode("cp1251"), choices=Choices(encoding="windows-1251"))
    assert read(entry, "a\nпервая\n".encode("cp1251"))[1].column("a") == ["первая"]


def test_no_row_is_lost_and_no_column_is_taken_for_another(upload):
    with pytest.raises(Unreadable, match="line 202"):
        read(upload(RATINGS), "rating,a\n" + "Poor,1\n" * 200 + "Poor,1,5\n")
    with pytest.raises(InputError, match="no column “400”"):
        read(upload(SPECTRA), "500,450,410\n3,2,1\n")


def test_an_unknown_category_is_named(upload):
    entry = upload(RATINGS)
    dataset, table = read(entry, "a,rating\n1,poor\n2,Avrage\n3,\n")
    for raw in (table, [["Avrage", 2]], [{"a": 1, "rating": "Avrage"}]):
        [note] = unknown_categories(dataset, entry.id, raw)
        assert "on “Avrage” in “rating”" in note
    assert unknown_categories(dataset, entry.id, [["POOR", 1], [None, 1]]) == []
