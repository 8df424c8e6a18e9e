"""What could be wrong with a run, each with its explanation and the repairs to try.

A rule only raises a suspicion, and trials decide. So a rule may be generous, but it speaks only of
settings that the run has. Its measurements say whether the cause is `likely`.
"""

import math
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import Literal

import numpy as np

from nablab import data
from nablab.coach.evidence import Evidence, layer_of, recall, sample
from nablab.coach.repairs import (
    USUAL_BATCH,
    Json,
    Repair,
    is_recurrent,
    listed,
    named_layers,
    usual_rate,
    usual_steps,
    width,
)
from nablab.engine.graph import Parameter, ancestors
from nablab.engine.ops.activations import Activate
from nablab.engine.ops.attention import Attention
from nablab.engine.ops.pooling import MaxPool
from nablab.engine.ops.recurrence import Recurrence
from nablab.plugins.gradients import wrong_gradients
from nablab.plugins.operations import OwnLayer
from nablab.spec import RunSpec
from nablab.spec.limits import MAX_VALIDATIONS
from nablab.training import Model
from nablab.training.figures import figure

Code = Literal[
    "sees_the_answer",
    "unnormalized_inputs",
    "symmetry",
    "learning_rate_too_high",
    "exploding_gradient",
    "saturated",
    "vanishing_gradient",
    "dead_units",
    "collapsed_embeddings",
    "mode_collapse",
    "discriminator_won",
    "collapsed_posterior",
    "wide_code",
    "diverged",
    "learning_rate_too_low",
    "no_nonlinearity",
    "class_imbalance",
    "overfitting",
    "underfitting",
    "wrong_gradient",
]
Remedy = Callable[[Repair], None]

_BOTTLENECK = 3  # units or filters
_SOME_STEPS = 200  # in fewer, even a net that suits its data may get nowhere


@dataclass(frozen=True, eq=False)
class Cause:
    code: Code
    title: str
    message: str
    evidence: dict[str, str]
    remedies: Sequence[Remedy] = ()  # rivals; the first is the usual one
    likely: bool = False  # a measurement points to it, so it may be named without a trial
    layer: str | None = None  # whose histograms show it
    usual: bool = True  # whether its first remedy is safe enough to join all the others
    last_resort: bool = False  # its remedy helps almost any net a little, so it proves less


def wrong_gradient(spec: RunSpec) -> Cause | None:
    """No setting can repair a user's own backward pass, so this needs no trial."""
    if message := next(wrong_gradients(spec), None):
        return Cause("wrong_gradient", "Your own backward pass is wrong", message, {})
    return None


def suspects(run: Evidence) -> list[Cause]:
    """In the order in which their remedies apply, with causes before what they cause."""
    rules = (
        _earlier_settings,
        _inputs,
        _few_examples,
        _output,
        _initial_weights,
        _regularization,
        _optimizer,
        _learning_rate,
        _schedule,
        _activations,
        _recurrence,
        _embeddings,
        _class_imbalance,
        _overfitting,
        _size,
        _steps,
    )
    causes = (cause for rule in rules for cause in rule(run))
    return [cause for cause in causes if run.behind or not cause.last_resort]


def leak(model: Model) -> Cause | None:
    """The one fault that makes the scores better, so that no trial could show it."""
    layers = named_layers(model.spec.model_dump()["layers"])
    unmasked = [name for name, layer in layers if layer.get("causal") is False]
    if not (model.task.causal and unmasked):
        return None
    return Cause(
        "sees_the_answer",
        "The net can see its answer",
        f"With “Causal” off in {listed(unmasked)}, each step can read the very token that it is to"
        " predict. The net learns to copy it, so the scores look excellent, on validation too. When"
        " it writes there is nothing to copy, and the text is nonsense. With the mask the cost will"
        " be higher, and true.",
        {"Without a mask": listed(unmasked)},
        [Repair.mask_later_steps],
        likely=True,
    )


def effects(run: Evidence) -> Iterator[Cause]:
    """What training has done to the net, whatever the cause."""
    layer, share = run.now.worst("saturated")
    # A healthy net also saturates as it grows sure of itself.
    if run.ailing and share >= 0.8:
        yield _saturated(run, layer, share, "by now")
    if dead := _dead_units(run):
        yield dead
    yield from _embeddings(run)
    if run.diverged:
        yield overflow(run)


