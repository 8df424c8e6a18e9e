"""A run's curves and histograms: on request, or as a stream."""

import asyncio
from contextlib import aclosing, suppress

from fastapi import APIRouter, Response, WebSocket, WebSocketDisconnect

from nablab.runs import UnknownRun
from nablab.runs.history import HistogramList, Metrics
from nablab.runs.stream import Stream
from nablab.server.dependencies import After, Points, RunService, Smoothing, Until
from nablab.server.downloads import streamed

RUN_DELETED = 4404  # a WebSocket close code
_JSON = "application/json"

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
    return streamed(runs.history(id, after, until).metrics_json(points, smoothing), _JSON)


@router.get("/histograms", response_model=HistogramList)
def get_histograms(
    id: str, runs: RunService, after: After = 0, until: Until = None, points: Points = None
) -> Response:
    """Every stored set, or `points` of them evenly spread."""
    return streamed(runs.history(id, after, until).histograms_json(points), _JSON)


@router.websocket("/stream")
async def stream(
    socket: WebSocket,
    id: str,
    runs: RunService,
    after: After = 0,
    points: Points = None,
    smoothing: Smoothing = None,
) -> None:
    source = await runs.stream(id, after, points, smoothing)
    await socket.accept()
    async with asyncio.TaskGroup() as tasks:
        sending = tasks.create_task(_send(source, socket))
        while (await socket.receive())["type"] != "websocket.disconnect":
            pass
        sending.cancel()


async def _send(source: Stream, socket: WebSocket) -> None:
    with suppress(WebSocketDisconnect):
        try:
            async with aclosing(source.messages()) as messages:
                async for message in messages:
                    await socket.send_text(message)
        except UnknownRun:
            await socket.close(RUN_DELETED, "The run was deleted.")
