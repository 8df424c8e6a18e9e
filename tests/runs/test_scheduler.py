import threading
from types import SimpleNamespace

from nablab.runs.places import HERE, Place
from nablab.runs.scheduler import Scheduler
from tests.servers import eventually


class Endless:
    def __init__(self, sweep, place=HERE):
        self.place = place
        self.run = SimpleNamespace(status="running", sweep=sweep)
        self.due = 0.0
        self.turns = 0


def test_a_sweep_of_very_long_steps_leaves_a_worker_for_other_runs():
    over = threading.Event()

    def take_turn(job, threads):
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

    def take_turn(job, threads):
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
