import os
import platform
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nablab.engine import tallies
from nablab.engine.native import (
    LANES,
    Flat,
    Tape,
    add,
    exp,
    kernel,
    log1p,
    matmul,
    python_call,
    sparse_matmul,
    tanh,
    transpose,
)
from tests.engine.checker import assert_close, guard_zones

SIZES = st.sampled_from([1, 2, 3, 7, 8, 15, 16, 17, 31, 33, 50, 64, 65, 100, 129, 300])
seeded = settings(derandomize=True, deadline=None, max_examples=150, database=None)


@seeded
@given(SIZES, SIZES, SIZES, st.booleans(), st.booleans(), st.sampled_from(["none", "bias", "c"]))
def test_matmul_of_any_layout_matches_numpy(m, k, n, flip_a, flip_b, start):
    rng = np.random.default_rng(0)
    with guard_zones() as zeros:

        def random(*shape, flipped=False):
            array = zeros(shape[::-1]).T if flipped else zeros(shape)
            array[...] = rng.normal(size=shape)
            return array

        a, b, c = random(m, k, flipped=flip_a), random(k, n, flipped=flip_b), random(m, n)
        extra = {"none": [], "bias": [random(m, 1)], "c": [c]}[start]
        expected = a.astype(float) @ b + sum(extra)
        matmul(c, a, b, *extra)
    assert_close(c, expected)


@settings(seeded, max_examples=60)
@given(
    SIZES, SIZES, st.sampled_from([1, 2, 12, 25, 32]), st.sampled_from([1, 5, 19]), st.booleans()
)
def test_matmul_over_steps_matches_numpy(m, k, n, steps, biased):
    rng = np.random.default_rng(0)
    with guard_zones() as zeros:
        a, da, bias = zeros((m, k)), zeros((m, k)), zeros((m, 1))
        b, c = zeros((steps, k, n)), zeros((steps, m, n))
        for array in a, b, c, da, *[bias] * biased:
            array[...] = rng.normal(size=array.shape)
        matmul(c, a, b, *[bias] * biased)
        matmul(da, c, b.mT)
    assert_close(c, a.astype(float) @ b + bias)
    assert_close(da, (c.astype(float) @ b.mT).sum(0))


@settings(seeded, max_examples=80)
@given(
    st.tuples(*[st.sampled_from([50, 64, 65, 100, 129, 200, 300, 530])] * 3),
    st.sampled_from(["forward", "back", "weights by a", "weights by b"]),
    st.sampled_from([0, -0.4]),
)
def test_sparse_matmul_matches_numpy_as_the_background_comes_and_goes(shape, use, level):
    (m, k, n), rng = shape, np.random.default_rng(0)
    with guard_zones() as zeros:
        a = zeros((k, m)).T if use == "back" else zeros((m, k))
        b = zeros((n, k)).T if "weights" in use else zeros((k, n))
        c, bias = zeros((m, n)), [zeros((m, 1))] * (use == "forward")
        with Tape() as tape:
            sparse_matmul(c, a, b, *bias)
        for density in 0.1, 1, 0, 0.3:
            for array in a, b, c, *bias:
                array[...] = rng.normal(size=array.shape)
            factor = a if use == "weights by a" else b
            factor[rng.random(factor.shape) >= density] = factor[0, 0] = level
            tape.replay()
            assert_close(c, a.astype(float) @ b + sum(bias))
            alone = c.copy()
            tape.replay(threads=3)
            assert (c == alone).all()


def test_sparse_matmul_skips_zeros_but_never_a_nan():
    a = np.random.default_rng(0).random((256, 256), "f")
    b, c = np.zeros((2, 256, 64), "f")
    a[:, 7], b[9, 3] = np.inf, np.nan  # a plain product would give 0 · ∞ everywhere
    sparse_matmul(c, a, b)
    assert np.isnan(c[:, 3]).all()
    assert not np.delete(c, 3, 1).any()


