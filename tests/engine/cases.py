"""What the checker tries. Each function draws one case, in odd shapes, from a seeded generator."""

import operator

import jax
import jax.numpy as jnp
import numpy as np
import optax

from nablab.engine.native.winograd import Winograd
from nablab.engine.ops import (
    arithmetic,
    attention,
    cells,
    elementwise,
    losses,
    matching,
    sequences,
    similarity,
)
from nablab.engine.ops.accuracy import AllRight, Hits, WhollyRight
from nablab.engine.ops.activations import Activate
from nablab.engine.ops.batch_norm import BatchNorm
from nablab.engine.ops.convolution import Convolution, TransposedConvolution
from nablab.engine.ops.dense import Affine
from nablab.engine.ops.dropout import Dropout
from nablab.engine.ops.joins import Add, Concatenate, Reshape, Slice, StopGradient, Transpose
from nablab.engine.ops.layer_norm import LayerNorm
from nablab.engine.ops.noise import Noise, RandomToken
from nablab.engine.ops.plain import NumPyOperation
from nablab.engine.ops.pooling import AveragePool, MaxPool
from nablab.engine.ops.resize import Resize
from nablab.engine.ops.softmax import Softmax
from nablab.engine.ops.upsampling import Upsample
from nablab.engine.ops.windows import Window
from nablab.registry import ACTIVATIONS
from tests import oracle
from tests.engine.checker import Case, batched, given, parameter

CASES = {}  # name: (draw, how many to draw)


def cases(count=2, variants=(None,)):
    def register(draw):
        for variant in variants:
            name = draw.__name__ if variant is None else f"{draw.__name__}-{variant}"
            CASES[name] = (draw if variant is None else lambda rng, v=variant: draw(rng, v)), count
        return draw

    return register


def pick(rng, *choices):
    return choices[rng.integers(len(choices))]


def some_batch(rng):
    return pick(rng, 1, 2, 7, 16, 25, 50, 64, 65, 130)


def some_shape(rng, dimensions=None):
    """A batch of rows, sequences or images."""
    return some_batch(rng), *rng.integers(2, 8, dimensions or pick(rng, 1, 2, 3)).tolist()


def one_hot(rng, shape):
    return np.eye(shape[-1])[rng.integers(shape[-1], size=shape[:-1])]


def some_lengths(rng, shape):
    return rng.integers(1, shape[1] + 1, shape[0])


@cases(16)
def affine(rng):
    inputs, units = (pick(rng, 1, 3, 10, 30, 64, 100, 300) for _ in range(2))
    shape = (some_batch(rng), *pick(rng, (), (), (5,)), inputs)
    operands = [batched(rng.normal(size=shape)), parameter(rng.normal(size=(units, inputs)))]
    return Case(Affine, lambda a, w, b: a @ w.T + b, [*operands, parameter(rng.normal(size=units))])


@cases(variants=ACTIVATIONS)
def activation(rng, name):
    z = rng.normal(size=some_shape(rng)) * pick(rng, 0.01, 3, 3, 30)
    return Case(lambda z: Activate(z, name), oracle.ACTIVATIONS[name], [batched(z)])


@cases()
def softmax(rng):
    return Case(Softmax, jax.nn.softmax, [batched(rng.normal(size=some_shape(rng)) * 5 + 500)])


@cases(1)
def dropout_in_evaluation(rng):
    x = batched(rng.normal(size=some_shape(rng)))
    return Case(lambda x: Dropout(x, 0.3, 1), lambda x: x, [x], training=False)


@cases(3, variants=("training", "evaluation"))
def batch_norm(rng, mode):
    _, *shape = some_shape(rng)
    x = rng.normal(size=(pick(rng, 5, 25, 64, 65), *shape)) * 3 + 10
    mean, variance = rng.uniform(5, 15, (2, shape[-1]))
    running = parameter(np.array([mean, variance, np.ones_like(mean)]) * 0.4, "statistics")

    def expected(x, gamma, beta, _):
        if mode == "training":
            return oracle.batch_norm(x, gamma, beta)
        return (x - mean) / np.sqrt(variance + 1e-5) * gamma + beta

    operands = [batched(x), *map(parameter, rng.normal(size=(2, shape[-1]))), running]
    return Case(BatchNorm, expected, operands, training=mode == "training")


