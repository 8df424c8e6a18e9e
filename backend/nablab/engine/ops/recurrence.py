"""Backpropagation through time, written once. What happens within a step is in `cells.py`."""

from abc import abstractmethod
from dataclasses import dataclass

from nablab.engine.graph import Node, Operation, Pass
from nablab.engine.native import Array, add, feature_sums, matmul, zeros
from nablab.engine.ops.joins import copy_channels

_SYMBOLS = {
    "update": "Γu",
    "forget": "Γf",
    "output": "Γo",
    "relevance": "Γr",
    "candidate": "c̃",
    "memory": "c",
}


@dataclass
class Flow:
    """The gradients on their way back."""

    da: Array  # (steps, units, N): all that reaches a⟨t⟩, from above and from later steps
    dz: Array  # like the gates, but before their activations
    d_joined: Array
    d_memory: Array
    direct: Array  # the part of one step's d_joined that doesn't pass through W


@dataclass
class Unrolled:
    """The arrays of all steps. Index t of `joined` and `memory` is what step t starts from."""

    w: Array  # (gates · units, units + features)
    b: Array  # (gates · units, 1)
    joined: Array  # (steps + 1, units + features, N): [a⟨t−1⟩, x⟨t⟩]
    gates: Array  # (steps, gates · units, N), after their activations
    memory: Array  # whatever else a cell keeps of each step
    flow: Flow | None = None


class Recurrence(Operation):
    """a⟨t⟩ = cell(a⟨t−1⟩, x⟨t⟩), from a⟨0⟩ = 0, with the same W and b at every step.

    Padding comes after the real steps, so it can't reach them, and no gradient comes from it.
    """

    GATES: tuple[str, ...]  # their blocks of rows in W, in order

    def __init__(self, x: Node, w: Node, b: Node) -> None:
        self.steps, self.features = x.shape
        self.units = w.shape[0] // len(self.GATES)
        super().__init__((self.steps, self.units), x, w, b)
        self.x, self.w, self.b = x, w, b

    @property
    def memory(self) -> int:
        return (self.steps + 1) * ((2 * len(self.GATES) + 8) * self.units + 5 * self.features)

    @property
    def memory_rows(self) -> int:
        return 0

    @abstractmethod
    def step(self, s: Unrolled, t: int) -> None:
        """Fill in gates[t], and a⟨t⟩ at the top of joined[t + 1]."""

    @abstractmethod
    def step_back(self, s: Unrolled, flow: Flow, t: int) -> None:
        """From da[t], fill in dz[t] and d_joined[t]."""

    def weight_gradient(self, s: Unrolled, flow: Flow, dw: Array) -> None:
        """Every step used the same W, so their shares add up: dW = Σₜ dz⟨t⟩ [a⟨t−1⟩, x⟨t⟩]ᵀ."""
        matmul(dw, flow.dz, s.joined[:-1].mT)

    def forward(self, run: Pass) -> Array:
        joined = zeros((self.steps + 1, self.units + self.features, run.batch))
        gates = run.buffer((self.steps, self.w.shape[0]))
        memory = zeros((self.steps + 1, self.memory_rows, run.batch))
        s = run.saved[self] = Unrolled(run[self.w], run[self.b][:, None], joined, gates, memory)
        copy_channels(joined[:-1], self.units, run[self.x], 0, self.features)
        for t in range(self.steps):
            self.step(s, t)
        a = run.buffer(self.shape)
        copy_channels(a, 0, joined[1:], 0, self.units)
        return a

    def backward(self, run: Pass, from_above: Array) -> None:
        s = run.saved[self]
        models = from_above, s.gates, s.joined, s.memory, s.joined[0]
        s.flow = flow = Flow(*(zeros(model.shape) for model in models))
        for t in reversed(range(self.steps)):
            from_later = flow.d_joined[t + 1, : self.units]
            add(flow.da[t], from_above[t], from_later)
            self.step_back(s, flow, t)
        if run.wants(self.w):
            self.weight_gradient(s, flow, run.gradient_buffer(self.w))
        if run.wants(self.b):
            feature_sums(run.gradient_buffer(self.b), flow.dz)
        if run.wants(self.x):
            dx = run.gradient_buffer(self.x)
            copy_channels(dx, 0, flow.d_joined[:-1], self.units, self.features)

    def split(self, stacked: Array) -> Array:
        """One step's gates, or their gradients, as (gates, units, N)."""
        return stacked.reshape(len(self.GATES), self.units, -1)

    def internals(self, run: Pass) -> dict[str, Array]:
        """What is worth looking at after a forward pass, each as (steps, units, N)."""
        gates = run.saved[self].gates.reshape(self.steps, len(self.GATES), self.units, -1)
        return dict(zip(self.GATES, gates.swapaxes(0, 1), strict=True)) | {"state": run[self]}

    def terms(self, run: Pass) -> dict[str, Array]:
        shown = {_SYMBOLS[k]: x for k, x in self.internals(run).items() if k in _SYMBOLS}
        flow = run.saved[self].flow
        return shown | ({"dz": flow.dz} if flow else {})