def symptom(run: Evidence) -> Cause | None:
    """What anyone can see on the charts. It names no setting."""
    if run.diverged:
        return overflow(run)
    if memorizing := _memorizing(run):
        return memorizing
    if not (run.far_off and run.had_its_chance):
        return None
    message = "It does badly even on the examples that it trains on."
    return Cause("underfitting", "The net hasn’t learned enough", message, _fit_facts(run))


def _earlier_settings(run: Evidence) -> Iterator[Cause]:
    """A live change can't undo what the settings before it did to the weights."""
    revisions, now = run.record.revisions, run.spec
    earlier = [(spec, step) for (_, spec), (step, _) in pairwise(revisions) if step]
    rate, again = now.optimizer.learning_rate, [Repair.start_again]
    rates = [(spec.optimizer.learning_rate, until) for spec, until in earlier]
    highest, until = max(rates, default=(rate, 0))
    if highest > max(rate, 2 * usual_rate(now, run.outline)):
        yield Cause(
            "learning_rate_too_high",
            "The learning rate was too high",
            f"Until step {until:,} the rate was {highest:g}, and those steps threw the weights far"
            f" off. Lowering it to {rate:g} afterwards doesn’t bring them back.",
            _cost_facts(run),
            again,
            likely=run.ailing and highest > 10 * usual_rate(now, run.outline),
        )
    lowest, until = min(rates, default=(rate, 0))
    if lowest < rate / 3:
        yield Cause(
            "learning_rate_too_low",
            "The learning rate was too low",
            f"Until step {until:,} the rate was {lowest:g}, and those steps did little.",
            _fit_facts(run),
            again,
        )
    for name in ("l1", "l2"):
        penalties = [(getattr(spec.regularization, name), until) for spec, until in earlier]
        strongest, until = max(penalties, default=(0, 0))
        if strongest > getattr(now.regularization, name):
            yield Cause(
                "underfitting",
                f"{name.upper()} was too strong",
                f"Until step {until:,}, {name.upper()} was {strongest:,g}. It crushed the weights,"
                " and they haven’t recovered.",
                _fit_facts(run),
                again,
                likely=run.stuck and run.had_its_chance and _is_strong(run, name, strongest),
            )


def _inputs(run: Evidence) -> Iterator[Cause]:
    given = run.spec.data
    if given.normalize != "standard" and not run.outline.vocabulary and len(run.input_sizes):
        largest, smallest = run.input_sizes.max(), run.input_sizes.min()
        raw = given.normalize == "none"
        yield Cause(
            "unnormalized_inputs",
            "The inputs aren’t scaled" if raw else "The inputs aren’t centred",
            f"The largest input is about {_number(largest)} in size, but initial weights and"
            " learning rates are made for inputs that spread about 1 to either side of 0.",
            {"Largest input": _number(largest), "Smallest input": _number(smallest)},
            [Repair.scale_inputs],
            likely=raw and (largest > 50 or (run.ailing and not 0.02 < largest < 8)),
        )
    if given.features:
        usual = data.with_defaults(given.model_copy(update={"features": None})).features or ()
        if missing := tuple(name for name in usual if name not in given.features):
            yield _held_back(
                run,
                "The net isn’t told enough",
                f"Its features leave out {' and '.join(missing)}, so points that differ can look"
                " alike to it.",
                partial(Repair.add_features, features=missing),
            )


def _few_examples(run: Evidence) -> Iterator[Cause]:
    if run.spec.data.train_examples:
        yield Cause(
            "overfitting",
            "The net has too few examples",
            f"It trains on only {run.outline.train_examples:,} examples, and what it learns from"
            " so few doesn’t hold for the others.",
            _overfit_facts(run),
            [Repair.use_all_examples],
            likely=bool(_memorizing(run)),
        )


def _output(run: Evidence) -> Iterator[Cause]:
    name = run.model.network.head.activation.replace("_", " ")
    yield _held_back(
        run,
        "The output doesn’t suit the data",
        f"With its {name} output and this cost, the net can’t give the right answers, or gets"
        " little gradient when it is wrong.",
        Repair.use_automatic_output,
    )


