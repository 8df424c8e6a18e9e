"""The server and every export read a cell, and a text, in one way."""

import ast
import re
import sys
from collections import Counter

import numpy as np
import pytest

from nablab.data import InputError
from nablab.data.uploads.intake import take_in
from nablab.export.onnx_model import onnx_file
from nablab.export.scripts import numpy_script, pytorch_script
from tests.export.judging import imported, needs_torch, session
from tests.export.nets import layer, trained

SCRIPTS = [numpy_script, pytest.param(pytorch_script, marks=needs_torch)]
DENSE = [layer("dense", units=6, activation="tanh")]


@pytest.fixture
def weather(home):
    lines = ["level;fee;town;day;floor;wet"]
    for n in range(80):
        level = -999 if n % 9 == 0 else "n.d." if n == 5 else f"{n % 13},5"
        town = ("St. Gall", "Zürich", "Aa", "AA")[n % 4]
        day = f"{n % 28 + 1:02}.{n % 12 + 1:02}.2023"
        lines.append(
            f"{level};{n * 11 + 1}.{n:03},25 €;{town};{day};{n % 3};{'yes' if n % 5 else 'no'}"
        )
    data = {"id": take_in("\n".join(lines).encode(), "weather.csv"), "target": "wet"}
    data |= {"missing": {"level": -999}, "types": {"floor": "category"}, "split": "random"}
    return trained({"data": data, "layers": DENSE}, steps=20)


PLAIN = {"level": 2.5, "fee": 1234, "town": "St. Gall", "day": "2023-03-04", "floor": 1}
ALIKE = {
    "level": [[2.5, "2,5", " 2.5 ", np.float32(2.5)], [None, -999, "-999", "?", "n.d.", np.nan]],
    "fee": [[1234, "1.234", "1.234,00 €", np.int64(1234)], [1.234, "1,234"]],
    "town": [["St. Gall", "St. Gall.", " st.  gall"], ["Zürich", "Zu\u0308rich"], ["Aa"], ["AA"]],
    "day": [["2023-03-04", "04.03.2023", "4 March 2023"], ["03/04/2023"]],
    "floor": [[1, 1.0, "1", "01"], [2], [7, 8]],
}


@pytest.mark.parametrize("write", SCRIPTS)
def test_a_script_reads_cells_as_the_server_does(weather, write):
    script = imported(write(weather, "examples.npz"))
    for column, kinds in ALIKE.items():
        answers = []
        for cells in kinds:
            rows = [[PLAIN | {column: cell}] for cell in cells]
            served = np.array([weather.predict(row).outputs for row in rows])
            np.testing.assert_allclose([script.predict(row) for row in rows], served, atol=1e-6)
            assert np.ptp(served) == 0, cells
            answers.append(served.item(0))
        assert len(set(answers)) == len(kinds), column
    for predict, error in ((script.predict, ValueError), (weather.predict, InputError)):
        with pytest.raises(error, match="expected a number, but got “high”"):
            predict([PLAIN | {"level": "high"}])


def test_rows_of_numbers_have_their_gaps_filled_in_every_export(weather):
    script = imported(numpy_script(weather, "examples.npz"))
    rows = [PLAIN | {"level": level} for level in (-999, None, 3)]
    numbers = script.row_inputs(rows, script.SPELLINGS, script.INPUTS)
    numbers[:2, 0] = -999, np.nan
    onnx = session(onnx_file(weather))
    dtype = np.float64 if "double" in onnx.get_inputs()[0].type else np.float32
    for outputs in (script.predict(numbers), onnx.run(None, {"inputs": numbers.astype(dtype)})[0]):
        np.testing.assert_allclose(outputs, weather.predict(rows).outputs, atol=1e-4)


@pytest.mark.parametrize("write", [numpy_script, pytorch_script])
def test_the_copied_code_needs_no_nablab_and_hides_no_name(weather, write):
    source = write(weather, "examples.npz").decode()
    libraries = set(re.findall(r"^(?:from|import) (\w+)", source, re.MULTILINE))
    assert libraries - sys.stdlib_module_names <= {"numpy", "torch"}
    names = Counter()
    for statement in ast.parse(source).body:
        if isinstance(statement, ast.Assign):
            names.update(one.id for one in ast.walk(statement.targets[0]) if hasattr(one, "id"))
        elif isinstance(statement, ast.Import | ast.ImportFrom):
            names.update(one.asname or one.name for one in statement.names)
        elif hasattr(statement, "name"):
            names[statement.name] += 1
    assert [name for name, count in names.items() if count > 1] == []


def reviews(texts):
    lines = [f"{text},{'good' if n % 2 else 'bad'}" for n, text in enumerate(texts)]
    return take_in("\n".join(["review,label", *lines]).encode(), "reviews.csv")


SURNAMES = [first + last for first in ("Mül", "Kow", "Ito", "Ber", "Ås") for last in "abcdefghij"]
UNSPACED = [
    f"今天的{food}{how}，我们吃了{n}次" for n in range(9) for food in "面饭汤" for how in "好差"
]
SPACED = [f"the {n} films were {how} to see" for n in range(20) for how in ("good", "bad")]


@needs_torch
@pytest.mark.parametrize(
    ("texts", "asked", "chosen", "steps"),
    [
        (SURNAMES, "auto", "characters", 4),
        (UNSPACED, "auto", "characters", 12),
        (SPACED, "auto", "words", 7),
        (SPACED, "characters", "characters", 28),
        (SURNAMES, "words", "words", 1),
    ],
)
def test_text_is_read_by_words_or_by_characters(home, texts, asked, chosen, steps):
    data = {"id": reviews(texts), "tokens": asked}
    model = trained({"data": data, "layers": [layer("embedding", units=3), layer("gru", units=3)]})
    assert (model.spec.data.tokens, model.dataset.outline.words) == (chosen, chosen == "words")
    assert model.dataset.encode(texts[:1]).shape == (1, steps)
    typed = [texts[0], texts[0].upper().replace("Ü", "U\u0308"), "", "ζ" * 500]
    served = model.predict(typed).outputs
    np.testing.assert_allclose(served[0], served[1], atol=1e-6)
    script = imported(pytorch_script(model, "examples.npz"))
    np.testing.assert_allclose(script.predict(typed), served, atol=1e-5)
