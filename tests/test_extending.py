"""The manual's new layer is put into a copy of the source, where it must then have everything."""

import os
import shutil
import subprocess
import sys

from tests.manual import ROOT, blocks
from tests.servers import PATIENCE

TRIAL = """
from nablab.spec import RunSpec
from nablab.training.state import TrainState
from nablab.views.walk import check_gradients
from tests.export.judging import TOLERANCE, error
from tests.export.nets import layer, trained, trainer

assert RunSpec.model_json_schema()["$defs"]["Gain"]["x-card"]["icon"]
layers = [layer("dense", activation="tanh"), layer("gain", start=0.5)]
spec = {"data": {"id": "circle"}, "layers": layers, "training": {"epochs": 30}}
assert check_gradients(TrainState.of(trainer(spec))).verdict == "agrees"
model = trained(spec, steps=390)
assert model.predict([[0, 0], [1, 1]]).labels == [0, 1]
assert (model.parameters["2.g"] != 0.5).all()
for format in ("onnx", "numpy"):
    assert error(model, format) < TOLERANCE, format
"""


def test_a_layer_is_one_new_file(tmp_path):
    shutil.copytree(ROOT / "backend", tmp_path / "backend", ignore=shutil.ignore_patterns("static"))
    [block] = blocks("development.md", "python")
    (tmp_path / block.partition("\n")[0].removeprefix("# ")).write_text(block, "utf-8")
    done = subprocess.run(
        [sys.executable, "-c", TRIAL],
        env=os.environ | {"PYTHONPATH": os.pathsep.join(["backend", str(ROOT)])},
        cwd=tmp_path,
        capture_output=True,
        encoding="utf-8",
        timeout=PATIENCE,
    )
    assert done.returncode == 0, done.stderr
