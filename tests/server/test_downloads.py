import asyncio
from contextlib import closing

import httpx
import pytest

from nablab.runs import Runs
from nablab.server.app import create_app
from nablab.server.authentication import Access
from tests.runs.test_manager import halted, start
from tests.specs import small


@pytest.mark.parametrize("path", ["metrics", "metrics?points=10", "export/csv"])
def test_a_run_deleted_just_as_its_curves_are_read_gets_404(tmp_path, monkeypatch, path):
    async def get(runs, run_id):
        transport = httpx.ASGITransport(create_app(runs, Access("t")))
        async with httpx.AsyncClient(transport=transport, base_url="http://localhost") as client:
            headers = {"Authorization": "Bearer t"}
            return await client.get(f"/api/runs/{run_id}/{path}", headers=headers)

    with closing(Runs(tmp_path)) as runs:
        run_id, read = halted(runs, start(runs, small())).id, runs.store.metrics

        def delete_then_read(*arguments):
            runs.delete(run_id)
            return read(*arguments)

        monkeypatch.setattr(runs.store, "metrics", delete_then_read)
        assert asyncio.run(get(runs, run_id)).status_code == 404
