"""How each type of layer is put together from operations."""

import math
from dataclasses import replace
from functools import singledispatch

from nablab.engine.graph import Node, Parameter
from nablab.engine.ops.activations import Activate
from nablab.engine.ops.batch_norm import BatchNorm
from nablab.engine.ops.dense import Affine
from nablab.engine.ops.dropout import Dropout
from nablab.engine.ops.joins import Reshape
from nablab.engine.ops.sequences import LAST, MEAN, Summarize
from nablab.spec import layers as spec
from nablab.spec.limits import MAX_LAYERS
from nablab.spec.settings import Settings
from nablab.training.initial import biases, weights
from nablab.training.site import Built, Signal, Site
from nablab.training.summary import LayerSummary


@singledispatch
def build(layer: Settings, x: Signal, site: Site) -> Built:
    """Add a layer's operations to the graph. Each type of layer registers its own builder."""
    raise NotImplementedError(f"{type(layer).__name__} has no builder")


def chain(layers: list[spec.Layer], x: Signal, site: Site) -> tuple[Signal, list[LayerSummary]]:
    """Where a whole sequence has one target, the net's last layer that reads it sums it up."""
    readers = [index for index, layer in enumerate(layers) if _reads_sequence(layer)]
    summaries, summing = [], readers[-1:] if site.depth == 0 and not site.per_step else []
    for index, layer in enumerate(layers):
        here, first = site.inside(index + 1, index), len(x.node.graph.nodes)
        if len(site.outputs) >= MAX_LAYERS:
            raise here.error(f"A net can have {MAX_LAYERS} layers, those in blocks included.")
        built = build(layer, x, here)
        if index in summing:
            built = replace(built, signal=summed_up(built.signal, site))
        x = built.signal
        site.outputs[here.name] = x.node
        summaries.append(summarize(here.name, built, x.node.graph.nodes[first:]))
    return x, summaries


def _reads_sequence(layer: spec.Layer) -> bool:
    if isinstance(layer, spec.Residual):
        return any(map(_reads_sequence, layer.layers))
    if isinstance(layer, spec.Parallel):
        return any(_reads_sequence(one) for branch in layer.branches for one in branch)
    return isinstance(layer, spec.Recurrent | spec.Flatten | spec.GlobalAvgPool)


def summed_up(x: Signal, site: Site) -> Signal:
    """A sequence as one row: its final states, else the mean of its steps or all side by side."""
    if x.lengths is None:
        return x
    if not x.ways and not site.outline.padded:
        return Signal(Reshape(x.node, (x.node.size,)))
    return Signal(Summarize(x.node, x.lengths, x.ways or (MEAN,) * x.node.shape[-1]))


def refuse_if_per_step(x: Signal, site: Site) -> None:
    if x.lengths and site.per_step:
        raise site.error("This data has a target at every step, and this would merge the steps.")


def summarize(name: str, built: Built, nodes: list[Node]) -> LayerSummary:
    return LayerSummary(
        name=name,
        shape=list(built.signal.node.shape),
        parameters=sum(n.size for n in nodes if isinstance(n, Parameter) and n.needs_gradient),
        working=built.working,
        receptive_field=built.signal.field if built.signal.is_image else None,
        children=built.children,
        branches=built.branches,
    )


def activate(z: Node, name: str) -> Node:
    return z if name == "linear" else Activate(z, name)


def flat(x: Signal) -> Node:
    return Reshape(x.node, (x.node.size,)) if x.is_image else x.node


def affine(a: Node, units: int, settings: spec.Initialized, name: str) -> Node:
    w = weights(f"{name}.W", (units, a.shape[-1]), settings)
    return Affine(a, w, biases(f"{name}.b", units))


@build.register
def _dense(layer: spec.Dense, x: Signal, site: Site) -> Built:
    a = flat(x)
    z = affine(a, layer.units, layer, site.name)
    working = f"{layer.units:,} × {a.shape[-1]:,} weights and {layer.units:,} biases"
    ways = (LAST,) * layer.units if x.ways else ()
    return Built(replace(x, node=activate(z, layer.activation), ways=ways), working)


@build.register
def _activation(layer: spec.Activation, x: Signal, site: Site) -> Built:
    return Built(x.then(activate(x.node, layer.activation)))


@build.register
def _dropout(layer: spec.Dropout, x: Signal, site: Site) -> Built:
    return Built(x.then(Dropout(x.node, layer.rate, site.key("dropout"))))


@build.register
def _batch_norm(layer: spec.BatchNorm, x: Signal, site: Site) -> Built:
    *pixels, channels = x.node.shape
    if x.lengths and (site.outline.padded or site.per_step):
        raise site.error(
            "Batch norm would mix padding or later steps into each step. Remove it, or put it after"
            " the layer that sums the sequence up."
        )
    if site.batch_size * math.prod(pixels) == 1:
        raise site.error(
            "Batch norm has no variance to measure in a batch of one."
            " Raise the batch size to 2 or more, or remove this layer."
        )
    gamma, beta = biases(f"{site.name}.gamma", channels, 1), biases(f"{site.name}.beta", channels)
    running = Parameter(f"{site.name}.running", (3, channels), "statistics")
    return Built(x.then(BatchNorm(x.node, gamma, beta, running)))


@build.register
def _flatten(layer: spec.Flatten, x: Signal, site: Site) -> Built:
    refuse_if_per_step(x, site)
    if x.lengths and site.outline.padded:
        message = "These sequences differ in length. Average them with a global pool instead."
        raise site.error(message, type="global_avg_pool")
    if len(x.node.shape) == 1:
        return Built(x)
    working = f"{' × '.join(map(str, x.node.shape))} = {x.node.size:,}"
    return Built(Signal(Reshape(x.node, (x.node.size,))), working)
