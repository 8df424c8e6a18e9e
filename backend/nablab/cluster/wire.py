"""What the server and its workers agree on. They talk over Dask's own TLS connections."""

import asyncio
import hashlib
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

from distributed.comm.core import Comm, FatalCommClosedError, connect
from distributed.security import Security

from nablab.training.events import Ending

# Two operations are added to Dask's workers. Each keeps its connection for itself.
BEAT = "nablab_beat"  # the worker says its version, and again every so often
HOST = "nablab_host"  # the worker keeps one trainer, and answers calls, until the connection closes

BEAT_SECONDS = 1.0
SILENCE = 10.0  # seconds, after which the other side counts as gone

# FairShare of a worker's memory: for trainers, and for data that is kept between runs.
TRAINER_SHARE, DATA_SHARE = 0.6, 0.2


class Answer(NamedTuple):
    value: Any
    error: Exception | None
    step: int
    ending: Ending | None
    seconds: float
    processor_seconds: float


@cache
def edition() -> str:
    """The version, and a digest of the code that decides a run's bits and these messages."""
    package, digest = Path(__file__).parents[1], hashlib.sha256()
    for part in ("engine", "spec", "layers", "tasks", "training", "plugins", "cluster"):
        for path in sorted((package / part).rglob("*.py"), key=Path.as_posix):
            digest.update(path.read_text("utf-8").encode())
    return f"{version('nablab')} ({digest.hexdigest()[:8]})"


async def dial(address: str, security: Security) -> Comm:
    """Raises OSError."""
    async with asyncio.timeout(SILENCE):  # Dask's own limit leaves out its handshake
        comm: Comm = await connect(address, SILENCE / 2, **security.get_connection_args("client"))
    return comm


def trouble_with(scheduler: str, error: OSError) -> str:
    if isinstance(error, FatalCommClosedError):
        return (
            f"The scheduler at {scheduler} has other certificates. Every machine needs a copy of"
            " the same ones."
        )
    return f"The scheduler at {scheduler} doesn't answer."
