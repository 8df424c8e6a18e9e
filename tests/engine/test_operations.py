import zlib

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from nablab.engine.graph import Constant, Graph, Input, Operation, Parameter, Pass
from nablab.engine.native import Tape, all_kernels, zeros
from nablab.engine.ops.activations import Activate, Activation
from nablab.engine.ops.arithmetic import Mean
from nablab.engine.ops.attention import Attention
from nablab.engine.ops.dense import Affine
from nablab.engine.ops.dropout import Dropout
from nablab.engine.ops.elementwise import rsqrt, square
from nablab.engine.ops.joins import Reshape, StopGradient, Transpose
from nablab.engine.ops.layer_norm import LayerNorm
from nablab.engine.ops.losses import Quadratic
from nablab.engine.ops.matching import OneShotHits, TripletLoss
from nablab.engine.ops.noise import Noise
from nablab.engine.ops.pooling import MaxPool
from nablab.engine.ops.sequences import Lengths, OneHot
from nablab.engine.ops.similarity import UnitLength
from nablab.engine.ops.softmax import Softmax
from nablab.engine.ops.windows import Window
from nablab.registry import ACTIVATIONS
from tests.engine.cases import CASES
from tests.engine.checker import assert_close, build, check


def draw(name, number):
    return CASES[name][0](np.random.default_rng([zlib.crc32(name.encode()), number]))


@pytest.mark.parametrize(
    ("name", "number"), [(name, n) for name, (_, count) in CASES.items() for n in range(count)]
)
def test_value_and_gradients_match_jax(name, number):
    check(draw(name, number))


def test_every_operation_has_a_case():
    def family(kind):
        return [member for child in kind.__subclasses__() for member in (child, *family(child))]

    all_kernels()  # imports the whole engine
    tried = {
        k for name in CASES for n in build(draw(name, 0))[1].graph.nodes for k in type(n).mro()
    }
    ours = {kind for kind in family(Operation) if kind.__module__.startswith("nablab.engine.")}
    assert ours - tried == set()


def evaluate(make, *values, step=0):
    """The value and the first input's gradient, for arrays that have the batch last."""
    with Graph():
        nodes = [Input(v.shape[:-1], v.dtype, v.dtype.kind == "f") for v in values]
        result = make(*nodes)
    run = Pass(values[0].shape[-1], {}, training=True, step=np.array([step]))
    for node, value in zip(nodes, values, strict=True):
        run[node][...] = value
    run.forward(result)
    run.backward(result)
    return run[result], run.gradients.get(nodes[0])


@pytest.mark.parametrize("name", [*ACTIVATIONS, "softmax"])
def test_activations_stay_finite_and_keep_a_nan(name):
    make = Softmax if name == "softmax" else lambda z: Activate(z, name)
    extremes = np.float32([[-3e38, -1e20, -100, 0, 1e-40, 100, 1e20, 3e38]]).T
    assert np.isfinite(evaluate(make, extremes)).all()
    assert np.isnan(evaluate(make, np.float32([[np.nan]]))[0]).all()


def test_max_pool_keeps_a_nan_wherever_it_lies():
    images = np.where(np.eye(4), np.nan, 1).astype("f").reshape(2, 2, 1, 4)
    assert np.isnan(evaluate(lambda x: MaxPool(x, Window.over((2, 2), 2, 2, 0)), images)[0]).all()


def test_dropout_zeroes_a_tenth_and_keeps_the_mean():
    ones = np.ones((1000, 200), "f")
    (first, gradient), (second, _) = (
        evaluate(lambda x: Dropout(x, 0.1, 7), ones, step=step) for step in (0, 1)
    )
    assert (first == 0).mean() == pytest.approx(0.1, abs=0.003)
    assert first.mean() == pytest.approx(1, abs=0.003)
    assert ((first == 0) & (second == 0)).mean() == pytest.approx(0.01, abs=0.001)
    assert (gradient == first).all()


def test_noise_is_normal_and_depends_on_the_key_and_the_step_alone():
    x = np.ones((500, 200), "f")
    first, again, later, other = (
        evaluate(lambda x, key=key: Noise(x, key), x, step=step)[0]
        for key, step in [(7, 0), (7, 0), (7, 1), (8, 0)]
    )
    assert (first == again).all()
    moments = [(first**power).mean() for power in (1, 2, 3, 4)]
    np.testing.assert_allclose(moments, [0, 1, 0, 3], atol=0.06)
    for unrelated in (later, other, np.roll(first, 1)):
        assert abs((first * unrelated).mean()) < 0.015


def test_the_fused_layer_norm_is_its_composition():
    def composed(x):
        centred = x - Mean(x)
        return Constant(gamma) * centred * rsqrt(Mean(square(centred)) + 1e-5) + Constant(beta)

    def whole(x):
        return LayerNorm(x, Constant(gamma), Constant(beta))

    gamma, beta = np.random.default_rng(1).uniform(-1, 1, (2, 24))
    x, gain = np.float32(np.random.default_rng(0).normal(2, 3, (2, 5, 24, 12)))
    fused, parts = (evaluate(lambda x, g, f=f: f(x) * g, x, gain) for f in (whole, composed))
    np.testing.assert_allclose(fused, parts, atol=1e-5)


