"""Numbers, and the facts that several rules cite, as a beginner reads them."""

import math

from nablab.coach.evidence import Evidence


def number(x: float) -> str:
    if not math.isfinite(x):
        return "∞"
    return f"{x:,.0f}" if 100 <= x < 1e6 else f"{x:.3g}"


def percent(share: float) -> str:
    return f"{100 * share:.2g}%" if share < 0.1 else f"{share:,.0%}"


def cost_facts(run: Evidence) -> dict[str, str]:
    costs = {"First": run.first_cost, "Highest": run.peak_cost, "Recent": run.late_cost}
    return {f"{which} cost": number(cost) for which, cost in costs.items()}


def fit_facts(run: Evidence) -> dict[str, str]:
    facts = {"Error, where a blind guess has 1": number(round(run.fit.error, 2))}
    if run.fit.attainable is not None:
        facts["Error of copying the nearest examples"] = number(round(run.fit.attainable, 2))
    return facts
