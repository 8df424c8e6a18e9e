"""The weighted sum at the heart of a dense layer."""

from nablab.engine.graph import Node, Operation, Pass
from nablab.engine.native import Array, Flat, Matrix, Part, kernel, matmul, takes_columns, temporary


class Affine(Operation):
    """Z = W A + b, where A is (inputs, N), W is (units, inputs) and Z is (units, N).

    dW = dZ Aᵀ,   db = Σₙ dZ,   dA = Wᵀ dZ.   A sequence of A's gives a sequence of Z's.
    """

    def __init__(self, a: Node, w: Node, b: Node) -> None:
        super().__init__((*a.shape[:-1], w.shape[0]), a, w, b)
        self.a, self.w, self.b = a, w, b

    def forward(self, run: Pass) -> Array:
        z, a, w = run.buffer(self.shape), run[self.a], run[self.w]
        if run.batch == 1 or takes_columns(w):
            a = run.transposed(self.a).mT  # the same numbers, but a fed batch needn't be turned
        matmul(z, w, a, run[self.b][:, None])
        return z

    def backward(self, run: Pass, dz: Array) -> None:
        if run.wants(self.w):
            matmul(run.gradient_buffer(self.w), dz, run.transposed(self.a))
        if run.wants(self.b):
            bias_gradient(run.gradient_buffer(self.b), dz)
        if run.wants(self.a):
            matmul(run.gradient_buffer(self.a), run[self.w].T, dz)


def bias_gradient(db: Array, dz: Array) -> None:
    """db[f] = Σ dz[…, f, n], over the examples and over any pixels or steps."""
    if dz.shape[-1] == 1:
        column_sums(db, dz)
        return
    while dz.ndim > 2:
        dz = column_sums(temporary(dz.shape[1:]), dz)
    _sum_rows(range(db.size), db, dz)


def column_sums(sums: Array, rows: Array) -> Array:
    """Add up all the arrays like `sums` that lie end to end in `rows`."""
    _sum_columns(range(sums.size), sums, rows.reshape(-1, sums.size))
    return sums


@kernel
def _sum_rows(part: Part, sums: Flat, x: Matrix) -> None:
    for i in part:
        total = 0.0
        for n in range(x.shape[1]):
            total += x[i, n]
        sums[i] = total


@kernel
def _sum_columns(part: Part, sums: Flat, x: Matrix) -> None:
    for f in part:
        sums[f] = 0.0
    for i in range(len(x)):
        for f in part:
            sums[f] += x[i, f]
