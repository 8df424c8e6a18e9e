"""One step of each recurrent cell, forward and back. Γ is a gate, and c̃ the candidate."""

from nablab.engine.formula import BEFORE, NOW, Formula
from nablab.engine.graph import Pass
from nablab.engine.native import Array, Flat, Part, kernel, matmul, tanh
from nablab.engine.ops.recurrence import Flow, Recurrence, Unrolled
from nablab.registry import ACTIVATIONS

SIGMOID, TANH = ACTIVATIONS["sigmoid"], ACTIVATIONS["tanh"]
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


class Rnn(Recurrence):
    """a⟨t⟩ = tanh(W [a⟨t−1⟩, x⟨t⟩] + b)."""

    formula = _cell("RNN", rf"$y{NOW} = \tanh($b \, {_READS} + $c)")

    GATES = ("z",)

    def step(self, s: Unrolled, t: int) -> None:
        z, a = s.gates[t], s.joined[t + 1, : self.units]
        matmul(z, s.w, s.joined[t], s.b)
        TANH.forward(_each(a), a, z)

    def step_back(self, s: Unrolled, flow: Flow, t: int) -> None:
        z, a = s.gates[t], s.joined[t + 1, : self.units]
        TANH.backward(_each(a), flow.dz[t], flow.da[t], z, a)
        matmul(flow.d_joined[t], s.w.T, flow.dz[t])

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
        gates, a = self.split(s.gates[t]), s.joined[t + 1, : self.units]
        matmul(s.gates[t], s.w, s.joined[t], s.b)
        SIGMOID.forward(_each(gates[:3]), gates[:3], gates[:3])
        TANH.forward(_each(a), gates[3], gates[3])
        _lstm(_each(a), a, s.memory[t + 1], s.memory[t], *gates)

    def step_back(self, s: Unrolled, flow: Flow, t: int) -> None:
        da, dc, dz = flow.da[t], flow.d_memory, self.split(flow.dz[t])
        c, gates = s.memory, self.split(s.gates[t])
        slopes = dz[0], dz[1], dz[2], dz[3]
        _lstm_back(_each(da), *slopes, dc[t], dc[t + 1], da, c[t + 1], c[t], *gates)
        matmul(flow.d_joined[t], s.w.T, flow.dz[t])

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
    dc_before: Flat,
    dc_later: Flat,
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
        dc = dc_later[i] + da[i] * output[i] * (1.0 - squashed * squashed)
        dz_update[i] = dc * candidate[i] * update[i] * (1.0 - update[i])
        dz_forget[i] = dc * c_before[i] * forget[i] * (1.0 - forget[i])
        dz_output[i] = da[i] * squashed * output[i] * (1.0 - output[i])
        dz_candidate[i] = dc * update[i] * (1.0 - candidate[i] * candidate[i])
        dc_before[i] = dc * forget[i]  # no matrix and no squashing: why the memory lasts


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
        matmul(s.gates[t], s.w, s.joined[t], s.b)
        SIGMOID.forward(_each(update), update, update)
        self._blend(s, t)

    def step_back(self, s: Unrolled, flow: Flow, t: int) -> None:
        self._blend_back(s, flow, t)
        matmul(flow.d_joined[t], s.w.T, flow.dz[t], flow.direct)

    def _blend(self, s: Unrolled, t: int) -> None:
        (update, *_, candidate), c = self.split(s.gates[t]), s.joined[:, : self.units]
        TANH.forward(_each(candidate), candidate, candidate)
        _blend(_each(update), c[t + 1], c[t], update, candidate)

    def _blend_back(self, s: Unrolled, flow: Flow, t: int) -> None:
        gates, dz, dc = self.split(s.gates[t]), self.split(flow.dz[t]), flow.da[t]
        c_before = s.joined[t, : self.units]
        _blend_back(_each(dc), dz[0], dz[-1], flow.direct, dc, c_before, gates[0], gates[-1])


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
    """Likewise, but c̃ reads [Γr c⟨t−1⟩, x⟨t⟩], kept in `memory` (Cho and others 2014)."""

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
        return self.units + self.features

    def step(self, s: Unrolled, t: int) -> None:
        cut = 2 * self.units
        gates, relevance = s.gates[t, :cut], self.split(s.gates[t])[1]
        matmul(gates, s.w[:cut], s.joined[t], s.b[:cut])
        SIGMOID.forward(_each(gates), gates, gates)
        _filter(s.memory[t], s.joined[t], relevance)
        matmul(s.gates[t, cut:], s.w[cut:], s.memory[t], s.b[cut:])
        self._blend(s, t)

    def step_back(self, s: Unrolled, flow: Flow, t: int) -> None:
        cut, dz, d_filtered = 2 * self.units, flow.dz[t], flow.d_memory[0]
        self._blend_back(s, flow, t)
        matmul(d_filtered, s.w[cut:].T, dz[cut:])
        relevance = self.split(s.gates[t])[1]
        _filter_back(self.split(dz)[1], flow.direct, d_filtered, s.joined[t], relevance)
        matmul(flow.d_joined[t], s.w[:cut].T, dz[:cut], flow.direct)

    def weight_gradient(self, s: Unrolled, flow: Flow, dw: Array) -> None:
        cut = 2 * self.units
        matmul(dw[:cut], flow.dz[:, :cut], s.joined[:-1].mT)
        matmul(dw[cut:], flow.dz[:, cut:], s.memory[:-1].mT)


@kernel
def _filter(filtered: Flat, joined: Flat, relevance: Flat) -> None:
    for i in range(joined.size):
        filtered[i] = joined[i]
    for i in range(relevance.size):
        filtered[i] *= relevance[i]


@kernel
def _filter_back(dz: Flat, d_joined: Flat, d_filtered: Flat, joined: Flat, relevance: Flat) -> None:
    for i in range(relevance.size):
        dz[i] = d_filtered[i] * joined[i] * relevance[i] * (1.0 - relevance[i])
        d_joined[i] += d_filtered[i] * relevance[i]
    dx, from_candidate = d_joined[relevance.size :], d_filtered[relevance.size :]
    for i in range(dx.size):
        dx[i] = from_candidate[i]
