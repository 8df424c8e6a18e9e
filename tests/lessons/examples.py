"""The manual's own examples, so that they are known to work."""

import re
from pathlib import Path

_PAGE = Path(__file__).parents[2] / "docs/lessons.md"
LESSON, CHALLENGE = re.findall(r"```toml\n(.*?)```", _PAGE.read_text("utf-8"), re.S)
