"""The policy, played out on a clock that the test moves."""

import math
from collections import Counter
from types import SimpleNamespace

import pytest

from nablab.runs.drivers import Place
from nablab.runs.scheduler import FairShare

TWO_CORES, SECONDS = Place(2), 100


class Runner:
    """A run whose turns take so long. With `every`, it is paced."""

    def __init__(
        self, owner, turn=0.02, every=None, sweep=None, place=TWO_CORES, start=0.0, light=False
    ):
        self.run = SimpleNamespace(status="running", owner=owner, sweep=sweep)
        self.place, self.turn, self.every, self.due = place, turn, every, start
        self.brief = bool(every) and turn < 0.01
        self.light = light
        self.seconds = self.longest_wait = 0.0
        self.threads = None


def play(*runners):
    """Returns how many cores each person had, on average."""
    shares, now, under_way = FairShare(), 0.0, {}
    for runner in runners:
        shares.enter(runner)
    while now < SECONDS:
        while runner := shares.begin(now):
            under_way[runner], runner.threads = now, shares.threads(runner)
            runner.longest_wait = max(runner.longest_wait, now - runner.due)
        ends = {runner: began + runner.turn for runner, began in under_way.items()}
        now = min(shares.next_due(now), *ends.values(), math.inf)
        for runner in [runner for runner, end in ends.items() if end <= now]:
            del under_way[runner]
            shares.end(runner, now)
            runner.seconds += runner.turn
            runner.due = runner.due + runner.every if runner.every else now
            shares.enter(runner)
    cores = Counter()
    for runner in runners:
        cores[runner.run.owner] += runner.seconds / SECONDS
    return dict(cores)


@pytest.mark.parametrize(
    "greedy", [{}, {"turn": 0.3}, {"sweep": "s"}], ids=["flat out", "long steps", "a sweep"]
)
def test_four_runs_get_no_more_than_one(greedy):
    four = [Runner("ann", **greedy) for _ in range(4)]
    cores = play(*four, Runner("bo"), Runner("cy"), Runner(None))
    assert cores == pytest.approx(dict.fromkeys(["ann", "bo", "cy", None], 0.5), rel=0.1)
    assert [run.seconds for run in four] == pytest.approx([four[0].seconds] * 4, rel=0.1)


def test_very_long_steps_never_take_both_cores_from_someone_else():
    other = Runner("bo")
    play(other, *(Runner("ann", turn=5) for _ in range(4)))
    assert other.longest_wait == 0


def test_paced_runs_keep_their_pace_while_long_steps_fill_every_core():
    paced = [Runner(f"student {n}", turn=0.002, every=0.5, start=n / 100) for n in range(50)]
    cores = play(*(Runner(name, turn=3) for name in ("ann", "ann", "bo", "cy")), *paced)
    assert max(run.longest_wait for run in paced) < 0.01
    assert cores["ann"] + cores["bo"] + cores["cy"] > 1.9


def test_a_costly_paced_run_goes_ahead_of_those_who_take_more():
    paced = Runner("bo", turn=0.015, every=0.2)
    play(paced, *(Runner(f"student {n}") for n in range(10)))
    assert paced.seconds == pytest.approx(0.015 / 0.2 * SECONDS, rel=0.01)


@pytest.mark.parametrize("sweep", [None, "s"])
def test_what_others_leave_is_used(sweep):
    cores = play(*(Runner("ann", sweep=sweep) for _ in range(4)), Runner("bo", 0.001, every=0.1))
    assert cores["ann"] == pytest.approx(2, rel=0.01)


def test_time_used_while_nobody_else_wanted_it_is_soon_forgotten():
    early = [Runner("ann") for _ in range(2)]
    cores = play(*early, *(Runner(name, start=SECONDS / 2) for name in ("bo", "cy", "di")))
    assert cores["ann"] == pytest.approx((2 + 0.5) / 2, rel=0.03)


def test_each_worker_is_shared_fairly():
    workers = Place(2), Place(4)
    counts = {"ann": 8, "bo": 2}
    runners = [
        Runner(who, place=at) for at in workers for who in counts for _ in range(counts[who])
    ]
    assert play(*runners) == pytest.approx({"ann": 3, "bo": 3}, rel=0.01)


@pytest.mark.parametrize(
    ("flat_out", "paced", "threads"), [(1, 0, 8), (2, 0, 4), (9, 0, 1), (1, 2, 8), (1, 30, 7)]
)
def test_cores_are_divided_among_the_runs_that_can_use_them(flat_out, paced, threads):
    place = Place(8)
    long = [Runner("ann", turn=1, place=place) for _ in range(flat_out)]
    play(*long, *(Runner("bo", turn=0.001, every=1, place=place) for _ in range(paced)))
    assert {run.threads for run in long} == {threads}


def test_light_turns_go_one_at_a_time_unless_one_is_held_up():
    shares = FairShare()
    first, second, third = (Runner(n, 0.001, every=1, start=n / 100, light=True) for n in range(3))
    for runner in (third, first, second):
        shares.enter(runner)
    assert (shares.begin(1), shares.begin(1)) == (first, None)
    shares.end(first, 1.001)
    assert (shares.begin(1.001), shares.begin(1.002)) == (second, None)
    assert shares.next_due(1.002) < 1.05
    assert shares.begin(shares.next_due(1.002)) is third


@pytest.mark.parametrize(("turn", "cores"), [(0.02, 1), (10, 2)])
def test_a_crowd_keeps_a_core_unless_steps_are_very_long(turn, cores):
    crowd = [Runner("class", 0.0005, every=0.5, start=n / 20) for n in range(10)]
    had = play(Runner("ada", turn), Runner("bob", turn), *crowd)
    assert had["ada"] + had["bob"] == pytest.approx(cores, rel=0.15)
    assert had["ada"] == pytest.approx(had["bob"], rel=0.15)
