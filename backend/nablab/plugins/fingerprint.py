"""A digest of what a class computes: its code, and the helpers and constants that this names.

Comments, blank lines and the file's other classes don't count.
"""

import hashlib
from collections.abc import Iterator, Mapping
from functools import partial
from numbers import Number
from types import CodeType, FunctionType, ModuleType

import numpy as np


def fingerprint(cls: type) -> str:
    digest = hashlib.sha256()
    for word in _describe(cls, cls.__module__, {}):
        digest.update(f"{word}\0".encode(errors="backslashreplace"))
    return digest.hexdigest()[:12]


def _describe(value: object, module: str, seen: dict[int, object]) -> Iterator[str]:
    if value is None or isinstance(value, Number | str | bytes | range | np.generic):
        yield repr(value)
    elif isinstance(value, np.ndarray):
        yield f"{value.dtype} {value.shape} {hashlib.sha256(value.tobytes()).hexdigest()}"
    elif isinstance(value, set | frozenset):
        yield from sorted(" ".join(_describe(one, module, seen)) for one in value)
    elif isinstance(value, ModuleType):
        yield value.__name__
    elif id(value) not in seen:
        if not isinstance(value, tuple | CodeType):  # Python may or may not share equal ones
            seen[id(value)] = value
        for piece in _pieces(value, module):
            yield from _describe(piece, module, seen)
        yield "end"


def _pieces(value: object, module: str) -> list[object]:
    if isinstance(value, list | tuple):
        return [*value]
    if isinstance(value, Mapping):
        return [*value.items()]
    if isinstance(value, CodeType):
        return [value.co_code, value.co_consts, value.co_names, value.co_varnames]
    if isinstance(value, partial):
        return [value.func, value.args, value.keywords]
    if isinstance(value, property):
        return [value.fget]
    if inner := getattr(value, "__wrapped__", None) or getattr(value, "pyfunc", None):
        return [inner, getattr(value, "__code__", None)]  # such as a cached or static function
    if getattr(value, "__module__", None) != module:  # a library's
        return [getattr(value, "__name__", type(value).__name__)]
    if isinstance(value, FunctionType):
        known = value.__globals__
        named = [(name, known[name]) for name in _names(value.__code__) if name in known]
        cells = [cell.cell_contents for cell in value.__closure__ or ()]
        return [value.__code__, value.__defaults__, value.__kwdefaults__, *named, *cells]
    members = getattr(value, "__dict__", {}).items()
    own = [(name, x) for name, x in members if not name.startswith("__") or callable(x)]
    return [*own, *(value.__bases__ if isinstance(value, type) else [type(value)])]


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)
