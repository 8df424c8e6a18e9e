"""`kill -9` at random moments, again and again on one home folder.

python -m tests.faults.kills [COUNT] [SEED]
"""

import os
import random
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil

from tests.faults.checks import (
    advance,
    assert_intact,
    assert_no_orphans,
    every_run,
    outcome,
    undisturbed,
)
from tests.faults.users import FILLER, TASKS, Ledger, User, spec_of
from tests.servers import ENDED, NABLAB, Server, eventually
from tests.specs import Spec

STARTING_EVERY = 5  # every fifth kill, and the first, meets a server that is opening its home


class Trial:
    """`twin` is a server that is left in peace. It says what each run should have computed."""

    def __init__(self, home: Path, twin: Server, seed: int) -> None:
        self.ledger = Ledger()
        self.proven: dict[str, Spec] = {}  # finished runs, with their outcomes
        self.interrupted: set[str] = set()
        self._home, self._twin, self._rng = home, twin, random.Random(seed)

    def run(self, kills: int) -> None:
        for number in range(kills):
            if number % STARTING_EVERY == 0:
                self._kill_while_starting()
            else:
                self._kill_while_busy()
            assert_intact(self._home)
            print(f"Kill {number + 1}: {len(self.proven)} runs proven so far", flush=True)
        with Server(self._home) as server:
            self._audit(server, share=1)

    def _kill_while_starting(self) -> None:
        command = [*NABLAB, "serve", "--port", "0", "--no-browser"]
        environment = os.environ | {"NABLAB_HOME": str(self._home)}
        with psutil.Popen(command, env=environment, stdout=subprocess.DEVNULL) as process:
            try:
                eventually(lambda: any("server.lock" in file.path for file in process.open_files()))
                time.sleep(10 ** self._rng.uniform(-3, -0.5))
            finally:
                process.kill()

    def _kill_while_busy(self) -> None:
        with ThreadPoolExecutor(len(TASKS)) as pool, Server(self._home) as server:
            self._audit(server, share=0.7)
            server.call("DELETE", f"runs/{server.train(spec_of(0) | {'training': {}})['id']}")
            known = len(self.ledger.runs)
            users = [
                pool.submit(User(server, self.ledger, self._rng.getrandbits(32)).repeat, task)
                for task in TASKS
            ]
            eventually(lambda: len(self.ledger.runs) > known)  # or there is nothing to lose
            time.sleep(self._rng.uniform(0.05, 2))
            server.kill()
            for user in users:
                user.result()
            assert server.output.strip().endswith(server.link), server.output

    def _audit(self, server: Server, share: float) -> None:
        """`share` of the unfinished runs are taken to their ends. The rest meet the next kill."""
        assert_no_orphans(server)
        self._assert_nothing_lost(server)
        for run in every_run(server):
            if run["name"].startswith(FILLER):  # a fork has more to its name
                assert len(server.metrics(run["id"])["cost"]) == run["step"]
                server.call("DELETE", f"runs/{run['id']}")
            elif run["id"] not in self.proven:
                self._follow_up(server, run, to_the_end=self._rng.random() < share)
        again = self._rng.sample(sorted(self.proven), min(len(self.proven), 5))
        for run_id in self.proven if share == 1 else again:
            assert outcome(server, run_id) == self.proven[run_id]

    def _assert_nothing_lost(self, server: Server) -> None:
        for run_id, told in self.ledger.runs.items():
            run = server.run(run_id)
            assert run["step"] >= told["step"]
            assert run["changes"][: len(told["changes"])] == told["changes"]
        for run_id, costs in self.ledger.costs.items():
            assert server.metrics(run_id, until=len(costs))["cost"] == costs
        for path in self.ledger.kept:
            server.call("GET", path)
        for path in self.ledger.deleted:
            assert server.http.get(f"/api/{path}").status_code == 404

    def _follow_up(self, server: Server, run: Spec, to_the_end: bool) -> None:
        run_id = run["id"]
        if run["status"] not in ENDED:
            self.interrupted.add(run_id)
        if run["sweep"]:  # it goes on by itself
            run = server.wait(run_id)
        elif run["status"] == "paused" and to_the_end:
            run = advance(server, run_id)
        elif run["status"] == "paused":
            server.call("POST", f"runs/{run_id}/resume")
            return
        assert run["status"] in ("finished", "diverged"), run
        first = run["spec"] if run["sweep"] else spec_of(run["spec"]["seed"])
        self.proven[run_id] = undisturbed(self._twin, first, run["changes"])
        assert outcome(server, run_id) == self.proven[run_id], run


def main(kills: int = 50, seed: int = 0) -> None:
    with tempfile.TemporaryDirectory() as folder, Server(Path(folder, "twin")) as twin:
        trial = Trial(Path(folder, "home"), twin, seed)
        trial.run(kills)
    print(f"{kills} kills cut off these requests: {dict(trial.ledger.cut_off)}")
    print(f"{len(trial.proven)} runs have their twins' bits, {len(trial.interrupted)} after a kill")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
