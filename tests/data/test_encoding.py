import numpy as np
import pytest

from nablab.data import InputError, load
from nablab.data.encoding import as_image_array
from nablab.spec import DataSpec

BIRD = {"bill_length_mm": 39.1, "bill_depth_mm": 18.7, "flipper_length_mm": 181}
ADELIE = BIRD | {"body_mass_g": 3750}
BLANK = [[0] * 8] * 8


def with_pixel(value):
    return [*BLANK[:7], [0, 0, value, 0, 0, 0, 0, 0]]


def test_points_encode_to_what_was_trained_on():
    dataset = load(DataSpec(id="moons", features=["xy", "sin_x", "y"]), 0)
    points = dataset.points
    for raw in (points, points.tolist(), list(points), [{"y": y, "x": x} for x, y in points]):
        encoded = dataset.encode(raw)
        assert encoded.dtype == np.float32
        assert np.array_equal(encoded, dataset.train.inputs)


def test_a_row_is_read_by_name_and_other_columns_are_ignored():
    dataset = load(DataSpec(id="penguins"), 0)
    rows = [dict(reversed(ADELIE.items())), ADELIE | {"species": "?"}, list(ADELIE.values())]
    assert np.array_equal(dataset.encode(rows), dataset.train.inputs[[0, 0, 0]])


def test_images_stay_raw_with_or_without_their_grey_channel():
    dataset = load(DataSpec(id="digits"), 0)
    images = dataset.train.inputs[:3]
    for raw in (images, images.tolist(), images[..., 0], images[..., 0].tolist()):
        encoded = dataset.encode(raw)
        assert encoded.dtype == np.float32
        assert np.array_equal(encoded, images)


@pytest.mark.parametrize(
    ("name", "raw", "loc", "cause"),
    [
        ("xor", [], (), "one or more"),
        ("xor", "0, 1", (), "one or more"),
        ("xor", [0.5, 0.5], (0,), "expected 2 numbers (x, y)"),
        ("xor", np.zeros(2), (0,), "got 0.0. Even a single input goes in a list."),
        ("digits", BLANK, (0,), "a list of 8. Even a single input goes in a list."),
        ("xor", [[0, 0], [1, 2, 3]], (1,), "a list of 3"),
        ("xor", np.zeros((4, 3)), (0,), "a list of 3"),
        ("xor", np.zeros((4, 2, 5)), (0, 0), "a list of 5"),
        ("xor", np.zeros((0, 2)), (), "one or more"),
        ("first-names", np.zeros((4, 3)), (0,), "expected a string, but got a list of 3"),
        ("digits", np.zeros((2, 64)), (0,), "got a list of 64"),
        ("digits", np.zeros((2, 8, 8, 3)), (0,), "got 8×8×3"),
        ("xor", [[0, 0], [0, "1"]], (1, 1), "got '1'"),
        ("xor", [[True, 0]], (0, 0), "got True"),
        ("xor", [[0, [0]]], (0, 1), "a list of 1"),
        ("xor", [[0, 0], [float("nan"), 0]], (1, 0), "not a finite number"),
        ("xor", [[0, 10**400]], (0, 1), "not a finite number"),
        ("xor", [[0, 0], [0, 1e300]], (1,), "too large"),
        ("penguins", [ADELIE, BIRD], (1, "body_mass_g"), "no value for body_mass_g"),
        ("penguins", [BIRD | {"body_mass_g": None}], (0, "body_mass_g"), "got null"),
        ("digits", [BLANK, BLANK[:7]], (1,), "8×8×1 pixels (height × width × channels)"),
        ("digits", [[*BLANK[:7], [0]]], (0,), "8×8×1"),
        ("digits", [np.zeros((8, 8, 3)).tolist()], (0,), "got 8×8×3"),
        ("digits", ["seven"], (0,), "got 'seven'"),
        ("digits", [with_pixel("9")], (0,), "got '9'"),
        ("digits", [BLANK, with_pixel(256)], (1, 7, 2, 0), "0 to 255"),
        ("digits", [with_pixel(-1)], (0, 7, 2, 0), "0 to 255"),
        ("digits", np.full((1, 8, 8, 1), np.nan), (0, 0, 0, 0), "0 to 255"),
    ],
)
def test_a_bad_input_is_named_with_its_cause(name, raw, loc, cause):
    with pytest.raises(InputError) as caught:
        load(DataSpec(id=name), 0).encode(raw)
    assert caught.value.loc == loc
    assert cause in caught.value.msg
    assert not loc or f"inputs[{loc[0]}]" in caught.value.msg


def test_only_regular_images_of_plain_numbers_become_an_array():
    for shape in [(2, 3, 4, 1), (2, 1, 4, 3)]:
        images = np.arange(24).reshape(shape)
        np.testing.assert_array_equal(as_image_array(images.tolist()), images, strict=False)
        assert isinstance(as_image_array(images.tolist()), np.ndarray)
    for pixel in ([True], ["1"], "1", [1, 2], [], 1, None, [[1]], [10**400]):
        odd = [[[[1], [2]], [[3], pixel]]]
        assert as_image_array(odd) is odd
    for others in ([], ["text"], [[0.5, 1]], [{"x": 1}], [[[1, 2], [3, 4]]], [["ab", "cd"]]):
        assert as_image_array(others) is others
