"""Faults of the step size."""

from bisect import bisect_left
from functools import partial

from nablab.coach.evidence import Evidence
from nablab.coach.findings import Fault
from nablab.coach.repairs import Repair, usual_rate
from nablab.coach.wording import cost_facts, fit_facts, number, roughly


def learning_rate_too_high(run: Evidence) -> Fault | None:
    jumped = run.peak_cost > 3 * max(run.first_cost, run.fit.chance)
    if run.diverged:
        too_high = run.haste > 3 or (not run.found and run.first_cost < 10 * run.fit.chance)
    elif run.haste > 3:
        too_high = (jumped and run.ailing) or (run.haste >= 15 and run.ailing)
    else:
        too_high = not run.found and run.late_cost > 2 * max(run.first_cost, run.fit.chance)
    if not too_high:
        return None
    return Fault(
        "The learning rate is too high",
        f"At a rate of {run.spec.optimizer.learning_rate:g}, each step overshoots the valley that"
        " it aims for, so the cost jumps about or grows instead of settling.",
        cost_facts(run) | {"Weights have moved by": f"{number(run.moved)} × their size"},
        (Repair.slow_down, Repair.give_time),
    )


def diverged(run: Evidence) -> Fault | None:
    if not run.diverged:
        return None
    return Fault(
        "The numbers overflowed",
        f"At step {run.model.step + 1:,} the cost or the weights grew past what a computer can"
        " hold, and training stopped.",
        cost_facts(run),
        () if run.found else (Repair.draw_weights_afresh, Repair.slow_down, Repair.loosen),
    )


def learning_rate_too_low(run: Evidence) -> Fault | None:
    return _dropped_too_soon(run) or _low_all_along(run)


def _dropped_too_soon(run: Evidence) -> Fault | None:
    """By hand or by a schedule. A cosine is no such drop: it reaches zero only at the end."""
    record, optimizer, step = run.record, run.spec.optimizer, run.model.step
    warm = max(optimizer.schedule.warmup_steps, 1)
    if run.found or run.diverged or step <= warm:
        return None
    first = record.rate_at(warm)
    tiny = min(first / 20, usual_rate(run.spec, run.outline) / 50)
    rate = optimizer.learning_rate if optimizer.schedule.type == "cosine" else record.rate_at(step)
    if not rate < tiny:
        return None
    drop = bisect_left(range(step), True, lo=warm, key=lambda done: record.rate_at(done + 1) < tiny)
    left = record.total_steps - drop
    # It would have gained about as much in the steps that were left as in as many before.
    before, then = (record.validation_at(at) for at in (drop - min(left, drop // 2), drop))
    gaining = before - then > max(0.15 * then, 0.03 * run.fit.chance)
    if left < record.total_steps / 20 or not (run.stuck or (gaining and run.costs_over(0.1))):
        return None
    return Fault(
        "The learning rate fell too soon",
        f"After step {drop:,} the rate is almost zero, but the net still had far to go. The other"
        f" {left:,} steps hardly change it, so the flat curve doesn’t mean that it has arrived.",
        {"Rate at the start": f"{first:.3g}", "Rate now": f"{rate:.3g}"} | fit_facts(run),
        (partial(Repair.keep_rate_up, first=first, tiny=tiny), Repair.give_time),
    )


def _low_all_along(run: Evidence) -> Fault | None:
    slow = run.haste <= (0.02 if run.found else 0.2)
    if not slow or run.diverged or not (run.far_off or (run.ailing and run.moved < 0.1)):
        return None
    # Generous, as if it kept its pace to the end: a slow start is no fault.
    by_the_end = run.moved * run.record.total_steps / max(run.model.step, 1)
    if by_the_end > 1:
        return None
    return Fault(
        "The learning rate is too low",
        f"At a rate of {run.spec.optimizer.learning_rate:g}, {run.model.step:,} steps have moved"
        f" the weights by only {roughly(run.moved)}. The run will end long before it arrives.",
        {"Weights have moved by": roughly(run.moved)} | fit_facts(run),
        (Repair.use_usual_rate, Repair.give_time),
    )
