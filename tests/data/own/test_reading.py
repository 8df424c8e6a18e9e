"""Untidy tables give what tidy ones give, and whatever is skipped or guessed is said."""

import gzip
import os
from datetime import datetime
from pathlib import Path

import pytest

from nablab.data import Unreadable, limits
from nablab.data.reading.files import read_table
from nablab.data.reading.table import Choices
from tests.data.own.files import sheet_column, stored, workbook, zipped

TIDY = {"size": [1.5, 2.25, 30.0], "kind": ["cat", "dog", "cat"]}


def on_reading(entry):
    return [note for note in entry.notes if note not in entry.guesses.values()]


def days(*parts):
    return pytest.approx(
        (datetime(*parts) - datetime(1970, 1, 1)).total_seconds() / 86_400, abs=1e-7
    )


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("size;kind;;\n1,5;cat;;\n2,25;dog;;\n30;cat;;\n;;;\n", None),
        ("sep=|\nsize|kind\n1.5|cat\n2.25|dog\n30|cat", None),
        ("size  kind\n 1.5  cat\n2.25  dog\n  30  cat\n", None),
        ('"size" , "kind"\n"1.5" , "cat"\n"2.25" , "dog"\n"30" , "cat"\n', None),
        ("'size','kind'\n1.5,'cat'\n2.25,'dog'\n30,'cat'\n", None),
        ("Pets, 2024\n\nsize,kind\n1.5,cat\n2.25,dog\n30,cat\n", "line 1"),
        ("Pets,\nSource:,us\nsize,kind\n1.5,cat\n2.25,dog\n30,cat\n", "lines 1 and 2"),
        ("# made, by; us\n# size,kind\n1.5,cat\n2.25,dog\n30,cat\n", "line 1"),
        ("size,kind\ncm,name\n1.5,cat\n2.25,dog\n30,cat\n", "line 2"),
        ("size,kind\n1.5,cat\n\nNorth\nsize,kind\n2.25,dog\n30,cat\n", "header on line 5"),
        ("size,kind\n1.5,cat\n#9,dog\n2.25,dog\n30,cat\n", "line 3"),
        ("size,kind\n1.5,cat\n2.25,dog\n30,cat\nTotal,3\nSource: us\n", "totals on line 5"),
        ("size\tkind\n1.5\t\tcat\n2.25\tdog\n30\tcat\n", "Doubled separators on line 2"),
        ("size,kind\n1.5,cat\n2.25,dog\n30, Cat.\n", "count as one"),
        ("size,kind\n$1.50,cat\n$2.25,dog\n$30,cat\n", "“$”"),
        ("size,kind\n1.5,cat\0\n2.25,dog\n30,cat\n", "NUL"),
    ],
)
def test_an_untidy_table_is_the_tidy_one(upload, text, said):
    entry = upload(text)
    assert stored(entry) == TIDY
    assert said in " ".join(entry.notes) if said else not on_reading(entry)


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1,234.5", "12", "1,000"], [1234.5, 12, 1000]),
        (["1.234,5", "12", "1.000"], [1234.5, 12, 1000]),
        (["1\u00a0234,5", "1'000", "−3"], [1234.5, 1000, -3]),
        (["(3)", "4-", "1,00,000"], [-3, -4, 100_000]),
        (["1,5E+03", "0,125", "2"], [1500, 0.125, 2]),
        (["NA", "?", "-", "#DIV/0!", "1", "2"], [None, None, None, None, 1, 2]),
        (["31/01/2024", "01/02/2024"], [days(2024, 1, 31), days(2024, 2, 1)]),
        (["1/31/24 1:30 PM", "2/1/24 12:00 AM"], [days(2024, 1, 31, 13, 30), days(2024, 2, 1)]),
        (["2024-01-31T12:00:00+02:00", "Feb 1, 2024"], [days(2024, 1, 31, 10), days(2024, 2, 1)]),
        (["10.03.04", "25.03.04"], [days(2004, 3, 10), days(2004, 3, 25)]),
        (["18.00.00", "06.00.00"], [0.75, 0.25]),
        (["#12", "#13", "#12"], ["#12", "#13", "#12"]),
        (["1_000", "2_000", "1_000"], ["1_000", "2_000", "1_000"]),
        (["None", "Some", "None"], ["None", "Some", "None"]),
        (["Aa", "AA", "aa"], ["Aa", "AA", "aa"]),
    ],
)
def test_cells_are_read_as_they_are_meant(upload, cells, values):
    text = "a\tb\n" + "".join(f"{cell}\t{row}\n" for row, cell in enumerate(cells))
    assert stored(upload(text))["a"] == values


