"""Training on Dask workers. Only `commands` and `errors` load without the `cluster` extra."""


class ClusterError(Exception):
    """Why a part of a cluster can't start. The message says what to do about it."""
