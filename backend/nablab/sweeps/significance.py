"""Whether a difference between arms is more than the luck of the seeds."""

import math
import statistics
from collections.abc import Sequence

from nablab.sweeps.records import Score

LEVEL = 0.05
Values = Sequence[float | None]


def t_tails(t: float, freedom: int) -> float:
    """P(|T| > |t|) under Student's t. With whole degrees of freedom it is a finite sum."""
    angle = math.atan(abs(t) / math.sqrt(freedom))
    odd = freedom % 2
    total, term = 0.0, math.cos(angle) if odd else 1.0
    for power in range(odd, freedom - 1, 2):
        total += term
        term *= math.cos(angle) ** 2 * (power + 1) / (power + 2)
    inside = math.sin(angle) * total
    return max(0.0, 1 - (2 / math.pi * (angle + inside) if odd else inside))


def paired_p(
    first: Values, second: Values, grain: float = 0.0, overlap: float = 0.0
) -> float | None:
    """The two-sided paired t-test, over the seeds that both have. It needs two.

    An accuracy moves in steps of `grain`, so a few differences can be equal by chance. Their
    deviation is taken to be at least that of rounding two numbers to such steps.

    Folds share most of their training examples, so they aren't independent. Nadeau and Bengio's
    correction adds `overlap`, the ratio of validation to training examples, to the 1/n.
    """
    gaps = [a - b for a, b in zip(first, second, strict=True) if a is not None and b is not None]
    if len(gaps) < 2:
        return None
    mean, deviation = statistics.fmean(gaps), max(_deviation(gaps), grain / math.sqrt(6))
    if deviation == 0:
        return float(mean == 0)
    return t_tails(mean / deviation / math.sqrt(1 / len(gaps) + overlap), len(gaps) - 1)


def scored(values: Values, diverged: bool = False) -> Score:
    known = [value for value in values if value is not None]
    return Score(
        values=list(values),
        mean=statistics.fmean(known) if known else None,
        spread=_deviation(known) if len(known) > 1 else None,
        verdict="diverged" if diverged else "untested",
    )


def rank(
    scores: Sequence[Score], higher_is_better: bool, grain: float = 0.0, folds: int | None = None
) -> None:
    """Give each score its verdict against the best.

    Any of the other arms could have come out on top by luck, so the level is divided among them.
    An arm that diverged can't be the best: its mean would be that of its lucky seeds.
    """
    sign = 1 if higher_is_better else -1
    standing = [s for s in scores if s.mean is not None and s.verdict != "diverged"]
    if not standing:
        return
    best = max(standing, key=lambda score: sign * (score.mean or 0))
    best.verdict = "best"
    overlap = 1 / (folds - 1) if folds else 0
    for score in standing:
        ours, theirs = best.values, score.values
        if not higher_is_better:
            ours, theirs = _shares(ours, theirs), _shares(theirs, ours)
        if score is best:
            continue
        gap = abs((best.mean or 0) - (score.mean or 0))
        tie = math.isclose(best.mean or 0, score.mean or 0)
        score.doubt = "tie" if tie else "too_few" if gap > max(best.spread or 0, grain) else None
        if (p := paired_p(ours, theirs, grain, overlap)) is None:
            continue
        # While seeds are missing, the best mean may be behind on those that the two share.
        pairs = zip(ours, theirs, strict=True)
        behind = sign * sum(a - b for a, b in pairs if a is not None and b is not None) > 0
        score.p, score.verdict = p, "within_noise"
        if behind and p < LEVEL / (len(scores) - 1):
            score.verdict, score.doubt = "worse", None


def _shares(costs: Values, others: Values) -> list[float | None]:
    """Each cost as a share of the two on its seed.

    Costs differ by factors. Left raw, the seed that lost by most would count as noise, and an arm
    that lost tenfold on every seed would pass for as good as the best.
    """
    return [
        None if own is None or other is None else own / (own + other) if own + other else 0.5
        for own, other in zip(costs, others, strict=True)
    ]


def _deviation(values: list[float]) -> float:
    mean = statistics.fmean(values)  # `statistics.stdev` works in fractions, which is slow
    return math.hypot(*(value - mean for value in values)) / math.sqrt(len(values) - 1)