@pytest.mark.parametrize(
    ("text", "first", "other"),
    [
        ('a,b\n"1,234",x\n"2,345",y\n', 1234, 1.234),
        ("a;b\n1,234;x\n2,345;y\n", 1.234, 1234),
        ("a;b\n1.234;x\n2.345;y\n", 1.234, 1234),
        ("a,b\n01/02/2024,x\n03/04/2024,y\n", days(2024, 1, 2), days(2024, 2, 1)),
        ("a,b\n01/02/2024,x\n02/02/2024,y\n", days(2024, 2, 1), days(2024, 1, 2)),
    ],
)
def test_an_ambiguous_column_is_named_and_can_be_read_the_other_way(upload, text, first, other):
    entry = upload(text)
    assert stored(entry)["a"][0] == first
    assert entry.notes[0].startswith("In “a”")
    assert "line 2" in entry.notes[0]
    again = upload(text, choices=entry.alternatives[0].choices)
    assert (stored(again)["a"][0], on_reading(again)) == (other, [])


def test_one_column_settles_the_decimal_mark_of_another(upload):
    entry = upload("a;b\n1.234;0,5\n2.345;1,5\n")
    assert (stored(entry)["a"], on_reading(entry)) == ([1234, 2345], [])


@pytest.mark.parametrize(
    ("text", "columns", "rows"),
    [
        ("1,2\n3,4\n", ("column 1", "column 2"), 2),
        ("a,x\nb,y\na,y\n", ("column 1", "column 2"), 3),
        ("name,kind\nb,y\na,y\n", ("name", "kind"), 2),
        ("land,2019,2020\nA,5.5,6\nB,7,8\n", ("land", "2019", "2020"), 2),
        (",a\n0,5\n1,7\n", ("column 1", "a"), 2),
        ('"a" "b"\n"1" 5 6\n"2" 7 8\n"3" 7 8\n', ("column 1", "a", "b"), 3),
        ("1st,2nd\n1,2\n3,4\n", ("1st", "2nd"), 2),
        ('8  3.5  70\t"a b"\n' * 3, tuple(f"column {n}" for n in (1, 2, 3, 4)), 3),
        ("ham\tGo, now, please\nham\tYes, I, will\n", ("column 1", "column 2"), 2),
        ("a,a\n1,2\n", ("a", "a (2)"), 1),
        ("price\n1,5\n2,25\n3\n", ("price",), 3),
        ("review\nGood, and cheap\nBad\nFine I think\n", ("review",), 3),
        ("a,b\ninf,cat\n1,cat\n2,dog\n3,dog\n", ("a", "b"), 4),
        ("a,b\n#DIV/0!,cat\n1,cat\n2,dog\n", ("a", "b"), 3),
        ("a,b,c\n$,-,-\n1,2,3\n3,4,5\n5,6,7\n", ("a", "b", "c"), 3),
        ("a,b\n-,-\n1,2\n3,4\n", ("a", "b"), 2),
        ('a\tb\n"so good\t1\nbad\t0\n', ("a", "b"), 2),
        ('a,b\n"say \\"hi\\" now",1\nx,2\n', ("a", "b"), 2),
    ],
)
def test_the_header_and_rows_are_found(text, columns, rows):
    table = read_table(text.encode(), "table.csv")
    assert (table.columns, len(table.rows)) == (columns, rows)


def test_a_stray_word_among_numbers_is_named_by_its_line(upload):
    entry = upload("a,b\n" + "".join(f"{n}.5,x\n" for n in range(20)) + "about 3,y\n")
    assert stored(entry)["a"][-2:] == [19.5, None]
    assert "“a” has no number on line 22, but “about 3”" in entry.notes[0]


def test_short_and_long_rows_are_named_by_their_lines(upload):
    entry = upload("a,b,c\n" + "1,2,3\n4,5,6\n" * 100 + "7,8\n1,2,3,4\n1,2,3\n")
    assert stored(entry)["c"][-3:] == [6, None, 3]
    assert "Too few values on line 202" in entry.notes[0]
    assert "Left out line 203" in entry.notes[1]


