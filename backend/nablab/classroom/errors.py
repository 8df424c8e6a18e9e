"""Why something can't be done in a classroom."""

from nablab.runs import WrongState


class NotAdmitted(Exception):
    """The message says how to get in."""


class NotFound(Exception):
    """There is no such student, assignment or upload."""


class OverLimit(WrongState):
    """The message names the limit, and says how to get under it."""