def some_window(rng, widest_padding):
    while True:
        image, size = rng.integers(1, 12, 2).tolist(), pick(rng, 1, 2, 3, 3, 4, 5, 7)
        stride = pick(rng, 1, 1, 2, 3, size)
        padding = pick(rng, "same", "valid", int(rng.integers(widest_padding(size) + 1)))
        window = Window.over(image, size, stride, padding)
        if min(window.height, window.width) > 0:
            return image, window, padding


@cases(40)
def convolution(rng):
    image, window, padding = some_window(rng, lambda size: size + 1)
    channels, filters = pick(rng, 1, 2, 3, 8, 17, 40), pick(rng, 1, 5, 8, 16, 33, 70)
    return _convolution(rng, image, window, padding, channels, filters)


def _convolution(rng, image, window, padding, channels, filters, batch=None):
    x = batched(rng.normal(size=(batch or some_batch(rng), *image, channels)))
    w = parameter(rng.normal(size=(window.size, window.size, channels, filters)))
    return Case(
        lambda *nodes: Convolution(*nodes, window),
        lambda *values: oracle.conv(*values, window.stride, padding),
        [x, w, parameter(rng.normal(size=filters))],
    )


@cases(20)
def grouped_and_dilated_convolution(rng):
    while True:
        image, size, stride = (
            rng.integers(1, 12, 2).tolist(),
            pick(rng, 1, 2, 3, 3),
            pick(rng, 1, 2, 3, 4),
        )
        groups, dilation = pick(rng, (1, 2), (1, 3), (2, 1), (5, 1), (3, 2), (2, 4))
        padding = pick(rng, "same", "valid", int(rng.integers(6)))
        window = Window.over(image, dilation * (size - 1) + 1, stride, padding)
        if min(window.height, window.width) > 0:
            break
    channels, filters = pick(rng, 1, 3, 17), groups * pick(rng, 1, 2, 18)
    x = batched(rng.normal(size=(some_batch(rng), *image, groups * channels)))
    w = parameter(rng.normal(size=(size, size, channels, filters)))
    border = padding.upper() if isinstance(padding, str) else [(padding, padding)] * 2

    def expected(x, w, b):
        spread = (stride, stride), border, None, (dilation, dilation)
        return jax.lax.conv_general_dilated(x, w, *spread, ("NHWC", "HWIO", "NHWC"), groups) + b

    operands = [x, w, parameter(rng.normal(size=filters))]
    return Case(lambda *nodes: Convolution(*nodes, window), expected, operands)


@cases(12)
def transposed_convolution(rng):
    size, stride = pick(rng, 1, 2, 3, 4, 4, 5), pick(rng, 1, 2, 2, 3)
    channels, filters = pick(rng, 1, 3, 17, 32), pick(rng, 1, 5, 16, 33)
    x = batched(rng.normal(size=(some_batch(rng), *rng.integers(1, 6, 2), channels)))
    w = parameter(rng.normal(size=(size, size, channels, filters)))

    def expected(x, w, b):
        return jax.lax.conv_transpose(x, w.mT, (stride, stride), "SAME", transpose_kernel=True) + b

    operands = [x, w, parameter(rng.normal(size=filters))]
    return Case(lambda *nodes: TransposedConvolution(*nodes, stride), expected, operands)


@cases(4)
def upsample(rng):
    x, n = batched(rng.normal(size=some_shape(rng, 3))), pick(rng, 1, 2, 3)
    return Case(lambda x: Upsample(x, n), lambda x: x.repeat(n, 1).repeat(n, 2), [x])