def test_the_fullest_sheet_is_read_wherever_its_table_lies(upload):
    cells = {"B2": "Pets", "B4": "size", "D4": "kind"}
    for row, (size, kind) in enumerate(zip(*TIDY.values(), strict=True), 5):
        cells |= {f"B{row}": size, f"D{row}": kind}
    book = workbook(About={"A1": "a", "A2": 1, "A3": 2}, Empty={}, Pets=cells)
    entry = upload(book, "pets.xlsx")
    assert stored(entry) == TIDY
    assert "not “About”" in entry.notes[0]
    assert "line 2" in entry.notes[1]
    assert stored(upload(book, "pets.xlsx", Choices(sheet="About"))) == {"a": [1, 2]}


def test_a_zipped_table_is_unpacked(upload):
    archive = zipped(
        {"pets.csv": "size,kind\n1.5,cat\n2.25,dog\n30,cat", "__MACOSX/._pets.csv": ""}
    )
    assert stored(upload(archive, "pets.zip")) == TIDY


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"a,b\n", "no rows"),
        (b'a,b\n1,x\n2,"y\n3,z\n', "line 3"),
        (b"a,b\n1,x\n2,y,z\n3,z\n", "line 3"),
        (bytes(range(256)) * 9, "isn't text"),
        (b"% a, b\n@relation r\n@attribute a numeric\n@data\n1\n2\n", "ARFF"),
        (workbook(A={"A1": 1})[:200], "damaged"),
        (zipped({"[Content_Types].xml": ""}), "workbook can't be read"),
        (workbook(A={"A1": 1, "XFD1000000": 2}), "stray cells"),
        (b"1," * 3_000 + b"1\n", "2,000 columns"),
    ],
    ids=range(10),
)
def test_a_refusal_names_its_cause_and_leaves_nothing(upload, home, content, cause):
    with pytest.raises(Unreadable, match=cause):
        upload(content)
    assert not list(home.glob("uploads/*"))


@pytest.mark.parametrize("limit", ["ROWS", "CELLS"])
def test_a_table_past_a_limit_is_refused(upload, monkeypatch, limit):
    monkeypatch.setattr(limits, f"MAX_{limit}", 300)
    with pytest.raises(Unreadable, match=f"300 {limit.lower()}"):
        upload("a,b\n" + "1,2\n" * 301)


@pytest.mark.parametrize(
    ("name", "rows", "types"),
    [
        ("AirQualityUCI.csv", 9_357, "dd" + "n" * 13),
        ("diagnosis.data", 120, "n" + "c" * 7),
        ("student-mat.csv", 395, "ccncccnnccccnnncccccccc" + "n" * 10),
        ("Algerian_forest_fires_dataset_UPDATE.csv", 244, "n" * 13 + "c"),
        ("seeds_dataset.txt", 210, "n" * 8),
        ("ENB2012_data.xlsx", 768, "n" * 10),
        ("penguins_raw.csv", 344, "cncccctcdnnnncnnt"),
    ],
)
def test_published_tables_load_with_no_settings(upload, name, rows, types):
    path = Path(os.environ.get("NABLAB_TABLES", "tables"), name)
    if not path.exists():
        pytest.skip(f"needs {name} in the folder that NABLAB_TABLES names (docs/development.md)")
    entry = upload(path.read_bytes(), name)
    assert (entry.rows, "".join(column.type[0] for column in entry.columns)) == (rows, types)
    assert entry.train_examples + entry.validation_examples + entry.test_examples == rows


SHOPS = "shop,sales,staff\n" + "".join(f"s{n},{n * n}.5,{n % 3 + 1}\n" for n in range(1, 7))


@pytest.mark.parametrize(
    ("more", "skipped"),
    [
        ("Total,94,12\n", 1),
        ("Gesamt,94,12\n", 1),
        (",94,\n", 1),
        ("Sum,94,12\nAverage,15.7,2\n", 2),
        ("North total,94,12\ns7,1,1\ns8,2,2\nSouth total,3,3\nGrand total,97,15\n", 3),
        ("Total,95,7\n", 0),
        ("Average,15.7,2\nAverage,3,1\n", 0),
        ("Average,3,1\nAverage,4,1\nTotal,101,14\n", 1),
        ("s7,,\ns8,,\n", 0),
        ("\nSource: us,,\n", 1),
    ],
)
def test_a_last_row_is_skipped_only_if_it_can_be_shown_not_to_be_data(more, skipped):
    table = read_table((SHOPS + more).encode())
    assert len(table.lines) == 6 + len(more.strip().splitlines()) - skipped


def test_every_skipped_line_can_be_put_back_and_any_line_left_out():
    text = f"Shops\n{SHOPS}# checked\nshop,sales,staff\nTotal,94,12\n".encode()
    lines = [line for one in read_table(text).remarks.alternatives for line in one.choices.keep]
    assert sorted(lines) == [1, 9, 10, 11]
    table = read_table(text, choices=Choices(keep=lines, skip=[3]))
    assert table.lines.tolist() == [1, *range(4, 12)]


