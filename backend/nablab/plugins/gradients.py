"""Checking a part's backward pass against its forward pass, in float64."""

import functools
import inspect
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from nablab.plugins.errors import PluginError
from nablab.plugins.plugin import MARK, Array, Arrays, Instance, Kind, Plugin, Shape
from nablab.plugins.versions import plugins_of
from nablab.plugins.watchdog import supervised
from nablab.spec import RunSpec

EXAMPLES = 5  # unlike every other size here, so that a slip shows in a shape or a factor
_SHAPES = {"rows": (6,), "sequences": (3, 8), "images": (6, 6, 2)}
_NUDGE = 1e-6
_TOLERANCE = 1e-5
_MOST_NUDGED = 400  # numbers of one array, drawn at random


@dataclass(frozen=True)
class Verdict:
    ok: bool
    message: str
    wrong: str | None = None  # the gradient at fault, if it got as far as finding one

    def __bool__(self) -> bool:
        return self.ok

    def __repr__(self) -> str:
        return self.message


@dataclass(frozen=True)
class _Case:
    """Some arrays, the outputs that they give, and the gradients for a gradient of those."""

    arrays: Arrays
    forward: Callable[[Arrays], Array]
    backward: Callable[[Arrays, Array], Arrays]


def gradcheck(part: object, shape: Shape | None = None) -> Verdict:
    """Whether `backward` gives the slopes that nudging each number measures.

    `part` is an activation, a layer or a loss, or its class. `shape` is that of one example. Left
    out, it is that of a small row, sequence or image: the first that the part can take.
    """
    cls = part if isinstance(part, type) else type(part)
    if not (hasattr(cls, "forward") and hasattr(cls, "backward")):
        raise TypeError(f"{cls.__name__} has no `forward` and `backward` to compare.")
    compares = [*inspect.signature(cls.forward).parameters][2:] == ["y"]
    kind: Kind = getattr(cls, MARK, "loss" if compares else "layer")
    plugin, checked = Plugin(kind, cls), dict[str, None]()
    try:
        made = plugin.make() if part is cls else Instance(plugin, part)
        for case in _loss_cases(made, shape) if kind == "loss" else [_layer_case(made, shape)]:
            if (fault := _fault(made, case)) is not None:
                return fault
            checked |= dict.fromkeys(map(made.gradient, case.arrays))
    except PluginError as error:
        return Verdict(False, str(error))
    return Verdict(True, f"{cls.__name__}.backward is right: checked {', '.join(checked)}.")


def wrong_gradients(spec: RunSpec) -> Iterator[str]:
    """What is wrong with each of the user's own parts in a spec, under its default settings."""
    verdicts = (_checked(plugin) for plugin in plugins_of(spec) if plugin.kind != "optimizer")
    return (verdict.message for verdict in verdicts if verdict.wrong)


@functools.lru_cache(64)
def _checked(plugin: Plugin) -> Verdict:
    return supervised(lambda: gradcheck(plugin.cls))


def _layer_case(made: Instance, shape: Shape | None) -> _Case:
    takes = made.plugin.takes or ""
    shapes = [shape] if shape else [_SHAPES[takes]] if takes in _SHAPES else _SHAPES.values()
    errors = []
    for one in shapes:
        try:
            return _case_of_shape(made, tuple(one))
        except PluginError as error:
            errors.append(error)
    advice = "If it needs other inputs, give gradcheck the `shape` of one example."
    raise errors[0] if shape or takes else PluginError(f"{errors[0]}\n{advice}")


def _case_of_shape(made: Instance, shape: Shape) -> _Case:
    rng, made = np.random.default_rng(0), made.fresh()
    parameters, statistics = made.start(shape, rng)
    # Ones and zeros, which parameters often start as, would hide a missing factor.
    arrays = {
        name: np.where(p, p * rng.uniform(0.6, 1.4, p.shape), rng.normal(0, 0.3, p.shape))
        for name, p in parameters.items()
    }

    def run(one: Instance, arrays: Arrays) -> Array:
        kept = {name: array.astype(float) for name, array in statistics.items()}
        return one.forward(arrays["x"], {name: arrays[name] for name in parameters}, kept)

    def backward(arrays: Arrays, dy: Array) -> Arrays:
        run(one := made.fresh(), arrays)
        return one.backward(dy, arrays["x"], {name: arrays[name] for name in parameters})

    spread = 3.0 if made.plugin.kind == "activation" else 1.0  # to reach each of its pieces
    x = rng.normal(0, spread, (EXAMPLES, *shape))
    if not np.isfinite(run(made.fresh(), arrays | {"x": x})).all():
        x = rng.uniform(0.1, 0.9, x.shape)  # it may have a root or a logarithm
    return _Case({"x": x} | arrays, lambda arrays: run(made.fresh(), arrays), backward)


def _loss_cases(made: Instance, shape: Shape | None) -> Iterator[_Case]:
    def case(a: Array, y: Array) -> _Case:
        def backward(arrays: Arrays, dy: Array) -> Arrays:
            (one := made.fresh()).losses(arrays["x"], y)
            return {"x": dy[:, None] * one.slopes(arrays["x"], y)}

        return _Case({"x": a}, lambda arrays: made.fresh().losses(arrays["x"], y), backward)

    rng, outputs = np.random.default_rng(0), shape[-1] if shape else 3
    z, numbers = rng.normal(size=(2, EXAMPLES, outputs))
    classes = np.eye(outputs)[rng.integers(outputs, size=EXAMPLES)]
    if made.plugin.takes == "scores":
        yield case(z, classes)
        return
    yield case(np.exp(z) / (np.exp(z).sum(1, keepdims=True) + (outputs == 1)), classes)
    if np.allclose(made.fresh().losses(numbers, numbers), 0):  # a distance: it takes any numbers
        yield case(2 * z, numbers)


