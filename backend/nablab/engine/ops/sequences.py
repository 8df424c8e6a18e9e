"""Operations on sequences, which are (steps, features, N).

Shorter sequences are padded at the end, and `lengths` says how many steps of each are real.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from nablab.engine.formula import NOW, Formula
from nablab.engine.graph import Kind, Node, Operation, Pass
from nablab.engine.native import (
    LANES,
    Array,
    Cube,
    Images,
    Indices,
    Labels,
    Matrix,
    Part,
    examples_first,
    examples_last,
    kernel,
    load,
    splat,
    store,
    temporary,
)
from nablab.engine.native.lookup import add_to_rows, look_up


class Embed(Operation):
    """Each token's row of a table (vocabulary, units). Padding, token −1, gives zeros."""

    formula = Formula(
        "A", "Embedding", (rf"$y{NOW} = $b [ $a{NOW} ]",),
        (rf"\sum_{{t,n}} \operatorname{{onehot}}($a{NOW}) \, {{d$y{NOW}}}^\top",),
        "Each token is swapped for its row of the table.",
        "Only the rows of the tokens in this batch get a gradient.",
    )  # fmt: skip

    def __init__(self, tokens: Node, table: Node) -> None:
        super().__init__((*tokens.shape, table.shape[1]), tokens, table, kind="sequence")
        self.tokens, self.table, self.vocabulary = tokens, table, table.shape[0]

    def forward(self, run: Pass) -> Array:
        x = run.buffer(self.shape)
        tokens = run.saved[self] = run[self.tokens]
        look_up(x, run[self.table], tokens)
        return x

    def backward(self, run: Pass, dx: Array) -> None:
        add_to_rows(run.gradient_buffer(self.table), dx, run[self.tokens])


class OneHot(Operation):
    """A 1 at each label's class, and zeros for padding. A lone row stands for the second of two."""

    formula = Formula(
        "O", "One-hot", (r"$y = \operatorname{onehot}($a)",), (),
        "Each label becomes a 1 at its class. With two classes, one row can stand for the second.",
    )  # fmt: skip

    def __init__(self, labels: Node, classes: int) -> None:
        kind: Kind = "sequence" if labels.kind == "tokens" else "row"
        super().__init__((*labels.shape, classes), labels, kind=kind)
        self.labels = labels

    def forward(self, run: Pass) -> Array:
        y = run.buffer(self.shape)
        _one_hot(range(self.labels.size), y, run[self.labels])
        return y

    def backward(self, run: Pass, gradient: Array) -> None:
        """Labels are whole numbers, so they have no gradient."""


@kernel
def _one_hot(part: Part, y: Cube, labels: Labels) -> None:
    _, classes, batch = y.shape
    for t in part:
        for k in range(classes):
            wanted = np.int32(k + (classes == 1))
            for n in range(batch):
                y[t, k, n] = 1.0 if labels[t, n] == wanted else 0.0


class Lengths(Operation):
    """How many steps of each sequence are real. Only tokens are ever padded."""

    formula = Formula(
        "T", "Lengths", (r"$y = \operatorname{length}($a)",), (),
        "How many steps of each sequence are real, rather than padding.",
    )  # fmt: skip

    def __init__(self, x: Node) -> None:
        super().__init__((), x)
        self.x, self.needs_gradient = x, False

    def forward(self, run: Pass) -> Array:
        lengths = np.full(run.batch, self.x.shape[0], np.int64)
        if self.x.kind == "tokens":
            _count_tokens(lengths, run[self.x])
        return lengths

    def backward(self, run: Pass, gradient: Array) -> None:
        """Lengths are whole numbers, so they have no gradient."""


@kernel
def _count_tokens(lengths: Indices, tokens: Labels) -> None:
    lengths[:] = 0
    for t in range(len(tokens)):
        for n in range(lengths.size):
            lengths[n] += tokens[t, n] >= 0


class Reverse(Operation):
    """Each sequence's real steps in reverse order. The padding stays at the end."""

    formula = Formula(
        r"\overleftarrow A", "Reverse", (rf"$y{NOW} = $a^{{\langle $b + 1 - t \rangle}}",),
        (r"\operatorname{reverse}(d$y)",),
        "Each sequence's real steps are put in reverse order.", "The gradient is reversed too.",
    )  # fmt: skip

    def __init__(self, x: Node, lengths: Node) -> None:
        super().__init__(x.shape, x, lengths)
        self.x, self.lengths = x, lengths

    def forward(self, run: Pass) -> Array:
        y = run.buffer(self.shape)
        _reverse(range(len(y)), y, run[self.x], run[self.lengths])
        return y

    def backward(self, run: Pass, dy: Array) -> None:
        _reverse(range(len(dy)), run.gradient_buffer(self.x), dy, run[self.lengths])


@kernel
def _reverse(part: Part, y: Cube, x: Cube, lengths: Indices) -> None:
    for t in part:
        for n in range(lengths.size):
            mirror = lengths[n] - 1 - t if t < lengths[n] else t
            for f in range(x.shape[1]):
                y[t, f, n] = x[mirror, f, n]


