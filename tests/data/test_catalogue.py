import re
from pathlib import Path

import numpy as np
import pytest
from pydantic import ValidationError

from nablab.data import CATALOGUE, PADDING, load, outline, with_defaults
from nablab.data.builtin import DOWNLOADED, GENERATED, IN_THE_PACKAGE
from nablab.data.files import PACKAGED
from nablab.data.prompts import ANSWER
from nablab.registry import TASKS
from nablab.spec import DataSpec, SpecError

OFFLINE = [source.about.id for source in (*GENERATED, *IN_THE_PACKAGE)]
BIG = [source.about.id for source in DOWNLOADED]


@pytest.mark.parametrize(
    "name", OFFLINE + [pytest.param(name, marks=pytest.mark.needs_data(name)) for name in BIG]
)
def test_loading_gives_what_the_catalogue_promises(name):
    entry = CATALOGUE[name]
    dataset = load(DataSpec(id=name), seed=0)
    assert entry.available
    assert dataset.outline == outline(DataSpec(id=name)) == outline(entry.defaults)
    splits = dataset.train, dataset.validation, dataset.test
    sizes = entry.train_examples, entry.validation_examples, entry.test_examples
    for split, size in zip(splits, sizes, strict=True):
        assert (len(split.rows), split.rows.dtype) == (size, np.int64)
        assert split.inputs.shape == (len(split.targets), *entry.shape)
        numbers = np.uint8 if entry.kind == "image" else np.float32
        assert split.inputs.dtype == (np.int32 if entry.vocabulary else numbers)
        assert split.targets.dtype == (np.int32 if entry.classes else np.float32)
        assert split.targets.ndim == 1 + (entry.task in ("next_token", "answering", "tagging"))
        assert all(a.flags.c_contiguous for a in (split.inputs, split.targets, split.rows))
        if entry.task == "classification" and size:
            assert set(split.targets[split.rows]) == set(range(len(entry.classes)))
    channels = entry.shape[-1:] if entry.kind == "image" else (1,)
    assert dataset.offset.shape == dataset.scale.shape == channels
    assert len(dataset.tokens) == entry.vocabulary
    if entry.vocabulary:
        tokens, targets = dataset.train.inputs, dataset.train.targets
        real = tokens != PADDING
        assert real[:, 0].all()
        assert (real[:, :-1] >= real[:, 1:]).all()
        assert real.all() != entry.padded
        assert 0 <= tokens[real].min() <= tokens.max() < entry.vocabulary
        if entry.task == "answering":
            real &= np.logical_or.accumulate(tokens == ANSWER, axis=1)
        assert targets.ndim == 1 or np.array_equal(targets != PADDING, real)


@pytest.mark.parametrize("name", [pytest.param(n, marks=pytest.mark.needs_data(n)) for n in BIG])
def test_what_is_promised_before_a_download_is_what_arrives(name, monkeypatch, home):
    data = DataSpec(id=name)
    modes = [False, True] if CATALOGUE[name].one_shot_defaults else [False]
    found = [outline(data, one_shot) for one_shot in modes]
    monkeypatch.delenv("NABLAB_DATA")
    promised = [outline(data, one_shot) for one_shot in modes]
    if name == "cifar-10" and found[0].test_examples < 10_000:
        pytest.skip("this copy of CIFAR-10 is not the published one")
    assert promised == found


def test_without_their_files_only_the_big_sets_need_a_download(own, home):
    assert [name for name, entry in CATALOGUE.items() if not entry.available] == BIG
    mnist = CATALOGUE["mnist"]
    assert (mnist.train_examples, mnist.validation_examples) == (55_000, 5_000)
    assert (mnist.test_examples, mnist.download_bytes) == (10_000, 11_594_722)
    assert not home.exists()


@pytest.mark.parametrize(
    ("name", "counts"),
    [
        ("penguins", {"Adelie": 151, "Chinstrap": 68, "Gentoo": 123}),
        ("breast-cancer", {"benign": 357, "malignant": 212}),
        ("digits", dict(enumerate([178, 182, 177, 183, 181, 182, 181, 179, 174, 180]))),
        ("mnist-small", dict.fromkeys(range(10), 1000)),
    ],
)
def test_packaged_data_has_its_published_classes(name, counts):
    dataset = load(DataSpec(id=name), 0)
    found = zip(dataset.outline.classes, np.bincount(dataset.train.targets), strict=True)
    assert dict(found) == counts


