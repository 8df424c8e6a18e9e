"""Faults of a net that trains as it should, but learns too little or the wrong thing."""

from functools import partial

import numpy as np

from nablab.coach.evidence import Evidence
from nablab.coach.findings import Fault
from nablab.coach.fit import sample
from nablab.coach.repairs import Repair
from nablab.coach.setup_rules import FRESH_START
from nablab.coach.wording import fit_facts, number, roughly
from nablab.spec.limits import MAX_VALIDATIONS


def class_imbalance(run: Evidence) -> Fault | None:
    if run.outline.task != "classification" or run.spec.training.balance_classes:
        return None
    train, held_out = run.model.dataset.train, run.model.dataset.validation
    classes, counts = np.unique(train.targets[train.rows], return_counts=True)
    rare, common = classes[counts.argmin()], classes[counts.argmax()]
    if counts.max() < 4 * counts.min() or run.diverged or not run.had_a_while:
        return None
    split = held_out if (held_out.targets[held_out.rows] == rare).sum() >= 5 else train
    caught = {}
    for label in (rare, common):
        own = sample(run.model, split, label)
        if not len(own.rows):
            return None
        caught[label] = float((run.model.classify(own.inputs, own.rows)[1] == label).mean())
    if caught[rare] > 0.6 or caught[common] < 0.9:
        return None
    name, share = run.outline.classes[rare], roughly(counts.min() / counts.sum())
    return Fault(
        "A rare class is being ignored",
        f"Only {share} of the examples are “{name}”, so the net scores well while missing them."
        " Weighing them more finds more of them, at the price of false alarms. Expect the"
        " validation cost to rise and accuracy to fall, since both still count every example"
        " alike: judge the repair by the confusion matrix.",
        {f"“{run.outline.classes[c]}” recognised": roughly(caught[c]) for c in (rare, common)},
        (Repair.balance_classes,),
    )


def overfitting(run: Evidence) -> Fault | None:
    unsound = run.after("unnormalized_inputs", "learning_rate_too_high", "exploding_gradient")
    if len(run.validation) < 3 or run.stuck or unsound or run.after("saturated"):
        return None
    best_at, chance = int(np.argmin(run.validation)), run.fit.chance
    best, last = run.validation[best_at], min(run.validation[-2:])
    if run.spec.training.early_stopping:
        last = best
    rose = last > 1.25 * best and last - best > 0.1 * chance
    tolerated = 0.1 if run.spec.data.train_examples else 0.25  # less, if more data is at hand
    memorized = last > tolerated * chance and run.late_cost < last / 10 and not run.spec.one_shot
    if run.late_cost > 0.7 * last or not (rose or (memorized and run.had_its_chance)):
        return None
    stop_early = partial(Repair.stop_early, patience=min(best_at + 10, MAX_VALIDATIONS))
    more = Repair.use_all_examples if run.spec.data.train_examples else Repair.penalize
    return Fault(
        "The net is memorizing",
        f"It has learned its {run.outline.train_examples:,} training examples by heart, noise and"
        " all, and does much worse on those that it hasn’t met.",
        {
            "Training cost": number(run.late_cost),
            "Validation cost": number(run.validation[-1]),
            f"Lowest validation cost, at step {list(run.record.validation)[best_at]:,}": number(
                best
            ),
        },
        (stop_early,) if rose else (more, stop_early),
    )


def underfitting(run: Evidence) -> Fault | None:
    explained = set(run.found)
    if min(run.widths, default=0) <= 3:  # in so narrow a net, mending these wouldn't be enough
        explained.discard("dead_units")
        if run.moved > 0.2:
            explained.discard("learning_rate_too_low")
    if not run.far_off or explained or not run.had_its_chance:
        return None
    return Fault(
        "The net hasn’t learned enough",
        "It does badly even on the examples that it trains on. It is too small for this data, held"
        " back by regularization, or stopped too soon.",
        fit_facts(run),
        (Repair.enlarge, Repair.loosen, Repair.use_adam, *FRESH_START),
    )
