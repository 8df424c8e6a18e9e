import numpy as np
import pytest

from nablab.data import InputError, load
from nablab.data.builtin import SOURCES
from nablab.spec import DataSpec


def get(name, seed=0, **settings):
    return load(DataSpec(id=name, **settings), seed)


@pytest.mark.parametrize("name", ["recall", "adding", "lookahead"])
@pytest.mark.parametrize("length", [2, 3, 17])
def test_generated_sequences_follow_their_settings_and_the_seed(name, length):
    first, again, other = (get(name, s, examples=50, length=length).train for s in (1, 1, 2))
    assert first.inputs.shape[:2] == (50, length)
    assert np.array_equal(first.inputs, again.inputs)
    assert not np.array_equal(first.inputs, other.inputs)


def test_recall_is_a_letter_and_then_digits():
    dataset = get("recall", examples=100)
    texts = ["".join(dataset.tokens[token] for token in row) for row in dataset.train.inputs]
    assert [text[0] for text in texts] == [
        dataset.outline.classes[t] for t in dataset.train.targets
    ]
    assert all(text[1:].isdigit() and len(text) == 40 for text in texts)
    assert np.array_equal(
        dataset.encode([" ".join(t).lower() for t in texts]), dataset.train.inputs
    )


def test_adding_sums_one_marked_number_from_each_half():
    raw, scaled = (get("adding", examples=200, length=9, normalize=n) for n in ("none", "standard"))
    for steps, target in zip(raw.train.inputs, scaled.unscale(scaled.train.targets), strict=True):
        early, late = np.flatnonzero(steps[:, 1])
        assert early < 4 <= late
        assert target == pytest.approx(steps[early, 0] + steps[late, 0], abs=1e-5)
    trained = scaled.train.inputs[scaled.train.rows]
    assert trained.mean(axis=(0, 1)) == pytest.approx([0, 0], abs=1e-5)
    assert trained.std(axis=(0, 1)) == pytest.approx([1, 1], abs=1e-4)
    assert scaled.encode(raw.train.inputs.tolist()) == pytest.approx(scaled.train.inputs, abs=1e-5)


def test_lookahead_tags_each_step_with_the_next_letter_which_the_past_does_not_tell():
    dataset = get("lookahead")
    inputs, targets = dataset.train.inputs, dataset.train.targets
    for row, tags in zip(inputs[:200], targets, strict=False):
        text = "".join(dataset.tokens[token] for token in row if token >= 0)
        later = [next(filter(str.isalpha, text[n + 1 :]), "end") for n in range(len(text))]
        assert [dataset.outline.classes[tag] for tag in tags if tag >= 0] == later
    assert set((inputs >= 0).sum(axis=1)) == set(range(11, 21))
    for token in range(len(dataset.tokens)):
        assert np.bincount(targets[inputs == token]).max() < 0.3 * (inputs == token).sum()
    assert dataset.encode(["a1", "B" * 50]).shape == (2, 50)


def test_sunspots_are_windows_split_by_time():
    dataset = get("sunspots", length=3, normalize="none")
    assert dataset.train.inputs[:2, :, 0].tolist() == [[5, 11, 16], [11, 16, 23]]  # from 1700
    assert dataset.train.targets[[0, 1, -1]] == pytest.approx([23, 36, 2.9])
    assert [*dataset.train.rows, *dataset.validation.rows] == list(range(306))


def test_sunspots_are_scaled_by_the_training_years_alone(monkeypatch):
    before = get("sunspots")
    series = SOURCES["sunspots"].values.copy()
    assert np.array_equal(before.encode([series[:12]]), before.train.inputs[:1])
    series[-len(before.validation.rows) :] = 1e9
    monkeypatch.setattr(SOURCES["sunspots"], "values", series)
    after, rows = get("sunspots"), before.train.rows
    assert np.array_equal(before.train.inputs[rows], after.train.inputs[rows])
    assert np.array_equal(before.train.targets[rows], after.train.targets[rows])


@pytest.mark.parametrize(
    ("name", "bad", "loc", "cause"),
    [
        ("recall", "A1", (0,), "exactly 3 characters, but got 2"),
        ("recall", "A1x", (0,), "'X' is not among the characters ABCD0"),
        ("recall", [0, 1, 2], (0,), "expected a string"),
        ("lookahead", " ", (0,), "empty"),
        ("lookahead", "A" * 2001, (0,), "limit of 2,000"),
        ("sunspots", [1, 2], (0,), "3 steps"),
        ("sunspots", [1, "2", 3], (0, 1), "expected a number"),
        ("sunspots", [1, 2, 1e300], (0, 2), "too large"),
        ("adding", [[1, 0], [1], [1, 1]], (0, 1), "value, marker"),
    ],
)
def test_a_bad_sequence_is_named(name, bad, loc, cause):
    with pytest.raises(InputError, match=cause) as caught:
        get(name, length=3).encode([bad])
    assert caught.value.loc == loc