def _initial_weights(run: Evidence) -> Iterator[Cause]:
    """One remedy, explained by what these weights were measured to do."""
    remedies = [Repair.draw_weights_afresh]
    repair = Repair(run.spec, run.outline)
    repair.draw_weights_afresh()
    if not (repair.changes and run.at_start.gradients):  # frozen weights have none
        return
    copies = (w for w in run.matrices[:-1] if not np.ptp(run.initial.arrays[w]) > 0)
    steepest, size = max(run.at_start.gradients.items(), key=lambda item: item[1])
    flattest, flat = run.at_start.worst("saturated")
    if (w := next(copies, None)) and (units := _distinct_units(run, w))[1] > 1:
        yield Cause(
            "symmetry",
            "The units started as copies",
            f"All weights of layer {layer_of(w.name)} started equal. Units that start alike"
            " compute the same thing and get the same gradient, so they are slow to part, if they"
            " ever do. Random initial weights break the symmetry.",
            {"Units that differ now": f"{units[0]:,} of {units[1]:,}"} | _fit_facts(run),
            remedies,
            likely=run.stuck or (run.ailing and units[0] <= units[1] / 2),
            layer=layer_of(w.name),
        )
    elif flat >= 0.4:
        yield _saturated(run, flattest, flat, "from the start", remedies)
    elif size >= 30 * max(run.baseline, 1):
        yield Cause(
            "exploding_gradient",
            "The gradient explodes",
            "The initial weights are so large that they magnify what passes through them. Layer"
            f" {steepest} began with a gradient of length {_number(size)}, where about 1 is"
            " healthy.",
            {
                f"Layer {steepest}’s gradient at the start": _number(size),
                "Cost at the start": _number(run.first_cost),
            },
            remedies,
            likely=run.ailing,
            layer=steepest,
        )
    else:
        yield _vanishing(run, "Small initial weights do this.", remedies) or _held_back(
            run,
            "The initial weights don’t suit the net",
            "They start too large or too small, and training spends its steps making up for that.",
            *remedies,
        )


def _regularization(run: Evidence) -> Iterator[Cause]:
    for name in ("l1", "l2"):
        strength = getattr(run.spec.regularization, name)
        yield _held_back(
            run,
            f"{name.upper()} is too strong",
            f"At {strength:,g}, {name.upper()} pulls the weights towards zero harder than"
            f" {run.outline.train_examples:,} examples can pull them anywhere else.",
            partial(Repair.drop_penalty, name=name),
            likely=_is_strong(run, name, strength),
        )
    yield _held_back(
        run,
        "The weight decay is too strong",
        "It shrinks the weights faster than the gradient can build them up.",
        Repair.lower_weight_decay,
    )
    dropout = max((layer.get("rate", 0) for layer in _layers(run).values()), default=0)
    yield _held_back(
        run,
        "Dropout is too strong",
        f"It silences {roughly(dropout)} of the units at each step, which leaves too little to"
        " learn from.",
        Repair.lower_dropout,
        likely=dropout > 0.6,
    )
    yield _held_back(
        run,
        "The augmentation is too strong",
        "It changes the pictures so much that they no longer look like those in validation.",
        Repair.drop_augmentation,
    )


def _is_strong(run: Evidence, penalty: str, strength: float) -> bool:
    return strength / run.outline.train_examples > (0.02 if penalty == "l1" else 0.1)


def _optimizer(run: Evidence) -> Iterator[Cause]:
    optimizer = run.spec.optimizer
    for name, field in type(optimizer).model_fields.items():
        if name not in ("type", "learning_rate", "schedule", "weight_decay"):
            yield _held_back(
                run,
                f"“{field.title}” holds the optimizer back",
                f"“{field.title}” isn’t at its default, and that makes the steps too short or too"
                " erratic for this net.",
                partial(Repair.reset_optimizer_setting, name=name),
            )
    yield _held_back(
        run,
        f"{optimizer.model_config['title']} doesn’t suit this net",
        "It makes slow or unsteady progress here. Adam both averages the gradient and gives each"
        " weight a step size of its own.",
        Repair.use_adam,
        last_resort=True,
    )


