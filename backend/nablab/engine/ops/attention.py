"""Attention (Vaswani and others 2017), and two ways to tell it where each step is.

Within one example, a head's Q, K and V are small matrices (steps, d). So the attention kernels see
the examples first: sequences as (N, steps, heads, d), and weights as (N, heads, keys, queries).
"""

from dataclasses import dataclass, replace

import numpy as np

from nablab.engine.formula import NOW, Formula
from nablab.engine.graph import Node, Operation, Pass
from nablab.engine.native import (
    Array,
    Images,
    Indices,
    Matrix,
    Part,
    add,
    contract,
    exp,
    kernel,
    laid_out,
    stretch,
    sum_into,
    temporary,
    transpose,
)
from nablab.engine.ops.dropout import drop

_MASKED = np.float32(-3e38)  # as good as −∞, but the difference of two is no NaN


@dataclass
class Heads:
    """What a forward pass leaves, with the examples first."""

    q: Array
    k: Array
    v: Array
    p: Array
    kept: Array  # P after dropout
    ds: Array | None = None


class Attention(Operation):
    """For each head, Y = P V, where P = softmax(Q Kᵀ/√d + mask). The heads lie side by side.

    Padding is masked as a key. If it is `causal`, so are later steps. While training, dropout
    zeroes each number of P with chance `rate`.
    """

    formula = Formula(
        "H", "Attention",
        (r"S = c \, $a \, $b^\top, \quad P = \operatorname{softmax}(S + \text{mask})",
         r"$y = \tilde P \, $c"),
        (r"c \, dS \, $b", r"c \, dS^\top $a", r"\tilde P^\top d$y"),
        "In each head, every step's query scores every step's key. The softmax turns a row of"
        " scores into weights, which mix the values. Head h has the h-th stretch of the features.",
        "The gradient reaches the values through the weights, and the queries and keys through the"
        " softmax: dS = P̃ dP − P Σ P̃ dP along each row, where dP is dH times Vᵀ.",
    )  # fmt: skip

    def __init__(
        self,
        q: Node,
        k: Node,
        v: Node,
        lengths: Node,
        heads: int,
        *,
        causal: bool = False,
        scale: bool = True,
        rate: float = 0,
        key: int = 0,
    ) -> None:
        self.steps, width = q.shape
        if width % heads or not q.shape == k.shape == v.shape:
            raise ValueError(f"{q.shape}, {k.shape} and {v.shape} can't be cut into {heads} heads")
        super().__init__(q.shape, q, k, v, lengths)
        self.q, self.k, self.v, self.lengths = q, k, v, lengths
        self.heads, self.depth, self.causal = heads, width // heads, causal
        self.factor, self.rate, self.key = self.depth**-0.5 if scale else 1.0, rate, key

    @property
    def memory(self) -> int:
        return 15 * self.size + self.heads * self.steps * (3 * self.steps + 3)

    def explain(self) -> Formula:
        kept = rf"\operatorname{{dropout}}_{{{self.rate:g}}}(P)" if self.rate else "P"
        settings = rf"d = {self.depth}, \quad c = {self.factor:.5g}, \quad \tilde P = {kept}"
        return replace(self.formula, where=(settings,))

    def weights(self, run: Pass) -> Array:
        """P, as (queries, keys, heads, N)."""
        return np.asarray(run.saved[self].p.T)

    def terms(self, run: Pass) -> dict[str, Array]:
        s, steps = run.saved[self], np.arange(self.steps)
        scores = self.factor * np.einsum("nihd,njhd->ijhn", s.q, s.k)
        hidden = steps[:, None] >= run[self.lengths]
        hidden = hidden | (self.causal & (steps[:, None] < steps))[..., None]
        terms = {"S": scores, "mask": np.where(hidden, _MASKED, 0), "P": s.p.T}
        terms |= {"P̃": s.kept.T} if self.rate else {}
        return terms | ({} if s.ds is None else {"dS": s.ds.T / np.float32(self.factor)})

    def forward(self, run: Pass) -> Array:
        q, k, v = (self._examples_first(run[x]) for x in (self.q, self.k, self.v))
        p = temporary((run.batch, self.heads, self.steps, self.steps))
        every_head, scratch = (
            range(run.batch * self.heads),
            temporary((*p.shape[:2], 2, self.steps)),
        )
        _weigh(every_head, p, scratch, _turned(q), k, run[self.lengths], self.factor, self.causal)
        kept = p
        if run.training and self.rate:
            kept = temporary(p.shape)
            drop(range(p.size), kept, p, run.step, self.key, self.rate, 1 / (1 - self.rate))
        run.saved[self], y = Heads(q, k, v, p, kept), temporary(v.shape)
        _mix(every_head, y, kept, v)
        return _examples_last(run.buffer(self.shape), y)

    def backward(self, run: Pass, gradient: Array) -> None:
        s, dy = run.saved[self], self._examples_first(gradient)
        s.ds, scratch = temporary(s.p.shape), temporary((*s.p.shape[:2], 1, self.steps))
        every_head, (dq, dk, dv) = range(run.batch * self.heads), map(temporary, [dy.shape] * 3)
        _weigh_back(every_head, s.ds, scratch, _turned(dy), s.v, s.p, s.kept, self.factor)
        _mix_back(every_head, dv, s.kept, dy)
        _mix(every_head, dq, s.ds, s.k)
        _mix_back(every_head, dk, s.ds, s.q)
        for x, share in ((self.q, dq), (self.k, dk), (self.v, dv)):
            _examples_last(run.gradient_buffer(x), share)

    def _examples_first(self, x: Array) -> Array:
        return laid_out(x.reshape(self.size, -1).T).reshape(-1, self.steps, self.heads, self.depth)


