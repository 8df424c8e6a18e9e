"""The one checker: an operation's value and gradients against JAX, with guards round each array."""

import math
import sys
from collections.abc import Callable
from contextlib import contextmanager
from dataclasses import dataclass

import jax
import numpy as np
import pytest

from nablab.engine import native
from nablab.engine.graph import Graph, Input, Node, Parameter, Pass

GUARD = 1024  # bytes of 0xFF: a NaN to whoever reads them


@dataclass
class Case:
    """Examples come first, both in the operands and for the oracle."""

    build: Callable[..., Node]
    oracle: Callable[..., jax.Array]
    operands: list
    training: bool = True


def batched(value):
    return "input", np.asarray(value)


def given(value):
    """An input that has no gradient, such as a target."""
    return "given", np.asarray(value)


def parameter(value, role="weights"):
    return role, np.asarray(value)


@contextmanager
def guard_zones():
    """Every array that the engine allocates gets a zone on both sides, which must stay intact."""
    zones, plain = [], native.zeros

    def zeros(shape, dtype=np.float32):
        size = math.prod(np.atleast_1d(shape).astype(int).tolist()) * np.dtype(dtype).itemsize
        raw = plain(size + 2 * GUARD, np.uint8)
        zones.extend([raw[:GUARD], raw[GUARD + size :]])
        raw[:GUARD] = raw[GUARD + size :] = 0xFF
        return raw[GUARD : GUARD + size].view(dtype).reshape(shape)

    with pytest.MonkeyPatch.context() as patch:
        for name, module in list(sys.modules.items()):
            if name.startswith("nablab.") and getattr(module, "zeros", None) is plain:
                patch.setattr(module, "zeros", zeros)
        yield zeros
    assert all((zone == 0xFF).all() for zone in zones), "a kernel wrote outside its array"


def assert_close(ours, expected, what="", tolerance=2e-5):
    expected = np.asarray(expected)
    assert ours.shape == expected.shape, what
    scale = max(np.abs(expected).max(), 1e-2)
    np.testing.assert_allclose(ours, expected, rtol=0, atol=tolerance * scale, err_msg=what)


def _node(role, value):
    if role in ("input", "given"):
        dtype = value.dtype if value.dtype.kind == "i" else np.float32
        return Input(value.shape[1:], dtype, needs_gradient=role == "input")
    return Parameter("p", value.shape, role)


def build(case):
    with Graph():
        nodes = [_node(*operand) for operand in case.operands]
        return nodes, case.build(*nodes)


def check(case):
    nodes, result = build(case)
    values = [v if v.dtype.kind == "i" else v.astype("f").astype(float) for _, v in case.operands]
    batch = next(len(v) for node, v in zip(nodes, values, strict=True) if isinstance(node, Input))
    upstream = np.random.default_rng(0).normal(size=(batch, *result.shape)).astype("f")

    with guard_zones() as zeros:
        arrays = {node: zeros(node.shape) for node in nodes if isinstance(node, Parameter)}
        run, gradient = Pass(batch, arrays, training=case.training), zeros((*result.shape, batch))
        gradient[...] = np.moveaxis(upstream, 0, -1)
        with native.Tape() as tape:
            run.forward(result)
            run.backward(result, gradient)

        def seen(node, array):
            return array if isinstance(node, Parameter) else np.moveaxis(array, -1, 0)

        # The first replay, on other numbers, exposes a kernel that counts on fresh zeros.
        for decoy in (True, False):
            for node, value in zip(nodes, values, strict=True):
                seen(node, run[node])[...] = (value[::-1] if value.ndim else 1) if decoy else value
            tape.replay()

    free = [i for i, node in enumerate(nodes) if node.needs_gradient]

    def oracle(*chosen):
        return case.oracle(
            *(dict(enumerate(values)) | dict(zip(free, chosen, strict=True))).values()
        )

    def value_and_gradients(*chosen):
        value, pull_back = jax.vjp(oracle, *chosen)
        return value, pull_back(upstream.astype(float)) if chosen else ()

    expected, gradients = jax.jit(value_and_gradients)(*(values[i] for i in free))
    assert_close(seen(result, run[result]), expected, "value")
    for i, expected in zip(free, gradients, strict=True):
        assert_close(seen(nodes[i], run.gradients[nodes[i]]), expected, f"gradient of operand {i}")
