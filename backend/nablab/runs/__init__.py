"""Many runs at once: they take turns on worker threads, and every step goes to SQLite."""

from nablab.runs.failures import UnknownRun, WrongState
from nablab.runs.manager import Runs
from nablab.runs.state import Run

__all__ = ["Run", "Runs", "UnknownRun", "WrongState"]