def _examples_last(target: Array, x: Array) -> Array:
    transpose(target.reshape(-1, len(x)), x.reshape(len(x), -1))
    return target


def _turned(x: Array) -> Array:
    """Each head's transpose: (N, heads, d, steps)."""
    batch, steps, heads, depth = x.shape
    return laid_out(x.reshape(batch, steps, -1).mT).reshape(batch, heads, depth, steps)


@kernel
def _weigh(
    part: Part,
    weights: Images,
    scratch: Images,
    q_t: Images,
    k: Images,
    lengths: Indices,
    factor: float,
    causal: bool,
) -> None:
    """P = softmax(c Q Kᵀ + mask). Query i gives key j the weight p[j, i]."""
    _, heads, steps, _ = weights.shape
    for index in part:
        n, h = index // heads, index % heads
        p, top, total, keys = weights[n, h], scratch[n, h, 0], scratch[n, h, 1], lengths[n]
        contract(p[:keys], k[n, :keys, h].T, q_t[n, h], None)
        p[keys:], top[:], total[:] = 0.0, _MASKED, 0.0
        for j in range(keys):
            first = np.int32(j if causal else 0)  # of the queries that may see this key
            for i in range(steps):
                score = factor * p[j, i]
                p[j, i] = score if np.int32(i) >= first else _MASKED
                top[i] = max(top[i], p[j, i])
        for j in range(keys):
            for i in range(steps):
                p[j, i] = exp(p[j, i] - top[i])
                total[i] += p[j, i]
        for j in range(keys):
            for i in range(steps):
                p[j, i] /= total[i]


@kernel
def _weigh_back(
    part: Part,
    slopes: Images,
    scratch: Images,
    dy_t: Images,
    v: Images,
    p: Images,
    kept: Images,
    factor: float,
) -> None:
    """c dS, where dS = P̃ dP − P Σ P̃ dP over the keys, and dP = dY Vᵀ."""
    _, heads, steps, _ = p.shape
    for index in part:
        n, h = index // heads, index % heads
        ds, total = slopes[n, h], scratch[n, h, 0]
        contract(ds, v[n, :, h].T, dy_t[n, h], None)
        total[:] = 0.0
        for j in range(steps):
            for i in range(steps):
                ds[j, i] *= kept[n, h, j, i]
                total[i] += ds[j, i]
        for j in range(steps):
            for i in range(steps):
                ds[j, i] = factor * (ds[j, i] - p[n, h, j, i] * total[i])


@kernel
def _mix(part: Part, y: Images, p: Images, x: Images) -> None:
    """Y = P X, for each head."""
    for index in part:
        n, h = index // p.shape[1], index % p.shape[1]
        contract(y[n, :, h], p[n, h], x[n, :, h], None)


