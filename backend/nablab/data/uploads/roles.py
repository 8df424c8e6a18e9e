"""What a column seems to be for: an id, a constant, class codes, or sentences."""

import re
from statistics import fmean

import numpy as np

from nablab.data.reading.categories import Categories
from nablab.data.scaling import Floats

_ID_NAME = re.compile(
    r"(?i:(?:^|[\W_])(?:id|uuid|guid|key|idx|no|nr|number)\.?$|^(?:id[\W_]|index$|#$|unnamed))"
    r"|[a-z]I[Dd]$"
)
_TIME_NAME = re.compile(r"year|month|week|day|date|time|step|period", re.I)
_MARKER = re.compile(r"-1|-9+|99+|-[1-9]00+")
FEW_CLASSES = 10


def sameness(distinct: int) -> str | None:
    return {0: "is empty", 1: "never varies"}.get(distinct)


def numbers_left_out(name: str, present: Floats, distinct: int, alone: bool) -> str | None:
    """`alone` is for one of only two columns, where 1, 2, 3 is more likely an x than an id."""
    if reason := sameness(distinct):
        return reason
    if (present % 1).any():
        return None
    if _ID_NAME.search(name) and distinct > 0.4 * len(present):
        return "looks like an id"
    counts = len(present) >= 10 and (np.diff(present) == 1).all()
    if counts and (not alone or name == "column 1" or _TIME_NAME.search(name)):
        return "only counts the rows"
    return None


def is_prose(labels: list[str], present: int) -> bool:
    words = fmean(label.count(" ") + 1 for label in labels[:: len(labels) // 500 + 1])
    varied = len(labels) > present / 2
    return (words >= 3 and varied) or (words >= 4 and len(labels) >= 8)


def words_left_out(name: str, found: Categories, prose: bool) -> str | None:
    present, distinct = int((found.codes >= 0).sum()), len(found.labels)
    if prose or distinct < 2:
        return sameness(distinct)
    named = _ID_NAME.search(name) and distinct > 0.4 * present
    return "looks like an id" if named or (present >= 10 and distinct > 0.9 * present) else None


def are_codes(distinct: Floats, present: int) -> bool:
    """Two whole numbers, or a few in a row with several examples of each."""
    if len(distinct) < 2 or (distinct % 1).any():
        return False
    in_a_row = (np.diff(distinct) == 1).all() and len(distinct) <= min(FEW_CLASSES, present / 3)
    return bool(in_a_row or len(distinct) == 2 < present)


def find_marker(distinct: Floats) -> float | None:
    """A number like −999 that lies apart from all the others."""
    if len(distinct) < 6:
        return None
    for end, others in ((distinct[0], distinct[1:]), (distinct[-1], distinct[:-1])):
        apart = np.abs(others - end).min() > np.ptp(others)
        if _MARKER.fullmatch(f"{end:g}") and (apart or end < 0 <= others[0]):
            return float(end)
    return None
