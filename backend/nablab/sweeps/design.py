"""From a spec and the settings to vary, to arms: on a grid, or drawn at random."""

import itertools
import json
import math
import random
from collections.abc import Callable
from typing import Any, get_args

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from nablab.spec import RunSpec, SpecError
from nablab.spec.changes import changed, find
from nablab.spec.data import MAX_FOLDS
from nablab.spec.settings import Settings, extras_of
from nablab.sweeps import naming
from nablab.sweeps.records import MAX_ARMS, MAX_SEEDS, Arm, BadArm, require_within_limits
from nablab.training import check

MAX_PATHS = 8
_FIXED = {
    "seed": "Every arm gets the same seeds: say how many with `seeds`.",
    "name": "The name changes nothing in training.",
    "training.steps_per_second": "A sweep ignores the pace.",
}
_FIXED_BY_FOLDS = dict.fromkeys(
    ("data.folds", "data.fold", "data.validation"), "The folds say what is validated on."
)
_RATES = [1e-4, 3e-4, 1e-3, 3e-3, 0.01, 0.03, 0.1, 0.3, 1, 3, 10]
_TRIAL_STEPS = 2_000
_TRIAL_WORK = 2e9  # parameters × examples seen, which is about a second of training


class Span(BaseModel):
    """Numbers from `min` to `max`."""

    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False)

    min: float
    max: float
    count: int = Field(5, ge=2, le=MAX_ARMS, description="How many of them, on a grid.")
    log: bool | None = Field(None, description="Left empty, as suits the setting.")


class Design(Settings):
    spec: RunSpec
    vary: dict[str, list[Any] | Span] = Field(
        {},
        description=f"For each dotted path, up to {MAX_PATHS}, its values or their span.",
        examples=[{"optimizer.learning_rate": [0.001, 0.01, 0.1]}],
    )
    seeds: int = Field(3, ge=1, le=MAX_SEEDS, description="How many, from the spec's seed on.")
    folds: int | None = Field(
        None, ge=2, le=MAX_FOLDS, description="Cross-validate on so many folds, in place of seeds."
    )
    samples: int | None = Field(
        None, ge=1, le=MAX_ARMS, description="Draw this many arms at random, in place of a grid."
    )
    name: str = Field("", max_length=200)

    def title(self) -> str:
        return self.name or naming.title(self.spec, list(self.vary), self.folds)

    def seed_list(self) -> list[int]:
        return [self.spec.seed] * self.folds if self.folds else seeds_from(self.spec, self.seeds)

    def arms(self) -> list[Arm]:
        if len(self.vary) > MAX_PATHS:
            raise SpecError(("vary",), f"A sweep can vary at most {MAX_PATHS} settings.")
        fixed = _FIXED | (_FIXED_BY_FOLDS if self.folds else {})
        for path, values in self.vary.items():
            if path in fixed:
                raise SpecError(("vary", path), f"This can't be varied. {fixed[path]}")
            if not values:
                raise SpecError(("vary", path), "Give at least 1 value to try.")
        rows = self._drawn(self.samples) if self.samples else self._grid()
        distinct = {json.dumps(row, sort_keys=True): row for row in rows}
        return [self._arm(dict(zip(self.vary, row, strict=True))) for row in distinct.values()]

    def _grid(self) -> list[tuple[Any, ...]]:
        axes = [
            [self._along(path, given, i / (given.count - 1)) for i in range(given.count)]
            if isinstance(given, Span)
            else given
            for path, given in self.vary.items()
        ]
        require_within_limits(math.prod(map(len, axes)), self.folds or self.seeds)
        return list(itertools.product(*axes))

    def _drawn(self, samples: int) -> list[tuple[Any, ...]]:
        require_within_limits(samples, self.folds or self.seeds)
        dice = random.Random(self.spec.seed)
        return [
            tuple(
                self._along(path, given, dice.random())
                if isinstance(given, Span)
                else dice.choice(given)
                for path, given in self.vary.items()
            )
            for _ in range(samples)
        ]

    def _along(self, path: str, span: Span, share: float) -> float:
        """The value that share of the way along a span, in digits that a person would type."""
        field, _ = find(self.spec, path) or (None, None)
        whole = field is not None and int in (field.annotation, *get_args(field.annotation))
        extras = extras_of(field)
        suits = span.min > 0 and extras.get("x-suggest", {}).get("log", False)
        if span.min >= span.max:
            raise SpecError(("vary", path), "A span's first number must be less than its last.")
        if span.log and span.min <= 0:
            raise SpecError(("vary", path), "A log scale needs numbers above 0.")
        if suits if span.log is None else span.log:
            value = math.pow(span.min, 1 - share) * math.pow(span.max, share)
        else:
            value = span.min * (1 - share) + span.max * share
        if whole:
            return round(value)
        # More digits in a narrow span, such as that of a β from 0.99 to 0.999.
        narrowness = max(abs(span.min), abs(span.max)) / (span.max - span.min)
        digits = 3 + int(math.log10(max(1, narrowness)))
        return min(max(float(f"{value:.{digits}g}"), span.min), span.max)

    def _arm(self, settings: dict[str, Any]) -> Arm:
        try:
            spec = changed(self.spec, settings)
            if self.folds:
                spec = changed(spec, {"data.folds": self.folds, "data.fold": 1})
        except ValidationError as error:
            raise BadArm(naming.as_given(settings), settings, error) from None
        except SpecError as error:
            raise SpecError(("vary", *error.loc), error.msg) from None
        return Arm(label=naming.label(spec, list(settings)), spec=spec, settings=settings)


def seeds_from(spec: RunSpec, count: int) -> list[int]:
    return [(spec.seed + offset) % 2**53 for offset in range(count)]


def rate_trial(spec: RunSpec, is_locked: Callable[[str], bool] = lambda path: False) -> Design:
    """Rates half a decade apart, each tried on a short run."""
    plan = check(spec)
    affordable = _TRIAL_WORK / (plan.parameters * plan.outline.train_examples)
    epochs = min(min(plan.total_steps, _TRIAL_STEPS) // plan.steps_per_epoch, int(affordable))
    steps = min(plan.total_steps, _TRIAL_STEPS, max(1, epochs) * plan.steps_per_epoch)
    length = (
        {"training.steps": steps} if spec.training.steps else {"training.epochs": max(1, epochs)}
    )
    shorter = {} if is_locked(*length) else length
    # Another seed would hold out examples that the run to start from has trained on.
    one_seed = affordable < 1 or is_locked("seed") or spec.start
    return Design(
        spec=changed(spec, shorter),
        vary={"optimizer.learning_rate": _RATES},
        seeds=1 if one_seed else 3,
    )
