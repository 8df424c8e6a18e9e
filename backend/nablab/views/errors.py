"""Why a picture can't be made."""

from nablab.data import Outline
from nablab.registry import TASKS


class Unsuitable(Exception):
    """This net or data has no such picture. The message says why."""


def require_kind(outline: Outline, *kinds: str) -> None:
    task = TASKS[outline.task]
    if not (task.has_one_class or task.gives_amounts):
        raise Unsuitable("This view needs one class or number for each example.")
    require_data(outline, *kinds)


def require_data(outline: Outline, *kinds: str) -> None:
    if outline.kind not in kinds:
        wanted = " or ".join(kinds)
        raise Unsuitable(f"This view is for {wanted} data, but the run has {outline.kind} data.")


def require_sequences(outline: Outline) -> None:
    if outline.kind not in ("sequence", "text"):
        raise Unsuitable(f"This view is for sequences, but the run has {outline.kind} data.")


def require_one_shot(outline: Outline) -> None:
    if not TASKS[outline.task].embeds:
        raise Unsuitable("This view is for Siamese nets: choose triplet or pair loss.")
