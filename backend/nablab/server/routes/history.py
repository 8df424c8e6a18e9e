"""A run's curves and histograms: on request, or as a stream."""

import asyncio
from collections.abc import Iterator
from contextlib import aclosing, suppress

from fastapi import APIRouter, Response, WebSocket, WebSocketDisconnect
from fastapi.responses import StreamingResponse

from nablab.runs import UnknownRun
from nablab.runs.feed import Feed
from nablab.runs.history import batches
from nablab.runs.messages import HistogramList, Metrics
from nablab.server.dependencies import After, Points, RunService, Smoothing, Until

RUN_DELETED = 4404  # a WebSocket close code

router = APIRouter(prefix="/runs/{id}", tags=["history"])


@router.get("/metrics", response_model=Metrics)
def get_metrics(
    id: str,
    runs: RunService,
    after: After = 0,
    until: Until = None,
    points: Points = None,
    smoothing: Smoothing = None,
) -> Response:
    """Every iteration, unless thinned with `points`."""
    return _streamed(runs.history(id, after, until).metrics_json(points, smoothing))


@router.get("/histograms", response_model=HistogramList)
def get_histograms(
    id: str, runs: RunService, after: After = 0, until: Until = None, points: Points = None
) -> Response:
    """Every stored set, or `points` of them evenly spread."""
    return _streamed(runs.history(id, after, until).histograms_json(points))


@router.websocket("/stream")
async def stream(
    socket: WebSocket,
    id: str,
    runs: RunService,
    after: After = 0,
    points: Points = None,
    smoothing: Smoothing = None,
) -> None:
    feed = await runs.feed(id, after, points, smoothing)
    await socket.accept()
    async with asyncio.TaskGroup() as tasks:
        sending = tasks.create_task(_send(feed, socket))
        while (await socket.receive())["type"] != "websocket.disconnect":
            pass
        sending.cancel()


async def _send(feed: Feed, socket: WebSocket) -> None:
    with suppress(WebSocketDisconnect):
        try:
            async with aclosing(feed.messages()) as messages:
                async for message in messages:
                    await socket.send_text(message)
        except UnknownRun:
            await socket.close(RUN_DELETED, "The run was deleted.")


def _streamed(parts: Iterator[bytes]) -> Response:
    return StreamingResponse(map(b"".join, batches(parts)), media_type="application/json")
