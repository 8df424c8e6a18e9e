"""The builders of layers that hold other layers."""

import itertools
from dataclasses import replace

from nablab.engine.graph import Node
from nablab.engine.ops.joins import Add, Concatenate
from nablab.engine.ops.sequences import LAST
from nablab.engine.ops.windows import Window
from nablab.spec import layers as spec
from nablab.spec.limits import MAX_NESTING
from nablab.training.image_layers import convolve
from nablab.training.layers import activate, affine, build, chain, flat
from nablab.training.sequence_layers import as_rows
from nablab.training.site import Built, Signal, Site


def _enter(site: Site, field: str) -> Site:
    if site.depth == MAX_NESTING:
        raise site.error(f"Blocks can be nested {MAX_NESTING} deep: move this one outward.")
    return replace(site, loc=(*site.loc, field), depth=site.depth + 1)


def _spell(node: Node) -> str:
    return "×".join(map(str, node.shape))


@build.register
def _residual(layer: spec.Residual, x: Signal, site: Site) -> Built:
    y, children = chain(layer.layers, x, _enter(site, "layers"))
    if y.node.shape == x.node.shape:
        shortcut, working = x.node, "The input is added as it is"
    else:
        shortcut = _project(x, y, site)
        how = "A 1×1 convolution" if y.is_image else "A dense layer"
        working = f"{how} projects the shortcut from {_spell(x.node)} to {_spell(y.node)}"
    return Built(y.then(activate(Add(shortcut, y.node), layer.activation)), working, children)


def _project(x: Signal, y: Signal, site: Site) -> Node:
    name = f"{site.name}.shortcut"
    if not y.is_image:
        a = as_rows(x).node if y.lengths else flat(x)
        if a.shape[:-1] != y.node.shape[:-1]:
            raise site.error(
                f"The shortcut can't go from {_spell(x.node)} to {_spell(y.node)}, which has other"
                " steps. Move the layer that shrinks or merges them out of the block."
            )
        return affine(a, y.node.shape[-1], spec.Initialized(), name)
    # It strides as the branch does, and stays centred on it where the branch crops or pads.
    stride, (height, width, channels) = min(y.jump // x.jump, max(x.node.shape)), y.node.shape
    top, left = (
        -((n - 1 - (m - 1) * stride) // 2)
        for n, m in zip(x.node.shape, (height, width), strict=False)
    )
    window = Window(1, stride, top, left, height, width)
    return convolve(x.node, channels, window, spec.Initialized(), name)


@build.register
def _parallel(layer: spec.Parallel, x: Signal, site: Site) -> Built:
    inner = _enter(site, "branches")
    built = [chain(one, x, inner.inside(i + 1, i)) for i, one in enumerate(layer.branches)]
    ends, branches = [end for end, _ in built], [summaries for _, summaries in built]
    for number, end in enumerate(ends, 1):
        if end.node.shape[:-1] != ends[0].node.shape[:-1]:
            raise site.error(
                f"Branch 1 gives {_spell(ends[0].node)} and branch {number} gives"
                f" {_spell(end.node)}, but only their channels may differ. Use same padding and"
                " equal strides in all branches, or flatten them all."
            )
    joined = Concatenate(*(end.node for end in ends))
    working = f"{' + '.join(str(end.node.shape[-1]) for end in ends)} = {joined.shape[-1]} channels"
    widest = max(ends, key=lambda end: end.field)
    ways = itertools.chain.from_iterable(end.ways or (LAST,) * end.node.shape[-1] for end in ends)
    signal = replace(widest, node=joined, ways=tuple(ways) if any(e.ways for e in ends) else ())
    return Built(signal, working, [one for b in branches for one in b], branches)