def _learning_rate(run: Evidence) -> Iterator[Cause]:
    rate, first_layer = run.spec.optimizer.learning_rate, layer_of(run.matrices[0].name)
    times_usual = rate / usual_rate(run.spec, run.outline)
    jumped = run.peak_cost > 3 * max(run.first_cost, run.baseline)

    def rates(*multiples: float) -> list[Remedy]:
        return [partial(Repair.set_rate, times_usual=one) for one in multiples]

    if lower := [one for one in (1, 3, 0.3, 0.1) if one < times_usual / 2]:
        yield Cause(
            "learning_rate_too_high",
            "The learning rate is too high",
            f"At a rate of {rate:g}, each step overshoots the valley that it aims for, so the cost"
            " jumps about or grows instead of settling.",
            _cost_facts(run) | {"Weights have moved by": f"{_number(run.moved)} × their size"},
            rates(*lower[:3]),
            likely=run.ailing and times_usual > (3 if jumped or run.diverged else 15),
            layer=first_layer,
            usual=times_usual > 3,
        )
    if (higher := [one for one in (1, 3) if one > 2 * times_usual]) and not run.diverged:
        fell, facts = _fall(run), {"Weights have moved by": roughly(run.moved)} | _fit_facts(run)
        by_hand = fell and rate < run.record.revisions[0][1].optimizer.learning_rate
        # Generous, as if it kept its pace to the end: a slow start is no fault.
        crawls = run.moved * run.calendar.total_steps < run.step and run.ailing
        yield Cause(
            "learning_rate_too_low",
            "The learning rate fell too soon" if by_hand else "The learning rate is too low",
            (by_hand and fell)
            or f"At a rate of {rate:g}, the steps are too short for the run to arrive in time.",
            facts,
            rates(*higher),
            likely=times_usual <= 0.2 and (crawls or bool(by_hand and run.stuck)),
            layer=first_layer,
            usual=times_usual < 0.5,
        )


def _schedule(run: Evidence) -> Iterator[Cause]:
    schedule = run.spec.optimizer.schedule
    if schedule.type not in ("constant", "cosine"):
        fell = _fall(run)
        yield Cause(
            "learning_rate_too_low",
            "The learning rate fell too soon",
            fell or "The schedule lowers the rate while the net still has far to go.",
            _fit_facts(run),
            [Repair.use_cosine],
            likely=bool(fell) and run.stuck,
        )
    if schedule.warmup_steps > run.calendar.total_steps / 4:
        yield Cause(
            "learning_rate_too_low",
            "The warm-up is too long",
            f"The rate takes {schedule.warmup_steps:,} steps to climb from zero, and the whole run"
            f" has {run.calendar.total_steps:,}.",
            _fit_facts(run),
            [Repair.drop_warmup],
            likely=run.stuck and schedule.warmup_steps > run.calendar.total_steps,
        )


def _fall(run: Evidence) -> str | None:
    """When the rate fell to a twentieth of its first value, if it did."""
    warm = max(run.spec.optimizer.schedule.warmup_steps, 1)
    if run.step <= warm or not run.rate_at(run.step) < (tiny := run.rate_at(warm) / 20):
        return None
    step = bisect_left(range(run.step), True, lo=warm, key=lambda n: run.rate_at(n + 1) < tiny)
    return (
        f"After step {step:,} the rate is almost zero, but the net still had far to go. So the flat"
        " curve doesn’t mean that it has arrived."
    )


