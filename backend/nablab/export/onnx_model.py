"""The net as an ONNX model: scaling, the graph's operations, and the scaling back."""

import json
from collections.abc import Callable

import numpy as np
from onnx import TensorProto, ValueInfoProto, helper

from nablab.data.recipe import gaps
from nablab.engine.ops.sequences import LAST
from nablab.export.errors import look_up
from nablab.export.interface import Interface, metadata
from nablab.export.onnx_generative import computed, sampler, unscaled
from nablab.export.onnx_graph import OnnxGraph
from nablab.export.onnx_operations import count_tokens, each_step, steps_left, summarize, translate
from nablab.export.operations import is_image, operations, require_built_in
from nablab.tasks.generative import Sampling
from nablab.tasks.reconstruction import Autoencoding
from nablab.training import Model

OPSET, IR_VERSION = 17, 8  # of 2022: every runtime in use reads them
INPUT, OUTPUT = "inputs", "outputs"
_END = 2**62  # a slice that stops here goes to the end


def onnx_file(model: Model) -> bytes:
    require_built_in(model.network, "ONNX")
    g, network, interface = OnnxGraph(model), model.network, Interface(model.dataset)
    if isinstance(model.task, Sampling):
        return _sampler_file(g, model.task)
    g.names[network.input] = _scaled(g, interface)
    for node in operations(network):
        g.names[node] = translate(node, g)
    answer, shape = _answer(g, interface)
    g.nodes.append(helper.make_node("Identity", [answer], [OUTPUT]))
    kind = helper.np_dtype_to_tensor_dtype(np.dtype(interface.dtype))
    takes = helper.make_tensor_value_info(INPUT, kind, ["N", *interface.shape], interface.takes)
    floats = helper.np_dtype_to_tensor_dtype(np.dtype(np.float32))
    gives = helper.make_tensor_value_info(OUTPUT, floats, ["N", *shape], model.task.gives)
    return _file(g, [takes], gives, metadata(model))


def _sampler_file(g: OnnxGraph, task: Sampling) -> bytes:
    takes, examples = sampler(g, task, INPUT)
    g.nodes.append(helper.make_node("Identity", [unscaled(g, task, examples)], [OUTPUT]))
    words, shape = "new examples, in the data's own units", task.outline.shape
    gives = helper.make_tensor_value_info(OUTPUT, TensorProto.FLOAT, ["N", *shape], words)
    about = {"takes": json.dumps(takes[0].doc_string), "gives": json.dumps(words)}
    return _file(g, takes, gives, metadata(g.model) | about)


def _file(
    g: OnnxGraph, takes: list[ValueInfoProto], gives: ValueInfoProto, about: dict[str, str]
) -> bytes:
    onnx = helper.make_model(
        helper.make_graph(g.nodes, "net", takes, [gives], g.constants),
        producer_name="nablab",
        opset_imports=[helper.make_opsetid("", OPSET)],
        ir_version=IR_VERSION,
    )
    helper.set_model_props(onnx, about)
    return bytes(onnx.SerializeToString())


def _wave(g: OnnxGraph, x: str) -> str:
    return g.add("Sin", g.add("Mul", x, g.add("CastLike", g.constant(2 * np.pi, np.float64), x)))


FEATURES: dict[str, Callable[[OnnxGraph, str, str], str]] = {
    "x": lambda g, x, y: x,
    "y": lambda g, x, y: y,
    "x_squared": lambda g, x, y: g.add("Mul", x, x),
    "y_squared": lambda g, x, y: g.add("Mul", y, y),
    "xy": lambda g, x, y: g.add("Mul", x, y),
    "sin_x": lambda g, x, y: _wave(g, x),
    "sin_y": lambda g, x, y: _wave(g, y),
}


