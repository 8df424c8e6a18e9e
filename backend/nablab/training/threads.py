"""Whether a loop's steps are quicker on one thread or on all that it is offered.

That depends on the net, and on how far apart the cores lie, which on a virtual machine can change
at any time. The bits are the same either way, so it tries both, and the slower again now and then.
"""

from collections import deque

_TRIAL_SHARE = 0.015  # of the time, which trying the slower way may waste
_TRIAL_SECONDS = 0.002  # long enough to hide the waking of a thread
_FIRST_STEPS = 8


class ThreadChoice:
    def __init__(self) -> None:
        # Seconds for a step, by whether threads shared it. Of two, one may have been interrupted.
        self._seconds = {shared: deque[float](maxlen=2) for shared in (True, False)}
        self._wasted = 0.0  # seconds of the last trial that haven't been made up for

    def _best(self, shared: bool) -> float:
        return min(self._seconds[shared], default=0.0)

    @property
    def _quicker(self) -> bool:
        return self._best(True) <= self._best(False)

    def choose(self, steps: int) -> tuple[bool, int]:
        """Whether to use all the threads, and for how many of the next steps."""
        quicker = self._quicker
        if not self._best(quicker):  # it hasn't been tried
            return quicker, min(steps, _FIRST_STEPS)
        if self._wasted < 0:
            return not quicker, min(steps, 2 + int(_TRIAL_SECONDS / self._best(quicker)))
        return quicker, steps

    def took(self, shared: bool, steps: int, seconds: float) -> None:
        if shared == self._quicker:
            self._wasted -= _TRIAL_SHARE * seconds
        else:
            self._wasted = max(seconds - steps * self._best(not shared), 0)
        self._seconds[shared].append(seconds / steps)
