"""Asking each rule in turn."""

from collections.abc import Callable
from contextlib import suppress
from typing import cast

import numpy as np

from nablab.coach import fit_rules, rate_rules, setup_rules, signal_rules
from nablab.coach.evidence import Evidence
from nablab.coach.findings import Code, Fact, Fault, Finding
from nablab.coach.record import Record
from nablab.coach.repairs import Repair
from nablab.spec import RunSpec, SpecError
from nablab.training import check

# Causes come before what they cause. A rule's name is its code.
RULES: list[Callable[[Evidence], Fault | None]] = [
    setup_rules.unnormalized_inputs,
    setup_rules.symmetry,
    rate_rules.learning_rate_too_high,
    signal_rules.exploding_gradient,
    signal_rules.saturated,
    signal_rules.vanishing_gradient,
    signal_rules.dead_units,
    signal_rules.collapsed_embeddings,
    rate_rules.diverged,
    rate_rules.learning_rate_too_low,
    setup_rules.no_nonlinearity,
    fit_rules.class_imbalance,
    fit_rules.overfitting,
    fit_rules.underfitting,
]
_FEWEST_STEPS = 20


def diagnose(record: Record) -> list[Finding]:
    if record.model.step < _FEWEST_STEPS and not (record.finished or record.diverged):
        return []
    with np.errstate(all="ignore"):  # a sick net's numbers overflow
        run, findings = Evidence(record), []
        repair = Repair(run.spec, run.outline, record.steps_per_epoch)
        fix, changes, extras = run.spec, [], {}
        for rule in RULES:
            if fault := rule(run):
                for step in fault.repairs:
                    step(repair)
                    with suppress(SpecError):  # past a limit, the last valid repair stands
                        fix, changes = check(repair.spec).spec, list(repair.changes)
                        extras = dict(repair.extras)
                findings.append(_finding(cast(Code, rule.__name__), fault, changes, extras, fix))
                run.found.append(rule.__name__)
    return findings


def _finding(
    code: Code, fault: Fault, changes: list[str], extras: dict[str, str], fix: RunSpec
) -> Finding:
    return Finding(
        code=code,
        title=fault.title,
        message=fault.message,
        evidence=[Fact(label=label, value=value) for label, value in fault.evidence.items()],
        changes=changes,
        extras=extras,
        fix=fix,
    )
