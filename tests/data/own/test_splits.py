"""What is held out of a user's data is unlike what is trained on in all but the task."""

import io
from datetime import date, timedelta

import numpy as np
import pytest
from PIL import Image
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist

from nablab.data import load, outline, with_defaults
from nablab.data.uploads.near_copies import image_copies
from nablab.spec import DataSpec, SpecError
from tests.data.own.files import zipped
from tests.export.nets import trainer


def table(**columns):
    rows = zip(*columns.values(), strict=True)
    return "\n".join([",".join(columns), *(",".join(map(str, row)) for row in rows)])


def days(numbers):
    return [date(2020, 1, 1) + timedelta(int(number)) for number in numbers]


def noise_table(random, repeats, dates):
    """The labels are coin tosses: one for each different row or, if so asked, for each day."""
    source = np.repeat(np.arange(600), random.integers(1, repeats + 1, 600))
    random.shuffle(source)
    columns = dict(zip("uvw", random.normal(size=(3, 600)).round(3)[:, source], strict=True))
    labels = random.choice(["a", "b"], 600)[source]
    if dates == "a label a day":
        columns = {"date": days(source), "u": random.normal(size=len(source)).round(3) / 1e3}
        columns["u"] += source
    elif dates:
        columns["date"] = days(
            source if dates == "copied" else random.integers(900, size=len(source))
        )
    return table(**columns, label=labels)


def noise_images(random, repeats, folders):
    """Near copies, which the folders may keep together or scatter."""
    files = {}
    for number in range(300):
        pixels, label = random.integers(20, 236, (8, 8)), random.choice(["a", "b"])
        for copy in range(random.integers(1, repeats + 1)):
            held = random.random() < 0.3 if folders == "scattered" else number % 3 == 0
            part = folders and ("test/" if held else "train/")
            file = io.BytesIO()
            Image.fromarray((pixels + random.integers(-3, 4, (8, 8))).astype("u1")).save(
                file, "PNG"
            )
            files[f"{part or ''}{label}/{number}_{copy}.png"] = file.getvalue()
    return zipped(files)


def by_heart(dataset):
    """The accuracy on all that is held out of giving the nearest training row's label."""
    inputs = dataset.train.inputs.reshape(len(dataset.train.inputs), -1).astype(float)
    if dataset.outline.kind == "table":
        inputs = inputs[:, :3]  # a later date would only distract it
    held = np.concatenate([dataset.validation.rows, dataset.test.rows])
    known, targets = inputs[dataset.train.rows], dataset.train.targets
    nearest = ((known**2).sum(1) - 2 * inputs[held] @ known.T).argmin(1)
    return (targets[dataset.train.rows][nearest] == targets[held]).mean()


def sides(dataset):
    return [set(one.rows.tolist()) for one in (dataset.train, dataset.validation, dataset.test)]


NOISE = [
    *[(noise_table, "noise.csv", way) for way in (None, "copied", "scattered", "a label a day")],
    *[(noise_images, "noise.zip", way) for way in (None, "together", "scattered")],
]


@pytest.mark.parametrize("repeats", [1, 3, 7])
@pytest.mark.parametrize("case", range(len(NOISE)))
def test_labels_of_pure_noise_score_at_chance(upload, case, repeats):
    (make, name, way), random = NOISE[case], np.random.default_rng([case, repeats])
    entry, seed = upload(make(random, repeats, way), name), int(random.integers(1_000))
    # Some 100 independent labels or more are held out, so 0.65 is three standard errors.
    for folds in ({}, {"folds": 3, "fold": 3}):
        assert 0.35 < by_heart(load(DataSpec(id=entry.id, **folds), seed)) < 0.65
    if repeats == 7:  # the test can fail
        assert by_heart(load(DataSpec(id=entry.id, split="random"), seed)) > 0.65


def test_near_copies_are_those_that_comparing_all_pairs_finds():
    random = np.random.default_rng(0)
    originals = random.normal(size=(900, 8, 8, 1))[random.integers(900, size=2_000)]
    images = originals + random.normal(0, 0.09, originals.shape)  # some are just too far apart
    walk = random.normal(0, 0.03, (600, 8, 8, 1)).cumsum(axis=0)  # as the frames of a film
    images = random.permutation(np.concatenate([images, walk, np.ones((600, 8, 8, 1))]))
    points = images.reshape(len(images), -1)
    near = cdist(points, points) <= 0.1 * np.sqrt(2 * points.var(axis=0).sum())
    groups = connected_components(near, directed=False)[1]
    firsts = np.unique(groups, return_index=True)[1]
    assert np.array_equal(image_copies(images, np.zeros(len(images), np.int32)), firsts[groups])


def test_a_net_learns_repeated_noise_by_heart_and_is_not_believed(upload):
    entry = upload(noise_table(np.random.default_rng(0), 7, None))
    spec = {"data": {"id": entry.id}, "layers": [{"type": "dense", "units": 128}] * 2}
    spec["layers"] = [one | {"activation": "relu"} for one in spec["layers"]]
    model = trainer(spec | {"training": {"epochs": 100}}, steps=4_000).model()
    assert model.scores(model.dataset.train).accuracy > 0.8
    assert model.scores(model.dataset.validation).accuracy < 0.62


