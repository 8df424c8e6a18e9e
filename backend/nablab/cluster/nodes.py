"""The scheduler and the worker: Dask's own, with TLS required and no HTTP port."""

import asyncio
import logging
import sys
from typing import Any

import dask.config
import distributed
from distributed.comm.core import FatalCommClosedError
from distributed.security import Security

from nablab.cluster import ClusterError, wire

_log = logging.getLogger(__name__)
dask.config.set({"distributed.worker.profile.enabled": False})  # it samples for the dashboard


class _WithoutHttp:
    """Dask has no setting for this. Its HTTP port would show logs and metrics to anyone."""

    def start_http_server(self, *_: Any, **__: Any) -> None:
        pass


class _Scheduler(_WithoutHttp, distributed.Scheduler):
    pass


class _Worker(_WithoutHttp, distributed.Worker):
    pass


async def schedule(address: str, security: Security) -> None:
    try:
        scheduler = await _Scheduler(host=address, security=security, dashboard=False)
    except (OSError, RuntimeError) as error:
        raise ClusterError(f"Can't listen on {address}: {error.__cause__ or error}.") from None
    _log.info("The scheduler is listening at %s", scheduler.listen_address)
    await scheduler.finished()


async def work(
    address: str,
    security: Security,
    threads: int | None,
    memory: int | None,
    host: str | None,
    port: int,
) -> None:
    """For ever: if the scheduler goes, wait for it and join again."""
    from nablab.cluster.transfer import ArrayCache
    from nablab.cluster.worker import Host  # the scheduler needn't load the engine
    from nablab.runs.drivers import HERE
    from nablab.runs.warmup import Warmup

    wire.edition()  # of the code that was loaded, whatever is installed later
    sys.setswitchinterval(0.0005)  # compiling is mostly Python, and mustn't hold up other runs
    warmup = Warmup()
    warmup.start()
    while True:
        facing = await _await_scheduler(address, security)
        worker = _Worker(
            address,
            security=security,
            nthreads=threads or HERE.cores,
            memory_limit=memory or "auto",
            host=host or facing,  # left to itself, Dask listens on every address
            port=port,
        )
        limit = worker.memory_manager.memory_limit or 0
        keeper = Host(ArrayCache(int(limit * wire.DATA_SHARE)), warmup)
        worker.handlers |= {wire.BEAT: keeper.beat, wire.HOST: keeper.host}
        try:
            await worker
        except (OSError, RuntimeError) as error:
            raise ClusterError(f"The worker can't start: {error.__cause__ or error}.") from None
        _log.info("Joined %s as %s", address, worker.address)
        await worker.finished()  # type: ignore[no-untyped-call]


async def _await_scheduler(address: str, security: Security) -> str:
    """Returns this machine's address on the way there."""
    told = False
    while True:
        try:
            comm = await wire.dial(address, security)
        except FatalCommClosedError as error:
            raise ClusterError(wire.trouble_with(address, error)) from None
        except OSError as error:
            if not told:
                _log.warning("%s Waiting for it.", wire.trouble_with(address, error))
            told = True
            await asyncio.sleep(wire.BEAT_SECONDS)
        else:
            facing: str = comm.local_address.rpartition(":")[0]
            await comm.close()
            return facing