def _activations(run: Evidence) -> Iterator[Cause]:
    def having(activation: str) -> list[str]:
        return [n for n, layer in _layers(run).items() if layer.get("activation") == activation]

    def swaps(names: list[str]) -> list[Remedy]:
        # A few ReLUs may all die, while many tanh units learn more slowly than ReLUs.
        titles = {"tanh": "tanh", "relu": "ReLU"}
        order = sorted(titles, reverse=all(width(_layers(run)[name]) < 1 for name in names))
        return [
            partial(Repair.set_activation, names=names, activation=one, title=titles[one])
            for one in order
        ]

    nodes = ancestors(run.model.network.head.z)
    bends = any(
        isinstance(node, Activate | Recurrence | MaxPool | Attention | OwnLayer) for node in nodes
    )
    if (linear := having("linear")) and not bends:
        yield Cause(
            "no_nonlinearity",
            "The net is only a straight line",
            "No hidden layer has an activation, so all the layers multiply out to a single linear"
            " one, and this data needs a curve.",
            _fit_facts(run),
            swaps(linear),
            likely=run.stuck and run.had_a_while and not run.diverged,
        )
    elif linear and all("units" in layer for layer in _layers(run).values()):
        yield _held_back(
            run,
            "A layer has no activation",
            f"With no activation in {listed(linear)}, the net is no stronger than a shallower one.",
            *swaps(linear),
        )
    if sigmoids := having("sigmoid"):
        why = f"The sigmoid in {listed(sigmoids)} has a slope of at most ¼."
        yield _vanishing(run, why, swaps(sigmoids)) or _held_back(
            run, "Sigmoids learn slowly", why, *swaps(sigmoids)
        )
    if dead := _dead_units(run):
        yield dead


def _recurrence(run: Evidence) -> Iterator[Cause]:
    reaches = run.now.by_layer("gradients", "reach")
    if not any(map(is_recurrent, _layers(run).values())) or not reaches:
        return
    layer, reach = min(reaches.items(), key=lambda item: item[1])
    facts = {"Gradient that reaches the first step": roughly(reach)} | _fit_facts(run)
    if reach < 0.1:
        yield Cause(
            "vanishing_gradient",
            "The gradient vanishes through time",
            "The gradient shrinks at every step back through the sequence, so the net can’t learn"
            " from what came early. Gates that start inclined to keep their memory carry it"
            " further.",
            facts,
            [Repair.remember_longer],
            likely=reach < 0.01 and run.stuck and run.had_a_while and not run.diverged,
            layer=layer,
        )
    else:
        yield _held_back(
            run,
            "The cell’s memory doesn’t suit the sequence",
            f"Layer {layer} starts out keeping too much or too little from one step to the next.",
            Repair.remember_longer,
        )
    yield _held_back(
        run,
        "The net reads only forwards",
        "At each step it knows only what came before, and the answer also depends on what follows.",
        Repair.read_both_ways,
    )


def _embeddings(run: Evidence) -> Iterator[Cause]:
    if not run.spec.one_shot or run.diverged:
        return
    split = sample(run.model, run.model.dataset.train)
    [embeddings] = run.model.compute([run.model.network.head.output], split.inputs, split.rows)
    if (distance := 2 * float(embeddings.var(0, dtype=float).sum())) < 0.25:  # 2 if spread out
        yield Cause(
            "collapsed_embeddings",
            "The embeddings have collapsed",
            "The net maps every picture to almost the same point. That is an easy way to keep the"
            " cost from growing, and it tells no one apart.",
            {"Mean squared distance between pictures": _number(distance)} | _fit_facts(run),
            [Repair.mine_gently],
            likely=run.stuck and run.had_a_while,
        )


def _class_imbalance(run: Evidence) -> Iterator[Cause]:
    if not run.rare_class or run.spec.training.balance_classes or run.diverged:
        return
    (rare, common), names = run.rare_class, run.outline.classes
    train, held_out = run.model.dataset.train, run.model.dataset.validation
    enough = all((held_out.targets[held_out.rows] == one).sum() >= 5 for one in (rare, common))
    caught = {one: recall(run.model, held_out if enough else train, one) for one in (rare, common)}
    if caught[rare] <= 0.6 and caught[common] >= 0.9:
        share = roughly(float((train.targets[train.rows] == rare).mean()))
        yield Cause(
            "class_imbalance",
            "A rare class is being ignored",
            f"Only {share} of the examples are “{names[rare]}”, so the net scores well while"
            " missing them. Weighing them more finds more of them, at the price of false alarms."
            " Expect the validation cost to rise and accuracy to fall, since both still count"
            " every example alike. Balanced accuracy counts every class alike.",
            {f"“{names[one]}” recognised": roughly(caught[one]) for one in caught},
            [Repair.balance_classes],
            likely=run.had_a_while,
        )


