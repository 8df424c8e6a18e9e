import threading
import time
from types import SimpleNamespace

import pytest

from nablab.runs.drivers import HERE, Place
from nablab.runs.scheduler import Scheduler
from tests.servers import eventually


class Endless:
    def __init__(self, sweep, place=HERE, brief=False):
        self.place, self.brief, self.light = place, brief, False
        self.run = SimpleNamespace(status="running", sweep=sweep, owner=None)
        self.due = 0.0
        self.turns = 0


def test_a_sweep_of_very_long_steps_leaves_a_worker_for_other_runs():
    over = threading.Event()

    def take_turn(job, grant):
        job.turns += 1
        job.due += 1e-9
        if job.run.sweep:
            over.wait()

    scheduler = Scheduler(take_turn)
    workers = HERE.turns
    own, swept = Endless(None), [Endless("sweep") for _ in range(2 * workers)]
    try:
        for job in [own, *swept]:
            with scheduler.hold(job):
                pass
        eventually(lambda: sum(job.turns for job in swept) >= workers - 1)
        before = own.turns
        eventually(lambda: own.turns > before + 100)
        assert sum(job.turns for job in swept) == workers - 1
    finally:
        scheduler.close()
        over.set()


def test_each_place_takes_as_many_turns_at_once_as_it_has_room_for():
    over, large, small = threading.Event(), Place(5), Place(1)

    def take_turn(job, grant):
        job.turns += 1
        over.wait()

    def turns():
        return [sum(job.turns for job in jobs if job.place is place) for place in (large, small)]

    scheduler = Scheduler(take_turn)
    jobs = [Endless(None, place) for place in (small, large) for _ in range(8)]
    try:
        scheduler.resize(20)
        for job in jobs:
            with scheduler.hold(job):
                pass
        assert eventually(turns, lambda counts: counts[0] >= 5 and counts[1] >= 2) == [5, 2]
    finally:
        scheduler.close()
        over.set()


def test_a_paced_run_wakes_for_its_turns_while_long_steps_fill_every_core():
    over = threading.Event()

    def take_turn(job, grant):
        job.turns += 1
        job.due = time.perf_counter() + 0.001
        if not job.brief:
            over.wait()

    scheduler, paced = Scheduler(take_turn), Endless(None, brief=True)
    try:
        for job in [*(Endless(None) for _ in range(2 * HERE.turns)), paced]:
            with scheduler.hold(job):
                pass
        eventually(lambda: paced.turns > 20)
    finally:
        scheduler.close()
        over.set()


@pytest.mark.parametrize("rival", ["a request", "another run"])
def test_a_turn_goes_on_until_someone_waits(rival):
    place, answers = Place(1), []

    def take_turn(job, grant):
        job.turns += 1
        answers.append(grant.must_yield())
        eventually(grant.must_yield)
        job.run.status = "paused"

    scheduler, jobs = Scheduler(take_turn), [Endless(None, place) for _ in range(3)]
    try:
        for count, job in enumerate(jobs[:2], 1):
            with scheduler.hold(job):
                pass
            eventually(lambda: len(answers), count.__eq__)
        assert answers == [False, False]
        with scheduler.hold(jobs[0 if rival == "a request" else 2]):
            pass
        eventually(lambda: "paused" in [job.run.status for job in jobs])
    finally:
        for job in jobs:
            with scheduler.hold(job):
                job.run.status = "paused"
        scheduler.close()