def test_rows_with_no_answer_yet_are_data_even_at_the_top():
    table = read_table(b"review,stars\nso good,\nso bad,\nfine,4\npoor,1\nokay,3\nwell,\n")
    assert table.column("stars") == ["", "", "4", "1", "3", ""]


@pytest.mark.parametrize("names", ["400,450,500", "400,425,500,mass"])
def test_numbers_can_be_names(names):
    rows = "".join(",".join([f"{n}.5"] * len(names.split(","))) + "\n" for n in range(5))
    assert read_table(f"{names}\n{rows}".encode()).columns == tuple(names.split(","))


@pytest.mark.parametrize("rows", ["1,5,x\n1,6,y\n2,7,x\n", "1.5,5,x\n2.5,6,y\n3.5,7,x\n"])
def test_a_lost_name_is_not_taken_for_that_of_the_first_column(rows):
    with pytest.raises(Unreadable, match="Line 1 has 2 names, but the rows have 3 values"):
        read_table(f"a,b\n{rows}".encode())


def test_typed_cells_are_not_read_with_the_decimal_mark_of_text(upload):
    book = workbook(A=sheet_column("mass", 1.234, "0,5", 2.875))
    assert stored(upload(book, "a.xlsx")) == {"mass": [1.234, 0.5, 2.875]}


def test_a_stray_cell_is_named_before_the_sheet_is_expanded(upload):
    table = sheet_column("a", *range(50))
    with pytest.raises(Unreadable, match="reaches to Z1048576"):
        upload(workbook(A=table | {"Z1048576": "x"}), "a.xlsx")
    assert upload(workbook(A=table, B={"A1": 1, "Z1048576": 1}), "a.xlsx").rows == 50


@pytest.mark.parametrize(
    ("word", "encoding", "damage"),
    [("первая", "windows-1251", b""), ("第一组", "gb18030", b""), ("grün", "utf-8", b"\xe9")],
)
def test_an_encoding_is_chosen_by_its_preview(upload, word, encoding, damage):
    content = f"a,b\n1,{word}\n2,x".encode(encoding) + damage + b"\n"
    [right] = [one for one in upload(content).alternatives if word in (one.preview or "")]
    assert stored(upload(content, choices=right.choices))["b"][0] == word


@pytest.mark.parametrize(
    "text",
    [
        '[{"size": 1.234, "kind": "cat"}, {"kind": "dog"}]',
        '{"size": 1.234, "kind": "cat"}\n\n{"size": NaN, "kind": "dog"}\n',
        '{"count": 2, "items": [{"size": 1.234, "kind": "cat"}, {"size": null, "kind": "dog"}]}',
        '{"size": [1.234, null], "kind": ["cat", "dog"]}',
        '{"size": {"0": 1.234, "1": null}, "kind": {"0": "cat", "1": "dog"}}',
        '{"0": {"size": 1.234, "kind": "cat"}, "1": {"kind": "dog"}}',
        '{"columns": ["size", "kind"], "data": [[1.234, "cat"], [null, "dog"]]}',
    ],
    ids=range(7),
)
def test_json_records_are_a_table(upload, text):
    expected = {"size": [1.234, None], "kind": ["cat", "dog"]}
    assert stored(upload(text, "pets.json")) == expected
    assert stored(upload(gzip.compress(text.encode()), "pets.txt.gz")) == expected


@pytest.mark.parametrize(
    ("text", "cause"),
    [('{"a": 1}\n{"a": }', "line 2"), ("[1, 2]", "records"), ("[" * 9999, "deep")],
    ids=range(3),
)
def test_json_that_is_no_table_is_refused(upload, text, cause):
    with pytest.raises(Unreadable, match=cause):
        upload(text, "a.json")


def test_a_refusal_says_how_many_rows_would_fit(upload, monkeypatch):
    monkeypatch.setattr(limits, "MAX_CELLS", 900)
    with pytest.raises(Unreadable, match="300 such rows would fit"):
        upload("a,b,c\n" + "1,2,3\n" * 400)


def test_nested_json_is_flattened_and_half_a_character_is_replaced(upload):
    text = '{"a": {"x": 1}, "\\ud800": "\\ud800b"}\n{"a": {"x": 2}, "\\ud800": "c"}'
    assert stored(upload(text, "a.jsonl")) == {"a.x": [1, 2], "?": ["?b", "c"]}
