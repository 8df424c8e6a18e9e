"""From an uploaded table and a spec to what the net is shown."""

import json

import numpy as np
import pytest

from nablab.data import InputError, load, outline, with_defaults
from nablab.data.reading.files import read_table
from nablab.spec import SpecError
from nablab.spec.data import DataSpec
from tests.data.own.files import flowers

REVIEWS = "id,review,stars\n" + "".join(
    f"{n},this {'great' if n % 2 else 'awful'} film number n{n},{'high' if n % 2 else 'low'}\n"
    for n in range(30)
)


def loaded(entry, seed=0, **settings):
    return load(DataSpec(id=entry.id, **settings), seed)


def test_by_default_the_last_column_is_predicted_from_all_but_the_id(upload):
    entry = upload(flowers())
    dataset = loaded(entry)
    assert "looks like an id: “id”" in entry.notes[0]
    assert (dataset.outline.classes, dataset.recipe["target"]) == (("daisy", "rose"), "kind")
    assert dataset.recipe["columns"] == ["size", "colour", "picked"]
    assert dataset.outline.features[:4] == (
        "size",
        "colour = blue",
        "colour = red",
        "colour = white",
    )
    assert dataset.train.inputs.shape[1:] == outline(DataSpec(id=entry.id)).shape == (9,)


def test_the_recipe_gives_the_inputs(upload):
    dataset = loaded(upload(flowers()), ignore=["picked"])
    size, *colours = json.loads(json.dumps(dataset.recipe))["inputs"]
    assert [one["category"] for one in colours] == ["blue", "red", "white"]
    rows = [{"size": 3, "colour": "RED"}, {"size": None, "colour": "green"}]
    scaled = [(value - size["offset"]) * size["scale"] for value in (3, size["fill"])]
    np.testing.assert_allclose(
        dataset.encode(rows), [[scaled[0], 0, 1, 0], [scaled[1], 0, 0, 0]], 1e-6
    )


def test_nothing_is_fitted_on_a_validation_row(upload):
    lines = flowers().replace(",7.5,", ",,").splitlines()
    before = loaded(upload("\n".join(lines)), split="random")
    row = before.validation.rows[0] + 1
    lines[row] = f"{row},1e9,purple,1999-01-01,{lines[row].split(',')[-1]}"
    after = loaded(upload("\n".join(lines)), split="random")
    used = [one["kind"] != "unused" for one in after.recipe["inputs"]]
    assert used.count(False) == 1
    assert [one for one in after.recipe["inputs"] if one["kind"] != "unused"] == before.recipe[
        "inputs"
    ]
    rows = before.train.rows
    assert (after.train.inputs[rows][:, used] == before.train.inputs[rows]).all()


@pytest.mark.parametrize("seed", range(3))
def test_the_width_is_known_whichever_rare_categories_are_trained_on(upload, seed):
    entry = upload("town,y\n" + "".join(f"t{n % 130},{n % 7 / 2}\n" for n in range(200)))
    dataset = loaded(entry, seed, validation=0.7)
    assert dataset.train.inputs.shape[1:] == entry.shape == (100,)
    assert (dataset.train.inputs[dataset.train.rows].sum(axis=1) == 1).all()


def test_types_belong_to_the_spec_and_leave_the_upload_alone(upload):
    entry = upload("grade,y\n" + "1,1\n2.0,2\n2,3\n" * 5)
    before = loaded(entry)
    changed = loaded(entry, types={"grade": "category", "y": "number"})
    assert (changed.outline.features, changed.outline.task) == (
        ("grade = 1", "grade = 2"),
        "regression",
    )
    assert changed.encode([["2.00"], [1]]).tolist() == [[0, 1], [1, 0]]
    assert loaded(entry).outline.classes == (1, 2, 3)
    assert (loaded(entry).train.inputs == before.train.inputs).all()


