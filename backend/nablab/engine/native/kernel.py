"""A kernel is a Python function over arrays that Numba compiles and a tape can record."""

import hashlib
import importlib
import itertools
import pkgutil
from collections.abc import Callable
from pathlib import Path
from types import CodeType
from typing import Any, Generic, ParamSpec, get_type_hints

import numpy as np
from numba import types
from numba.core.compiler_lock import global_compiler_lock
from numba.extending import intrinsic

from nablab.engine.native import compiler, contraction
from nablab.engine.native.arguments import WORD, native_type, pack, unpack
from nablab.engine.native.tape import emit, interpreter

Arguments = ParamSpec("Arguments")
KERNELS: dict[str, "Kernel[...]"] = {}
_foreign = itertools.count()
MAX_PIECES = 16
NUMBERS_PER_PIECE = 2**15  # below this, handing work to another core costs more than it saves


class Kernel(Generic[Arguments]):
    """Calling it records the call on the open tape or, if there is none, runs it at once."""

    pointwise = False

    def __init__(self, function: Callable[Arguments, None], variant: str = "", **types: Any):
        """One function can make several named variants, with other `types` for some arguments.

        Where it is a closure over compiled functions, each choice of those is a kernel of its own.
        """
        cells = (getattr(c.cell_contents, "py_func", None) for c in function.__closure__ or ())
        code = [f.__code__ for f in (function, *cells) if f]
        # The cache's key covers the engine's source, so code from elsewhere stays out of it.
        self._cached = all(Path(c.co_filename).is_relative_to(compiler.ENGINE) for c in code)
        identity = _fingerprint(code[1:]) if self._cached else f"own{next(_foreign)}"
        self.name = ".".join(
            filter(None, [function.__module__, function.__name__, variant, identity])
        )
        self.function = function
        hints = get_type_hints(function, include_extras=True) | types
        self.annotations = [hint for name, hint in hints.items() if name != "return"]
        self._entry: Any = None
        KERNELS[self.name] = self

    @property
    def loaded(self) -> bool:
        return self._entry is not None

    def load(self) -> int:
        """Compile it or read it from the cache, once, and return its address."""
        if self._entry is None:
            with global_compiler_lock:
                self._entry = self._entry or self._compile()
        return int(self._entry.address)

    def __call__(self, *args: Arguments.args, **kwargs: Arguments.kwargs) -> None:
        packed = [(arg, pack(arg, kind)) for arg, kind in zip(args, self.annotations, strict=True)]
        extent, pieces = 0, 1
        if isinstance(args[0], range):
            # The cut depends on the shapes alone, so the bits don't depend on the thread count.
            numbers = sum(arg.size for arg in args if isinstance(arg, np.ndarray))
            extent = len(args[0])
            pieces = max(1, min(extent, MAX_PIECES, numbers // NUMBERS_PER_PIECE))
        emit(self.load(), extent, pieces, packed, self.pointwise)

    def _compile(self) -> Any:
        interpreter(), contraction.link()
        name = self.name

        def entry(words: Any, start: int, stop: int) -> None:
            _call(name, words, start, stop)

        entry.__qualname__ = name.replace(".", "_").replace(" ", "_")  # a cache file of its own
        signature = types.void(types.CPointer(types.int64), types.int64, types.int64)
        return compiler.entry_point(entry, signature, cache=self._cached)


def _fingerprint(code: list[CodeType]) -> str:
    """Where in the engine's source these functions stand, which no other function can share."""
    places = [(Path(c.co_filename).name, c.co_firstlineno, *c.co_positions()) for c in code]
    return hashlib.sha256(repr(places).encode()).hexdigest()[:12] if code else ""


def kernel(function: Callable[Arguments, None]) -> Kernel[Arguments]:
    """Compile a function of arrays and numbers. Floats in it, literals too, are float32."""
    return Kernel(function)


def pointwise(function: Callable[Arguments, None]) -> Kernel[Arguments]:
    """A kernel that fills its first array from the same places of the others of that size.

    So it can work in place, where one of those is never needed again.
    """
    made = Kernel(function)
    made.pointwise = True
    return made


def all_kernels() -> list[Kernel[...]]:
    """Every kernel of the engine, so that they can be compiled before anyone waits for one."""
    for module in pkgutil.walk_packages([str(compiler.ENGINE)], "nablab.engine."):
        importlib.import_module(module.name)
    return list(KERNELS.values())


def _typed_call(_: Any, name: Any, words: Any, start: Any, stop: Any) -> Any:
    called = KERNELS[name.literal_value]
    kinds = tuple(map(native_type, called.annotations))

    def codegen(context: Any, builder: Any, signature: Any, args: Any) -> None:
        stream = (builder.load(builder.gep(args[1], [WORD(i)])) for i in itertools.count())
        values = [unpack(context, builder, kind, stream, args[2:]) for kind in kinds]
        body = compiler.compile_body(context, called.function, types.void(*kinds))
        context.call_internal(builder, body, types.void(*kinds), values)

    return types.void(name, words, start, stop), codegen


_call = intrinsic(prefer_literal=True)(_typed_call)
