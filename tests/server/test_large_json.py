"""Python's own parser is the oracle."""

import json
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from nablab.server.large_json import parse, parse_in_turns

NUMBERS = st.floats(allow_nan=False, allow_infinity=False) | st.integers(-300, 300)
GRIDS = arrays(object, array_shapes(min_dims=2, max_dims=4, max_side=3), elements=NUMBERS)


def outcome(parser, body):
    try:
        parsed = parser(body)
    except json.JSONDecodeError as error:
        return str(error)
    return {name: np.asarray(x, object).tolist() for name, x in parsed.items()}


@settings(derandomize=True, deadline=None)
@given(GRIDS, st.sampled_from([None, 1, "\t"]))
def test_a_grid_of_numbers_becomes_an_array(grid, indent):
    inputs = parse(json.dumps({"inputs": grid.tolist()}, indent=indent).encode())["inputs"]
    assert inputs.tolist() == grid.tolist()


def test_a_large_grid_is_read_in_pieces():
    images = np.random.default_rng(0).integers(256, size=(300, 28, 28, 1))
    inputs = parse(json.dumps({"inputs": images.tolist()}).encode())["inputs"]
    assert inputs.tolist() == images.tolist()


@pytest.mark.parametrize("text", ["[[1,2],[3,4]]", "[[[1],[2]],[[3],[4]]]", "[[1],[2]]", "[[1]]"])
def test_every_slip_of_the_pen_is_read_or_refused_as_json_would(text):
    places = range(len(text) + 1)
    slips = [text[:at] + mark + text[at + cut :] for at in places for cut in (0, 1, 2)
             for mark in ["", *"[], 05.-e}\f", "true", '"1"', "1e999", "[]", " 7"]]  # fmt: skip
    slips += [text[:at] + text[at + 1] + text[at] + text[at + 2 :] for at in places[:-2]]
    for slip in [*slips, f'{text}, "inputs": {text}', f'{text}, "more": 1']:
        body = f'{{"inputs": {slip}}}'.encode()
        assert outcome(parse, body) == outcome(json.loads, body)


def test_parsing_offers_other_threads_a_turn_at_every_number():
    calls = []
    sys.setprofile(lambda frame, event, _: calls.append(event))
    try:
        parsed = parse_in_turns(json.dumps({"inputs": [[1, 0.5]] * 500}).encode())
    finally:
        sys.setprofile(None)
    assert parsed == {"inputs": [[1, 0.5]] * 500}
    assert calls.count("call") >= 1000
