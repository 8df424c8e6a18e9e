"""What a viewer gets from memory must be what the store holds."""

import asyncio
from contextlib import aclosing, closing

import orjson
import pytest

from nablab.runs import Runs, history
from tests.runs.test_manager import curves, start
from tests.servers import column
from tests.specs import stateful


@pytest.mark.parametrize("most_saves", [0, 2, 8])
def test_a_viewer_gets_the_same_whether_or_not_it_keeps_up(tmp_path, monkeypatch, most_saves):
    monkeypatch.setattr(history, "_MOST_SAVES", most_saves)

    async def subscription():
        messages = []
        async with aclosing((await runs.stream(run_id, smoothing=0.9)).messages()) as stream:
            messages.append(orjson.loads(await anext(stream)))
            for bursts in (1, 1, 4, 1, 2):
                for _ in range(bursts):
                    await asyncio.to_thread(runs.step, run_id, 7)
                    run = await runs.halted(run_id)
                while (messages[-1].get("status"), messages[-1]["step"]) != ("paused", run.step):
                    messages.append(orjson.loads(await anext(stream)))
        return messages

    with closing(Runs(tmp_path)) as runs:
        run_id = start(runs, stateful(20), paused=True)
        reads, read = [], runs.store.metrics
        monkeypatch.setattr(runs.store, "metrics", lambda *span: reads.append(span) or read(*span))
        messages = asyncio.run(subscription())
        if most_saves == 8:
            assert all(after >= 14 for _, after, _ in reads)  # only after four bursts, if at all
        stored = orjson.loads(curves(runs, run_id))
        histograms = orjson.loads(b"".join(runs.history(run_id).histograms_json(None)))
    assert column(messages, "metrics", "step") == list(range(1, 64))
    assert column(messages, "metrics", "cost") == stored["cost"]
    assert column(messages, "validation", "cost") == stored["validation"]["cost"]
    sent = [message for message in messages if message["type"] == "histograms"]
    assert sent == [{"type": "histograms", **each} for each in histograms["histograms"]]