def _overfitting(run: Evidence) -> Iterator[Cause]:
    if memorizing := _memorizing(run):
        yield memorizing


def _memorizing(run: Evidence) -> Cause | None:
    if len(run.validation) < 3 or run.stuck or not run.costs:
        return None
    (trained, held_out), best = run.costs, min(run.validation)
    rose = held_out > max(1.25 * best, best + 0.1 * run.baseline) and trained < 0.7 * held_out
    tolerated = 0.1 if run.spec.data.train_examples else 0.25  # less, if more data is at hand
    by_heart = held_out > max(tolerated * run.baseline, 10 * trained) and run.had_its_chance
    if not (rose or by_heart):
        return None
    patience = min(run.validation.index(best) + 10, MAX_VALIDATIONS)
    stop = partial(Repair.stop_early, patience=run.spec.training.early_stopping or patience)
    return Cause(
        "overfitting",
        "The net is memorizing",
        f"It has learned its {run.outline.train_examples:,} training examples by heart, noise and"
        " all, and does much worse on those that it hasn’t met.",
        _overfit_facts(run),
        [stop, Repair.penalize, partial(Repair.penalize, times=0.1)],
        likely=True,
        usual=rose,
    )


def _size(run: Evidence) -> Iterator[Cause]:
    layers = _layers(run)
    widths = {name: width(layer) for name, layer in layers.items() if width(layer) < 1}
    if widths:
        narrowest = min(widths, key=widths.__getitem__)
        size = "units" if "units" in layers[narrowest] else "filters"
        count = layers[narrowest][size]
        bottlenecks = [name for name in widths if layers[name].get(size, math.inf) <= _BOTTLENECK]
        yield _held_back(
            run,
            f"Layer {narrowest} is too narrow",
            f"With {count} {size if count > 1 else size[:-1]}, it can’t pass on enough about its"
            " input for this data, whatever comes after it.",
            *(partial(Repair.widen, names=names) for names in (bottlenecks, [*widths]) if names),
            likely=bool(bottlenecks),
            last_resort=True,
        )
    yield _held_back(
        run,
        "The net is too shallow",
        "It has too few layers to take the shape of this data.",
        Repair.deepen,
        likely=not layers and run.had_its_chance and run.step >= _SOME_STEPS,
        last_resort=True,
    )


def _steps(run: Evidence) -> Iterator[Cause]:
    batch, steps = run.calendar.batch_size, run.calendar.total_steps
    if batch < USUAL_BATCH / 2 and not run.spec.one_shot:
        yield _held_back(
            run,
            "The batches are too small",
            f"A gradient from batches of {batch} is so noisy that the weights never settle.",
            Repair.use_usual_batches,
        )
    if batch > 4 * USUAL_BATCH and not run.spec.one_shot:
        yield _held_back(
            run,
            "The batches are too large",
            f"With {batch:,} examples in each, the whole run has only {steps:,} steps.",
            Repair.use_usual_batches,
        )
    if run.spec.training.early_stopping and not _memorizing(run):
        yield _held_back(
            run,
            "Early stopping is too hasty",
            "It ends the run at a pause in its progress, while the net has more to learn.",
            partial(Repair.stop_early, patience=None),
        )
    usual = usual_steps(run.outline)
    yield _held_back(
        run,
        "The run is too short",
        f"In {steps:,} steps, the net doesn’t get as far as it could.",
        partial(Repair.train_at_least, steps=usual),
        partial(Repair.train_at_least, steps=min(3 * max(steps, usual), 6 * usual)),
        likely=steps < usual / 20 and run.had_its_chance,
        last_resort=True,
    )


def _held_back(
    run: Evidence,
    title: str,
    message: str,
    *remedies: Remedy,
    likely: bool = False,
    last_resort: bool = False,
) -> Cause:
    likely = likely and run.stuck and run.had_a_while
    facts, last_resort = _fit_facts(run), last_resort and not likely
    return Cause("underfitting", title, message, facts, remedies, likely, last_resort=last_resort)


