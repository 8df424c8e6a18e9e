"""What can go wrong with data, in words that a student can act on."""

from nablab.spec.errors import Location


class InputError(ValueError):
    """An input to predict on is malformed. `loc` leads to it from the list of inputs."""

    def __init__(self, loc: Location, msg: str) -> None:
        super().__init__(msg)
        self.loc = loc
        self.msg = msg


class DataUnavailable(Exception):
    """A data set can't be downloaded or read. The message says what to do about it."""


class Unreadable(ValueError):
    """A user's file can't be used. The message names the place in it, and what to change."""