@cases(1)
def softplus(rng):
    return Case(elementwise.softplus, jax.nn.softplus, [batched(rng.normal(0, 30, (7, 9)))])


@cases(14)
def winograd(rng):
    """With enough pixels, channels and examples to take the short cut."""
    while True:
        image, size = rng.integers(1, 20, 2).tolist(), pick(rng, 3, 3, 4, 5, 7)
        padding = pick(rng, "same", "valid", int(rng.integers(size + 2)))
        window, depths = Window.over(image, size, 1, padding), rng.integers(3, 40, 2).tolist()
        batch = some_batch(rng)
        if min(window.height, window.width) > 0 and Winograd.over(window).pays(*depths, batch):
            return _convolution(rng, image, window, padding, *depths, batch)


@cases(2)
def winograd_in_groups_of_filters(rng):
    depths = rng.permutation([259, 20]).tolist()
    return _convolution(rng, (4, 7), Window.over((4, 7), 3, 1, "same"), "same", *depths, 50)


@cases(10, variants=("max", "average"))
def pool(rng, kind):
    image, window, padding = some_window(rng, lambda size: size - 1)
    x = rng.integers(-4, 2, (some_batch(rng), *image, pick(rng, 1, 3, 8))) * 1.0  # full of ties
    ours, theirs = (MaxPool, oracle.max_pool) if kind == "max" else (AveragePool, oracle.avg_pool)
    geometry = window.size, window.stride, padding
    return Case(lambda x: ours(x, window), lambda x: theirs(x, *geometry), [batched(x)])


@cases(4)
def resize(rng):
    x = rng.standard_normal((some_batch(rng), pick(rng, 1, 4, 9), pick(rng, 2, 7), pick(rng, 1, 3)))
    size = pick(rng, 3, 8), pick(rng, 1, 5, 16)

    def theirs(x):
        return jax.image.resize(x, (len(x), *size, x.shape[-1]), "bilinear", antialias=False)

    return Case(lambda x: Resize(x, *size), theirs, [batched(x)])


@cases(1)
def overlapping_windows_with_ties(rng):
    x, window = batched(rng.integers(0, 2, (3, 5, 7, 3)) * 1.0), Window.over((5, 7), 3, 2, "same")
    return Case(lambda x: MaxPool(x, window), lambda x: oracle.max_pool(x, 3, 2, "same"), [x])


@cases(3)
def a_node_with_several_consumers(rng):
    def build(x, y):
        joined = Concatenate(x, Add(Add(x, x), Activate(x, "tanh")), y)
        return Reshape(joined, (joined.size,))

    def expected(x, y):
        return jnp.concatenate([x, 2 * x + jnp.tanh(x), y], -1).reshape(len(x), -1)

    shape = some_shape(rng)
    return Case(build, expected, [batched(rng.normal(size=s)) for s in (shape, (*shape[:-1], 3))])


def stretchable(rng, shape):
    """An operand that can be stretched to this shape, and how to line it up for the oracle."""
    batch, *axes = shape
    own = [pick(rng, n, n, 1) for n in axes[rng.integers(len(axes) + 1) :]]
    if rng.random() < 0.4:
        return parameter(rng.uniform(0.5, 2, own)), lambda x: x
    lined_up = (batch, *[1] * (len(axes) - len(own)), *own)
    return batched(rng.uniform(0.5, 2, (batch, *own))), lambda x: x.reshape(lined_up)


@cases(8, variants=("add", "sub", "mul", "truediv"))
def broadcasting(rng, name):
    shape, f = some_shape(rng, pick(rng, 1, 2, 3, 4)), getattr(operator, name)
    (a, line_a), (b, line_b) = stretchable(rng, shape), stretchable(rng, shape)
    x = batched(rng.normal(size=shape))
    return Case(lambda x, a, b: x * f(a, b), lambda x, a, b: x * f(line_a(a), line_b(b)), [x, a, b])