def test_attention_drops_weights_and_its_gradient_goes_through_those_that_are_kept():
    q, k, v = np.float32(np.random.default_rng(0).normal(size=(3, 20, 6, 9)))
    with Graph():
        nodes = [Input((20, 6), needs_gradient=True) for _ in range(3)]
        y = Attention(*nodes, Lengths(nodes[0]), 2, rate=0.25, key=3)
    run = Pass(9, {}, training=True)
    for node, value in zip(nodes, (q, k, v), strict=True):
        run[node][...] = value
    run.forward(y)
    run.backward(y)
    kept = y.terms(run)["P̃"] != 0
    assert kept.mean() == pytest.approx(0.75, abs=0.02)

    def expected(*values):
        q, k, v = (x.reshape(20, 2, 3, 9) for x in values)
        p = jax.nn.softmax(jnp.einsum("ihdn,jhdn->ijhn", q, k) / 3**0.5, axis=1)
        return jnp.einsum("ijhn,jhdn->ihdn", p * kept / 0.75, v).reshape(20, 6, 9)

    value, pull_back = jax.vjp(expected, q, k, v)
    assert_close(run[y], value)
    for node, gradient in zip(nodes, pull_back(jnp.ones_like(value)), strict=True):
        assert_close(run.gradients[node], gradient)


def test_a_value_says_what_it_is():
    with Graph():
        image, gain = Input((4, 4, 2)), Parameter("g", (4, 4, 2), "biases")
        steps = OneHot(Input((5,), np.int32), 6)
        heads = Reshape(steps, (5, 2, 3), "tensor")
        nodes = [gain * image, Mean(steps), Mean(steps, 0, keep=False), heads + 1, Transpose(image)]
    assert [node.kind for node in nodes] == ["image", "sequence", "row", "tensor", "tensor"]


def two_layers():
    with Graph() as graph:
        x = Input((3,))
        first, second = ([Parameter("p", s, "weights") for s in [(3, 3), (3,)]] for _ in range(2))
        hidden = Affine(x, *first)
        cost = Mean(Affine(hidden, *second) * hidden, keep=False)
        stopped = Mean(Affine(StopGradient(hidden), *second), keep=False)
    rng = np.random.default_rng(0)
    values = {p: np.float32(rng.normal(size=p.shape)) for p in graph.parameters}
    homes = {p: zeros(p.shape) + 99 for p in graph.parameters}
    run = Pass(5, values, homes)
    run[x][...] = rng.normal(size=(3, 5))
    run.forward(cost, stopped)
    return run, homes, first, second, cost, stopped


def test_each_backward_pass_gives_its_own_parameters_their_gradients_and_no_others():
    whole, expected, *_, cost, _ = two_layers()
    whole.backward(cost)
    run, homes, first, second, cost, _ = two_layers()
    run.backward(cost, only=second)
    assert all((homes[p] == 99).all() for p in first)
    assert first[0].consumers[0] not in run.gradients
    with Tape() as tape:
        run.backward(cost, only=first)
    tape.replay()
    for ours, theirs in zip(homes.values(), expected.values(), strict=True):
        assert (ours == theirs).all()


def test_a_parameter_that_the_cost_doesnt_reach_has_no_gradient():
    run, homes, first, *_, stopped = two_layers()
    run.backward(stopped)
    assert not any(homes[p].any() for p in first)


def test_activations_with_one_title_keep_their_own_kernels():
    tanh, z = ACTIVATIONS["tanh"], np.float32([-1, 2])
    borrowed = Activation("ReLU", "", "", tanh.value, tanh.derivative)
    doubled = Activation("ReLU", "", "", lambda z: 2.0 * z, lambda z, a: 2.0)
    tripled = Activation("ReLU", "", "", lambda z: 3.0 * z, lambda z, a: 3.0)
    kinds, results = [ACTIVATIONS["relu"], borrowed, doubled, tripled], zeros((4, 2))
    assert len({kind._forward.name for kind in kinds}) == 4  # which keys the cache on disk
    for kind, a in zip(kinds, results, strict=True):
        kind.forward(a, z)
    np.testing.assert_allclose(results, [[0, 2], np.tanh(z), 2 * z, 3 * z], 1e-6)


def test_a_loss_refuses_to_broadcast():
    with Graph(), pytest.raises(ValueError, match="can't be compared"):
        Quadratic(Input((1,)), Input(()))


WHO = np.int32([0, 1, 2, 0, 1, 2])


@pytest.mark.parametrize("mining", ["random", "semi_hard", "hard"])
def test_no_active_triplet_costs_nothing(mining):
    z = np.where(WHO[:, None] == WHO, 0, -2).astype("f")
    loss, gradient = evaluate(lambda *nodes: TripletLoss(*nodes, 0.2, mining, 0), z, WHO)
    assert not loss.any()
    assert not gradient.any()


def test_random_mining_gives_each_negative_its_turn():
    z = -np.random.default_rng(0).uniform(0, 1, (6, 6)).astype("f")
    results = [
        evaluate(lambda *nodes: TripletLoss(*nodes, 2, "random", 5), z, WHO, step=step)
        for step in range(400)
    ]
    for loss, slopes in results:  # every triplet is active, so the loss is linear in z
        np.testing.assert_allclose(loss, (slopes * z).sum(1) + 2, rtol=1e-5)
    expected = np.where(WHO[:, None] == WHO, np.eye(6) - 1, 0.25)
    np.testing.assert_allclose(np.mean([slopes for _, slopes in results], 0), expected, atol=0.08)


def test_a_constant_encoder_is_finite_and_never_right():
    assert np.isfinite(evaluate(UnitLength, np.zeros((3, 6), "f"))).all()
    assert not evaluate(OneShotHits, np.zeros((6, 6), "f"), WHO)[0].any()


def test_every_operation_that_is_trained_through_has_a_formula_of_its_own():
    used = {type(n) for name in CASES for n in build(draw(name, 0))[1].graph.nodes}
    ours = {
        k for k in used if issubclass(k, Operation) and k.__module__.startswith("nablab.engine.")
    }
    assert {kind.__name__ for kind in ours if not hasattr(kind, "formula")} == {
        "Hits",
        "OneShotHits",
        "WhollyRight",
        "AllRight",
    }
