"""Work in the background that takes only a small share of one core."""

import logging
import threading
import time
from collections.abc import Callable

_log = logging.getLogger(__name__)
_SHARE = 0.05
_LONGEST_REST = 5  # seconds: a first look may compile kernels, and shouldn't be charged for that


def repeat(
    name: str, chore: Callable[[], bool | None], rest: float, over: Callable[[], bool]
) -> None:
    """On a thread, until it is `over`. A chore that returns True has more to do."""

    def work() -> None:
        while not over():
            began, more = time.thread_time(), None
            try:
                more = chore()
            except Exception:  # such as a full disk: the next round tries again
                if not over():
                    _log.exception("The classroom's %s failed", name)
                time.sleep(_LONGEST_REST)
            earned = (time.thread_time() - began) * (1 / _SHARE - 1)
            time.sleep(min(max(earned, 0 if more else rest), _LONGEST_REST))

    threading.Thread(target=work, name=f"nablab-{name}", daemon=True).start()