def overflow(run: Evidence) -> Cause:
    return Cause(
        "diverged",
        "The numbers overflowed",
        f"At step {run.step + 1:,} the cost or the weights grew past what a computer can hold, and"
        " training stopped.",
        _cost_facts(run),
    )


def _saturated(
    run: Evidence, layer: str, share: float, when: str, remedies: Sequence[Remedy] = ()
) -> Cause:
    return Cause(
        "saturated",
        "The units are saturated",
        f"{roughly(share)} of layer {layer}’s activations are on the flat ends of their curve,"
        f" {when}. The slope there is almost zero, so little gradient gets through.",
        {f"Saturated in layer {layer}": roughly(share)} | _fit_facts(run),
        remedies,
        likely=run.ailing,
        layer=layer,
    )


def _vanishing(run: Evidence, why: str, remedies: Sequence[Remedy]) -> Cause | None:
    gradients = run.at_start.gradients
    if len(gradients) < 2:
        return None
    (first, small), (last, large) = (list(gradients.items())[end] for end in (0, -1))
    if small > max(large / 30, 1e-3):
        return None
    return Cause(
        "vanishing_gradient",
        "The gradient vanishes",
        "On its way back, the gradient shrinks at every layer, so the first layers hardly learn."
        f" {why}",
        {
            f"Layer {first}’s gradient at the start": _number(small),
            f"Layer {last}’s gradient at the start": _number(large),
        },
        remedies,
        likely=run.stuck and run.had_a_while and not run.diverged,
        layer=first,
    )


def _dead_units(run: Evidence) -> Cause | None:
    layer, share = run.now.worst("dead")
    before = run.at_start.by_layer("activations", "dead").get(layer, 0)
    if run.diverged or share <= 0.5 or share < before + 0.25:
        return None
    relus = [name for name, one in _layers(run).items() if one.get("activation") == "relu"]
    return Cause(
        "dead_units",
        "Units have died",
        f"{roughly(share)} of layer {layer}’s units give 0 for every example tried. ReLU has no"
        " slope there, so they get no gradient to bring them back.",
        {"Dead at the start": roughly(before), "Dead now": roughly(share)},
        [partial(Repair.set_activation, names=relus, activation="leaky_relu", title="leaky ReLU")],
        likely=run.stuck,
        layer=layer,
    )


def _distinct_units(run: Evidence, w: Parameter) -> tuple[int, int]:
    values = run.model.weights.arrays[w]
    units_last = values.ndim == 4 or w.name.endswith(".E")
    rows = values.reshape(-1, w.shape[-1]).T if units_last else values
    rounded = np.round(1000 * (rows / (abs(rows).max() or 1))).astype(np.int16)
    return len({row.tobytes() for row in rounded}), len(rows)


def _layers(run: Evidence) -> dict[str, Json]:
    return dict(named_layers(run.spec.model_dump()["layers"]))


def _cost_facts(run: Evidence) -> dict[str, str]:
    costs = {"at the start": run.first_cost, "at its worst": run.peak_cost, "lately": run.late_cost}
    return {f"Cost {when}": _number(cost) for when, cost in costs.items()}


def _fit_facts(run: Evidence) -> dict[str, str]:
    facts = {"Error left (guessing leaves 100%)": roughly(run.fit.error)}
    if run.fit.attainable is not None:
        facts["A simple method leaves"] = roughly(run.fit.attainable)
    return facts


def _overfit_facts(run: Evidence) -> dict[str, str]:
    if not (run.costs and run.validation):
        return _fit_facts(run)
    best, step = min(zip(run.validation, run.record.validation, strict=False))
    return {
        "Training cost": _number(run.costs[0]),
        "Validation cost": _number(run.costs[1]),
        f"Lowest validation cost, at step {step:,}": _number(best),
    }


def _number(x: float) -> str:
    return figure(x) if math.isfinite(x) else "∞"


def roughly(share: float) -> str:
    """A percentage, with no more digits than a sentence needs."""
    if not share < 10:
        return "over 1,000%"
    if 0 < share < 0.001:
        return "under 0.1%"
    return f"{100 * share:.2g}%" if share < 0.1 else f"{share:,.0%}"
