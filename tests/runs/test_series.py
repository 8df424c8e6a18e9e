import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nablab.runs.history import MovingAverage, bucket_width, joined, selected, thinned


def curve(length, seed=0):
    random = np.random.default_rng(seed)
    accuracy = random.choice(np.float32([0, 0.5, 1, np.nan]), length)  # with ties and gaps
    cost = random.random(length, np.float32)
    return {"step": np.arange(1, length + 1), "cost": cost, "accuracy": accuracy}


@pytest.mark.parametrize("points", [6, 100, 2000])
def test_one_spike_in_100000_survives_with_the_first_and_last_points(points):
    series = curve(100_000)
    series["cost"][54_320] = 9
    series["accuracy"][77_776] = -9
    steps = thinned(series, bucket_width(100_000, points))["step"]
    assert len(steps) <= points
    assert {1, 54_321, 77_777, 100_000} <= set(steps)


@settings(derandomize=True, deadline=None)
@given(length=st.integers(1, 300), points=st.integers(6, 60), piece=st.integers(1, 100))
def test_thinning_in_pieces_keeps_each_buckets_extremes(length, points, piece):
    series, width = curve(length, length), bucket_width(length, points)
    expected = {1, length}
    for start in range(0, length, width):
        for name in ("cost", "accuracy"):
            bucket = series[name][start : start + width]
            if not np.isnan(bucket).all():
                expected |= {start + 1 + pick(bucket) for pick in (np.nanargmin, np.nanargmax)}
    pieces = [selected(series, slice(at, at + piece)) for at in range(0, length, piece)]
    result = thinned(joined([thinned(each, width) for each in pieces]), width)
    assert list(result["step"]) == sorted(expected)
    assert len(expected) <= points
    np.testing.assert_array_equal(result["cost"], series["cost"][result["step"] - 1])


@pytest.mark.parametrize("beta", [0, 1e-300, 0.01, 0.5, 0.9, 0.9999])
def test_smoothing_is_the_bias_corrected_average_from_class(beta):
    values = curve(6000)["cost"]
    values[2500] = 3e38
    expected, v = [], 0.0
    for t, x in enumerate(values.tolist(), 1):
        v = beta * v + (1 - beta) * x
        expected.append(v / (1 - beta**t))
    average = MovingAverage(beta)
    smooth = np.concatenate([average.extend(part) for part in np.split(values, [1, 8, 5000])])
    np.testing.assert_allclose(smooth, expected, rtol=1e-6)


def test_series_are_averaged_together_as_they_are_alone_even_if_one_joins_later():
    first, second = np.random.default_rng(0).random((2, 50), np.float32)
    average = MovingAverage(0.9)
    early = average.extend(first[None, :20])
    late = average.extend(np.array([first, second])[:, 20:])
    np.testing.assert_allclose([*early[0], *late[0]], MovingAverage(0.9).extend(first), rtol=1e-6)
    np.testing.assert_allclose(late[1], MovingAverage(0.9).extend(second[20:]), rtol=1e-6)


def test_a_constant_stays_constant_across_gaps():
    values = np.full(10_000, 0.3, np.float32)
    values[[0, 5, 6, 700]] = np.nan
    smooth = MovingAverage(0.9).extend(values)
    assert np.isnan(smooth[0])
    assert (smooth[1:] == np.float32(0.3)).all()
