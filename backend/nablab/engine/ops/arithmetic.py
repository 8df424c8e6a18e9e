"""Arithmetic on nodes, as NumPy does it: `a + b`, `a - b`, `a * b`, `a / b`, `a @ b`, and sums.

Shapes are lined up from the right, and an axis of length 1 is stretched to fit. A parameter or a
constant is also stretched over the batch. What was stretched gets the sum of its copies' gradients.
"""

import math
from dataclasses import replace

import numpy as np

from nablab.engine import native
from nablab.engine.formula import Formula
from nablab.engine.graph import Node, Operation, Pass
from nablab.engine.native import Array, stretch, sum_into, temporary


class Arithmetic(Operation):
    """Number by number, on two values that are stretched to one shape."""

    def __init__(self, a: Node, b: Node) -> None:
        super().__init__(np.broadcast_shapes(a.shape, b.shape), a, b)
        self.a, self.b = a, b

    @property
    def memory(self) -> int:
        return 4 * self.size

    def stretches(self, x: Node) -> bool:
        return (x.size, x.batched) != (self.size, self.batched)

    def explain(self) -> Formula:
        shares = zip(self.inputs, self.formula.backward, strict=True)
        backward = tuple(r"\sum " * self.stretches(x) + share for x, share in shares)
        passes = self.formula.passes
        if any(x.needs_gradient and self.stretches(x) for x in self.inputs):
            passes += " A number that was used in several places gets the sum over them."
        return replace(self.formula, backward=backward, passes=passes)

    def _apply(self, run: Pass, function: native.Broadcast) -> Array:
        y = run.result(self)
        function(run.columns(self, y), run.columns(self.a), run.columns(self.b))
        return y

    def _with(self, run: Pass, function: native.Broadcast, dy: Array, x: Node) -> Array:
        """function(dY, X), in the shape of Y."""
        result = run.result(self)
        function(run.columns(self, result), run.columns(self, dy), run.columns(x))
        return result

    def _give(self, run: Pass, x: Node, share: Array, sign: int = 1) -> None:
        if not run.wants(x):
            return
        if sign == 1 and not self.stretches(x):
            run.pass_back(x, share.reshape(run[x].shape))
        else:
            sum_into(run.columns(x, run.gradient_buffer(x)), run.columns(self, share), sign)


class Addition(Arithmetic):
    formula = Formula(
        "U", "Add", ("$y = $a + $b",), ("d$y", "d$y"),
        "The two are added, number by number.", "Both get the whole gradient.",
    )  # fmt: skip

    def forward(self, run: Pass) -> Array:
        return self._apply(run, native.add)

    def backward(self, run: Pass, dy: Array) -> None:
        self._give(run, self.a, dy)
        self._give(run, self.b, dy)


class Subtraction(Arithmetic):
    formula = Formula(
        "U", "Subtract", ("$y = $a - $b",), ("d$y", "-d$y"),
        "The second is taken from the first, number by number.",
        "The first gets the gradient, and the second its opposite.",
    )  # fmt: skip

    def forward(self, run: Pass) -> Array:
        return self._apply(run, native.subtract)

    def backward(self, run: Pass, dy: Array) -> None:
        self._give(run, self.a, dy)
        self._give(run, self.b, dy, sign=-1)


class Multiplication(Arithmetic):
    formula = Formula(
        "U", "Multiply", (r"$y = $a \odot $b",), (r"d$y \odot $b", r"d$y \odot $a"),
        "The two are multiplied, number by number.", "Each gets the gradient times the other.",
    )  # fmt: skip

    def forward(self, run: Pass) -> Array:
        return self._apply(run, native.multiply)

    def backward(self, run: Pass, dy: Array) -> None:
        for x, other in ((self.a, self.b), (self.b, self.a)):
            if run.wants(x):
                self._give(run, x, self._with(run, native.multiply, dy, other))


class Division(Arithmetic):
    formula = Formula(
        "U", "Divide", (r"$y = \frac{$a}{$b}",), (r"\frac{d$y}{$b}", r"-\frac{d$y \odot $y}{$b}"),
        "The first is divided by the second, number by number.",
        "A larger divisor makes the result smaller, hence the minus sign.",
    )  # fmt: skip

    def forward(self, run: Pass) -> Array:
        return self._apply(run, native.divide)

    def backward(self, run: Pass, dy: Array) -> None:
        da = self._with(run, native.divide, dy, self.b)
        self._give(run, self.a, da)
        if run.wants(self.b):
            self._give(run, self.b, self._with(run, native.multiply, da, self), sign=-1)


