"""Faults that are there before the first step."""

import numpy as np

from nablab.coach.evidence import Evidence, layer_of
from nablab.coach.findings import Fault
from nablab.coach.repairs import Repair
from nablab.coach.wording import fit_facts, number
from nablab.engine.graph import Parameter, ancestors
from nablab.engine.ops.activations import Activate
from nablab.engine.ops.pooling import MaxPool
from nablab.engine.ops.recurrence import Recurrence

FRESH_START = (Repair.draw_weights_afresh, Repair.keep_rate_sensible, Repair.give_time)


def unnormalized_inputs(run: Evidence) -> Fault | None:
    if run.spec.data.normalize != "none" or run.outline.vocabulary or not len(run.input_sizes):
        return None
    largest, smallest = run.input_sizes.max(), run.input_sizes.min()
    if not (largest > 50 or (run.ailing and not 0.02 < largest < 8)):
        return None
    return Fault(
        "The inputs aren’t scaled",
        f"The largest input is about {number(largest)} in size, but initial weights and learning"
        " rates are made for inputs near 1. No one rate suits inputs of very different sizes.",
        {"Largest input": number(largest), "Smallest input": number(smallest)},
        (Repair.scale_inputs, Repair.keep_rate_sensible, Repair.give_time),
    )


def symmetry(run: Evidence) -> Fault | None:
    for w in run.matrices[:-1]:
        if np.ptp(run.initial.arrays[w]) > 0:
            continue
        distinct, units = _distinct_units(run, w)
        if units > 1 and (run.stuck or (run.ailing and distinct <= units / 2)):
            return Fault(
                "The units started as copies",
                f"All weights of layer {layer_of(w.name)} started equal. Units that start alike"
                " compute the same thing and get the same gradient, so they are slow to part, if"
                " they ever do. Random initial weights break the symmetry.",
                {"Units that differ now": f"{distinct:,} of {units:,}"} | fit_facts(run),
                FRESH_START,
            )
    return None


def _distinct_units(run: Evidence, w: Parameter) -> tuple[int, int]:
    values = run.latest.arrays[w]
    units_last = values.ndim == 4 or w.name.endswith(".E")
    rows = values.reshape(-1, w.shape[-1]).T if units_last else values
    rounded = np.round(1000 * (rows / (abs(rows).max() or 1))).astype(np.int16)
    return len({row.tobytes() for row in rounded}), len(rows)


def no_nonlinearity(run: Evidence) -> Fault | None:
    nodes = ancestors(run.model.network.head.z)
    bends = any(isinstance(node, Activate | Recurrence | MaxPool) for node in nodes)
    stacked = sum(w.name.endswith(".W") for w in run.matrices)
    if bends or stacked < 2 or not run.stuck or run.diverged or not run.had_a_while:
        return None
    room = [Repair.enlarge] if sum(run.widths) < 16 else []
    return Fault(
        "The net is only a straight line",
        f"No hidden layer has an activation, so these {stacked} layers multiply out to a single"
        " linear one, and this data needs a curve.",
        fit_facts(run),
        (Repair.add_activations, *room, Repair.keep_rate_sensible, Repair.give_time),
    )
