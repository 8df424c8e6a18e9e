"""Why something can't be done to a run."""

import sqlite3

STORAGE_ERRORS = (sqlite3.OperationalError, OSError)  # what a full or failing disk raises
_UNWRITABLE = "The disk can't be written to"


class UnknownRun(Exception):
    def __init__(self) -> None:
        super().__init__("There is no run with this id. It may have been deleted.")


class WrongState(Exception):
    """The request makes sense, but not now. The message says why."""


def storage_advice(error: Exception) -> str:
    return f"{_UNWRITABLE} ({error}). Free some space, or delete old runs."


def blames_disk(message: str | None) -> bool:
    return message is not None and message.startswith(_UNWRITABLE)
