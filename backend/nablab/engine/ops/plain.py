"""The easy way to add an operation: in plain NumPy, with nothing compiled."""

from abc import abstractmethod
from collections.abc import Sequence

from nablab.engine.graph import Operation, Pass
from nablab.engine.native import Array, python_call


class NumPyOperation(Operation):
    """The tape calls back into Python for it, which costs a small net most of its speed."""

    @abstractmethod
    def compute(self, *inputs: Array) -> Array:
        """The value, from the inputs' values. The batch is the last axis."""

    @abstractmethod
    def gradients(self, gradient: Array, *inputs: Array) -> Sequence[Array]:
        """The gradient of each input, from the gradient of the value."""

    def forward(self, run: Pass) -> Array:
        value, inputs = run.buffer(self.shape), [run[node] for node in self.inputs]
        python_call(lambda: _fill([value], [self.compute(*inputs)]))
        return value

    def backward(self, run: Pass, gradient: Array) -> None:
        inputs = [run[node] for node in self.inputs]
        shares = [run.gradient_buffer(node) for node in self.inputs]
        python_call(lambda: _fill(shares, self.gradients(gradient, *inputs)))


def _fill(buffers: Sequence[Array], results: Sequence[Array]) -> None:
    for buffer, result in zip(buffers, results, strict=True):
        if result.shape != buffer.shape:  # broadcasting would hide the mistake
            raise ValueError(f"expected the shape {buffer.shape}, not {result.shape}")
        buffer[...] = result
