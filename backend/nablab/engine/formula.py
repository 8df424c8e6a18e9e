"""How an operation is written on the board, for the walk through a step."""

from dataclasses import dataclass

NOW, BEFORE = r"^{\langle t \rangle}", r"^{\langle t-1 \rangle}"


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


def loss_formula(title: str, forward: str, slope: str, does: str, *where: str) -> Formula:
    passes = "Here the gradient begins: how each example's loss changes with the net's output."
    return Formula(r"\mathcal L", title, (f"$y = {forward}",), (slope,), does, passes, where)
