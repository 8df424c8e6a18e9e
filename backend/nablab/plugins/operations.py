"""A user's parts inside the engine, whose tape calls back into Python for each of them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from nablab.engine.formula import Formula, loss_formula
from nablab.engine.graph import Node, Operation, Parameter, Pass, usual_kind
from nablab.engine.native import Array, python_call
from nablab.engine.ops.activations import Activation
from nablab.plugins.plugin import Arrays, Instance, Plugin, Shape
from nablab.spec.optimizers import Descent

_TAKEN = ("weights", "best")  # a checkpoint's own groups


def _examples_first(array: Array) -> Array:
    return np.moveaxis(array, -1, 0)


def formula_of(plugin: Plugin) -> str:
    return str(getattr(plugin.cls, "formula", "")).replace("$", "")


def _operator(plugin: Plugin) -> str:
    return r"\operatorname{" + plugin.cls.__name__.replace("_", r"\_") + "}"


@dataclass(kw_only=True)
class OwnActivation(Activation):
    """Its `value` and `derivative` are never compiled: whole arrays go to the user's class."""

    plugin: Plugin

    def __post_init__(self) -> None:
        self._remembers = False  # whether `forward` leaves something on `self`

    def forward(self, a: Array, z: Array) -> None:
        made, (a, z) = self.plugin.make(), (_examples_first(np.atleast_2d(x)) for x in (a, z))

        def compute() -> None:
            one = made.fresh()
            a[...] = one.forward(z, {}, {}, shape=z.shape)
            self._remembers |= any(x is not vars(made.own).get(n) for n, x in vars(one.own).items())

        python_call(compute)

    def backward(self, dz: Array, da: Array, z: Array, a: Array) -> None:
        made = self.plugin.make()
        dz, da, z = (_examples_first(np.atleast_2d(x)) for x in (dz, da, z))

        def compute() -> None:
            one = made.fresh()
            if self._remembers:  # the engine has no place to keep it in between
                one.forward(z, {}, {})
            dz[...] = one.backward(da, z, {})["x"]

        python_call(compute)


class OwnLayer(Operation):
    sees_ahead = True  # it may mix the steps in any way

    def __init__(
        self, made: Instance, shape: Shape, x: Node, arrays: dict[str, Parameter], key: int
    ) -> None:
        super().__init__(shape, x, *arrays.values(), kind=usual_kind(shape))
        self.plugin, self.x, self._made, self._key = made.plugin, x, made, key
        self._statistics = {name: p for name, p in arrays.items() if p.role == "statistics"}
        self._parameters = {name: p for name, p in arrays.items() if p.role != "statistics"}

    def explain(self) -> Formula:
        plugin = self.plugin
        return Formula(
            "A",
            plugin.title,
            (f"$y = {_operator(plugin)}($inputs)",),
            (r"d$y \, \frac{\partial $y}{\partial $input}",),
            f"These numbers come from your own {plugin.cls.__name__}.forward.",
            f"These gradients come from your own {plugin.cls.__name__}.backward.",
            tuple(filter(None, [formula_of(plugin)])),
        )

    def _learns(self, run: Pass) -> bool:
        """Frozen statistics are used as they are in evaluation."""
        return run.training and not any(p.frozen for p in self._statistics.values())

    def _given(self, run: Pass) -> tuple[Array, Arrays]:
        parameters = {name: run[p] for name, p in self._parameters.items()}
        return _examples_first(run[self.x]), parameters

    def forward(self, run: Pass) -> Array:
        value, (x, parameters) = run.buffer(self.shape), self._given(run)
        statistics = {name: run[p] for name, p in self._statistics.items()}
        y, training, step = _examples_first(value), self._learns(run), run.step
        latest = run.saved[self] = [self._made]

        def compute() -> None:
            latest[0], seed = self._made.fresh(), (self._key, int(step[0]))
            kept = statistics if training else {n: s.copy() for n, s in statistics.items()}
            y[...] = latest[0].forward(x, parameters, kept, training, seed, y.shape)

        python_call(compute)
        return value

    def backward(self, run: Pass, gradient: Array) -> None:
        (x, parameters), dy, latest = self._given(run), _examples_first(gradient), run.saved[self]
        shares = {name: run.gradient_buffer(p) for name, p in self._parameters.items()}
        if run.wants(self.x):
            shares["x"] = _examples_first(run.gradient_buffer(self.x))
        training, step = self._learns(run), run.step

        def compute() -> None:
            found = latest[0].backward(dy, x, parameters, training, (self._key, int(step[0])))
            for name, share in shares.items():
                share[...] = found[name]

        python_call(compute)


