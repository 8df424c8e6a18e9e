"""An activation's own Python function as a formula, so that a new one needs no exporter.

The function is called with a symbol in place of a number, and the symbol notes what is done to it.
At an `if` it is called again for each answer, and the two results are joined by a `where`.
"""

from collections.abc import Callable, Iterator
from functools import partial
from types import FunctionType
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from nablab.engine import native
from nablab.export.errors import CannotExport

OPERATORS = {
    "add": "+",
    "subtract": "-",
    "multiply": "*",
    "divide": "/",
    "power": "**",
    "less": "<",
    "less_equal": "<=",
    "greater": ">",
    "greater_equal": ">=",
}
# NumPy and PyTorch give these the same names.
FUNCTIONS = ("negative", "absolute", "sqrt", "exp", "log", "log1p", "sin", "cos", "tanh")
_OF_THE_ENGINE = ("exp", "log1p", "sigmoid", "tanh")


class Term(NDArrayOperatorsMixin):
    """A function, by NumPy's name for it, of other terms and numbers. With none, a variable."""

    def __init__(self, answers: Iterator[bool], name: str, *arguments: "Term | float") -> None:
        self._answers, self.name, self.arguments = answers, name, arguments

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *arguments: Any, **out: Any) -> "Term":
        if ufunc.__name__ not in (*OPERATORS, *FUNCTIONS):
            raise TypeError(ufunc.__name__)
        return Term(self._answers, ufunc.__name__, *arguments)

    def __bool__(self) -> bool:
        if (answer := next(self._answers, None)) is None:
            raise _Fork(self)
        return answer

    def through(self, name: str) -> "Term":
        return Term(self._answers, name, self)


class _Fork(Exception):
    """The function has come to a condition that it has no answer for yet."""


def formula(function: Callable[..., float], *variables: str) -> Term | float:
    """Raises CannotExport if the function does something that has no name here."""
    symbolic = _on_terms(function)

    def follow(*answers: bool) -> Any:
        given = iter(answers)
        try:
            return symbolic(*(Term(given, name) for name in variables))
        except _Fork as fork:
            return Term(given, "where", *fork.args, follow(*answers, True), follow(*answers, False))

    try:
        found: Term | float = follow()
    except (TypeError, RecursionError) as error:
        raise CannotExport(f"An activation uses what exports can't write: {error}.") from None
    return found


def _on_terms(function: Any) -> Callable[..., Any]:
    """A copy in which the compiled functions that it calls take terms too."""
    for name in _OF_THE_ENGINE:
        if function is getattr(native, name):
            return partial(Term.through, name=name)
    function = getattr(function, "py_func", function)
    known = function.__globals__
    compiled = [name for name in function.__code__.co_names if hasattr(known.get(name), "py_func")]
    swapped = known | {name: _on_terms(known[name]) for name in compiled}
    return FunctionType(
        function.__code__, swapped, None, function.__defaults__, function.__closure__
    )


def functions_in(term: Term | float) -> set[str]:
    if not isinstance(term, Term) or not term.arguments:
        return set()
    return {term.name}.union(*map(functions_in, term.arguments))


def as_python(term: Term | float, library: str) -> str:
    """For `np` or `torch`. A NumPy script brings its own sigmoid."""

    def operand(part: Term | float) -> str:
        code = as_python(part, library)
        compound = isinstance(part, Term) and part.name in OPERATORS
        return f"({code})" if compound or code.startswith("-") else code

    if not isinstance(term, Term):
        return str(term + 0.0)
    if not term.arguments:
        return term.name
    if term.name in OPERATORS:
        return f" {OPERATORS[term.name]} ".join(map(operand, term.arguments))
    name = "sigmoid" if (library, term.name) == ("np", "sigmoid") else f"{library}.{term.name}"
    return f"{name}({', '.join(as_python(part, library) for part in term.arguments)})"