@cases(1)
def stretched_along_every_other_axis(rng):
    a, b = batched(rng.normal(size=(3, 1, 4, 1, 2, 1))), parameter(rng.normal(size=(2, 1, 3, 1, 5)))
    return Case(operator.mul, operator.mul, [a, b])


@cases(1)
def constants(rng):
    def formula(x):
        return 2 / (3 + x * x) - (1 - x) / 4 + 0.5 * -x - 1

    return Case(formula, formula, [batched(rng.normal(size=some_shape(rng)))])


FUNCTIONS = {"exp": jnp.exp, "log": jnp.log, "square": jnp.square, "sqrt": jnp.sqrt}


@cases(1, variants=(*FUNCTIONS, "rsqrt"))
def function(rng, name):
    z = batched(rng.uniform(0.1, 4, some_shape(rng)))
    return Case(getattr(elementwise, name), FUNCTIONS.get(name, jax.lax.rsqrt), [z])


@cases(5, variants=("Sum", "Mean"))
def along_an_axis(rng, name):
    shape, keep = some_shape(rng), pick(rng, True, False)
    axis = int(rng.integers(1 - len(shape), 0))
    return Case(
        lambda x: getattr(arithmetic, name)(x, axis, keep),
        lambda x: getattr(jnp, name.lower())(x, axis, keepdims=keep),
        [batched(rng.normal(size=shape))],
    )


@cases(8)
def product(rng):
    batch, leading = some_batch(rng), pick(rng, (), (3,), (2, 3))
    m, k, n = (pick(rng, 1, 3, 16, 21) for _ in range(3))
    shapes = [(batch, *leading, m, k), (batch, *leading, k, n)]
    operands, shared = (
        [batched(rng.normal(size=shape)) for shape in shapes],
        pick(rng, 0, 1, None, None),
    )
    if shared is not None:
        operands[shared] = parameter(rng.normal(size=shapes[shared][-2:]))
    return Case(operator.matmul, operator.matmul, operands)


@cases(3)
def transpose_and_slice(rng):
    axes, axis = rng.permutation(3).tolist(), pick(rng, -1, -2, -3)
    return Case(
        lambda x: Slice(Transpose(Transpose(x, axes)), 1, 2, axis),
        lambda x: jax.lax.slice_in_dim(x.transpose(0, *np.add(axes, 1)).mT, 1, 2, axis=4 + axis),
        [batched(rng.normal(size=some_shape(rng, 3)))],
    )


@cases(1)
def operations_on_a_parameter_alone(rng):
    def build(x, w):
        mixed = Softmax(Slice(Transpose(Reshape(w, (2, 6))), 1, 5, 0)) @ Reshape(w, (2, 6))
        return x * Activate(arithmetic.Mean(mixed, 0, keep=False), "tanh")

    def expected(x, w):
        return x * jnp.tanh((jax.nn.softmax(w.reshape(2, 6).T[1:5]) @ w.reshape(2, 6)).mean(0))

    return Case(build, expected, [batched(rng.normal(size=(7, 6))), parameter(rng.normal(size=12))])


@cases(1)
def stop_gradient_and_noise_in_evaluation(rng):
    return Case(
        lambda x: x * StopGradient(x) + Noise(x, 1),
        lambda x: x * jax.lax.stop_gradient(x),
        [batched(rng.normal(size=some_shape(rng)))],
        training=False,
    )


@cases(2)
def random_token(rng):
    def splitmix(key, position):
        bits = (key + position * 0x9E3779B97F4A7C15) % 2**64
        bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        bits = (bits ^ bits >> 27) * 0x94D049BB133111EB % 2**64
        return (bits ^ bits >> 31) >> 1

    x, key, count = rng.normal(size=some_shape(rng, 1)), 7, 100
    drawn = [[(splitmix(splitmix(key, 0), n) >> 31) * count >> 32] for n in range(len(x))]
    return Case(lambda x: RandomToken(x, key, count), lambda _: np.array(drawn, float), [given(x)])


