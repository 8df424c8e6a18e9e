"""Telling a run that is unlucky with its workers from one that brings them down."""

from nablab.runs.drivers import WorkerLost, WorkerUnreachable

_MOST_IN_A_ROW = 3
_FRESH_START = 1.0  # seconds of training between two losses, after which they aren't in a row


class Losses:
    def __init__(self) -> None:
        self._in_a_row = 0
        self._latest = 0.0

    def clear(self) -> None:
        self._in_a_row = 0

    def note(self, error: WorkerLost, seconds: float) -> None:
        """Of a run that has trained for so long. Raises WorkerLost if it should try no more."""
        if isinstance(error, WorkerUnreachable):
            return
        if seconds - self._latest > _FRESH_START:
            self.clear()
        self._in_a_row, self._latest = self._in_a_row + 1, seconds
        if self._in_a_row >= _MOST_IN_A_ROW:
            raise WorkerLost(
                f"{_MOST_IN_A_ROW} workers in a row were lost while they had this run. It may take"
                " more memory than they have. Resume it to try again, or use a smaller net."
            )
