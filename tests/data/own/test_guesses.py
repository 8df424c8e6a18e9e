"""What a table's columns are taken for, and saying so where that is a guess."""

from itertools import product

import pytest

from nablab.data import load, outline
from nablab.spec import SpecError
from nablab.spec.data import DataSpec
from tests.data.own.files import stored

WORDS = ["".join(parts) for parts in product(["ka", "lo", "mi", "su", "te", "ra"], repeat=3)]


def table(names, cells, rows=60):
    return "\n".join([names, *(",".join(map(str, cells(n))) for n in range(rows))])


@pytest.mark.parametrize(
    ("names", "guess"),
    [
        ("diagnosis,size,texture", "texture"),
        ("label,size,texture", None),
        ("size,texture,class", None),
        ("size,class,fare", "class"),
        ("class,size,label", "class"),
    ],
)
def test_a_target_that_is_not_plain_is_named_as_a_guess(upload, names, guess):
    entry = upload(table(names, lambda n: (n % 7 / 2, n % 5 / 2, n % 9 / 2)))
    if guess:
        assert f"“{guess}”" in entry.guesses["target"]
        assert entry.guesses["target"] in entry.notes
    else:
        assert (entry.guesses, entry.notes) == ({}, ())


def test_a_constant_target_is_refused_and_no_other_is_learnt(upload):
    entry = upload(table("a,target,b", lambda n: (n / 2, 1, n % 9 / 2)))
    with pytest.raises(SpecError, match="“target” never varies"):
        outline(DataSpec(id=entry.id))
    assert outline(DataSpec(id=entry.id, target="b")).task == "regression"


def test_codes_with_a_gap_are_asked_about(upload):
    entry = upload(table("a,target", lambda n: (n / 2, (1, 2, 3, 5, 6, 7)[n % 6])))
    assert "classes or amounts" in entry.guesses["task"]
    classes = outline(DataSpec(id=entry.id, types={"target": "category"})).classes
    assert classes == (1, 2, 3, 5, 6, 7)


def test_codes_keep_their_leading_zeros(upload):
    entry = upload(
        table("code,target", lambda n: (("01", "1", "2")[n % 3], ("007", "012", "100")[n % 3]))
    )
    assert entry.classes == ("007", "012", "100")
    dataset = load(DataSpec(id=entry.id, types={"code": "category"}), 0)
    assert dataset.outline.features == ("code = 01", "code = 1", "code = 2")


def test_only_an_input_is_cut_to_its_commonest_categories(upload):
    def cells(n):
        return n / 2, f"c{n % 150}"

    entry = upload(table("a,label", cells, 450))
    assert (len(entry.classes), entry.notes) == (150, ())
    assert "100 commonest" in upload(table("label,a", cells, 450)).notes[0]


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        (lambda n: WORDS[n % 216], "text"),
        (lambda n: WORDS[n % 120], "text"),
        (lambda n: f"今天的面条很好吃{n % 150}", "text"),
        (lambda n: WORDS[n % 12], "table"),
    ],
    ids=["unique", "repeated", "unspaced", "few"],
)
def test_many_single_words_are_text(upload, text, kind):
    entry = upload(table("name,label", lambda n: (text(n), n % 2), 216))
    assert (entry.kind, entry.classes, entry.columns[0].left_out) == (kind, (0, 1), None)


def test_a_spreadsheets_day_numbers_are_offered_as_dates(upload):
    entry = upload(table("Order date,per day,y", lambda n: (45292 + n, 30_000 + n * n, n % 7 / 2)))
    assert [one.type for one in entry.columns] == ["date", "number", "number"]
    assert "date" in entry.columns[1].can_be
    assert stored(entry)["Order date"][0] == 19_723  # 2024-01-01
    dataset = load(DataSpec(id=entry.id), 0)
    rows = [[45292, 30_000], ["2024-01-01", 30_000]]
    assert dataset.encode(rows[:1]).tolist() == dataset.encode(rows[1:]).tolist()
