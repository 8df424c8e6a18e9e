"""The strokes here are model-made: lines and arcs in a box one wide and 1.5 high."""

import numpy as np
import pytest

from nablab.data import load, outline
from nablab.presets import PRESETS
from nablab.spec.data import DataSpec
from nablab.views.drawing import as_digit
from nablab.views.errors import Unsuitable
from nablab.views.feature_maps import inside
from tests.views.nets import model

MNIST = DataSpec(id="mnist-small")


def arc(x, y, across, down, start=0, end=360):
    angles = np.radians(np.linspace(start, end, 16))
    return list(zip(x + across * np.cos(angles), y - down * np.sin(angles), strict=True))


DIGITS = [
    [arc(0.5, 0.75, 0.5, 0.75)],
    [[(0.55, 0), (0.45, 1.5)]],
    [[*arc(0.5, 0.4, 0.42, 0.4, 160, -30), (0, 1.5), (1.1, 1.5)]],
    [arc(0.45, 0.36, 0.45, 0.36, 150, -90) + arc(0.45, 1.11, 0.52, 0.39, 90, -150)],
    [[(0.15, 0), (0, 0.85), (1.05, 0.8)], [(0.85, 0), (0.8, 1.5)]],
    [[(1, 0), (0.2, 0), (0.12, 0.65), *arc(0.45, 1.04, 0.5, 0.46, 120, -150)]],
    [[(0.75, 0), (0.3, 0.4), *arc(0.5, 1.12, 0.43, 0.38, 170, 540)]],
    [[(0, 0), (1, 0), (0.4, 1.5)]],
    [arc(0.52, 0.35, 0.38, 0.35), arc(0.48, 1.1, 0.42, 0.4)],
    [[*arc(0.48, 0.38, 0.42, 0.38), (0.75, 1.5)]],
]


def scribbled(strokes, size, rng):
    """Anywhere on a pad 280 wide, `size` high, leaning, shaky and rounded to the pad's pixels."""
    lean = np.array([[rng.uniform(0.85, 1.15), 0], [rng.uniform(-0.25, 0.1), 1]])
    corner = rng.uniform(0, 280 - size, 2)
    shaky = [np.add(stroke, rng.normal(0, 0.02, (len(stroke), 2))) for stroke in strokes]
    return tuple((stroke @ lean * size / 1.5 + corner).round().tolist() for stroke in shaky)


def centre_of_mass(image):
    return (np.indices(image.shape) * image).sum(axis=(1, 2)) / image.sum()


def test_a_drawing_has_the_size_centre_and_ink_of_real_digits():
    train = load(MNIST, 0).train
    real = train.inputs[train.rows[:500], :, :, 0].astype(float)
    centre = np.mean([centre_of_mass(image) for image in real], axis=0)
    drawn = [as_digit(strokes, outline(MNIST))[:, :, 0].astype(float) for strokes in DIGITS]
    for image in drawn:
        assert np.ptp(np.flatnonzero(image.max(axis=1) > 60)) + 1 in (20, 21)
        assert centre_of_mass(image) == pytest.approx(centre, abs=0.5)  # as far as theirs vary
    assert np.mean(drawn) == pytest.approx(real.mean(), rel=0.2)


def test_place_and_size_make_no_difference():
    moved = [(np.array(stroke) * 64 + (300, -40)).tolist() for stroke in DIGITS[4]]
    first, second = (as_digit(one, outline(MNIST)).astype(int) for one in (DIGITS[4], moved))
    assert np.abs(first - second).mean() < 0.5


@pytest.mark.parametrize("strokes", [[[(5, 5)]], [[(0, 3), (9, 3)]], [[(1, 1), (1, 1)], [(1, 1)]]])
def test_a_dot_or_a_level_line_is_drawn_in_the_middle(strokes):
    assert as_digit(strokes, outline(MNIST))[14, 14, 0] == 255


def test_only_digits_are_read():
    with pytest.raises(Unsuitable, match="digits"):
        as_digit(DIGITS[1], outline(DataSpec(id="fashion-mnist")))


@pytest.mark.parametrize(("name", "least"), [("mnist-small-cnn", 0.95), ("digits", 0.8)])
def test_a_trained_net_reads_small_large_and_off_centre_strokes(name, least):
    [preset] = [one for one in PRESETS if one.id == name]
    net = model(steps=900, **preset.spec.model_dump())
    rng = np.random.default_rng(0)
    for size in (30, 120, 270):
        right = [
            inside(net, scribbled(strokes, size, rng), full=False).predicted == digit
            for digit, strokes in [*enumerate(DIGITS)] * 10
        ]
        print(f"{name}, {size} high: {sum(right)} of {len(right)}")
        assert np.mean(right) >= least