class OwnLoss(Operation):
    """Where each step of a sequence has a target, each is given to the user as an example."""

    def __init__(self, made: Instance, a: Node, y: Node) -> None:
        super().__init__(a.shape[:-1], a, y)
        self.plugin, self.a, self.y, self._made = made.plugin, a, y, made

    def explain(self) -> Formula:
        plugin = self.plugin
        return loss_formula(
            plugin.title,
            f"{_operator(plugin)}($a, $b)",
            r"d$y \, \frac{\partial $y}{\partial $a}",
            f"One loss for each example, from your own {plugin.cls.__name__}.forward.",
            *filter(None, [formula_of(plugin)]),
        )

    def _rows(self, array: Array) -> Array:
        return _examples_first(array).reshape(-1, self.a.shape[-1])

    def forward(self, run: Pass) -> Array:
        value, a, y = run.buffer(self.shape), run[self.a], run[self.y]
        losses = _examples_first(value)
        latest = run.saved[self] = [self._made]

        def compute() -> None:
            latest[0] = self._made.fresh()
            losses[...] = latest[0].losses(self._rows(a), self._rows(y)).reshape(losses.shape)

        python_call(compute)
        return value

    def backward(self, run: Pass, gradient: Array) -> None:
        a, y, latest = run[self.a], run[self.y], run.saved[self]
        da, shares = _examples_first(run.gradient_buffer(self.a)), _examples_first(gradient)

        def compute() -> None:
            slopes = latest[0].slopes(self._rows(a), self._rows(y)).reshape(da.shape)
            da[...] = np.where(shares[..., None], shares[..., None] * slopes, 0)  # 0 for padding

        python_call(compute)


def record_update(made: Instance, d: Descent) -> None:
    """The user's state lives in the optimizer's memory, so checkpoints and forks carry it."""
    for place, shape in d.places():
        _record_one(made, d, d.w[place].reshape(shape), d.g[place].reshape(shape), place)


def _record_one(made: Instance, d: Descent, w: Array, dw: Array, place: slice) -> None:
    _, first = made.fresh().update(np.ones_like(w), np.ones_like(w), {}, 0.01)
    homes: Arrays = {}
    for name, entry in first.items():
        array = made.array("update", entry, of=f" in state[{name!r}]")
        if not str(name).isidentifier() or name in _TAKEN:
            raise made.error("update", f"can't name an entry of its state {name!r}.")
        if array.size > w.size:
            raise made.error("update", f"can't keep more numbers in state[{name!r}] than w has.")
        homes[name] = d.memory(name)[place][: array.size].reshape(array.shape)
    numbers = {name: type(x) for name, x in first.items() if not isinstance(x, np.ndarray)}

    def compute() -> None:
        begun: Sequence[str] = [*homes] if d.steps_done[0] > d.since else ()
        state = {n: numbers[n](homes[n].item()) if n in numbers else homes[n].copy() for n in begun}
        w[...], state = made.fresh().update(w, dw, state, float(d.rate[0]))
        if state.keys() != homes.keys():
            raise made.error("update", "must set the same entries of its state at every step.")
        for name, home in homes.items():
            home[...] = made.array("update", state[name], home.shape, f" in state[{name!r}]")

    python_call(compute)
