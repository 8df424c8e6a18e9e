"""Attention (Vaswani and others 2017), and two ways to tell it where each step is.

Within one example, a head's Q, K and V are small matrices (steps, d). So the attention kernels see
the examples first: sequences as (N, steps, heads, d), and weights as (N, heads, keys, queries).
They take `LANES` queries at once, and skip the keys that a causal mask hides from all of those.
"""

from dataclasses import dataclass, replace

import numpy as np

from nablab.engine.formula import NOW, Formula, Stage
from nablab.engine.graph import Node, Operation, Pass
from nablab.engine.native import (
    LANES,
    Array,
    Images,
    Indices,
    Matrix,
    Part,
    add,
    contract,
    examples_first,
    examples_last,
    exp,
    fill_first,
    inline,
    kernel,
    laid_out,
    load,
    splat,
    store,
    stretch,
    sum_into,
    temporary,
)
from nablab.engine.ops.dropout import drop

_MASKED = np.float32(-3e38)  # as good as −∞, but the difference of two is no NaN


_FORWARD = (
    Stage(
        "The scores", (r"S = c \, $a \, {$b}^\top",),
        "In each head, the query of step i scores the key of step j with their dot product, in row"
        " i and column j. Head h has the h-th stretch of d features.",
        ("$a", "$b"), ("S",),
    ),
    Stage(
        "The mask", (r"\bar S = S + M",),
        "M is −∞ where a query may not see a key: at padding and, in a causal layer, at later"
        " steps. Elsewhere it is 0.",
        ("S", "M"), ("S̄",),
    ),
    Stage(
        "Softmax", (r"P_{ij} = \frac{\exp \bar S_{ij}}{\sum_k \exp \bar S_{ik}}",),
        "Each row of scores becomes weights that add up to 1. A masked key gets exactly 0.",
        ("S̄",), ("P",),
    ),
    Stage(
        "Mix the values", (r"$y = \tilde P \, $c",),
        "Each step gets a weighted mean of the values. The heads' results lie side by side.",
        ("P", "P̃", "$c"), ("$y",),
    ),
)  # fmt: skip
_BACKWARD = (
    Stage(
        "Mix the values", (r"d$c = \tilde P^\top d$y", r"d\tilde P = d$y \, {$c}^\top"),
        "A value gets the gradient of every step that used it, by the weight that it had there.",
        ("d$y", "P", "P̃", "$c"), ("d$c", "dP̃"),
    ),
    Stage(
        "Softmax",
        (r"d\bar S_{ij} = \tilde P_{ij} \, d\tilde P_{ij}"
         r" - P_{ij} \sum_k \tilde P_{ik} \, d\tilde P_{ik}",),
        "Raising one score lowers all the other weights of its row.",
        ("dP̃", "P", "P̃"), ("dS̄",),
    ),
    Stage(
        "The mask", (r"dS = d\bar S",),
        "Adding M changes no slope. A masked key had weight 0, so its gradient is 0 already.",
        ("dS̄", "M"), ("dS",),
    ),
    Stage(
        "The scores", (r"d$a = c \, dS \, $b", r"d$b = c \, dS^\top $a"),
        "A query's gradient is a mix of the keys that it scored, and a key's a mix of the queries.",
        ("dS", "$a", "$b"), ("d$a", "d$b"),
    ),
)  # fmt: skip


@dataclass
class Heads:
    """What a forward pass leaves, with the examples first."""

    q: Array
    k: Array
    v: Array
    p: Array
    kept: Array  # P after dropout


