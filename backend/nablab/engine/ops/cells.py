"""One step of each recurrent cell, forward and back. Γ is a gate, and c̃ the candidate."""

from nablab.engine.formula import BEFORE, NOW, Formula
from nablab.engine.graph import Pass
from nablab.engine.native import Array, Flat, Part, kernel, matmul, multiply, sigmoid, tanh
from nablab.engine.ops.recurrence import Flow, Recurrence, Unrolled
from nablab.registry import ACTIVATIONS

TANH = ACTIVATIONS["tanh"]
_GRU = rf"$y{NOW} = c{NOW} = \Gamma_u \odot \tilde c + (1 - \Gamma_u) \odot c{BEFORE}"
_GRU_READS = rf"[c{BEFORE}, $a{NOW}]"
_READS = rf"[$y{BEFORE}, $a{NOW}]"


def _cell(title: str, *forward: str) -> Formula:
    return Formula(
        "A",
        title,
        forward,
        (
            r"\left[ $b^\top dz^{\langle t \rangle} \right]_{x}",
            r"\sum_t dz^{\langle t \rangle} \, {u^{\langle t \rangle}}^\top",
            r"\sum_t \sum_n dz^{\langle t \rangle}",
        ),
        "The same weights are used at every step t, with one block of rows for each gate.",
        "The gradient goes back through time, and every step adds to that of the shared weights."
        " dz is the gradient before the gates' activations; u is the old state over the input.",
    )


def _each(array: Array) -> range:
    return range(array.size)


@kernel
def _sigmoid_of_sum(part: Part, y: Flat, of_input: Flat, of_state: Flat) -> None:
    for i in part:
        y[i] = sigmoid(of_input[i] + of_state[i])


@kernel
def _tanh_of_sum(part: Part, y: Flat, of_input: Flat, of_state: Flat) -> None:
    for i in part:
        y[i] = tanh(of_input[i] + of_state[i])


class Rnn(Recurrence):
    """a⟨t⟩ = tanh(W [a⟨t−1⟩, x⟨t⟩] + b)."""

    formula = _cell("RNN", rf"$y{NOW} = \tanh($b \, {_READS} + $c)")

    GATES = ("z",)

    def step(self, s: Unrolled, t: int) -> None:
        matmul(s.of_state, s.w, s.a[t], s.b)
        _tanh_of_sum(_each(s.of_state), s.a[t + 1], s.gates[t], s.of_state)

    def step_back(self, s: Unrolled, flow: Flow, t: int) -> None:
        a = s.a[t + 1]
        TANH.backward(flow.dz[t], flow.da[t], a, a)
        matmul(flow.from_later, s.w.T, flow.dz[t])

    def internals(self, run: Pass) -> dict[str, Array]:
        return {"state": run[self]}


class Lstm(Recurrence):
    """c⟨t⟩ = Γu c̃ + Γf c⟨t−1⟩ and a⟨t⟩ = Γo tanh(c⟨t⟩) (Hochreiter and Schmidhuber 1997).

    The three gates and c̃ all read [a⟨t−1⟩, x⟨t⟩].
    """

    formula = _cell(
        "LSTM",
        rf"z = $b \, {_READS} + $c",
        r"\Gamma_u = \sigma(z_u), \quad \Gamma_f = \sigma(z_f), \quad \Gamma_o = \sigma(z_o),"
        r" \quad \tilde c = \tanh z_c",
        rf"c{NOW} = \Gamma_u \odot \tilde c + \Gamma_f \odot c{BEFORE}, \quad"
        rf" $y{NOW} = \Gamma_o \odot \tanh c{NOW}",
    )

    GATES = ("update", "forget", "output", "candidate")

    @property
    def memory_rows(self) -> int:
        return self.units

    def step(self, s: Unrolled, t: int) -> None:
        gates, of_state, a = self.split(s.gates[t]), self.split(s.of_state), s.a[t + 1]
        matmul(s.of_state, s.w, s.a[t], s.b)
        _sigmoid_of_sum(_each(gates[:3]), gates[:3], gates[:3], of_state[:3])
        _tanh_of_sum(_each(a), gates[3], gates[3], of_state[3])
        _lstm(_each(a), a, s.memory[t + 1], s.memory[t], *gates)

    def step_back(self, s: Unrolled, flow: Flow, t: int) -> None:
        da, dz, c, gates = flow.da[t], self.split(flow.dz[t]), s.memory, self.split(s.gates[t])
        slopes = dz[0], dz[1], dz[2], dz[3]
        _lstm_back(_each(da), *slopes, flow.d_memory, da, c[t + 1], c[t], *gates)
        matmul(flow.from_later, s.w.T, flow.dz[t])

    def internals(self, run: Pass) -> dict[str, Array]:
        return super().internals(run) | {"memory": run.saved[self].memory[1:]}


@kernel
def _lstm(
    part: Part,
    a: Flat,
    c: Flat,
    c_before: Flat,
    update: Flat,
    forget: Flat,
    output: Flat,
    candidate: Flat,
) -> None:
    for i in part:
        c[i] = update[i] * candidate[i] + forget[i] * c_before[i]
        a[i] = output[i] * tanh(c[i])