LOSSES = {
    "quadratic": (losses.Quadratic, lambda z, y: optax.squared_error(z, y).sum(-1)),
    "sigmoid": (
        losses.SigmoidCrossEntropy,
        lambda *a: optax.sigmoid_binary_cross_entropy(*a).sum(-1),
    ),
    "softmax": (losses.SoftmaxCrossEntropy, optax.softmax_cross_entropy),
    "two_term": (losses.TwoTermCrossEntropy, oracle.two_term),
}


@cases(2)
def wholly_right(rng):
    shape = some_shape(rng, 1)
    hits, targets = rng.random(shape) < 0.8, rng.integers(-1, 2, shape).astype(np.int32)
    share = (hits | (targets < 0)).all(1).mean()
    return Case(WhollyRight, lambda *_: np.full(shape, share), [given(hits * 1.0), given(targets)])


@cases(2)
def all_right(rng):
    z = rng.normal(size=some_shape(rng, 1))
    y = (z > 0) ^ (rng.random(z.shape) < 0.2)
    right = ((z > 0) == y).all(-1)
    return Case(AllRight, lambda *_: right * 1.0, [given(z), given(y * 1.0)])


@cases(4, variants=LOSSES)
def loss(rng, name):
    shape = some_shape(rng, pick(rng, 1, 2))
    z = rng.normal(size=shape) * pick(rng, 1, 4, 200)
    return Case(*LOSSES[name], [batched(z), given(one_hot(rng, shape))])


@cases(variants=("binary", "several"))
def hits(rng, kind):
    shape = some_shape(rng, 1)
    z, y = rng.integers(-2, 3, shape) * 1.0, one_hot(rng, shape)
    if kind == "binary":
        z, y = z[:, :1], y[:, :1]
    right = (z[:, 0] > 0.5) == y[:, 0] if kind == "binary" else z.argmax(1) == y.argmax(1)
    return Case(lambda z, y: Hits(z, y, 0.5), lambda *_: right * 1.0, [given(z), given(y)])


class Swish(NumPyOperation):
    def compute(self, z):
        return z / (1 + np.exp(-z))

    def gradients(self, gradient, z):
        gate = 1 / (1 + np.exp(-z))
        return [gradient * gate * (1 + z * (1 - gate))]


@cases(1)
def plain_numpy(rng):
    return Case(lambda z: Swish(z.shape, z), jax.nn.swish, [batched(rng.normal(size=(9, 4)))])


CELLS = {"rnn": cells.Rnn, "simple_gru": cells.SimpleGru, "gru": cells.Gru, "lstm": cells.Lstm}


@cases(4, variants=CELLS)
def cell(rng, kind):
    units, features, steps = pick(rng, 1, 5, 16, 37), pick(rng, 1, 4, 33), pick(rng, 1, 3, 12)
    rows, inputs = len(CELLS[kind].GATES) * units, units + features
    operands = [
        batched(rng.normal(size=(some_batch(rng), steps, features))),
        parameter(rng.normal(size=(rows, inputs)) / inputs**0.5),
        parameter(rng.normal(size=rows)),
    ]
    return Case(CELLS[kind], lambda *values: oracle.recurrent(kind, *values), operands)


@cases(2, variants=CELLS)
def cell_on_embedded_tokens(rng, kind):
    """With so few kinds of token that the inputs' share is looked up."""
    units, features = pick(rng, 5, 37), pick(rng, 4, 33)
    rows, inputs = len(CELLS[kind].GATES) * units, units + features
    operands = [
        given(rng.integers(-1, 3, (pick(rng, 2, 7, 25), 9), np.int32)),
        parameter(rng.normal(size=(3, features))),
        parameter(rng.normal(size=(rows, inputs)) / inputs**0.5),
        parameter(rng.normal(size=rows)),
    ]
    return Case(
        lambda tokens, e, w, b: CELLS[kind](sequences.Embed(tokens, e), w, b),
        lambda tokens, e, w, b: oracle.recurrent(kind, oracle.embed(tokens, e), w, b),
        operands,
    )


