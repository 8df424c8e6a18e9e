import pytest

from nablab.training.threads import ThreadChoice

STEP, SLICE = 1e-4, 200


def time_per_step(choice, shared_over_alone, slices):
    """Against one thread's."""
    total = 0
    for _ in range(slices):
        left = SLICE
        while left:
            shared, steps = choice.choose(left)
            choice.took(shared, steps, seconds := steps * STEP * shared_over_alone**shared)
            total, left = total + seconds, left - steps
    return total / (slices * SLICE * STEP)


def test_the_first_steps_use_every_thread():
    assert ThreadChoice().choose(3) == (True, 3)


@pytest.mark.parametrize("ratio", [0.5, 0.9, 1.1, 1.7, 3])
def test_even_a_short_run_keeps_to_the_quicker_way_and_a_change_is_noticed(ratio):
    choice = ThreadChoice()
    assert time_per_step(choice, ratio, slices=15) < 1.04 * min(1, ratio)
    time_per_step(choice, 1 / ratio, slices=30)
    assert time_per_step(choice, 1 / ratio, slices=100) < 1.02 * min(1, 1 / ratio)
