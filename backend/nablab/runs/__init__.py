"""Many runs at once: they take turns on worker threads, and every step goes to SQLite."""

from nablab.runs.manager import Runs
from nablab.runs.state import Run, UnknownRun, WrongState

__all__ = ["Run", "Runs", "UnknownRun", "WrongState"]
