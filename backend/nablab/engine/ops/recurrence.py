"""Backpropagation through time, written once. What happens within a step is in `cells.py`.

W [a⟨t−1⟩, x⟨t⟩] is Wₐ a⟨t−1⟩ + Wₓ x⟨t⟩. Only the first term has to wait for the step before, so the
second is worked out for all steps at once, and so are its gradients.
"""

from abc import abstractmethod
from dataclasses import dataclass, replace

from nablab.engine.graph import Node, Operation, Pass
from nablab.engine.native import (
    LANES,
    Array,
    add,
    feature_sums,
    laid_out,
    matmul,
    optional,
    stretch,
    temporary,
    zeros,
)
from nablab.engine.native.lookup import add_to_rows, look_up
from nablab.engine.ops.sequences import Embed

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
    from_later: Array  # (units, N): what the step last done passes back to the state before it
    d_memory: Array  # likewise, to the cell's memory


@dataclass
class Unrolled:
    """The arrays of all steps. Index t of `a` and `memory` is what step t starts from."""

    w: Array  # Wₐ: (gates · units, units)
    b: Array  # (gates · units, 1)
    a: Array  # (steps + 1, units, N)
    gates: Array  # (steps, gates · units, N): at first Wₓ x⟨t⟩, and after step t its gates
    of_state: Array  # (gates · units, N): Wₐ a⟨t−1⟩ + b, for the step in hand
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
        going_back = (2 * len(self.GATES) + 1) * self.units + 2 * self.features
        return self.kept + (self.steps + 1) * going_back

    @property
    def kept(self) -> int:
        return (self.steps + 1) * ((len(self.GATES) + 2) * self.units + self.memory_rows)

    @property
    def memory_rows(self) -> int:
        return 0

    @abstractmethod
    def step(self, s: Unrolled, t: int) -> None:
        """Fill in gates[t], and a⟨t⟩, which is a[t + 1]."""

    @abstractmethod
    def step_back(self, s: Unrolled, flow: Flow, t: int) -> None:
        """From da[t], fill in dz[t] and `from_later`."""

    def weight_gradient(self, s: Unrolled, flow: Flow, dw: Array) -> None:
        """Every step used the same Wₐ, so their shares add up: dWₐ = Σₜ dz⟨t⟩ a⟨t−1⟩ᵀ."""
        matmul(dw, flow.dz, s.a[:-1].mT)

    def forward(self, run: Pass) -> Array:
        w, rows = run[self.w][:, : self.units], self.w.shape[0]
        a, memory = (zeros((self.steps + 1, n, run.batch)) for n in (self.units, self.memory_rows))
        gates, of_state = run.buffer((self.steps, rows)), run.buffer((rows,))
        s = run.saved[self] = Unrolled(w, run[self.b][:, None], a, gates, of_state, memory)
        if run.batch < LANES // 2 < self.steps:  # few examples fill no vector, but W's columns do
            s = replace(s, w=laid_out(w.T).T)
        self._inputs(run).forward(gates)
        for t in range(self.steps):
            self.step(s, t)
        return a[1:]

    def backward(self, run: Pass, from_above: Array) -> None:
        s = run.saved[self]
        after_the_end = (stretch(run.buffer((self.units,)), 0) for _ in range(2))
        s.flow = flow = Flow(zeros(from_above.shape), temporary(s.gates.shape), *after_the_end)
        for t in reversed(range(self.steps)):
            add(flow.da[t], from_above[t], flow.from_later)
            self.step_back(s, flow, t)
        dw = run.gradient_buffer(self.w) if run.wants(self.w) else None
        if dw is not None:
            self.weight_gradient(s, flow, dw[:, : self.units])
        if run.wants(self.b):
            feature_sums(run.gradient_buffer(self.b), flow.dz)
        self._inputs(run).backward(None if dw is None else dw[:, self.units :], flow.dz)

    def _inputs(self, run: Pass) -> "InputShare":
        x, w = self.x, run[self.w][:, self.units :]
        only_reader, places = x.consumers == [self], self.steps * run.batch
        # An x that was given to the pass, as in a gradient check, may be no row of the table.
        if isinstance(x, Embed) and x in run.saved and only_reader and 4 * x.vocabulary < places:
            return TokenShare(run, x, w)
        return InputShare(run, x, w)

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


@dataclass
class InputShare:
    """Wₓ x⟨t⟩ for all steps.   dWₓ = Σₜ dz⟨t⟩ x⟨t⟩ᵀ,   dx⟨t⟩ = Wₓᵀ dz⟨t⟩."""

    run: Pass
    x: Node
    w: Array

    def forward(self, z: Array) -> None:
        matmul(z, self.w, self.run[self.x])

    def backward(self, dw: Array | None, dz: Array) -> None:
        if dw is not None:
            matmul(dw, dz, self.run[self.x].mT)
        if self.run.wants(self.x):
            matmul(self.run.gradient_buffer(self.x), self.w.T, dz)


@dataclass
class TokenShare(InputShare):
    """Where x⟨t⟩ is a row of an embedding E, Wₓ x⟨t⟩ is that row of T = E Wₓᵀ.

    A batch of text holds each character many times, so T takes far fewer multiplications.
    """

    x: Embed

    def forward(self, z: Array) -> None:
        e = self.run[self.x.table]
        matmul(table := temporary((len(e), len(self.w))), e, self.w.T)
        look_up(z, table, self.run[self.x.tokens])

    def backward(self, dw: Array | None, dz: Array) -> None:
        run, e = self.run, self.run[self.x.table]
        add_to_rows(d_table := temporary((len(e), len(self.w))), dz, run[self.x.tokens])
        if dw is not None:
            matmul(dw, d_table.T, e)
        if run.wants(self.x.table):
            matmul(run.gradient_buffer(self.x.table), d_table, self.w)
        if run.wants(self.x):  # E has its gradient already, so this one is only to be looked at
            run.gradients[self.x] = optional(temporary(run[self.x].shape))
            matmul(run.gradients[self.x], self.w.T, dz)
