"""The manual's new layer, exported as the manual says."""

import re
from pathlib import Path

import pytest

from nablab.training import layers
from tests.export.judging import TOLERANCE, error, needs_torch
from tests.export.nets import layer, trained

DOCS = Path(__file__).parents[2] / "docs"
CENTRE, DENSE = layer("dropout"), layer("dense", activation="tanh")


@pytest.mark.parametrize("format", ["onnx", "numpy", pytest.param("pytorch", marks=needs_torch)])
def test_exports_predict_as_the_engine_does(monkeypatch, format):
    manual = {"__name__": "manual"}
    for page in ("engine.md", "export.md"):
        examples = re.findall(r"```python\n(.*?)```", (DOCS / page).read_text("utf-8"), re.DOTALL)
        exec("\n".join(code for code in examples if "SubtractMean" in code), manual)
    monkeypatch.setattr(layers, "Dropout", lambda x, *_: manual["SubtractMean"](x.shape, x))
    first = [] if format == "numpy" else [layer("conv", filters=3), CENTRE]
    model = trained({"data": {"id": "digits"}, "layers": [*first, DENSE, CENTRE]})
    assert error(model, format) < TOLERANCE
