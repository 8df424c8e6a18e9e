"""What becomes of a run whose trainer has failed, and what its user is told."""

import logging

from nablab.data import DataUnavailable
from nablab.runs.drivers import WorkerLost
from nablab.runs.errors import STORAGE_ERRORS, storage_advice
from nablab.runs.records import Run, Status

_log = logging.getLogger(__name__)
_NO_MEMORY = "The computer is out of memory. Free some and resume, or try a smaller net."


def broken_off(run: Run, error: Exception) -> Run:
    status, message = _verdict(run, error)
    return run.model_copy(update={"status": status, "message": message})


def _verdict(run: Run, error: Exception) -> tuple[Status, str]:
    if isinstance(error, DataUnavailable):
        return "paused" if run.step else "failed", str(error)  # what is trained can go on later
    if isinstance(error, STORAGE_ERRORS):
        return "paused", f"{storage_advice(error)} Then resume the run."
    if isinstance(error, WorkerLost):
        return "paused", str(error)
    if isinstance(error, MemoryError):
        return "paused", _NO_MEMORY
    _log.error("Run %s failed", run.id, exc_info=error)
    return "failed", f"This is a fault in nablab, not in your net: {error!r}"
