"""Why a part of a cluster can't start."""


class ClusterError(Exception):
    """The message says what to do about it."""