@pytest.mark.parametrize("name", [source.about.id for source in IN_THE_PACKAGE])
def test_packaged_data_has_its_credit(name):
    credits = (PACKAGED / "CREDITS.md").read_text("utf-8")
    row = next(line for line in credits.splitlines() if f"`{name}`" in line)
    assert CATALOGUE[name].licence in row
    assert CATALOGUE[name].source in row


@pytest.mark.parametrize("name", ["mnist-small", "digits", "penguins", "breast-cancer"])
def test_packaged_classes_can_be_learned_with_no_network(name, own):
    dataset = load(DataSpec(id=name), 0)

    def examples(split):
        scaled = (split.inputs[split.rows] - dataset.offset) * dataset.scale
        return scaled.reshape(len(split.rows), -1), split.targets[split.rows]

    inputs, labels = examples(dataset.train)
    centres = np.array([inputs[labels == label].mean(axis=0) for label in np.unique(labels)])
    inputs, labels = examples(dataset.validation)
    nearest = ((inputs[:, None] - centres) ** 2).sum(axis=2).argmin(axis=1)
    assert (nearest == labels).mean() > 0.75


def test_packaged_data_is_within_its_budget():
    assert sum(path.stat().st_size for path in PACKAGED.rglob("*") if path.is_file()) < 4e6


def test_defaults_fill_only_what_is_missing_and_applies():
    filled = with_defaults(DataSpec(id="plane", noise=0, validation=0))
    assert (filled.noise, filled.validation, filled.examples, filled.classes) == (0, 0, 500, None)
    assert with_defaults(filled) == filled


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        ({"id": "mnist", "noise": 0, "examples": 50}, "examples or noise"),
        ({"id": "penguins", "features": ["x"]}, "features"),
        ({"id": "hills", "classes": 2}, "classes"),
        ({"id": "spiral", "train_examples": 401}, "400 or fewer"),
        ({"id": "spiral", "length": 5}, "no setting length"),
        ({"id": "recall", "normalize": "minmax"}, "no setting normalize"),
        ({"id": "recall", "examples": 10**6, "length": 2000}, "examples 5,000 or less"),
        ({"id": "first-names", "length": 2000}, "length 1,936 or less"),
        ({"id": "adding", "length": 1}, "2 or more"),
        ({"id": "sunspots", "length": 308}, "307 or less"),
    ],
)
def test_a_setting_that_cannot_work_comes_with_a_fix_that_does(settings, named):
    with pytest.raises(SpecError, match=named) as caught:
        outline(DataSpec(**settings))
    assert caught.value.loc == ("data",)
    assert outline(DataSpec(**settings | caught.value.fix)).train_examples > 0


@pytest.mark.parametrize(
    ("name", "advice"),
    [("MNIST", "Did you mean mnist"), ("../x", "Choose from spiral"), ("iris", "Choose from")],
)
def test_an_unknown_id_gets_advice(name, advice):
    with pytest.raises(SpecError, match=advice) as caught:
        outline(DataSpec(id=name))
    assert caught.value.loc == ("data", "id")


@pytest.mark.parametrize(
    "settings",
    [
        {"features": []},
        {"features": ["x", "x"]},
        {"features": ["z"]},
        {"examples": 10**9},
        {"noise": -1},
        {"noise": float("nan")},
        {"validation": 1},
        {"classes": 1},
        {"train_examples": 0},
    ],
)
def test_impossible_settings_do_not_parse(settings):
    with pytest.raises(ValidationError) as caught:
        DataSpec(id="spiral", **settings)
    assert [error["loc"][0] for error in caught.value.errors()] == list(settings)


def test_the_page_needs_no_tasks_name():
    assert CATALOGUE["moons"].traits.has_one_class
    assert not CATALOGUE["hills"].traits.has_one_class
    assert CATALOGUE["first-names"].traits.causal
    page = Path(__file__).parents[2] / "frontend" / "src"
    compared = re.compile(rf'[=!]== "({"|".join(TASKS)})"')
    assert not [file for file in page.rglob("*.ts*") if compared.search(file.read_text("utf-8"))]