def _fault(made: Instance, case: _Case) -> Verdict | None:
    y = case.forward(case.arrays)
    if not np.isfinite(y).all():
        raise made.error("forward", "gives numbers that aren't finite.")
    if y.dtype in (np.float16, np.float32):
        raise made.error(
            "forward", f"rounds to {y.dtype}, which hides a nudge. Keep its input's type."
        )
    if not np.array_equal(y, case.forward(case.arrays)):
        raise made.error(
            "forward", "gives other numbers each time. Draw them from an argument `rng`."
        )
    dy = np.random.default_rng(1).normal(size=y.shape)
    claimed = case.backward(case.arrays, dy)
    for name in case.arrays:
        slopes = _slopes(case, name, y, dy)
        left, right = slopes[0, ...], slopes[1, ...]
        measured = (left + right) / 2
        # At a kink the two sides differ, and any slope between them is right.
        slack = abs(right - left) + _TOLERANCE * (abs(measured) + 0.01 * max(abs(y).max(), 1))
        if (wrong := ~(abs(measured - claimed[name]) <= slack)).any():
            slip = _misuse(case, name, dy, measured, slack)
            slip = slip or likely_slip(claimed[name], measured, case.arrays[name], EXAMPLES)
            per = dy[:, None] if made.plugin.kind == "loss" else 1  # which its `backward` never saw
            place = first_difference(
                made.gradient(name), claimed[name] / per, measured / per, wrong
            )
            message = str(made.error("backward", f"is wrong: {place}. {slip}")).strip()
            return Verdict(False, message, made.gradient(name))
    return None


def _slopes(case: _Case, name: str, y: Array, dy: Array) -> Array:
    """Of Σ y·dy along each number of an array: from the left, and from the right.

    Those of a large array that aren't measured are masked.
    """
    array = case.arrays[name]
    slopes: Array = np.ma.MaskedArray(np.zeros((2, *array.shape)), mask=True)
    for place in np.random.default_rng(2).permutation(array.size)[:_MOST_NUDGED]:
        index = np.unravel_index(place, array.shape)
        for side, nudge in enumerate((-_NUDGE, _NUDGE)):
            moved = array.copy()
            moved[index] += nudge
            rise = case.forward(case.arrays | {name: moved}) - y
            slopes[side, *index] = (rise * dy).sum() / nudge
    return slopes


def _misuse(case: _Case, name: str, dy: Array, measured: Array, slack: Array) -> str | None:
    """The slips that show only when `backward` is given something else."""
    claimed = case.backward(case.arrays, dy)[name]
    if claimed.any() and np.array_equal(claimed, case.backward(case.arrays, 2 * dy)[name]):
        return "It ignores the gradient that comes in, which the chain rule multiplies it by."
    for other, array in case.arrays.items():
        if other not in ("x", name) and array.ndim == 2 and array.shape == array.T.shape:
            turned = case.backward(case.arrays | {other: array.T}, dy)[name]
            if (abs(turned - measured) <= slack).all():
                return f"It would be right with the transpose of {other}."
    for example in (0, -1) if name != "x" else ():
        alone = np.zeros_like(dy)
        alone[example] = dy[example]
        if claimed.any() and np.allclose(claimed, case.backward(case.arrays, alone)[name]):
            return "Only one example counts in it: the sum over the examples is missing."
    return None


def first_difference(name: str, given: Array, right: Array, wrong: Array) -> str:
    index = tuple(int(i) for i in np.argwhere(np.atleast_1d(np.ma.filled(wrong, False)))[0])[
        : wrong.ndim
    ]
    place = f"{name}{list(index) if index else ''}"
    share = f" ({wrong.sum()} of {np.ma.count(wrong)} numbers differ)" if wrong.size > 1 else ""
    return f"{place} is {given[index]:.6g}, but should be {right[index]:.6g}{share}"


def likely_slip(given: Array, right: Array, at: Array | None, examples: int) -> str:
    """What turns the right numbers into those given, if it is simple. `at` is their input."""

    def close(a: Any, b: Any) -> Any:
        return abs(a - b) <= 1e-3 * abs(b) + 1e-4 * abs(right).max()

    if not np.isfinite(given).all():
        return "Look for a division by zero, the logarithm of zero, or an `exp` that overflows."
    if not given.any():
        return "It is all zeros."
    if (
        given.ndim > 1
        and given.shape[0] == given.shape[1]
        and close(given.swapaxes(0, 1), right).all()
    ):
        return "It is the transpose of the right one."
    factor = float((given * right).sum() / (right * right).sum()) if right.any() else 0.0
    if factor and close(given / factor, right).all():
        if np.isclose(factor, -1, rtol=1e-3):
            return "Its sign is the wrong way round."
        if np.isclose(factor, 1 / examples, rtol=1e-3):
            return (
                f"It is too small by a factor of N = {examples}, the number of examples. Don't"
                " divide by N or take a mean: nablab brings in the 1/N."
            )
        if np.isclose(factor, examples, rtol=1e-3):
            return f"It is too large by a factor of N = {examples}, the number of examples."
        return f"It is off by a constant factor: each number is {factor:.4g} times the right one."
    if at is not None and at.shape == given.shape:
        for side, where in (("negative", at < 0), ("positive", at > 0), ("zero", at == 0)):
            if close(given, right)[~where].all() and not where.all():
                return f"It is wrong only where the input is {side}."
    return ""
