"""Many runs at once: they take turns on worker threads, and every step goes to SQLite."""

from nablab.runs.errors import UnknownRun, WrongState
from nablab.runs.records import Run
from nablab.runs.service import Runs

__all__ = ["Run", "Runs", "UnknownRun", "WrongState"]
