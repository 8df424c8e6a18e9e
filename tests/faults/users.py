"""Users who keep a server busy until it dies, and who note all that it has told them."""

import functools
import random
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field

import httpx
import orjson
from websockets import WebSocketException

from tests.data.own.files import flowers
from tests.faults.every_part import any_net
from tests.servers import ENDED, Server
from tests.specs import ENDLESS, Spec, small, stateful

FILLER = "filler"  # the name of the long runs, which are there only to be forked and deleted
_TABLE = flowers(5_000)


@functools.cache
def spec_of(seed: int) -> Spec:
    """Every other one has some part that is drawn from the registries."""
    if seed % 2 and (spec := any_net(seed)):
        return spec | {"training": {"steps": 100, "batch_size": 8, "steps_per_second": 100}}
    return stateful(100, seed=seed, pace=1_000)


@dataclass
class Ledger:
    """Only what has been acknowledged. A request that is cut off may take effect or not."""

    runs: dict[str, Spec] = field(default_factory=dict)  # as last told
    costs: dict[str, list[float]] = field(default_factory=dict)  # as streamed
    kept: set[str] = field(default_factory=set)  # paths of sweeps and uploads
    deleted: set[str] = field(default_factory=set)  # paths
    cut_off: Counter[str] = field(default_factory=Counter)  # requests under way at a kill


class User:
    def __init__(self, server: Server, ledger: Ledger, seed: int) -> None:
        self._server, self._ledger, self._rng = server, ledger, random.Random(seed)
        self._seeds = random.Random(seed)  # apart, so that timing doesn't decide which nets come

    def repeat(self, task: Callable[["User"], None]) -> None:
        with suppress(httpx.TransportError, WebSocketException, OSError, EOFError):
            while True:
                task(self)

    def watch(self) -> None:
        run = self._start()
        costs = self._ledger.costs[run["id"]] = []
        with self._server.socket(run["id"]) as socket:
            while (message := orjson.loads(socket.recv())).get("status") not in ENDED:
                costs += message["cost"] if message["type"] == "metrics" else []

    def steer(self) -> None:
        path = f"runs/{self._start()['id']}"
        while run := self._note(self._ask("editing", "PATCH", path, json=self._change())):
            self._rest()
            if self._rng.random() < 0.15:
                fork = {"step": self._rng.randint(0, run["step"]), "changes": self._change()}
                self._note(self._ask("forking", "POST", f"{path}/fork", json=fork))

    def sweep(self) -> None:
        vary = {"optimizer.learning_rate": [0.003, 0.03]}
        design = {"spec": stateful(500, seed=self._seed()), "vary": vary, "seeds": 2}
        path = f"sweeps/{self._ask('sweeping', 'POST', 'sweeps', json=design)['id']}"
        self._keep_or_delete(path, 0.5)
        while self._server.http.get(f"/api/{path}").json().get("status") == "running":
            self._rest()

    def upload(self) -> None:
        entry = self._ask("uploading", "POST", "datasets", files={"file": ("flowers.csv", _TABLE)})
        self._keep_or_delete(f"datasets/{entry['id']}", 0.1)

    def fork_and_delete(self) -> None:
        """A run whose history takes several pieces to copy, and to delete."""
        run_id = self._server.start(small(ENDLESS, name=FILLER), paused=True)
        self._server.call("POST", f"runs/{run_id}/step", {"steps": 150_000})
        fork = self._ask("forking", "POST", f"runs/{run_id}/fork?paused=1", json={"step": 149_000})
        self._delete(f"runs/{run_id}")
        self._delete(f"runs/{fork['id']}")

    def _start(self) -> Spec:
        return self._note(self._ask("starting", "POST", "runs", json=spec_of(self._seed())))

    def _change(self) -> Spec:
        value = self._rng.uniform(0.001, 0.05)
        options = {"optimizer": {"learning_rate": value}}, {"regularization": {"l2": value}}
        return self._rng.choice(options)

    def _keep_or_delete(self, path: str, chance_to_keep: float) -> None:
        if self._rng.random() < chance_to_keep:
            self._ledger.kept.add(path)
        else:
            self._rest()
            self._delete(path)

    def _delete(self, path: str) -> None:
        self._ask("deleting", "DELETE", path)
        self._ledger.deleted.add(path)

    def _ask(self, doing: str, method: str, path: str, **request: object) -> Spec:
        """Empty if the run has ended meanwhile."""
        try:
            reply = self._server.http.request(method, f"/api/{path}", **request)
        except httpx.TransportError as error:
            self._ledger.cut_off[doing] += not isinstance(error, httpx.ConnectError)
            raise
        assert reply.is_success or reply.status_code == 409, (path, reply.text)
        return reply.json() if reply.is_success and reply.content else {}

    def _note(self, run: Spec) -> Spec:
        if run:
            self._ledger.runs[run["id"]] = run
        return run

    def _seed(self) -> int:
        return self._seeds.randrange(10**9)

    def _rest(self) -> None:
        time.sleep(self._rng.uniform(0, 0.08))


TASKS = User.watch, User.steer, User.sweep, User.upload, User.fork_and_delete
