"""The output layer of a net that is shown the right answers."""

from nablab.engine.graph import Node
from nablab.engine.ops.softmax import Softmax
from nablab.layers import BuildContext, Signal
from nablab.layers.dense import activate, affine
from nablab.spec import RunSpec, SpecError


def output_layer(
    spec: RunSpec, hidden: Signal, units: int, activation: str, context: BuildContext
) -> tuple[Node, Node]:
    """The scores z, and the outputs."""
    require_no_units(spec)
    z = affine(hidden.flat(), units, spec.output, context.name)
    return z, Softmax(z) if activation == "softmax" else activate(z, activation)


def require_no_units(spec: RunSpec) -> None:
    if spec.output.units is not None:
        message = "The data decides the output's size. Only triplet and pair loss take `units`."
        raise SpecError(("output",), message, {"units": None})