def test_a_marker_is_a_number_until_it_is_confirmed(upload):
    entry = upload("a,y\n" + "".join(f"{n % 9}.5,{n}.5\n" for n in range(18)) + "-200,1\n3,-200\n")
    assert [column.marker for column in entry.columns] == [-200, -200]
    assert loaded(entry, normalize="none").train.inputs.min() == -200
    dataset = loaded(entry, normalize="none", missing={"a": -200, "y": -200})
    assert (dataset.train.inputs.min(), len(dataset.train.targets)) == (0.5, 19)
    assert (dataset.encode([[-200], ["-200"]]) == dataset.encode([[None]])).all()


def test_a_new_table_is_read_as_the_training_table_was(upload):
    entry = upload("day;mass;y\n31/01/2024;0,5;a\n05/02/2024;NA;b\n09/03/2024;2,5;a\n")
    dataset = loaded(entry, validation=0)
    expected = dataset.encode([{"day": "2024-02-01", "mass": 1.234}])
    for text in ("MASS\tday\n1,234\t01/02/2024\n", "01/02/2024;1,234;b\n"):
        assert (dataset.encode(read_table(text.encode(), "new.csv")) == expected).all()
    with pytest.raises(InputError, match="On line 3, in “mass”, expected a number"):
        dataset.encode(read_table(b"day,mass\n2024-01-01,1\n2024-01-01,heavy\n2024-01-01,2", ""))
    with pytest.raises(InputError, match="no column “mass”"):
        dataset.encode(read_table(b"day,weight\n2024-01-01,1\n", "new.csv"))


def test_a_lone_text_column_is_classified_with_the_training_rows_words(upload):
    dataset = loaded(upload(REVIEWS))
    assert (dataset.outline.kind, dataset.outline.classes) == ("text", ("high", "low"))
    assert all(f"n{row}" not in dataset.tokens for row in dataset.validation.rows)
    first, second = dataset.encode(["Great film", {"review": "unheard"}])
    assert [dataset.tokens[token] for token in (*first, second[0])] == [
        "great",
        "film",
        "<unknown>",
    ]


def test_texts_of_two_words_are_read_if_there_is_nothing_else(upload):
    entry = upload("text,label\n" + "".join(f"good w{n},{n % 2}\n" for n in range(20)))
    assert (entry.kind, entry.classes) == ("text", (0, 1))


def test_a_series_is_put_in_order_and_its_gaps_are_never_targets(upload):
    rows = [f"2024-01-{day:02},{'' if day == 5 else day * 10}" for day in range(20, 0, -1)]
    dataset = loaded(upload("\n".join(["date,sales", *rows])), length=2, normalize="none")
    assert dataset.outline.kind == "sequence"
    train, held, first = dataset.train, dataset.validation, np.arange(3)
    assert dataset.inputs_of(train, first)[..., 0].tolist() == [[10, 20], [20, 30], [40, 40]]
    assert dataset.targets_of(train, first).tolist() == [30, 40, 60]
    assert dataset.targets_of(held, held.rows).tolist() == [180, 190, 200]


@pytest.mark.parametrize("text", [flowers(), REVIEWS, "sales\n" + "1.5\n2\n4\n" * 9], ids=range(3))
def test_a_spec_with_its_defaults_filled_in_means_the_same(upload, text):
    data = DataSpec(id=upload(text).id)
    filled = with_defaults(data)
    assert (with_defaults(filled), outline(filled)) == (filled, outline(data))


@pytest.mark.parametrize(
    ("settings", "advice"),
    [
        ({"target": "sise"}, "Did you mean “size”"),
        ({"target": "picked"}, "give this one such a type"),
        ({"ignore": ["size", "colour", "picked"]}, "No column is left"),
        ({"target": "kind", "ignore": ["kind"]}, "is ignored"),
        ({"types": {"colour": "number"}}, "Make it category or text"),
        ({"length": 5}, "isn't numbers"),
        ({"noise": 1}, "no setting noise"),
    ],
)
def test_a_spec_that_cannot_work_says_what_to_change(upload, settings, advice):
    with pytest.raises(SpecError, match=advice):
        outline(DataSpec(id=upload(flowers()).id, **settings))
