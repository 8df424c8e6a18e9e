"""The ONNX models of nets that make things. Their randomness is an input, so they are functions."""

from typing import NamedTuple

import numpy as np
from onnx import TensorProto, ValueInfoProto, helper

from nablab.engine.graph import Node, Operation, ancestors
from nablab.export.interface import Interface
from nablab.export.onnx_graph import OnnxGraph
from nablab.export.onnx_operations import translate
from nablab.export.operations import is_image
from nablab.tasks.diffusion import Denoising
from nablab.tasks.gan import Adversarial
from nablab.tasks.generative import Generative, Sampling

_FLOAT, _INTEGER, _BOOL = TensorProto.FLOAT, TensorProto.INT64, TensorProto.BOOL


class Sampler(NamedTuple):
    inputs: list[ValueInfoProto]
    examples: str  # scaled, with their channels last


def sampler(g: OnnxGraph, task: Sampling, name: str) -> Sampler:
    """From normal noise, in the input of that name, to examples."""
    if isinstance(task, Denoising):
        return _diffusion(g, task, name)
    assert isinstance(task, Adversarial)
    g.names[task.noise] = name
    return Sampler([_noise(name, *task.noise.shape)], computed(g, task.fake))


def computed(g: OnnxGraph, wanted: Node) -> str:
    """A node's value from those that are named already, with its channels last."""
    for node in ancestors(wanted, known=g.names):
        if isinstance(node, Operation) and node not in g.names:
            g.names[node] = translate(node, g)
    return g.add("Transpose", g[wanted], perm=[0, 2, 3, 1]) if is_image(wanted) else g[wanted]


def unscaled(g: OnnxGraph, task: Generative, examples: str) -> str:
    interface = Interface(g.model.dataset)
    spread = 1 / np.where(interface.scale > 0, interface.scale, np.inf)
    raw = g.add("Add", g.add("Mul", examples, g.constant(spread)), g.constant(interface.offset))
    ends = interface.dataset.recipe.get("pixel_range", (0, 255))
    return g.add("Clip", raw, *map(g.constant, ends)) if task.makes_images else raw


def _noise(name: str, *shape: int) -> ValueInfoProto:
    words = f"(N, {', '.join(map(str, shape))}): standard normal noise"
    return helper.make_tensor_value_info(name, _FLOAT, ["N", *shape], words)


def _diffusion(g: OnnxGraph, task: Denoising, name: str) -> Sampler:
    """noise[:, 0] is the start, and noise[:, t] is added in going from step t to step t − 1."""
    steps, shape = task.loss.steps, task.outline.shape
    inputs, told = [_noise(name, steps + 1, *shape)], []
    if task.label:
        words = "(N,): the index of each one's class"
        inputs.append(helper.make_tensor_value_info("labels", _INTEGER, ["N"], words))
        depth = g.constant(len(task.outline.classes), np.int64)
        told.append(g.add("OneHot", "labels", depth, g.constant([0, 1])))
    start, first = g.add("Gather", name, g.constant(0, np.int64), axis=1), len(g.nodes)

    t = g.add("Sub", g.constant(steps, np.int64), "done")
    row = g.add("Sub", t, g.constant(1, np.int64))

    def at_step(table: np.ndarray) -> str:
        return g.add("Gather", g.constant(table), row)

    batch = g.add("Concat", g.add("Shape", "x", end=1), g.integers(1), axis=0)
    g.names[task.told] = g.add("Concat", g.add("Expand", at_step(task.waves), batch), *told, axis=1)
    g.names[task.noisy] = g.add("Transpose", "x", perm=[0, 3, 1, 2]) if task.makes_images else "x"
    guess, left = computed(g, task.guess), task.signal_left[1:]
    if task.predicts_noise:
        noise = g.add("Mul", at_step(np.sqrt(1 - left)), guess)
        guess = g.add("Div", g.add("Sub", "x", noise), at_step(np.sqrt(left)))
    low, span = (g.model.weights.arrays[fact] for fact in (task.low, task.span))
    guess = g.add("Min", g.add("Max", guess, g.constant(low)), g.constant(low + span))
    parts = zip(task.posterior.T, (guess, "x", g.add("Gather", name, t, axis=1)), strict=True)
    earlier = g.add("Sum", *(g.add("Mul", at_step(factor), part) for factor, part in parts))
    go_on = g.add("Identity", "go_on")

    info = helper.make_tensor_value_info
    body = helper.make_graph(
        g.nodes[first:],
        "step",
        [info("done", _INTEGER, []), info("go_on", _BOOL, []), info("x", _FLOAT, ["N", *shape])],
        [info(go_on, _BOOL, []), info(earlier, _FLOAT, ["N", *shape])],
    )
    count = g.constant(steps, np.int64)
    g.nodes[first:] = [helper.make_node("Loop", [count, "", start], ["samples"], body=body)]
    return Sampler(inputs, "samples")
