"""What goes wrong in a user's code, told with the user's own line."""

import linecache
import traceback
from collections.abc import Iterable
from pathlib import Path
from types import FrameType

SOURCE = "__source__"  # in a loaded file's globals: its lines as they were when it was loaded
_LONGEST = 600  # characters of an exception's message


class PluginError(Exception):
    """A user's part can't be used. The message says why, and where."""


class PluginInterrupted(PluginError):
    """It was still at work when someone could wait no longer."""


class PluginChanged(PluginError):
    """The code that a run was trained with isn't loaded."""


def own_line(frames: Iterable[tuple[FrameType, int]], module: str) -> str:
    """The innermost line of this module, as a line of its own. The frames go inward."""
    own = [(frame, number) for frame, number in frames if frame.f_globals.get("__name__") == module]
    if not own:
        return ""
    frame, number = own[-1]
    path, lines = frame.f_code.co_filename, frame.f_globals.get(SOURCE)
    text = "".join(lines[number - 1 : number]) if lines else linecache.getline(path, number)
    return f"\n{Path(path).name}, line {number}: {text.strip()}".removesuffix(": ")


def failure(what: str, error: BaseException, module: str) -> PluginError:
    where = own_line(traceback.walk_tb(error.__traceback__), module)
    if isinstance(error, NotImplementedError):
        return PluginError(f"{what} isn't written yet.{where}")
    detail = f"{type(error).__name__}: {str(error)[:_LONGEST]}".strip().removesuffix(":")
    if isinstance(error, ValueError) and str(error).startswith("matmul"):
        detail = "ValueError: the shapes of a product don't fit. Is a transpose missing?"
    return PluginError(f"{what} raised {detail}{where}")
