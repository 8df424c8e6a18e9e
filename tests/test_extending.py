"""docs/engine.md is followed to the letter on a copy of the source, which must then work."""

import os
import shutil
import subprocess
import sys

from tests.manual import ROOT, blocks
from tests.servers import PATIENCE

TRIAL = """
import json
import sys
from importlib.util import find_spec

from nablab.training.state import TrainState
from nablab.views.walk import check_gradients
from tests.engine.checker import check
from tests.engine.test_operations import draw
from tests.export.judging import TOLERANCE, error
from tests.export.nets import layer, trained, trainer

for number in range(4):
    check(draw("prelu", number))
check(draw("activation-swish", 0))

spec = json.loads(sys.argv[1])
assert check_gradients(TrainState.of(trainer(spec))).verdict == "agrees"
model = trained(spec, steps=390)
assert model.predict([[0, 0], [1, 1]]).labels == [0, 1]
assert (model.parameters["3.alpha"] != 0.25).all()

rows = [layer("dense", units=3), layer("prelu", slope=0.5)]
images = trained({"data": {"id": "digits"}, "layers": [layer("prelu"), *rows]})
steps = trained({"data": {"id": "sunspots"}, "layers": rows})
for net in (model, images, steps):
    for format in ["onnx", "pytorch"] if find_spec("torch") else ["onnx"]:
        assert error(net, format) < TOLERANCE, format
"""


def follow_the_manual(copy):
    for block in blocks("engine.md", "python")[1:]:
        path = copy / block.partition("\n")[0].removeprefix("# ")
        with path.open("a", encoding="utf-8") as file:
            file.write(block)
    union = copy / "backend/nablab/spec/layers/blocks.py"
    code = union.read_text("utf-8").replace("| Flatten", "| Flatten | PRelu")
    union.write_text(code.replace("Dropout, Flatten", "Dropout, Flatten, PRelu"), "utf-8")


def test_a_new_activation_and_layer_train_and_are_exported(tmp_path):
    for folder in ("backend", "tests"):
        shutil.copytree(ROOT / folder, tmp_path / folder, ignore=shutil.ignore_patterns("static"))
    follow_the_manual(tmp_path)
    done = subprocess.run(
        [sys.executable, "-c", TRIAL, *blocks("engine.md", "json")],
        env=os.environ | {"PYTHONPATH": "backend", "NABLAB_CACHE": str(tmp_path / "cache")},
        cwd=tmp_path,
        capture_output=True,
        encoding="utf-8",
        timeout=PATIENCE,
    )
    assert done.returncode == 0, done.stderr