@kernel
def _mix_back(part: Part, y: Images, p: Images, x: Images) -> None:
    """Y = Pᵀ X, for each head."""
    for index in part:
        n, h = index // p.shape[1], index % p.shape[1]
        contract(y[n, :, h], p[n, h].T, x[n, :, h], None)


class AddPositions(Operation):
    """Step t gets row t of a table added, which may have more rows than there are steps."""

    formula = Formula(
        "A", "Positions", (rf"$y{NOW} = $a{NOW} + $b [t]",), ("d$y", r"\sum_n d$y"),
        "Each step gets a vector that says where it is.",
        "A position's vector is used by every example, so they all add to its gradient.",
    )  # fmt: skip

    def __init__(self, x: Node, table: Node) -> None:
        if table.shape[0] < x.shape[0] or table.shape[1:] != x.shape[1:]:
            raise ValueError(f"a table of {table.shape} has no positions for {x.shape}")
        super().__init__(x.shape, x, table)
        self.x, self.table, self.steps = x, table, x.shape[0]

    def forward(self, run: Pass) -> Array:
        y = run.buffer(self.shape)
        add(y, run[self.x], run.columns(self.table)[: self.steps])
        return y

    def backward(self, run: Pass, dy: Array) -> None:
        run.pass_back(self.x, dy)
        if run.wants(self.table):
            rows = stretch(run.gradient_buffer(self.table), 0)
            sum_into(rows[: self.steps, :, None], dy)


def frequencies(width: int) -> Array:
    """10000^(−2i/width): by how much the angle of pair i of the features grows with each step."""
    return np.asarray(10_000.0 ** -(np.arange(0, width, 2) / width))


class Rotary(Operation):
    """Turns pairs of a head's features by angles that grow with the step (Su and others 2021).

    Feature i of a head is paired with feature i + d/2. The product of a query and a key that were
    both turned then depends on how far apart they are, rather than on where they are.
    """

    formula = Formula(
        "R", "Rotary positions",
        (r"$y_i = $a_i \cos t\theta_i - $a_{i'} \sin t\theta_i",
         r"$y_{i'} = $a_i \sin t\theta_i + $a_{i'} \cos t\theta_i"),
        (r"d$y \text{ turned by } {-t\theta_i}",),
        "In each head, every pair of features is turned by an angle that grows with the step t.",
        "The gradient is turned back by the same angles.",
    )  # fmt: skip

    def __init__(self, x: Node, heads: int) -> None:
        if x.shape[-1] % (2 * heads):
            raise ValueError(f"{x.shape} can't be cut into {heads} heads of pairs")
        super().__init__(x.shape, x)
        self.x, self.heads, self.depth = x, heads, x.shape[-1] // heads

    def explain(self) -> Formula:
        pairs = rf"i' = i + {self.depth // 2}, \quad \theta_i = 10000^{{-2i/{self.depth}}}"
        return replace(self.formula, where=(pairs,))

    def forward(self, run: Pass) -> Array:
        return self._turn(run.buffer(self.shape), run[self.x], 1)

    def backward(self, run: Pass, dy: Array) -> None:
        self._turn(run.gradient_buffer(self.x), dy, -1)

    def _turn(self, y: Array, x: Array, sign: int) -> Array:
        steps = self.shape[0]
        angles = sign * np.outer(np.arange(steps), frequencies(self.depth))
        cos, sin = (f(angles).repeat(x.shape[-1], 1).astype("f") for f in (np.cos, np.sin))
        into, halves = (array.reshape(steps, self.heads, 2, -1) for array in (y, x))
        _rotate(range(steps), into, halves, cos, sin)
        return y


@kernel
def _rotate(part: Part, y: Images, x: Images, cos: Matrix, sin: Matrix) -> None:
    for t in part:
        for h in range(x.shape[1]):
            for i in range(x.shape[3]):
                y[t, h, 0, i] = x[t, h, 0, i] * cos[t, i] - x[t, h, 1, i] * sin[t, i]
                y[t, h, 1, i] = x[t, h, 0, i] * sin[t, i] + x[t, h, 1, i] * cos[t, i]