def some_tokens(rng, vocabulary):
    shape = some_shape(rng, 1)
    real = np.arange(shape[1]) < some_lengths(rng, shape)[:, None]
    return np.where(real, rng.integers(vocabulary, size=shape), -1).astype(np.int32)


@cases()
def embedding(rng):
    operands = [given(some_tokens(rng, 11)), parameter(rng.normal(size=(11, 5)))]
    return Case(sequences.Embed, oracle.embed, operands)


@cases(variants=(2, 7))
def one_hot_labels(rng, classes):
    rows = 1 if classes == 2 else classes
    return Case(
        lambda labels: sequences.OneHot(labels, rows),
        lambda labels: jax.nn.one_hot(labels, classes)[..., -rows:],
        [given(some_tokens(rng, classes))],
    )


@cases(1)
def lengths(rng):
    return Case(sequences.Lengths, lambda t: (t >= 0).sum(1), [given(some_tokens(rng, 5))])


@cases()
def reverse(rng):
    shape = (pick(rng, 1, 7, 18), 6, 3)
    operands = [batched(rng.normal(size=shape)), given(some_lengths(rng, shape))]
    return Case(sequences.Reverse, oracle.reverse, operands)


@cases()
def summarize(rng):
    shape, ways = (some_batch(rng), 6, 3), (sequences.LAST, sequences.FIRST, sequences.MEAN)

    def expected(x, lengths):
        mean = x[..., 2].mean(1, where=np.arange(6) < lengths[:, None])
        return jnp.stack([x[np.arange(len(x)), lengths - 1, 0], x[:, 0, 1], mean], 1)

    operands = [batched(rng.normal(size=shape)), given(some_lengths(rng, shape))]
    return Case(lambda *nodes: sequences.Summarize(*nodes, ways), expected, operands)


@cases(3)
def layer_norm(rng):
    x = batched(rng.normal(size=(*some_shape(rng)[:-1], pick(rng, 3, 20, 128))) * 3 + 10)
    learned = map(parameter, rng.normal(size=(2, x[1].shape[-1])))
    return Case(
        LayerNorm, lambda x, g, b: g * jax.nn.standardize(x, epsilon=1e-5) + b, [x, *learned]
    )


@cases(4, variants=("causal", "open"))
def multi_head_attention(rng, mask):
    batch, steps = pick(rng, 1, 5, 12, 33), pick(rng, 1, 7, 16, 70)
    heads, depth, scale = pick(rng, 1, 3), pick(rng, 1, 5, 32), pick(rng, True, True, False)
    lengths = rng.permutation([steps, 0, *rng.integers(1, steps + 1, batch)][:batch])

    def expected(q, k, v, lengths):
        q, k, v = (x.reshape(batch, steps, heads, depth) for x in (q, k, v))
        seen = np.arange(steps) < lengths[:, None, None, None]
        seen = seen & np.tri(steps, dtype=bool) if mask == "causal" else seen
        scores = jnp.einsum("nihd,njhd->nhij", q, k) / (depth**0.5 if scale else 1)
        p = jax.nn.softmax(jnp.where(seen, scores, -1e30)) * seen
        return jnp.einsum("nhij,njhd->nihd", p, v).reshape(batch, steps, -1)

    return Case(
        lambda *nodes: attention.Attention(*nodes, heads, causal=mask == "causal", scale=scale),
        expected,
        [*map(batched, rng.normal(size=(3, batch, steps, heads * depth))), given(lengths)],
    )


@cases()
def rotary(rng):
    shape, half = (some_batch(rng), 9, 2), pick(rng, 1, 3, 8)
    turns = np.exp(1j * np.arange(9)[:, None, None] / 10_000 ** (np.arange(half) / half))

    def expected(x):
        real, imaginary = jnp.split(x.reshape(*shape, -1), 2, -1)
        turned = (real + 1j * imaginary) * turns
        return jnp.concatenate([turned.real, turned.imag], -1).reshape(x.shape)

    x = batched(rng.normal(size=(*shape[:2], 4 * half)))
    return Case(lambda x: attention.Rotary(x, 2), expected, [x])