def test_a_table_of_yes_and_no_is_split_row_by_row(upload):
    for columns in (2, 5):
        bits = np.random.default_rng(0).integers(2, size=(columns, 400))
        inputs = {f"q{n}": np.array(["no", "yes"])[row] for n, row in enumerate(bits)}
        found = outline(DataSpec(id=upload(table(**inputs, label=bits[0] ^ bits[1])).id))
        assert (found.split, found.validation_examples, found.test_examples) == ("random", 80, 60)


@pytest.fixture
def visits(upload):
    """Forty patients, seen from 2 to 8 times each over 50 days. Some rows repeat."""
    random = np.random.default_rng(1)
    patients = np.repeat(np.arange(40), random.integers(2, 9, 40))
    columns = {
        "patient": [f"p{number}" for number in patients],
        "seen": days(random.integers(50, size=len(patients))),
        "pulse": (patients * 1.5 + random.integers(3, size=len(patients)) / 4).tolist(),
        "label": random.choice(["ill", "well"], len(patients)),
    }
    return upload(table(**columns)).id, {name: np.array(one) for name, one in columns.items()}


SPLITS = {
    "time": ({}, "seen"),
    "group": ({"group": "patient"}, "patient"),
    "distinct": ({"split": "distinct"}, "pulse"),
    "random": ({"split": "random"}, None),
}


@pytest.mark.parametrize("split", SPLITS)
def test_the_seed_changes_no_count_and_no_test_row(visits, split):
    (name, columns), (settings, together) = visits, SPLITS[split]
    data = DataSpec(id=name, **settings)
    told, first = outline(data), load(data, 0)
    assert with_defaults(data).split == told.split == split
    assert with_defaults(with_defaults(data)) == with_defaults(data)
    for seed in range(5):
        train, validation, test = parts = sides(load(data, seed))
        assert sorted([*train, *validation, *test]) == list(range(len(columns["label"])))
        assert (len(train), len(validation)) == (told.train_examples, told.validation_examples)
        assert test == sides(first)[2]
        assert len(test) == told.test_examples == pytest.approx(0.15 * len(columns["label"]), abs=4)
        if together:
            values = [set(columns[together][list(part)]) for part in parts]
            assert sum(map(len, values)) == len(set(columns[together]))
        if split == "time":
            assert max(values[0]) < min(values[1]) <= max(values[1]) < min(values[2])


@pytest.mark.parametrize("split", SPLITS)
def test_folds_honour_the_split_and_leave_the_test_set_alone(visits, split):
    (name, columns), (settings, together) = visits, SPLITS[split]
    train, validation, test = sides(load(DataSpec(id=name, **settings), 3))
    validated = []
    for fold in range(1, 5):
        data = DataSpec(id=name, **settings, folds=4, fold=fold)
        own = sides(load(data, 3))
        assert own[2] == test
        assert list(map(len, own[:2])) == [
            outline(data).train_examples,
            outline(data).validation_examples,
        ]
        validated += own[1]
        if together:
            learnt, held = (set(columns[together][list(part)]) for part in own[:2])
            assert max(learnt) < min(held) if split == "time" else learnt.isdisjoint(held)
        assert own[0] | own[1] == train | validation or (split == "time" and fold < 4)
    assert len(validated) == len(set(validated))
    assert set(validated) == train | validation or split == "time"


def test_the_group_is_no_input_and_a_risky_split_is_named(visits):
    name, _ = visits
    assert not any("patient" in one for one in outline(DataSpec(id=name, group="patient")).features)
    assert "latest dates in “seen”" in outline(DataSpec(id=name)).split_reason
    assert "too good" not in outline(DataSpec(id=name)).split_reason
    assert "too good" in outline(DataSpec(id=name, split="random")).split_reason


def test_given_parts_are_kept(upload):
    entry = upload(noise_images(np.random.default_rng(0), 1, "together"), "parts.zip")
    train, validation, test = sides(load(DataSpec(id=entry.id), 5))
    assert (entry.defaults.split, len(train), len(validation)) == ("given", 160, 40)
    assert test == set(range(200, 300))


@pytest.mark.parametrize(
    ("rows", "settings", "test"),
    [(99, {}, 0), (100, {}, 15), (100, {"test": 0}, 0), (100, {"validation": 0.9}, 0)],
)
def test_an_upload_of_100_examples_gets_a_test_set(upload, rows, settings, test):
    entry = upload(table(x=np.sin(range(rows)), label=[n % 2 for n in range(rows)]))
    assert outline(DataSpec(id=entry.id, **settings)).test_examples == test


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"split": "given"}, "can't have the split given"),
        ({"split": "group"}, "Choose the column"),
        ({"group": "label"}, "target can't also be the group"),
        ({"group": "patent"}, "Did you mean “patient”"),
        ({"validation": 0.5, "test": 0.5}, "nothing to train on"),
        ({"folds": 3, "fold": 4}, "no fold 4"),
        ({"folds": 20, "test": 0.9}, "too few"),
    ],
)
def test_a_split_that_cannot_be_made_is_refused_with_its_cause(visits, settings, cause):
    with pytest.raises(SpecError, match=cause):
        outline(DataSpec(id=visits[0], **settings))
