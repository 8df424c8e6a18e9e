"""Settings that an assignment keeps fixed, by dotted path."""

from collections.abc import Iterator, Sequence
from typing import Any

from nablab.classroom.records import Assignment
from nablab.lessons.parts import COSMETIC
from nablab.spec import RunSpec, SpecError
from nablab.sweeps.naming import setting_at

_ABSENT = object()


def require_lockable(spec: RunSpec, paths: Sequence[str]) -> None:
    for place, path in enumerate(paths):
        if _at(_lockable(spec), path) is _ABSENT:
            raise SpecError(
                ("locked", place),
                f"The spec has no setting {path!r} to lock. Give a path such as data or"
                " optimizer.learning_rate. Name, pace and histograms are always free.",
            )


def all_but(spec: RunSpec, free: Sequence[str]) -> list[str]:
    """The fewest paths that lock everything else."""

    def within(tree: dict[str, Any], prefix: str) -> Iterator[str]:
        for name, value in tree.items():
            if (path := prefix + name) in free:
                continue
            if any(one.startswith(f"{path}.") for one in free):
                yield from within(value, f"{path}.")
            else:
                yield path

    return list(within(_lockable(spec), ""))


def broken_lock(assignment: Assignment, spec: RunSpec) -> str | None:
    """The spec must have its defaults filled in."""
    given, tried = _lockable(assignment.spec), _lockable(spec)
    return next((path for path in assignment.locked if _at(given, path) != _at(tried, path)), None)


def require_kept(assignment: Assignment, spec: RunSpec) -> None:
    if path := broken_lock(assignment, spec):
        raise SpecError(
            tuple(int(part) if part.isdecimal() else part for part in path.split(".")),
            f"The assignment “{assignment.title}” locks {setting_at(assignment.spec, path)}."
            " Start from the assignment's settings.",
        )


def _lockable(spec: RunSpec) -> dict[str, Any]:
    tree = spec.model_dump(mode="json")
    for path in COSMETIC:
        group, _, name = path.rpartition(".")
        del (tree[group] if group else tree)[name]
    return tree


def _at(tree: Any, path: str) -> Any:
    for part in path.split("."):
        if isinstance(tree, list):
            tree = {str(place): item for place, item in enumerate(tree)}
        if not isinstance(tree, dict) or part not in tree:
            return _ABSENT
        tree = tree[part]
    return tree