@cases(3)
def neighbours(rng):
    batch, steps, size, gap = some_batch(rng), pick(rng, 1, 4, 9), pick(rng, 2, 3), pick(rng, 1, 4)
    span, lengths = (size - 1) * gap, rng.integers(1, steps + 1, batch)
    before = pick(rng, span, span // 2)

    def expected(x, lengths):
        real = x * (np.arange(steps) < lengths[:, None])[..., None]
        patches = jax.lax.conv_general_dilated_patches(
            real.mT, [size], [1], [(before, span - before)], rhs_dilation=[gap]
        )
        return (
            patches.reshape(batch, 3, size, steps).transpose(0, 3, 2, 1).reshape(batch, steps, -1)
        )

    offsets = range(-before, span - before + 1, gap)
    operands = [batched(rng.normal(size=(batch, steps, 3))), given(lengths)]
    return Case(lambda *nodes: sequences.Neighbours(*nodes, offsets), expected, operands)


@cases(1)
def positions(rng):
    operands = [batched(rng.normal(size=(7, 4, 3))), parameter(rng.normal(size=(6, 3)))]
    return Case(attention.AddPositions, lambda x, table: x + table[:4], operands)


@cases(1)
def affine_on_the_steps_of_a_small_batch(rng):
    a, w, b = (rng.normal(size=shape) for shape in [(12, 5, 40), (70, 40), 70])
    return Case(Affine, lambda a, w, b: a @ w.T + b, [batched(a), parameter(w), parameter(b)])


@cases()
def unit_length(rng):
    x = batched(rng.normal(size=some_shape(rng, 1)))
    return Case(similarity.UnitLength, oracle.unit_length, [x])


DISTANCES = {"squared": similarity.SQUARED, **similarity.PAIR_DISTANCES}


@cases(variants=DISTANCES)
def similarities(rng, name):
    e = rng.uniform(size=(pick(rng, 4, 19, 64), pick(rng, 1, 9)))
    return Case(
        lambda *nodes: similarity.Similarity(*nodes, DISTANCES[name], len(e)),
        lambda *values: oracle.similarity(*values, name),
        [batched(e), parameter(rng.normal(size=e.shape[1])), parameter(rng.normal(size=1))],
    )


def _scores_and_identities(rng):
    """The engine reads an anchor's row of z, which is a column once the examples come first."""
    batch, identities = pick(rng, (4, 2), (11, 3), (40, 10))
    who = (np.arange(batch) % identities).astype(np.int32)
    return -rng.uniform(0, 4, (batch, batch)), who


@cases(3, variants=("semi_hard", "hard"))
def triplet(rng, mining):
    z, who = _scores_and_identities(rng)
    return Case(
        lambda *nodes: matching.TripletLoss(*nodes, 0.7, mining, 0),
        lambda z, who: oracle.triplet(-z.T, who, 0.7, mining),
        [batched(z), given(who)],
    )


@cases()
def pair(rng):
    z, who = _scores_and_identities(rng)
    return Case(
        matching.PairLoss, lambda z, who: oracle.pair(z.T, who), [batched(2 * z + 4), given(who)]
    )


@cases()
def one_shot_hits(rng):
    z, who = _scores_and_identities(rng)
    z, ways, right = z.round(), who.max() + 1, []  # rounded, to make ties
    for a in range(len(z)):
        support = z[a, a + 1 : a + ways + 1] if a + ways < len(z) else z[a, a - ways : a][::-1]
        right.append(support[-1] > support[:-1].max())
    return Case(matching.OneShotHits, lambda *_: np.array(right) * 1.0, [given(z.T), given(who)])
