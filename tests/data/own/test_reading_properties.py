"""Random tables, saved in random ways, come back as they were."""

import csv
import io
from contextlib import suppress
from datetime import date

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from nablab.data import Unreadable, load
from nablab.data.reading.files import read_table
from nablab.spec.data import DataSpec
from tests.data.own.files import stored

SEEDED = settings(
    max_examples=120,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
WORDS = ["red", "Zürich", "São Paulo", "a, b", "c; d", 'say "hi"', "it's", "two|three"]
CELLS = {
    "number": st.integers(-(10**9), 10**9).map(lambda cents: cents / 100),
    "category": st.sampled_from(WORDS),
    "date": st.dates(date(1971, 1, 1), date(2060, 1, 1)),
}
# The first row leaves no doubt about the decimal mark, or about which part is the day.
FIRST = {"number": 0.25, "category": "red", "date": date(2020, 1, 31)}


@st.composite
def tables(draw):
    kinds = ["number", *draw(st.lists(st.sampled_from(list(CELLS)), min_size=1, max_size=4))]
    row = st.tuples(CELLS["number"], *(CELLS[kind] | st.none() for kind in kinds[1:]))
    return kinds, [
        tuple(FIRST[kind] for kind in kinds),
        *draw(st.lists(row, min_size=3, max_size=12)),
    ]


STYLES = st.fixed_dictionaries(
    {
        "separator": st.sampled_from(",;\t|"),
        "marks": st.sampled_from([("", "."), (",", "."), ("", ","), (".", ","), ("\u00a0", ",")]),
        "dates": st.sampled_from(["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d %b %Y"]),
        "missing": st.sampled_from(["", "NA", "?", "NULL"]),
        "quoting": st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
        "ending": st.sampled_from(["\n", "\r\n", "\r"]),
        "encoding": st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
        "above": st.sampled_from([[], [["Our results"], []], [["# by us"], ["# for you"]]]),
        "header": st.booleans(),
        "gaps": st.booleans(),
        "spare": st.integers(0, 2),
    }
)


def saved(names, rows, style):
    def spelled(value):
        if isinstance(value, float):
            return f"{value:,.2f}".translate(dict(zip(b",.", style["marks"], strict=True)))
        return (
            value.strftime(style["dates"]) if isinstance(value, date) else value or style["missing"]
        )

    text = io.StringIO()
    writer = csv.writer(
        text, delimiter=style["separator"], quoting=style["quoting"], lineterminator=style["ending"]
    )
    writer.writerows(style["above"])
    for row in [names] * style["header"] + rows:
        writer.writerow([*map(spelled, row), *[""] * style["spare"]])
        writer.writerows([[]] * style["gaps"])
    return text.getvalue().encode(style["encoding"])


@SEEDED
@given(tables(), STYLES)
def test_a_table_is_the_same_however_it_is_saved(upload, table, style):
    kinds, rows = table
    names = [f"{kind} {letter}" for kind, letter in zip(kinds, "ABCDE", strict=False)]
    entry = upload(saved(names, rows, style))
    expected = [
        [(cell - date(1970, 1, 1)).days if isinstance(cell, date) else cell for cell in column]
        for column in zip(*rows, strict=True)
    ]
    assert list(stored(entry).values()) == expected
    assert [column.type for column in entry.columns] == kinds
    assert ([column.name for column in entry.columns] == names) == style["header"]


@SEEDED
@given(
    st.lists(
        st.sampled_from([*"ab,,;\t\n\n\n\"'#%.- 0112", "é", "NA", "1e99", "1/2/03"]), max_size=60
    )
)
def test_any_text_is_refused_or_reads_back_as_it_was_trained_on(upload, pieces):
    content = "".join(pieces).encode()
    with suppress(Unreadable):
        entry = upload(content)
        if entry.kind == "table" and entry.train_examples:
            dataset = load(DataSpec(id=entry.id), 0)
            again = dataset.encode(read_table(content, "table.csv")).tolist()
            assert all(row in again for row in dataset.train.inputs.tolist())
