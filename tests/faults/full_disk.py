"""A real disk that fills up, under runs, a sweep and requests.

python -m tests.faults.full_disk [ROUNDS]

It mounts a small tmpfs in a namespace of its own, which needs Linux but no privileges.
"""

import random
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

from tests.classes import ClassServer
from tests.data.own.files import flowers
from tests.faults.checks import (
    advance,
    assert_intact,
    assert_no_orphans,
    every_run,
    outcome,
    undisturbed,
)
from tests.faults.fixtures import upload_table
from tests.servers import Server, eventually
from tests.specs import ENDLESS, PLODDING, small, stateful

NAMESPACE = ["unshare", "--map-root-user", "--mount"]
_MOUNT = 'mount -t tmpfs -o size=96m tmpfs "$0" && exec "$@"'


def with_small_disk(folder: Path, *command: str) -> list[str]:
    """A command line on which `command`, and nobody else, finds a small disk at `folder`."""
    return [*NAMESPACE, "sh", "-c", _MOUNT, str(folder), *command]


def fill(disk: Path) -> None:
    """To the last byte, as another program would."""
    with suppress(OSError), (disk / "junk").open("ab", buffering=0) as junk:
        while True:
            junk.write(bytes(1 << 20))


def trial(disk: Path, twin: Server, seed: int) -> None:
    rng, home = random.Random(seed), disk / "home"
    kind = Server if seed % 2 else ClassServer
    with kind(home) as server:
        finished = server.train(stateful(5))["id"]
        before, table = outcome(server, finished), upload_table(server)
        if isinstance(server, ClassServer):
            student = server.join("Ada")
            server.call("PUT", "classroom/assignment", {"spec": small(), "free": ["seed", "data"]})
            student.train(small())
            student.start(small(ENDLESS, pace=1))
            student.call("POST", "sweeps", {"spec": PLODDING, "vary": {}})
        doomed = [server.start(small(ENDLESS), paused=True) for _ in range(3)]
        advance(server, doomed[0], rng.randint(200_000, 500_000))
        live = [server.start(stateful(3_000, seed=seed + n, pace=200)) for n in range(3)]
        server.wait(live[-1], lambda run: run["step"])
        design = {"spec": stateful(15_000), "vary": {"regularization.l2": [0, 1]}, "seeds": 2}
        sweep = f"sweeps/{server.call('POST', 'sweeps', design)['id']}"
        fill(disk)
        _assert_paused(server, disk, live, sweep)
        if isinstance(server, ClassServer):
            _manage_class(server, disk)
        _assert_refusals(server, disk, doomed[0])
        assert outcome(server, finished) == before
        _delete(server, disk, doomed[1])
        assert "Traceback" not in server.output, server.output
        if seed % 4 < 2:  # otherwise it is killed, and leaves its log behind
            assert server.interrupt() == 0
    assert_intact(home)

    fill(disk)
    with kind(home) as server:
        assert outcome(server, finished) == before
        assert all("disk" in server.run(run_id)["message"] for run_id in live)
        _delete(server, disk, doomed[2])
        _delete(server, disk, doomed[0])
        (disk / "junk").unlink()
        for run_id in live:
            advance(server, run_id)
        ended = eventually(lambda: server.call("GET", sweep), lambda it: it["status"] != "running")
        assert ended["status"] == "finished", ended["message"]
        for run in every_run(server):
            assert outcome(server, run["id"]) == undisturbed(twin, run["spec"], [])
        assert_no_orphans(server)
        assert "Traceback" not in server.output, server.output
        for path in [f"datasets/{table}", sweep, *(f"runs/{run_id}" for run_id in live)]:
            fill(disk)
            server.call("DELETE", path)
    assert_intact(home)
    (disk / "junk").unlink()


def _assert_paused(server: Server, disk: Path, run_ids: list[str], sweep: str) -> None:
    def all_paused() -> bool:
        fill(disk)
        paused = all(server.run(run_id)["status"] == "paused" for run_id in run_ids)
        return paused and "Free some space" in (server.call("GET", sweep)["message"] or "")

    eventually(all_paused)
    for run in map(server.run, run_ids):
        assert "Free some space" in run["message"], run["message"]
        assert len(server.metrics(run["id"])["cost"]) == run["step"]


def _manage_class(teacher: ClassServer, disk: Path) -> None:
    [student] = teacher.call("GET", "classroom")["students"]
    fill(disk)
    teacher.call("DELETE", "classroom/assignment")
    assert teacher.call("GET", "classroom/results")["results"][0]["best"]
    for request in (
        ("POST", "classroom/code"),
        ("PATCH", "classroom", {"open": False}),
        ("PUT", "classroom/assignment", {"spec": small()}),
        ("DELETE", "classroom/assignment"),
        ("DELETE", f"classroom/students/{student['id']}"),
    ):
        fill(disk)
        teacher.call(*request)
    fill(disk)
    teacher.call("DELETE", f"classroom/students/{student['id']}", erase=True)


def _assert_refusals(server: Server, disk: Path, long_run: str) -> None:
    """Each needs more than the little room that may be left inside the database's files."""
    many = {"spec": small(), "vary": {"regularization.l2": list(range(40))}, "seeds": 20}
    for path, request in {
        "datasets": {"files": {"file": ("flowers.csv", flowers(20_000))}},
        f"runs/{long_run}/fork": {"json": {"step": 200_000}},
        "sweeps": {"json": many},
    }.items():
        fill(disk)
        reply = server.http.post(f"/api/{path}", **request)
        assert (reply.status_code, "Free some space" in reply.text) == (507, True), path
    assert_no_orphans(server)


def _delete(server: Server, disk: Path, run_id: str) -> None:
    fill(disk)
    server.call("DELETE", f"runs/{run_id}")
    assert server.http.get(f"/api/runs/{run_id}").status_code == 404


def main(rounds: str = "10", disk: str = "") -> None:
    with tempfile.TemporaryDirectory() as folder:
        if not disk:
            again = [sys.executable, "-m", "tests.faults.full_disk", rounds, folder]
            sys.exit(subprocess.call(with_small_disk(Path(folder), *again)))
        with Server(folder) as twin:
            for seed in range(int(rounds)):
                with tempfile.TemporaryDirectory(dir=disk) as part:
                    trial(Path(part), twin, seed)
                print(f"Round {seed + 1}: nothing damaged", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