class Attention(Operation):
    """For each head, Y = P V, where P = softmax(Q Kᵀ/√d + mask). The heads lie side by side.

    Padding is masked as a key. If it is `causal`, so are later steps. While training, dropout
    zeroes each number of P with chance `rate`.
    """

    formula = Formula(
        "H", "Attention", (), (), "Each step takes a mix of the values whose keys fit its query.",
        forward_stages=_FORWARD, backward_stages=_BACKWARD, term_axes=("queries", "keys", "head"),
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
        self.sees_ahead = not causal
        self.factor, self.rate, self.key = self.depth**-0.5 if scale else 1.0, rate, key

    @property
    def memory(self) -> int:
        return self.kept + 7 * self.size + self.heads * self.steps * LANES

    @property
    def kept(self) -> int:
        """P, and Q, K, V and Y in both layouts."""
        return 8 * self.size + self.heads * self.steps**2 * (2 if self.rate else 1)

    def explain(self) -> Formula:
        kept = rf"\operatorname{{dropout}}_{{{self.rate:g}}}(P)" if self.rate else "P"
        settings = rf"d = {self.depth}, \quad c = {self.factor:.5g}, \quad \tilde P = {kept}"
        return replace(self.formula, where=(settings,))

    def weights(self, run: Pass) -> Array:
        """P, as (queries, keys, heads, N)."""
        return np.asarray(run.saved[self].p.T)

    def terms(self, run: Pass) -> dict[str, Array]:
        """The kernels keep only P, so the others are worked out again."""
        s, steps = run.saved[self], np.arange(self.steps)
        p, kept, scores = s.p.T, s.kept.T, self.factor * np.einsum("nihd,njhd->ijhn", s.q, s.k)
        later = self.causal & (steps[:, None] < steps)[..., None, None]
        hidden = later | (steps[:, None, None] >= run[self.lengths])
        mask = np.where(hidden, np.float32(-np.inf), np.zeros_like(p))
        terms = {"S": scores, "M": mask, "S̄": scores + mask, "P": p}
        terms |= {"P̃": kept} if self.rate else {}
        if self in run.gradients:
            dy = run.gradients[self].reshape(self.steps, self.heads, self.depth, -1)
            dp = np.einsum("ihdn,njhd->ijhn", dy, s.v)
            ds = kept * dp - p * (kept * dp).sum(1, keepdims=True)
            terms |= {"dP̃": dp, "dS̄": ds, "dS": ds}
        return terms

    def forward(self, run: Pass) -> Array:
        q, k, v = (self._in_heads(run[x]) for x in (self.q, self.k, self.v))
        p = kept = temporary((run.batch, self.heads, self.steps, self.steps))
        every_head = range(run.batch * self.heads)
        _weigh(every_head, p, _turned(q), k, run[self.lengths], self.factor, self.causal)
        if run.training and self.rate:
            kept = temporary(p.shape)
            drop(range(p.size), kept, p, run.step, self.key, self.rate, 1 / (1 - self.rate))
        run.saved[self], y = Heads(q, k, v, p, kept), temporary(v.shape)
        _mix(every_head, y, kept, v, self.causal)
        return examples_last(run.buffer(self.shape), y)

    def backward(self, run: Pass, gradient: Array) -> None:
        s, dy = run.saved[self], self._in_heads(gradient)
        dq, dk, dv = map(temporary, [dy.shape] * 3)
        _attend_back(
            range(run.batch * self.heads), dq, dk, dv, temporary((*s.p.shape[:3], LANES)),
            dy, _turned(dy), s.q, s.k, s.v, s.p, s.kept, self.factor, self.causal,
        )  # fmt: skip
        for x, share in ((self.q, dq), (self.k, dk), (self.v, dv)):
            examples_last(run.gradient_buffer(x), share)

    def _in_heads(self, x: Array) -> Array:
        return examples_first(x).reshape(-1, self.steps, self.heads, self.depth)


def _turned(x: Array) -> Array:
    """Each head's transpose: (N, heads, d, steps)."""
    batch, steps, heads, depth = x.shape
    return laid_out(x.reshape(batch, steps, -1).mT).reshape(batch, heads, depth, steps)


@inline
def _keys_seen(first_query: int, keys: int, causal: bool) -> int:
    """By any of the queries that are taken together."""
    return min(first_query + LANES, keys) if causal else keys


@kernel
def _weigh(
    part: Part,
    weights: Images,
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
        p = weights[n, h]
        for i in range(0, steps, LANES):
            keys, queries = _keys_seen(i, lengths[n], causal), slice(i, i + LANES)
            contract(p[:keys, queries], k[n, :keys, h].T, q_t[n, h, :, queries], None)
            top, total = splat(_MASKED), splat(0.0)
            for j in range(keys):
                scores = fill_first(factor * load(p[j], i), j - i if causal else 0, _MASKED)
                store(p[j], i, scores)
                top = max(top, scores)
            for j in range(keys):
                powers = exp(load(p[j], i) - top)
                store(p[j], i, powers)
                total += powers
            share = 1.0 / total
            for j in range(steps):
                store(p[j], i, load(p[j], i) * share if j < keys else splat(0.0))


@kernel
def _mix(part: Part, y: Images, p: Images, v: Images, causal: bool) -> None:
    """Y = P V."""
    _, heads, steps, _ = p.shape
    for index in part:
        n, h = index // heads, index % heads
        for i in range(0, steps, LANES):
            keys, queries = _keys_seen(i, steps, causal), slice(i, i + LANES)
            contract(y[n, queries, h], p[n, h, :keys, queries], v[n, :keys, h], None)


@kernel
def _attend_back(
    part: Part,
    dq: Images,
    dk: Images,
    dv: Images,
    scratch: Images,
    dy: Images,
    dy_t: Images,
    q: Images,
    k: Images,
    v: Images,
    p: Images,
    kept: Images,
    factor: float,
    causal: bool,
) -> None:
    """dP = dY Vᵀ,  dS = P̃ dP − P Σ P̃ dP,  dQ = c dS K,  dK = c dSᵀ Q,  dV = P̃ᵀ dY."""
    _, heads, steps, _ = p.shape
    last = (steps - 1) // LANES * LANES  # these queries see every key, so they begin the sums
    for index in part:
        n, h = index // heads, index % heads
        for i in range(last, -1, -LANES):
            keys, queries = _keys_seen(i, steps, causal), slice(i, i + LANES)
            ds, total = scratch[n, h, :keys, : steps - i], splat(0.0)
            contract(ds, v[n, :keys, h].T, dy_t[n, h, :, queries], None)
            for j in range(keys):
                weighted = load(ds[j], 0) * load(kept[n, h, j], i)
                store(ds[j], 0, weighted)
                total += weighted
            for j in range(keys):
                store(ds[j], 0, factor * (load(ds[j], 0) - load(p[n, h, j], i) * total))
            contract(dq[n, queries, h], ds, k[n, :keys, h], None)
            _sum_up(dk[n, :keys, h], ds.T, q[n, queries, h], i == last)
            _sum_up(dv[n, :keys, h], kept[n, h, :keys, queries].T, dy[n, queries, h], i == last)


@inline
def _sum_up(total: Array, a: Array, b: Array, first: bool) -> None:
    if first:
        contract(total, a, b, None)
    else:
        contract(total, a, b, total)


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
