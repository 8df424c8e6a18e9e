"""Count how often the coach is right, how often its fix helps, and how often it cries wolf.

python -m benchmarks.coach [--family N] [--presets quick|all|none]

The rules' thresholds were set on families below 100. Count on another.
"""

import argparse
import math
import os
import sys
import tempfile
import time
from unittest.mock import patch

import numpy as np

from benchmarks.coach_cases import SICK, Cases
from nablab.coach import Finding, Record, diagnose
from nablab.data import CATALOGUE
from nablab.presets import PRESETS
from nablab.spec import RunSpec
from nablab.training import Trainer, check, load_data


def examine(
    spec: RunSpec, looks: int = 1, later: dict[int, RunSpec] | None = None
) -> tuple[list[Finding], float]:
    """What the coach finds at so many evenly spaced steps, and the final validation cost.

    `later` has the specs that the run takes up on its way, by how many looks have gone before.
    """
    spec = check(spec).spec
    trainer, slices, findings = Trainer(spec, load_data(spec)), [], []

    def series(name: str, after: int, until: int) -> np.ndarray:
        return np.concatenate([getattr(progress, name) for progress in slices])[after:until]

    while not trainer.ending:
        if later and len(slices) in later:
            trainer.change(check(later[len(slices)]).spec)
        slices.append(trainer.advance(math.ceil(trainer.total_steps / looks)))
        status = trainer.ending.status if trainer.ending else "running"
        validation = {one.step: one.cost for progress in slices for one in progress.validations}
        record = Record.of(trainer.model(), status, series, validation)
        findings += diagnose(record)
    cost = trainer.scores("validation").cost
    return findings, math.inf if cost is None else cost


def complain(what: str, spec: RunSpec, findings: list[Finding]) -> None:
    given = spec.model_dump_json(exclude_defaults=True)
    print(f"{what}: {[one.code for one in findings]} {given}", file=sys.stderr, flush=True)


def count_sick(cases: Cases, each: int) -> bool:
    print("| Fault | Runs | Found | Named first | Fix lowers cost by 15% |\n|---|---|---|---|---|")
    totals = np.zeros(4, int)
    for make in SICK:
        code, counts = make.__name__, np.zeros(4, int)
        for _ in range(each):
            spec = RunSpec.model_validate(make(cases))
            findings, before = examine(spec)
            right = next((one for one in findings if one.code == code), None)
            after = examine(right.fix)[1] if right else math.inf
            helped = after < math.inf and after <= 0.85 * before
            counts += 1, bool(right), bool(right) and right is findings[0], helped
            if not helped:
                complain(f"{code}, cost {before:.3g} to {after:.3g}", spec, findings)
        print(f"| `{code}` | {' | '.join(map(str, counts))} |", flush=True)
        totals += counts
    runs, found, first, helped = totals
    shares = f"{found} ({found / runs:.0%}) | {first} | {helped} ({helped / found:.0%})"
    print(f"| All | {runs} | {shares} |")
    return bool(found >= 0.9 * runs and helped >= 0.9 * found)


def count_alarms(what: str, specs: list[RunSpec], looks: int) -> int:
    alarms = 0
    for spec in specs:
        if findings := examine(spec, looks)[0]:
            alarms += 1
            complain(what, spec, findings)
    print(
        f"\n{what} with a finding, in {looks} looks at each: {alarms} of {len(specs)}", flush=True
    )
    return alarms


def is_quick(spec: RunSpec) -> bool:
    return CATALOGUE[spec.data.id].origin != "download"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--family", type=int, default=100, help="seeds the draw of the cases")
    parser.add_argument("--each", type=int, default=6, help="sick runs for each fault")
    parser.add_argument("--healthy", type=int, default=60)
    parser.add_argument("--presets", choices=["none", "quick", "all"], default="quick")
    arguments = parser.parse_args()
    cases, which = Cases(arguments.family), arguments.presets
    with tempfile.TemporaryDirectory() as home, patch.dict(os.environ, NABLAB_HOME=home):
        passed = not arguments.each or count_sick(cases, arguments.each)  # some are uploads
    healthy = [RunSpec.model_validate(cases.healthy()) for _ in range(arguments.healthy)]
    passed &= count_alarms("Healthy runs", healthy, 4) <= 0.05 * len(healthy)
    if which != "none":
        presets = [one.spec for one in PRESETS if which == "all" or is_quick(one.spec)]
        passed &= not count_alarms("Presets", presets, 10)
    print(f"\n{time.process_time():.0f} CPU seconds")
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
