"""Numba's settings, and the cache of compiled code."""

import functools
import hashlib
import os
import shutil
import tempfile
import time
import types
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
import platformdirs
from numba.core.compiler import Flags, compile_extra
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import cpu_target

Function = TypeVar("Function", bound=Callable[..., Any])
ENGINE = Path(__file__).parents[1]
# No "nnan" or "ninf": a diverging net must still produce the NaN that we report.
_OPTIONS = {"error_model": "numpy", "_nrt": False, "fastmath": {"contract", "nsz"}}
_INTERNAL = {**_OPTIONS, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
_UNUSED_DAYS = 30


def inline(function: Function) -> Function:
    """Make a function that kernels can call, at no cost for the call."""
    return cast(Function, numba.njit(forceinline=True, **_INTERNAL)(_single_precision(function)))


def compile_body(context: Any, function: Callable[..., Any], signature: Any) -> Any:
    """A kernel's body, as part of the function being compiled, so that it is optimized only once.

    Its sums may be reordered, the same way each time, to vectorize.
    """
    flags, library = Flags(), context.active_code_library
    fast = {"forceinline": True, "fastmath": {"contract", "nsz", "reassoc"}}
    cpu_target.options.parse_as_flags(flags, _INTERNAL | fast)
    flags.no_compile = True
    flags.noalias = True  # arguments never overlap, except where a number is read and then written
    body = compile_extra(
        context.typing_context, cpu_target.target_context, _single_precision(function),
        signature.args, signature.return_type, flags, {}, library,
    )  # fmt: skip
    library.get_function(body.fndesc.mangled_name).linkage = "linkonce_odr"  # gone once inlined
    return body.fndesc


def _single_precision(function: Callable[..., Any]) -> Callable[..., Any]:
    """Make literals such as 1.0 float32: otherwise each would widen its formula to float64."""
    code = function.__code__
    constants = tuple(np.float32(c) if type(c) is float else c for c in code.co_consts)
    return types.FunctionType(
        code.replace(co_consts=constants), function.__globals__, closure=function.__closure__
    )


def entry_point(function: Callable[..., Any], signature: Any, cache: bool = True) -> Any:
    """Compile a C function now, or read it from the cache. `.ctypes` calls it without the GIL."""
    folder = _cache_folder()
    with global_compiler_lock:
        usual, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder)
        try:
            if cache and folder:
                try:
                    return numba.cfunc(signature, cache=True, **_OPTIONS)(function)
                except Exception:  # a damaged file fails in many ways, and so does a full disk
                    for path in folder.glob(f"*/*.{function.__qualname__}-*"):
                        with suppress(OSError):
                            path.unlink()
            return numba.cfunc(signature, **_OPTIONS)(function)
        finally:
            numba.config.CACHE_DIR = usual


@functools.cache
def _cache_folder() -> Path | None:
    """Keyed by all the engine's source, since Numba's own key misses a change in a callee."""
    source = b"".join(path.read_bytes() for path in sorted(ENGINE.rglob("*.py")))
    root = os.environ.get("NABLAB_CACHE") or platformdirs.user_cache_path("nablab", False)
    folder = Path(root, "kernels", hashlib.sha256(source).hexdigest()[:16])
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        return None
    prune(folder)
    return folder


def prune(current: Path) -> None:
    """Remove the caches of other versions that nothing has read or written for weeks."""
    long_ago = time.time() - _UNUSED_DAYS * 24 * 3600
    for folder in current.parent.glob("[0-9a-f]" * len(current.name)):
        with suppress(OSError):
            # A launch marks its folder. Of one by 0.1.0, only the times of reading tell.
            if folder == current:
                os.utime(folder)
            elif folder.stat().st_mtime < long_ago and all(
                path.stat().st_atime < long_ago for path in folder.glob("*/*")
            ):
                shutil.rmtree(folder)