def _scaled(g: OnnxGraph, interface: Interface) -> str:
    if interface.dataset.outline.vocabulary:
        return _windows(g, interface) if g.model.network.window else INPUT
    raw = INPUT
    if interface.features:
        x, y = g.slice(INPUT, 1, 0, 1), g.slice(INPUT, 1, 1, 2)
        features = [look_up(FEATURES, name, "ONNX")(g, x, y) for name in interface.features]
        raw = g.add("Concat", *features, axis=1)
    if spellings := interface.dataset.recipe.get("spellings"):
        markers, fills = (
            g.constant(one, interface.dtype)
            for one in gaps(spellings, interface.dataset.recipe["inputs"])
        )
        missing = g.add("Or", g.add("IsNaN", raw), g.add("Equal", raw, markers))
        raw = g.add("Where", missing, fills, raw)
    if interface.dataset.relative:
        outline = interface.dataset.outline
        forecast = g.constant(
            np.arange(outline.shape[1]) < outline.columns_forecast, interface.dtype
        )
        raw = g.add("Sub", raw, g.add("Mul", _last_step(g, interface, raw), forecast))
    offset = g.constant(interface.offset, interface.dtype, "input.offset")
    scale = g.constant(interface.scale, interface.dtype, "input.scale")
    scaled = g.floats(g.add("Mul", g.add("Sub", raw, offset), scale))
    image = is_image(g.model.network.input)
    return g.add("Transpose", scaled, perm=[0, 3, 1, 2]) if image else scaled


def _windows(g: OnnxGraph, interface: Interface) -> str:
    """Each text's last window or, where every step has an answer, all of its windows in turn."""
    window, zero = g.model.network.window or 0, g.integers(0)
    steps = each_step(g, INPUT)
    within = g.slice(steps, 0, 0, window)
    if g.model.task.per_step and not g.model.task.causal:
        starts = g.add("Concat", zero, g.slice(steps, 0, 1, 1 - window or _END), axis=0)
        places = g.add("Add", g.add("Unsqueeze", starts, g.integers(1)), within)
        return g.add("Flatten", g.add("Gather", INPUT, places, axis=1), axis=2)
    starts = g.add("Max", g.add("Sub", count_tokens(g, INPUT), g.integers(window)), zero)
    places = g.add("Add", g.add("Unsqueeze", starts, g.integers(1)), within)
    return g.add("GatherElements", INPUT, places, axis=1)


def _joined(g: OnnxGraph, outputs: str, window: int, units: int) -> str:
    """The steps of each text's first window, then the last step of each of its others."""
    texts, steps = g.slice(g.add("Shape", INPUT), 0, 0, 1), each_step(g, INPUT)
    shape = g.add("Concat", texts, g.integers(-1, units), axis=0)
    beyond = g.add("Max", g.add("Sub", steps, g.integers(window - 1)), g.integers(0))
    places = g.add("Add", steps, g.add("Mul", beyond, g.integers(window - 1)))
    return g.add("Gather", g.add("Reshape", outputs, shape), places, axis=1)


def _last_step(g: OnnxGraph, interface: Interface, steps: str) -> str:
    length = interface.dataset.outline.shape[0]
    return g.slice(steps, 1, length - 1, length)


def _answer(g: OnnxGraph, interface: Interface) -> tuple[str, list[int | str]]:
    """The tensor that holds what `predict` gives, and its shape."""
    if isinstance(task := g.model.task, Autoencoding):
        return unscaled(g, task, computed(g, task.reconstruction)), [*interface.shape]
    output = g.model.network.head.output
    outputs, units = g[output], output.shape[-1]
    outline = interface.dataset.outline
    if g.model.task.gives_amounts:
        spread, offset = map(g.constant, interface.target)
        answer = g.add("Add", g.add("Mul", outputs, spread), offset)
        if interface.dataset.relative:
            last = g.floats(g.add("Flatten", _last_step(g, interface, INPUT)))
            columns = g.constant(np.arange(units) % outline.columns_forecast, np.int64)
            answer = g.add("Add", answer, g.add("Gather", last, columns, axis=1))
        return answer, [units]
    if g.model.task.causal:
        return summarize(g, outputs, count_tokens(g, g[g.model.network.input]), LAST), [units]
    if g.model.task.per_step:
        if window := g.model.network.window:
            outputs = _joined(g, outputs, window, units)
        real = g.add("Greater", steps_left(g, outputs, count_tokens(g, INPUT)), g.integers(0))
        return g.add("Where", real, outputs, g.constant(0)), ["steps", units]
    return outputs, [units]
