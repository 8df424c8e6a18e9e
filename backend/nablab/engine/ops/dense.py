"""The weighted sum at the heart of a dense layer."""

from nablab.engine.formula import Formula
from nablab.engine.graph import Node, Operation, Pass
from nablab.engine.native import Array, feature_sums, matmul, sparse_matmul


class Affine(Operation):
    """Z = W A + b, where A is (inputs, N), W is (units, inputs) and Z is (units, N).

    dW = dZ Aᵀ,   db = Σₙ dZ,   dA = Wᵀ dZ.   A sequence of A's gives a sequence of Z's.
    """

    formula = Formula(
        "Z", "Weighted sum", (r"$y = $b \, $a + $c",),
        (r"$b^\top d$y", r"d$y \, $a^\top", r"\sum_n d$y"),
        "Each unit weighs its inputs and adds its bias.",
        "A weight's gradient is its unit's gradient times its input, summed over the batch.",
    )  # fmt: skip

    def __init__(self, a: Node, w: Node, b: Node) -> None:
        super().__init__((*a.shape[:-1], w.shape[0]), a, w, b)
        self.a, self.w, self.b = a, w, b

    def forward(self, run: Pass) -> Array:
        z = run.buffer(self.shape)
        # A prediction mustn't depend on the rest of its batch, even in its rounding.
        product = sparse_matmul if run.noisy else matmul
        product(z, run[self.w], run[self.a], run[self.b][:, None])
        return z

    def backward(self, run: Pass, dz: Array) -> None:
        if run.wants(self.w):
            sparse_matmul(run.gradient_buffer(self.w), dz, run[self.a].mT)
        if run.wants(self.b):
            feature_sums(run.gradient_buffer(self.b), dz)
        if run.wants(self.a):
            sparse_matmul(run.gradient_buffer(self.a), run[self.w].T, dz)
