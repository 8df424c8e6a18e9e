"""How an operation is written on the board, for the walk through a step."""

from dataclasses import dataclass

NOW, BEFORE = r"^{\langle t \rangle}", r"^{\langle t-1 \rangle}"


@dataclass(frozen=True)
class Stage:
    """One stop of an operation that is explained in several.

    It `reads` and `writes` arrays such as "$a", "d$y" or one of the operation's `terms`.
    """

    title: str
    formulas: tuple[str, ...]
    note: str
    reads: tuple[str, ...]
    writes: tuple[str, ...]


@dataclass(frozen=True)
class Formula:
    """In LaTeX, where $y is the operation's value and $a, $b and $c are its inputs, in order."""

    letter: str  # of its value
    title: str
    forward: tuple[str, ...]
    backward: tuple[str, ...]  # each input's share of the gradient; the last serves any further
    does: str
    passes: str = ""  # what happens to the gradient
    where: tuple[str, ...] = ()  # definitions that both directions need
    forward_stages: tuple[Stage, ...] = ()  # the walk takes these in place of one stop
    backward_stages: tuple[Stage, ...] = ()
    term_axes: tuple[str, ...] = ()  # the names of the axes of its `terms`


def loss_formula(title: str, forward: str, slope: str, does: str, *where: str) -> Formula:
    passes = "Here the gradient begins: how each example's loss changes with the net's output."
    return Formula(r"\mathcal L", title, (f"$y = {forward}",), (slope,), does, passes, where)
