import os
import shutil
import subprocess
import sys
from pathlib import Path

from tests.browser.playground import FRONTEND


def test_the_generated_types_are_current():
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    checked = subprocess.run(
        [shutil.which("node", path=path), "scripts/types.js", "--check"],
        cwd=FRONTEND,
        env=os.environ | {"PYTHON": sys.executable},
        capture_output=True,
        encoding="utf-8",
    )
    assert checked.returncode == 0, checked.stderr
