"""Spoil presets at random, follow the coach's repairs, and count how often that mends them.

python -m benchmarks.coach [--first-seed N] [--runs N] [--presets ID ...] [--verbose]

Each seed draws one run. The coach was developed on seeds below 50,000: count on others.
"""

import argparse
import random
import sys
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, get_args

from pydantic import BaseModel, ValidationError

from nablab.coach import Finding, Trials, diagnose
from nablab.coach.trials import work
from nablab.presets import PRESETS
from nablab.spec import RunSpec, SpecError
from nablab.spec.changes import dotted
from nablab.spec.run import COSMETIC
from nablab.spec.settings import extras_of
from nablab.training import check
from tests.coach.records import Trained, train

CHEAP = "spiral circle xor blobs moons plane hills penguins breast-cancer digits"
MOST_WORK = 2e9  # a costlier draw is drawn again
MOST_REPAIRS = 3
CLEARLY_WORSE, MENDED, HEALTHY = 0.1, 0.05, 0.02  # accuracy below the preset's
# The others change the problem itself, so that accuracies couldn't be compared.
DATA_SETTINGS = ("normalize", "features", "train_examples")
KINDS = {
    "optimizer": ["sgd", "momentum", "adagrad", "rmsprop", "adam", "adamw"],
    "schedule": ["constant", "cosine", "step", "exponential", "inverse_time", "plateau"],
    "loss": ["auto", "cross_entropy", "two_term_cross_entropy", "quadratic"],
}
FEATURES = ["x", "y", "x_squared", "y_squared", "xy", "sin_x", "sin_y"]
Path = tuple[str | int, ...]


def redrawn(settings: BaseModel, rng: random.Random, at: Path = ()) -> Iterator[tuple[Path, Any]]:
    """A random value for each setting, from its list of options or its slider's whole range."""
    for name, field in type(settings).model_fields.items():
        value, path = getattr(settings, name), (*at, name)
        extras = extras_of(field)
        if dotted(path) in (*COSMETIC, "seed") or (at == ("data",) and name not in DATA_SETTINGS):
            continue
        if name in KINDS:
            kept = value.model_dump(include={"learning_rate", "schedule", "clip_norm"})
            yield path, kept | {"type": rng.choice(KINDS[name])}
        if isinstance(value, BaseModel):
            yield from redrawn(value, rng, path)
        elif name == "layers":
            for place, layer in enumerate(value):
                yield from redrawn(layer, rng, (*path, place))
            yield path, [layer.model_dump() for layer in value[: rng.randint(0, len(value))]]
        elif name == "features":
            yield path, rng.sample(FEATURES, rng.randint(1, len(FEATURES)))
        elif isinstance(value, bool):
            yield path, not value
        elif isinstance(options := extras.get("enum"), list):
            yield path, rng.choice(options)
        elif slider := extras.get("x-suggest"):
            yield path, _within(slider, rng, int in (field.annotation, *get_args(field.annotation)))


def _within(slider: Any, rng: random.Random, whole: bool) -> float:
    low, high = slider["min"], slider["max"]
    value = low * (high / low) ** rng.random() if slider["log"] else rng.uniform(low, high)
    return round(value) if whole else float(f"{value:.3g}")


def spoiled(preset: RunSpec, rng: random.Random) -> tuple[RunSpec, list[tuple[Path, Any]]]:
    """With one to three settings changed."""
    count, spec, changes = rng.randint(1, 3), check(preset).spec, []
    while len(changes) < count:
        path, value = rng.choice(list(redrawn(spec, rng)))
        tree = settings = spec.model_dump()
        for name in path[:-1]:
            settings = settings[name]  # type: ignore[index]
        settings[path[-1]] = value  # type: ignore[index]
        with suppress(ValidationError, SpecError):
            changed = check(RunSpec.model_validate(tree)).spec
            if changed != spec and path not in dict(changes) and work(changed) <= MOST_WORK:
                spec, changes = changed, [*changes, (path, value)]
    return spec, changes