@kernel
def _lstm_back(
    part: Part,
    dz_update: Flat,
    dz_forget: Flat,
    dz_output: Flat,
    dz_candidate: Flat,
    d_memory: Flat,
    da: Flat,
    c: Flat,
    c_before: Flat,
    update: Flat,
    forget: Flat,
    output: Flat,
    candidate: Flat,
) -> None:
    for i in part:
        squashed = tanh(c[i])
        dc = d_memory[i] + da[i] * output[i] * (1.0 - squashed * squashed)
        dz_update[i] = dc * candidate[i] * update[i] * (1.0 - update[i])
        dz_forget[i] = dc * c_before[i] * forget[i] * (1.0 - forget[i])
        dz_output[i] = da[i] * squashed * output[i] * (1.0 - output[i])
        dz_candidate[i] = dc * update[i] * (1.0 - candidate[i] * candidate[i])
        d_memory[i] = dc * forget[i]  # no matrix and no squashing: why the memory lasts


class SimpleGru(Recurrence):
    """c⟨t⟩ = Γu c̃ + (1 − Γu) c⟨t−1⟩, where Γu and c̃ both read [c⟨t−1⟩, x⟨t⟩]."""

    formula = _cell(
        "Simple GRU",
        rf"z = $b \, {_GRU_READS} + $c, \quad \Gamma_u = \sigma(z_u), \quad \tilde c = \tanh z_c",
        _GRU,
    )

    GATES: tuple[str, ...] = ("update", "candidate")

    def step(self, s: Unrolled, t: int) -> None:
        update = s.gates[t, : self.units]
        matmul(s.of_state, s.w, s.a[t], s.b)
        _sigmoid_of_sum(_each(update), update, update, s.of_state)
        self._blend(s, t)

    def step_back(self, s: Unrolled, flow: Flow, t: int) -> None:
        self._blend_back(s, flow, t)
        matmul(flow.from_later, s.w.T, flow.dz[t], flow.d_memory)

    def _blend(self, s: Unrolled, t: int) -> None:
        update, *_, candidate = self.split(s.gates[t])
        _tanh_of_sum(_each(candidate), candidate, candidate, s.of_state[-self.units :])
        _blend(_each(update), s.a[t + 1], s.a[t], update, candidate)

    def _blend_back(self, s: Unrolled, flow: Flow, t: int) -> None:
        """What reaches c⟨t−1⟩ without passing through W is left in `d_memory`."""
        gates, dz, dc = self.split(s.gates[t]), self.split(flow.dz[t]), flow.da[t]
        _blend_back(_each(dc), dz[0], dz[-1], flow.d_memory, dc, s.a[t], gates[0], gates[-1])


@kernel
def _blend(part: Part, c: Flat, c_before: Flat, update: Flat, candidate: Flat) -> None:
    for i in part:
        c[i] = update[i] * candidate[i] + (1.0 - update[i]) * c_before[i]


@kernel
def _blend_back(
    part: Part,
    dz_update: Flat,
    dz_candidate: Flat,
    dc_before: Flat,
    dc: Flat,
    c_before: Flat,
    update: Flat,
    candidate: Flat,
) -> None:
    for i in part:
        dz_update[i] = dc[i] * (candidate[i] - c_before[i]) * update[i] * (1.0 - update[i])
        dz_candidate[i] = dc[i] * update[i] * (1.0 - candidate[i] * candidate[i])
        dc_before[i] = dc[i] * (1.0 - update[i])


class Gru(SimpleGru):
    """Likewise, but c̃ reads Γr c⟨t−1⟩, which is kept in `memory` (Cho and others 2014)."""

    formula = _cell(
        "GRU",
        rf"\Gamma_u = \sigma($b_u {_GRU_READS} + $c_u), \quad"
        rf" \Gamma_r = \sigma($b_r {_GRU_READS} + $c_r)",
        rf"\tilde c = \tanh($b_c [\Gamma_r \odot c{BEFORE}, $a{NOW}] + $c_c)",
        _GRU,
    )

    GATES = ("update", "relevance", "candidate")

    @property
    def memory_rows(self) -> int:
        return self.units

    def step(self, s: Unrolled, t: int) -> None:
        cut = 2 * self.units
        gates, relevance = s.gates[t, :cut], self.split(s.gates[t])[1]
        matmul(s.of_state[:cut], s.w[:cut], s.a[t], s.b[:cut])
        _sigmoid_of_sum(_each(gates), gates, gates, s.of_state)
        multiply(s.memory[t], relevance, s.a[t])
        matmul(s.of_state[cut:], s.w[cut:], s.memory[t], s.b[cut:])
        self._blend(s, t)

    def step_back(self, s: Unrolled, flow: Flow, t: int) -> None:
        cut, dz, d_filtered = 2 * self.units, flow.dz[t], flow.from_later
        self._blend_back(s, flow, t)
        matmul(d_filtered, s.w[cut:].T, dz[cut:])
        relevance = self.split(s.gates[t])[1]
        _filter_back(self.split(dz)[1], flow.d_memory, d_filtered, s.a[t], relevance)
        matmul(flow.from_later, s.w[:cut].T, dz[:cut], flow.d_memory)

    def weight_gradient(self, s: Unrolled, flow: Flow, dw: Array) -> None:
        cut = 2 * self.units
        matmul(dw[:cut], flow.dz[:, :cut], s.a[:-1].mT)
        matmul(dw[cut:], flow.dz[:, cut:], s.memory[:-1].mT)


@kernel
def _filter_back(dz: Flat, dc: Flat, d_filtered: Flat, c: Flat, relevance: Flat) -> None:
    for i in range(relevance.size):
        dz[i] = d_filtered[i] * c[i] * relevance[i] * (1.0 - relevance[i])
        dc[i] += d_filtered[i] * relevance[i]
