import pytest

from nablab.training.threads import ThreadChoice


def seconds_taken(choice, alone, shared, slices=1000):
    total = 0
    for _ in range(slices):
        shares = choice.shares()
        total += (seconds := shared if shares else alone)
        choice.took(shares, 10, seconds)
    return total / slices


def test_the_first_steps_use_every_thread():
    assert ThreadChoice().shares()


@pytest.mark.parametrize("shared", [0.3, 0.9, 1.1, 1.7, 5])
def test_it_keeps_to_the_quicker_way_and_notices_when_that_changes(shared):
    choice = ThreadChoice()
    assert seconds_taken(choice, 1, shared) < 1.03 * min(1, shared)
    seconds_taken(choice, 1, 1 / shared, slices=300)
    assert seconds_taken(choice, 1, 1 / shared) < 1.03 * min(1, 1 / shared)