class Neighbours(Operation):
    """Step t gets the features of the steps t + offset, side by side. Past the ends they are 0."""

    formula = Formula(
        "U", "Gather the neighbours",
        (rf"$y{NOW} = [\, $a^{{\langle t + o \rangle}} \text{{ for each offset }} o \,]",),
        (r"\sum_o d$y_o^{\langle t - o \rangle}",),
        "The steps that a filter sees are laid side by side. Beyond the ends there are zeros.",
        "A step's gradient is the sum over all the places where it was used.",
    )  # fmt: skip

    def __init__(self, x: Node, lengths: Node, offsets: range) -> None:
        super().__init__((x.shape[0], len(offsets) * x.shape[1]), x, lengths)
        self.x, self.lengths, self.offsets = x, lengths, offsets
        self.sees_ahead = offsets[-1] > 0

    def explain(self) -> Formula:
        return replace(self.formula, where=(f"o = {', '.join(map(str, self.offsets))}",))

    def forward(self, run: Pass) -> Array:
        x, y = examples_first(run[self.x]), self._taps(temporary((run.batch, *self.shape)))
        _gather(range(run.batch), y, x, run[self.lengths], np.array(self.offsets))
        return examples_last(run.buffer(self.shape), y)

    def backward(self, run: Pass, gradient: Array) -> None:
        dx, dy = temporary((run.batch, *self.x.shape)), self._taps(examples_first(gradient))
        _gather_back(range(run.batch), dx, dy, run[self.lengths], np.array(self.offsets))
        examples_last(run.gradient_buffer(self.x), dx)

    def _taps(self, y: Array) -> Array:
        """As kernels see it: (N, steps, offsets, features)."""
        return y.reshape(*y.shape[:2], len(self.offsets), -1)


@kernel
def _gather(part: Part, y: Images, x: Cube, lengths: Indices, offsets: Indices) -> None:
    _, steps, features = x.shape
    for n in part:
        for t in range(steps):
            for u, offset in enumerate(offsets):
                real = 0 <= t + offset < lengths[n]
                for f in range(0, features, LANES):
                    store(y[n, t, u], f, load(x[n, t + offset], f) if real else splat(0.0))


@kernel
def _gather_back(part: Part, dx: Cube, dy: Images, lengths: Indices, offsets: Indices) -> None:
    _, steps, features = dx.shape
    for n in part:
        for s in range(steps):
            for f in range(0, features, LANES):
                total = splat(0.0)
                for u, offset in enumerate(offsets):
                    if s < lengths[n] and 0 <= s - offset < steps:
                        total += load(dy[n, s - offset, u], f)
                store(dx[n, s], f, total)


LAST, FIRST, MEAN = range(3)


class Summarize(Operation):
    """One number for each feature: that of the LAST real step, of the FIRST, or their MEAN."""

    formula = Formula(
        "H", "Sum the sequence up", (r"$y = \operatorname{summary}_t \, $a" + NOW,),
        (r"d$y \text{ at the steps that were used}",),
        "One row for a sequence: each direction's final state, or else the mean of its steps.",
        "The other steps get nothing from here.",
    )  # fmt: skip

    def __init__(self, x: Node, lengths: Node, ways: Sequence[int]) -> None:
        super().__init__(x.shape[1:], x, lengths, kind="row")
        self.x, self.lengths, self.ways = x, lengths, ways

    def forward(self, run: Pass) -> Array:
        y, weights = run.buffer(self.shape), run.buffer((len(run[self.x]), 3))
        run.saved[self] = weights, np.array(self.ways, np.int64)
        _weigh_steps(weights, run[self.lengths])
        _summarize(y, run[self.x], *run.saved[self])
        return y

    def backward(self, run: Pass, dy: Array) -> None:
        _spread(run.gradient_buffer(self.x), dy, *run.saved[self])


@kernel
def _weigh_steps(weights: Cube, lengths: Indices) -> None:
    for t in range(len(weights)):
        for n in range(lengths.size):
            weights[t, LAST, n] = t == lengths[n] - 1
            weights[t, FIRST, n] = t == 0
            weights[t, MEAN, n] = np.float32(t < lengths[n]) / np.float32(lengths[n])


@kernel
def _summarize(y: Matrix, x: Cube, weights: Cube, ways: Indices) -> None:
    y[:] = 0.0
    for t in range(len(x)):
        for f in range(len(y)):
            weight = weights[t, ways[f]]
            for n in range(weight.size):
                y[f, n] += weight[n] * x[t, f, n]


@kernel
def _spread(dx: Cube, dy: Matrix, weights: Cube, ways: Indices) -> None:
    for t in range(len(dx)):
        for f in range(len(dy)):
            weight = weights[t, ways[f]]
            for n in range(weight.size):
                dx[t, f, n] = weight[n] * dy[f, n]
