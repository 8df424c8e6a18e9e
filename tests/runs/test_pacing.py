"""On a clock that the test moves."""

import itertools
from types import SimpleNamespace

import pytest

from nablab.runs import pacing
from nablab.runs.pacing import Pacer, TimeBudget


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=1000.0)
    clock.perf_counter = lambda: clock.now
    monkeypatch.setattr(pacing, "time", clock)
    return clock


def turns(clock, step_seconds, pace, seconds, late=0.0, delay=0.0, crowd=0, strain=1):
    pacer, end, sizes = Pacer(), clock.now + seconds, []
    pacer.start()
    pacer.delay, pacer.crowd, pacer.strain = delay, crowd, strain
    while (start := max(clock.now, pacer.next_turn) + late) < end:
        clock.now = start
        sizes.append(pacer.steps(pace))
        busy = sizes[-1] * step_seconds + delay
        clock.now += busy
        pacer.took(sizes[-1], busy, busy - delay, pace)
    return sizes


@pytest.mark.parametrize(("step_seconds", "size"), [(1e-6, 20_000), (1e-3, 20), (0.5, 1)])
def test_turns_start_with_one_step_and_soon_fill_their_time(clock, step_seconds, size):
    sizes = turns(clock, step_seconds, None, 5)
    assert sizes[0] == 1
    assert sizes[4] == pytest.approx(size, abs=1)


@pytest.mark.parametrize("pace", [0.5, 20, 200, 10_000])
def test_a_pace_is_kept_even_if_every_turn_comes_late(clock, pace):
    assert sum(turns(clock, 1e-6, pace, 20, late=0.01)) == pytest.approx(20 * pace, rel=0.01)


@pytest.mark.parametrize("delay", [0.001, 0.05])
def test_turns_on_a_worker_hide_the_round_trip(clock, delay):
    assert sum(turns(clock, 1e-4, None, 60, delay=delay)) > 0.94 * 60 / 1e-4
    assert sum(turns(clock, 1e-6, 200, 60, delay=delay)) == pytest.approx(60 * 200, rel=0.01)


def test_a_run_that_cannot_keep_its_pace_does_not_jump_the_queue(clock):
    pacer = Pacer()
    for _ in range(3):
        clock.now += 0.1
        pacer.took(1, 0.1, 0.1, pace=1000)
        assert (pacer.due, pacer.brief) == (clock.now, False)


@pytest.mark.parametrize("late", [0, 1])
def test_in_a_crowd_a_pace_is_kept_with_fewer_turns(clock, late):
    sizes = turns(clock, 1e-6, 200, 200, late=late, crowd=100)
    assert sum(sizes) == pytest.approx(200 * 200, rel=0.02)
    assert len(sizes) / 200 <= 6 / (1 + late)


@pytest.mark.parametrize(("strain", "least", "most"), [(1, 5, 6), (3, 1.8, 2)])
def test_a_class_of_100_gets_five_turns_a_second_unless_it_is_strained(clock, strain, least, most):
    sizes = turns(clock, 1e-6, 200, 200, late=0.005, crowd=100, strain=strain)
    assert least < len(sizes) / 200 < most


def test_strain_grows_while_turns_are_late_and_then_passes():
    strain, moments = pacing.Strain(), (n / 100 for n in itertools.count())

    def after(seconds, late):
        for now in itertools.islice(moments, round(100 * seconds)):
            strain.note(late, now)
        return strain.at(now)

    assert after(10, late=0.005) == 1
    assert after(0.1, late=5) < 1.1
    assert after(10, late=0.05) == 3
    assert after(10, late=0.005) == 1
    assert after(10, late=0.05) > strain.at(1000) == 1


def test_waiting_for_a_core_does_not_shorten_a_paced_turn(clock):
    pacer = Pacer()
    for _ in range(5):
        pacer.took(steps := pacer.steps(3000), busy=0.1, worked=0.001, pace=3000)
    assert (steps, pacer.brief) == (100, True)


@pytest.mark.parametrize(
    ("turn", "cost", "among"), [(0.02, 0.05, 1), (0.1, 0.004, 1), (1, 0.01, 9)]
)
def test_a_chore_gets_its_share_and_no_more(clock, turn, cost, among):
    allowance, times = TimeBudget(0.03, interval=0.1), 0
    for _ in range(5000):
        allowance.earn(turn)
        if allowance.is_due():
            with allowance.spent(clock.perf_counter, among):
                clock.now += cost
            times += 1
    assert times * cost * among == pytest.approx(0.03 * 5000 * turn, rel=0.02)


def test_slices_stay_short_though_the_processors_clock_is_coarse(clock, monkeypatch):
    tick, step_seconds, pace = 1 / 64, 1e-4, 1e6
    monkeypatch.setattr(pacing, "_PROCESSOR_TICK", tick)
    pacer, slices = Pacer(), []
    pacer.start()
    for _ in range(200):
        steps, began = pacer.steps(pace), clock.now
        slices.append(steps * step_seconds)
        clock.now += slices[-1]
        pacer.took(steps, slices[-1], tick * (clock.now // tick - began // tick), pace)
    assert 0.015 < min(slices[5:]) <= max(slices) < 0.025
