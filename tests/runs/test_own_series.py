"""A task's own series, from the trainer to the stream, the metrics and the CSV."""

import asyncio
import csv
import json
from contextlib import aclosing
from dataclasses import replace

import numpy as np
import pytest

from nablab.export.csv_files import metrics_csv
from nablab.runs.history import Metrics
from nablab.training import Trainer
from tests.runs.test_manager import halted, open_runs, start, step  # noqa: F401 (a fixture)
from tests.servers import PATIENCE, column
from tests.specs import small


@pytest.fixture(autouse=True)
def own_series(monkeypatch):
    """Under Adam a series named "step" is minus the step. Under SGD there is "twice" instead."""
    advance = Trainer.advance

    def with_own(trainer, *given):
        progress = advance(trainer, *given)
        steps = progress.first_step + np.arange(len(progress.cost), dtype=np.float32)
        adam = trainer.spec.optimizer.type == "adam"
        own = {"step": -steps} if adam else {"twice": 2 * progress.cost}
        scored = [v.model_copy(update={"series": {"gap": v.step}}) for v in progress.validations]
        return replace(progress, series=progress.series | own, validations=scored)

    monkeypatch.setattr(Trainer, "advance", with_own)


def metrics(runs, run_id, points=None, smoothing=None):
    found = json.loads(b"".join(runs.history(run_id).metrics_json(points, smoothing)))
    assert Metrics.model_validate(found).model_dump(exclude_unset=True) == found
    return found


def test_they_are_streamed_live_stored_and_exported(open_runs):  # noqa: F811
    runs = open_runs()
    run_id = start(runs, small(pace=500), paused=True)

    async def follow():
        messages = []
        async with aclosing((await runs.stream(run_id, smoothing=0.5)).messages()) as stream:
            async for text in stream:
                messages.append(json.loads(text))
                if len(messages) == 1:
                    runs.resume(run_id)
                if messages[-1].get("status") == "finished":
                    break
        return messages

    messages = asyncio.run(asyncio.wait_for(follow(), PATIENCE))
    runs.close()
    runs = open_runs()
    whole = metrics(runs, run_id, smoothing=0.5)
    assert whole["series"] == {"step": [-at for at in range(1, 51)]}
    assert whole["smooth_series"]["step"][-1] == pytest.approx(-49)
    assert whole["validation"]["series"] == {"gap": whole["validation"]["step"]}
    for kind, group, name, stored in [
        ("metrics", "series", "step", whole),
        ("metrics", "smooth_series", "step", whole),
        ("validation", "series", "gap", whole["validation"]),
    ]:
        flat = [{"type": kind, name: one[group][name]} for one in messages if one["type"] == kind]
        assert column(flat, kind, name) == pytest.approx(stored[group][name])

    thin = metrics(runs, run_id, points=10)
    assert thin["series"]["step"] == [-at for at in thin["step"]]
    header, *rows = csv.reader(b"".join(metrics_csv(runs.history(run_id))).decode().splitlines())
    assert header[5:] == ["validation_cost", "validation_accuracy", "validation_gap", "step"]
    assert (rows[0][-2:], rows[-1][-2:]) == (["", "-1.0"], ["50.0", "-50.0"])


def test_a_fork_keeps_its_parents_and_may_have_others(open_runs):  # noqa: F811
    runs = open_runs()
    parent = halted(runs, start(runs, small())).id
    fork = runs.fork(parent, 23, {"optimizer": {"type": "sgd"}}, paused=True)
    assert fork.validation.series["gap"] > 0
    assert step(runs, fork.id, 7).series == ["step", "twice"]
    found = metrics(runs, fork.id)
    assert found["series"]["step"] == [*range(-1, -24, -1), *[None] * 7]
    assert found["series"]["twice"][:23] == [None] * 23
    assert found["series"]["twice"][23:] == pytest.approx([2 * x for x in found["cost"][23:]])