@seeded
@given(st.integers(1, 3), SIZES, SIZES)
def test_transpose_matches_numpy(count, rows, columns):
    with guard_zones() as zeros:
        source, target = zeros((count, rows, columns)), zeros((count, columns, rows))
        source.flat = np.arange(source.size)
        transpose(target, source)
    assert (target == source.mT).all()


@kernel
def _functions(e: Flat, t: Flat, logarithm: Flat, x: Flat) -> None:
    for i in range(x.size):
        e[i], t[i], logarithm[i] = exp(x[i]), tanh(x[i]), log1p(abs(x[i]))


def test_the_fast_functions_are_as_exact_as_float32_allows():
    x = np.float32(np.concatenate([np.linspace(-85, 85, 20001), np.geomspace(1e-20, 1, 999)]))
    results, exact = np.empty((3, x.size), "f"), x.astype(float)
    _functions(*results, x)
    np.testing.assert_allclose(results, [np.exp(exact), np.tanh(exact), np.log1p(abs(exact))], 5e-7)


@pytest.mark.parametrize("wrong", [np.zeros(4), np.zeros(8, "f")[::2]])
def test_a_kernel_refuses_another_type_or_layout(wrong):
    with pytest.raises(TypeError, match="expected"):
        add(np.zeros(4, "f"), wrong, np.zeros(4, "f"))


def test_an_exception_in_plain_numpy_reaches_whoever_replays():
    with Tape() as tape:
        python_call(lambda: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        tape.replay(3)


def test_threads_do_each_piece_exactly_once():
    total, ones = np.zeros(1_000_003, "f"), np.ones(1_000_003, "f")
    with Tape() as tape:
        add(total, total, ones)
    tape.replay(300, threads=4)
    assert (total == 300).all()


@pytest.mark.parametrize("values", [[1e6] * 3, [-3e38, 3e38], [0] * 5, [1e-45, 3e-45], [7]])
def test_a_histogram_counts_everything(values):
    counts, ends = np.zeros(31, np.int64), np.zeros(2, "f")
    tallies.histogram(counts, ends, np.float32(values))
    assert counts.sum() == len(values)
    assert ends.tolist() == np.float32([min(values), max(values)]).tolist()


def test_a_histogram_matches_numpy():
    values = np.random.default_rng(0).normal(size=5000).astype("f")
    counts = np.zeros(31, np.int64)
    tallies.histogram(counts, np.zeros(2, "f"), values)
    assert counts.tolist() == np.histogram(values.astype(float), 31)[0].tolist()


def test_a_histogram_leaves_out_what_is_not_finite():
    counts, ends = np.zeros(3, np.int64), np.zeros(2, "f")
    tallies.histogram(counts, ends, np.float32([np.nan, 4, np.inf, 1, -np.inf, 4] * 100))
    assert (counts.tolist(), ends.tolist()) == ([100, 0, 200], [1, 4])


@pytest.mark.parametrize(
    ("cpu", "features", "lanes"), [("haswell", "+avx,+avx2,+fma", 8), ("generic", "", 4)]
)
def test_the_kernels_are_right_at_narrower_vector_widths(cpu, features, lanes):
    if lanes > LANES or (cpu != "generic" and platform.machine() not in ("x86_64", "AMD64")):
        pytest.skip("this processor lacks those instructions")
    chosen = (
        "matmul or transpose or fast_functions or (convolution and 1) or cell-gru-0 or cell-lstm-0"
        " or (multi_head_attention and 1) or layer_norm-0"
        " or winograd-1 or cell_on_embedded_tokens-gru-0"
    )
    script = (
        f"import sys, pytest, nablab.engine.native as n; assert n.LANES == {lanes};"
        f"sys.exit(pytest.main(['-q', '-p', 'no:cacheprovider', '-k', {chosen!r}, sys.argv[1]]))"
    )
    environment = os.environ | {"NUMBA_CPU_NAME": cpu, "NUMBA_CPU_FEATURES": features}
    command = [sys.executable, "-c", script, str(Path(__file__).parent)]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
