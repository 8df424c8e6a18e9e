"""The pages under docs/, for the tests that run their examples."""

import os
import re
import subprocess
import sys
from pathlib import Path

from tests.servers import PATIENCE

ROOT = Path(__file__).parents[1]


def text(page):
    return (ROOT / "docs" / page).read_text("utf-8")


def blocks(page, language):
    return blocks_in(text(page), language)


def blocks_in(markdown, language):
    return re.findall(rf"```{language}\n(.*?)```", markdown, re.DOTALL)


def run_beside(server, interpreter, code, folder):
    """What the code prints, for a user whose server this is."""
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    done = subprocess.run(
        [*interpreter, code.replace("127.0.0.1:8000", f"127.0.0.1:{server.port}")],
        env=os.environ | {"NABLAB_HOME": str(server.home), "PATH": path, "no_proxy": "127.0.0.1"},
        cwd=folder,
        capture_output=True,
        encoding="utf-8",
        timeout=PATIENCE,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout
