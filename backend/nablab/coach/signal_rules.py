"""Faults in how activations flow forward and gradients flow back."""

from nablab.coach.evidence import Evidence
from nablab.coach.findings import Fault
from nablab.coach.fit import sample
from nablab.coach.repairs import Repair
from nablab.coach.setup_rules import FRESH_START
from nablab.coach.wording import fit_facts, number, roughly


def exploding_gradient(run: Evidence) -> Fault | None:
    if not run.ailing or run.after("unnormalized_inputs"):
        return None
    layer, size = max(run.at_start.gradients.items(), key=lambda item: item[1])
    if size < 30 * max(run.fit.chance, 1):
        return None
    return Fault(
        "The gradient explodes",
        "The initial weights are so large that each layer, or each step of a sequence, magnifies"
        f" what passes through it. Layer {layer} began with a gradient of length {number(size)},"
        " where about 1 is healthy.",
        {
            f"Layer {layer}’s gradient at the start": number(size),
            "Cost at the start": number(run.first_cost),
        },
        (*FRESH_START, Repair.clip),
    )


def saturated(run: Evidence) -> Fault | None:
    if not (run.stuck or run.costs_over(0.12)):
        return None
    # A healthy net saturates as it grows sure of itself, so that alone is no fault.
    (layer, share), when = run.at_start.worst("saturated"), "from the start"
    if share < (0.4 if run.ailing else 0.6):
        (layer, share), when = run.now.worst("saturated"), "by now"
        if share < 0.8 or not run.after("learning_rate_too_high", "unnormalized_inputs"):
            return None
    return Fault(
        "The units are saturated",
        f"{roughly(share)} of layer {layer}’s activations are on the flat ends of their curve,"
        f" {when}. The slope there is almost zero, so little gradient gets through.",
        {f"Saturated in layer {layer}": roughly(share)} | fit_facts(run),
        FRESH_START,
    )


def vanishing_gradient(run: Evidence) -> Fault | None:
    if not run.stuck or run.diverged or run.after("symmetry", "saturated", "exploding_gradient"):
        return None
    if run.at_start.worst("dead")[1] == 1:
        return None  # the gradient doesn't fade: it is cut off
    return _through_layers(run) or _through_time(run)


def _through_layers(run: Evidence) -> Fault | None:
    gradients = run.at_start.gradients
    (first, small), (last, large) = (list(gradients.items())[end] for end in (0, -1))
    if len(gradients) < 2 or small > max(large / 30, 1e-3) or not run.had_a_while:
        return None
    return Fault(
        "The gradient vanishes",
        "On its way back, the gradient shrinks at every layer, so the first layers hardly learn."
        " Sigmoids, whose slope is at most ¼, do this, and so do small initial weights.",
        {
            f"Layer {first}’s gradient at the start": number(small),
            f"Layer {last}’s gradient at the start": number(large),
        },
        (Repair.replace_sigmoids, *FRESH_START),
    )


def _through_time(run: Evidence) -> Fault | None:
    reach = min(run.now.by_layer("gradients", "reach").values(), default=1)
    if reach > 0.01 or run.after("learning_rate_too_high") or not run.had_a_while:
        return None
    return Fault(
        "The gradient vanishes through time",
        "The gradient shrinks at every step back through the sequence, so the net can’t learn"
        " from what came early. Gates that start inclined to keep their memory carry it further.",
        {"Gradient that reaches the first step": roughly(reach)} | fit_facts(run),
        (Repair.remember_longer, Repair.use_adam, *FRESH_START, Repair.clip),
    )


def dead_units(run: Evidence) -> Fault | None:
    if not run.ailing or run.diverged or run.after("symmetry"):
        return None
    layer, share = run.now.worst("dead")
    before = run.at_start.by_layer("activations", "dead").get(layer, 0)
    struck = run.stuck or run.after("learning_rate_too_high")
    if share <= (0.5 if struck else 0.75) or (share < 1 and share < before + 0.25):
        return None
    return Fault(
        "Units have died",
        f"{roughly(share)} of layer {layer}’s units give 0 for every example tried. ReLU has no"
        " slope there, so they get no gradient to bring them back.",
        {"Dead at the start": roughly(before), "Dead now": roughly(share)},
        (Repair.let_relus_leak, *FRESH_START),
    )


def collapsed_embeddings(run: Evidence) -> Fault | None:
    if not run.spec.one_shot or not run.stuck or run.diverged or not run.had_a_while:
        return None
    split = sample(run.model, run.model.dataset.train)
    [embeddings] = run.model.compute([run.model.network.head.output], split.inputs, split.rows)
    distance = 2 * float(embeddings.var(0, dtype=float).sum())
    if not distance < 0.25:  # spread over the sphere, it is 2
        return None
    return Fault(
        "The embeddings have collapsed",
        "The net maps every picture to almost the same point. That is an easy way to keep the"
        " cost from growing, and it tells no one apart.",
        {"Mean squared distance between pictures": number(distance)} | fit_facts(run),
        (Repair.mine_gently, *FRESH_START),
    )
