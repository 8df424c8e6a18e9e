import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nablab.data import load, outline
from nablab.data.splitting import Examples, split_rows
from nablab.spec import DataSpec


@settings(derandomize=True, deadline=None, database=None)
@given(
    sizes=st.lists(st.integers(2, 200), min_size=1, max_size=6),
    share=st.floats(0, 0.999),
    seed=st.integers(0, 1000),
)
def test_a_table_sorted_by_class_is_split_fairly(sizes, share, seed):
    labels = np.repeat(np.arange(len(sizes), dtype=np.int32), sizes)
    data = DataSpec(id="any", split="random", validation=share)
    parts = split_rows(Examples(labels), data, seed)[:2]
    assert sorted(np.concatenate(parts)) == list(range(len(labels)))
    for rows in parts:
        counts = np.bincount(labels[rows], minlength=len(sizes))
        assert np.count_nonzero(counts) == len(sizes) or min(map(len, parts)) < len(sizes)
        assert np.abs(counts - np.multiply(sizes, len(rows) / len(labels))).max() <= len(sizes)


def test_a_class_of_one_row_is_trained_on():
    labels = np.array([0] * 50 + [1], np.int32)
    data = DataSpec(id="any", split="random", validation=45 / 51)
    assert all(50 in split_rows(Examples(labels), data, seed).train for seed in range(20))


def test_fewer_examples_are_a_balanced_subset_with_the_same_validation():
    few, more = (load(DataSpec(id="mnist-small", train_examples=n), 3) for n in (50, 500))
    assert np.bincount(few.train.targets[few.train.rows]).tolist() == [5] * 10
    assert set(few.train.rows) < set(more.train.rows)
    assert np.array_equal(few.validation.rows, more.validation.rows)
    assert not set(more.train.rows) & set(more.validation.rows)


def test_the_seed_changes_the_split_but_the_pixels_are_shared():
    first, second = (load(DataSpec(id="mnist-small"), seed) for seed in (0, 1))
    assert set(first.validation.rows) != set(second.validation.rows)
    assert first.train.inputs is second.train.inputs is second.validation.inputs
    assert first.test.inputs is second.test.inputs


@pytest.mark.parametrize(
    ("share", "sizes"), [(0, (500, 0)), (1e-9, (499, 1)), (0.2, (400, 100)), (0.99999, (1, 499))]
)
def test_only_a_share_of_zero_leaves_a_split_empty(share, sizes):
    found = outline(DataSpec(id="moons", validation=share))
    assert (found.train_examples, found.validation_examples) == sizes