def follow(run: Trained, goal: float, trials: Trials, counts: Counter[str]) -> list[str]:
    """Take the coach's repairs until it has no more, and tell what happened."""
    story, seen, mended = [], [run.records[-1].model.spec], False
    while (findings := diagnose(run.records[-1], trials)) and findings[0].changes:
        finding = findings[0]
        if finding.fix in seen or len(seen) > 10:
            counts["loops"] += 1
            break
        seen.append(finding.fix)
        before, run = run, train(finding.fix)
        counts["tried" if finding.tried else "untried"] += 1
        counts["worse"] += bool(finding.tried) and is_worse(finding, before, run)
        mended |= len(seen) <= 1 + MOST_REPAIRS and run.accuracy >= goal
        counts["mended by one"] += len(seen) == 2 and mended
        story.append(f"{[one.title for one in findings]} {finding.changes} → {run.accuracy:.3f}")
    counts["mended"] += mended
    return story if mended else [*story, "NOT MENDED"]


def is_worse(finding: Finding, before: Trained, after: Trained) -> bool:
    """Costs are compared only under the same loss."""
    same_loss = any(score.label.endswith("cost") for score in finding.tried)
    return after.accuracy < before.accuracy or (same_loss and after.cost > before.cost)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first-seed", type=int, default=50_000)
    parser.add_argument("--runs", type=int, default=700, help="how many to draw")
    parser.add_argument("--presets", nargs="+", default=CHEAP.split())
    parser.add_argument("--verbose", action="store_true", help="tell each spoilt run's story")
    arguments = parser.parse_args()
    presets = [one for one in PRESETS if one.id in arguments.presets]
    counts: Counter[str] = Counter()
    for seed in range(arguments.first_seed, arguments.first_seed + arguments.runs):
        rng, trials = random.Random(seed), Trials()
        preset = rng.choice(presets)
        healthy = train(preset.spec.model_copy(update={"seed": seed}), looks=2)
        if healthy.accuracy < preset.accuracy - HEALTHY - 1e-6:
            counts["unlucky"] += 1
            continue
        spec, changes = spoiled(healthy.records[0].model.spec, rng)
        run = train(spec, looks=2)
        title = f"{seed} {preset.id} {healthy.accuracy:.3f} → {run.accuracy:.3f} {changes}"
        quiet = {"presets": healthy}
        if run.accuracy < healthy.accuracy - CLEARLY_WORSE:
            counts["sick"] += 1
            story = follow(run, healthy.accuracy - MENDED - 1e-6, trials, counts)
            if arguments.verbose or "NOT MENDED" in story:
                print(title, *story, sep="\n    ", file=sys.stderr, flush=True)
        elif run.accuracy >= healthy.accuracy - HEALTHY - 1e-6:
            quiet["unharmed"] = run
        for kind, one in quiet.items():
            heard = [finding for record in one.records for finding in diagnose(record, trials)]
            counts[kind] += 1
            counts[f"quiet {kind}"] += not heard
            if heard:
                print(
                    f"{title}\n    ALARM, {kind}: {heard[0].title} {heard[0].tried}",
                    file=sys.stderr,
                )

    def share(part: str, whole: str) -> float:
        print(
            f"| {part} | {counts[part]} of {counts[whole]} | {counts[part] / counts[whole]:.1%} |"
        )
        return counts[part] / counts[whole]

    share("mended by one", "sick")
    passed = [share("mended", "sick") >= 0.9, share("worse", "tried") == 0]
    passed += [share("loops", "sick") == 0]
    passed += [share(f"quiet {kind}", kind) >= 0.98 for kind in ("presets", "unharmed")]
    print(f"\n{counts['untried']} repairs were untried.")
    print(f"{counts['unlucky']} seeds were left out, on which the preset fell short by itself.")
    print(f"{time.process_time():.0f} CPU seconds")
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
