"""Leaving while other threads are busy."""

import os
import sys
from typing import NoReturn


def exit_now(code: int) -> NoReturn:
    """Skip Python's own shutdown, which is not safe while a thread compiles or runs a kernel."""
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(code)
