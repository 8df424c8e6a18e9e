import numpy as np
import pytest

from nablab.data import CATALOGUE, DataUnavailable, load, outline
from nablab.data.builtin import SOURCES
from nablab.data.images import Omniglot
from nablab.spec import DataSpec, SpecError
from tests.data.samples import faces, omniglot_files, write, zipped


def get(name, seed=0, **settings):
    data = DataSpec(id=name, **settings)
    dataset = load(data, seed, one_shot=True)
    assert dataset.outline == outline(data, one_shot=True)
    return dataset


def identities(split):
    return set(split.targets[split.rows].tolist())


def real(name, *values):
    return pytest.param(name, *values, marks=pytest.mark.needs_data(name))


@pytest.mark.parametrize(
    ("name", "held", "tested"),
    [
        ("digits", 3, 0),
        ("mnist-small", 3, 3),
        real("mnist", 3, 3),
        real("faces", 10, 0),
        real("omniglot", 96, 400),
    ],
)
def test_trials_are_fair_and_among_identities_never_trained_on(name, held, tested):
    dataset = get(name, seed=5)
    sizes = dataset.outline
    splits = dataset.train, dataset.validation, dataset.test
    promised = [sizes.train_examples, sizes.validation_examples, sizes.test_examples]
    assert [len(split.rows) for split in splits] == promised
    assert [len(identities(split)) for split in splits[1:]] == [held, tested]
    assert (dataset.test.trials is None) == (tested == 0)
    for split in splits[1 : 2 + bool(tested)]:
        assert not identities(split) & identities(dataset.train)
        assert max(identities(split)) < len(sizes.classes)
        support, queries, answers = split.trials.support, split.trials.queries, split.trials.answers
        assert support.shape[1] == min(held, 20)
        assert queries.size >= 400
        used = {*support.ravel(), *queries.ravel()}
        assert used <= set(split.rows)
        assert len(used) <= 1500
        same = split.targets[queries][:, :, None] == split.targets[support][:, None, :]
        assert np.array_equal(same, answers[:, :, None] == np.arange(support.shape[1]))
        assert (queries[:, :, None] != support[:, None, :]).all()


def test_the_seed_chooses_the_identities_and_the_trials():
    first, again, other = (get("mnist-small", seed).validation for seed in (0, 0, 1))
    assert np.array_equal(first.trials.queries, again.trials.queries)
    assert identities(first) != identities(other)


def test_scaling_is_fitted_on_trained_identities():
    dataset = get("digits")
    assert dataset.offset == pytest.approx(dataset.train.inputs[dataset.train.rows].mean())


def test_with_no_validation_every_identity_is_trained_and_none_is_tested():
    dataset = get("mnist-small", validation=0)
    assert len(identities(dataset.train)) == 10
    assert len(dataset.validation.rows) == len(dataset.test.rows) == 0
    assert dataset.validation.trials is dataset.test.trials is None


def test_a_few_training_examples_still_hold_matches():
    few, more = (get("digits", train_examples=n).train for n in (4, 50))
    assert np.unique(few.targets[few.rows], return_counts=True)[1].tolist() == [2, 2]
    assert set(few.rows) < set(more.rows)


@pytest.mark.parametrize(
    "settings",
    [{"validation": 0.01}, {"validation": 0.1}, {"validation": 0.9}, {"train_examples": 3}],
)
def test_too_few_identities_come_with_a_fix_that_works(settings):
    with pytest.raises(SpecError) as caught:
        outline(DataSpec(id="digits", **settings), one_shot=True)
    fixed = get("digits", **caught.value.fix)
    assert min(len(identities(fixed.train)), len(identities(fixed.validation))) >= 2


def test_only_images_serve_and_the_catalogue_says_which_are_meant_to():
    with pytest.raises(SpecError, match="needs labelled images"):
        outline(DataSpec(id="spiral"), one_shot=True)
    entries = CATALOGUE.values()
    assert [entry.id for entry in entries if entry.one_shot] == ["faces", "omniglot"]
    assert all((entry.kind == "image") == bool(entry.one_shot_defaults) for entry in entries)


@pytest.mark.parametrize("folder", ["", "att_faces/"])
def test_faces_are_shrunk_and_labelled_by_folder(own, folder):
    members = {folder + name: content for name, content in faces(people=12).items()}
    write(own / "faces", {"att_faces.zip": zipped(members | {"__MACOSX/s1/._1.pgm": b"?"})})
    dataset = load(DataSpec(id="faces"), 0)
    assert dataset.train.inputs.shape == (36, 56, 46, 1)
    people = [dataset.outline.classes[label] for label in dataset.train.targets]
    assert people == (dataset.train.inputs[:, 9, 9, 0] // 10).tolist()
    assert len(identities(get("faces").validation)) == 3


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"<html>", "not a zip"),
        (zipped({"README": "Hello"}), "0 pictures"),
        (zipped(faces() | {"s41/1.pgm": b""}), "s41/1.pgm"),
        (zipped(faces() | {"s1/1.pgm": b"P5\n2 2\n255\nabcd"}), "s1/1.pgm is not 92×112"),
        (zipped(faces() | {"s1/1.pgm": b"junk"}), "cannot identify"),
    ],
    ids=["no zip", "no pictures", "stranger", "other size", "junk"],
)
def test_a_damaged_album_is_named(own, content, cause):
    write(own / "faces", {"att_faces.zip": content})
    with pytest.raises(DataUnavailable, match=cause) as caught:
        load(DataSpec(id="faces"), 0)
    assert "att_faces.zip" in str(caught.value)


def test_omniglot_has_ink_high_and_its_publishers_trials(own):
    write(own / "omniglot", omniglot_files())
    dataset = get("omniglot", validation=0.3)
    assert (dataset.train.inputs[0, :, 0] > 200).all()
    assert (dataset.train.inputs[0, :, 3:] == 0).all()
    test, trials = dataset.test, dataset.test.trials
    assert trials.support.shape == trials.queries.shape == (20, 20)
    matches = np.take_along_axis(trials.support, trials.answers, 1)
    assert np.array_equal(test.inputs[trials.queries], test.inputs[matches])
    assert trials.answers[0].tolist() == np.random.default_rng(1).permutation(20).tolist()
    assert load(DataSpec(id="omniglot"), 0).outline.test_examples == 0


def test_omniglot_is_decoded_again_only_if_it_must_be(own, home, monkeypatch):
    decoded = []
    shrunk = Omniglot._shrunk

    def counting(self, archive, names):
        decoded.extend(name for name in names if "background" in name)
        return shrunk(self, archive, names)

    def launch():
        decoded.clear()
        monkeypatch.setattr(SOURCES["omniglot"], "_loaded", None)
        return load(DataSpec(id="omniglot"), 0).train.inputs.tobytes(), len(decoded)

    monkeypatch.setattr(Omniglot, "_shrunk", counting)
    write(own / "omniglot", omniglot_files())
    pixels, count = launch()
    assert count == 18
    assert launch() == (pixels, 0)
    (cache,) = (home / "cache").iterdir()
    cache.write_bytes(cache.read_bytes().replace(b"\0" * 9, b"\1" * 9))
    assert launch() == (pixels, 18)
    write(own / "omniglot", omniglot_files(characters=5))
    assert launch()[1] == 15
    assert len(list((home / "cache").iterdir())) == 1
    monkeypatch.setenv("NABLAB_HOME", str(own / "omniglot" / "all_runs.zip" / "unwritable"))
    assert launch()[1] == 15