class Sum(Operation):
    """Along one axis of each example. The axis stays, with length 1, unless `keep` is false."""

    formula = Formula(
        "S", "Sum", (r"$y = \sum_k $a_k",), ("d$y",),
        "The numbers along one axis are added up.", "Each of them gets the whole gradient.",
    )  # fmt: skip

    def __init__(self, x: Node, axis: int = -1, keep: bool = True) -> None:
        self.x, self.axis, self.keep = x, range(len(x.shape))[axis], keep
        before, after = x.shape[: self.axis], x.shape[self.axis + 1 :]
        self._kept = (*before, 1, *after)
        super().__init__(self._kept if keep else before + after, x)

    @property
    def factor(self) -> float:
        return 1

    def forward(self, run: Pass) -> Array:
        y = run.result(self)
        sum_into(y.reshape(*self._kept, -1), run.columns(self.x), self.factor)
        return y

    def backward(self, run: Pass, dy: Array) -> None:
        dx = run.gradient_buffer(self.x)
        stretch(run.columns(self.x, dx), dy.reshape(*self._kept, -1), self.factor)


class Mean(Sum):
    formula = Formula(
        "M", "Mean", (r"$y = \frac 1K \sum_k $a_k",), (r"\frac{d$y}{K}",),
        "The mean of the K numbers along one axis.", "They share the gradient equally.",
    )  # fmt: skip

    @property
    def factor(self) -> float:
        return 1 / self.x.shape[self.axis]

    def explain(self) -> Formula:
        return replace(self.formula, where=(f"K = {self.x.shape[self.axis]}",))


class Product(Operation):
    """The matrix product of the last two axes, for each example and along any earlier axes."""

    formula = Formula(
        "P", "Matrix product", (r"$y = $a \, $b",), (r"d$y \, $b^\top", r"$a^\top d$y"),
        "For each example, every row of the first is multiplied by every column of the second.",
        "Each factor gets the gradient times the other's transpose.",
    )  # fmt: skip

    def __init__(self, a: Node, b: Node) -> None:
        if min(len(a.shape), len(b.shape)) < 2 or a.shape[-1] != b.shape[-2]:
            raise ValueError(f"{a.shape} can't be multiplied by {b.shape}")
        leading = np.broadcast_shapes(a.shape[:-2], b.shape[:-2])
        super().__init__((*leading, a.shape[-2], b.shape[-1]), a, b)
        self.a, self.b = a, b

    @property
    def memory(self) -> int:
        factors = math.prod(self.shape[:-2]) * self.a.shape[-1] * sum(self.shape[-2:])
        return 4 * self.size + 6 * factors

    def forward(self, run: Pass) -> Array:
        y = run.result(self)
        a, b = run.saved[self] = [self._stacked(run, run.columns(x)) for x in self.inputs]
        self._multiply(run, run.columns(self, y), a, b)
        return y

    def backward(self, run: Pass, dy: Array) -> None:
        (a, b), dy = run.saved[self], self._stacked(run, run.columns(self, dy))
        if run.wants(self.a):
            self._multiply(run, run.columns(self.a, run.gradient_buffer(self.a)), dy, b.mT)
        if run.wants(self.b):
            self._multiply(run, run.columns(self.b, run.gradient_buffer(self.b)), a.mT, dy)

    def _whole(self, run: Pass, x: Array) -> tuple[int, ...]:
        """The shape of a factor once it is stretched."""
        return *self.shape[:-2], *x.shape[-3:-1], run.batch if self.batched else 1

    def _stacked(self, run: Pass, x: Array) -> Array:
        """All its matrices, of all examples, one after another."""
        whole = self._whole(run, x)
        x = x if x.size == math.prod(whole) else stretch(temporary(whole), x)
        return native.laid_out(x.reshape(-1, whole[-1]).T).reshape(-1, *whole[-3:-1])

    def _multiply(self, run: Pass, result: Array, a: Array, b: Array) -> None:
        stack, whole = temporary((len(a), a.shape[1], b.shape[2])), self._whole(run, result)
        native.matmul(stack, a, b)
        columns = result if result.size == stack.size else temporary(whole)
        native.transpose(columns.reshape(-1, whole[-1]), stack.reshape(whole[-1], -1))
        if columns is not result:
            sum_into(result, columns)
