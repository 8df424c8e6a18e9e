"""What lesson files and challenge files have in common."""

from collections.abc import Iterable, Sequence
from typing import Annotated, Any

from pydantic import BaseModel, StringConstraints, ValidationError

from nablab.lessons.measures import require_measurable
from nablab.spec import RunSpec, SpecError
from nablab.spec.changes import differences, merged, paths_in
from nablab.spec.run import COSMETIC
from nablab.training import check

Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=80)]
Part = dict[str, Any]


class Condition(BaseModel):
    """One condition, in words that carry the measured numbers."""

    text: str
    holds: bool


def workable(where: str, base: RunSpec, part: Part, measures: Iterable[str]) -> RunSpec:
    """`base` with `part` applied. Raises ValueError unless it can be trained and measured."""
    try:
        blueprint = check(spec := merged(base, part))
        for name in measures:
            require_measurable(name, blueprint)
    except ValidationError as error:
        raise ValueError(f"{where}: {explain(error)}") from None
    except (SpecError, ValueError) as error:
        raise ValueError(f"{where}: {error}") from None
    return spec


def changed_paths(given: RunSpec, tried: RunSpec, on_the_way: Iterable[str]) -> list[str]:
    """The settings that a run has changed, even if it has changed them back since."""
    found = differences(check(given).spec, check(tried).spec)
    paths = dict.fromkeys([*(".".join(map(str, loc)) for loc, *_ in found), *on_the_way])
    return [path for path in paths if path not in COSMETIC]


def all_but(spec: RunSpec, free: Sequence[str]) -> list[str]:
    """The fewest paths that lock everything else."""
    paths = list(paths_in(spec))
    opened = {"", *(path for path in paths if any(one.startswith(f"{path}.") for one in free))}
    opened -= {path for path in opened if any(f"{path}.".startswith(f"{one}.") for one in free)}
    unlocked = {*opened, *free, *COSMETIC}
    return [path for path in paths if path.rpartition(".")[0] in opened and path not in unlocked]


def explain(error: ValidationError) -> str:
    faults = [
        (".".join(map(str, fault["loc"])), fault["msg"].removeprefix("Value error, "))
        for fault in error.errors()
    ]
    return "; ".join(f"{where}: {why}" if where else why for where, why in faults)
