"""Numbers, and the facts that several rules cite, as a beginner reads them."""

import math

from nablab.coach.evidence import Evidence
from nablab.training.figures import figure


def number(x: float) -> str:
    return figure(x) if math.isfinite(x) else "∞"


def roughly(share: float) -> str:
    """A percentage, with no more digits than a sentence needs."""
    if not share < 10:
        return "over 1,000%"
    if 0 < share < 0.001:
        return "under 0.1%"
    return f"{100 * share:.2g}%" if share < 0.1 else f"{share:,.0%}"


def cost_facts(run: Evidence) -> dict[str, str]:
    costs = {"at the start": run.first_cost, "at its worst": run.peak_cost, "lately": run.late_cost}
    return {f"Cost {when}": number(cost) for when, cost in costs.items()}


def fit_facts(run: Evidence) -> dict[str, str]:
    facts = {"Error left (guessing leaves 100%)": roughly(run.fit.error)}
    if run.fit.attainable is not None:
        facts["A simple method leaves"] = roughly(run.fit.attainable)
    return facts
