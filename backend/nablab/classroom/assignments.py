"""The work that the instructor sets, the settings that it locks, and the data shared for it."""

import secrets
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from typing import Annotated, Any, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from nablab.classroom.records import Assignment, ClassStore, NotFound, StoredAssignment
from nablab.data.uploads import storage
from nablab.lessons import read_library
from nablab.lessons.parts import COSMETIC
from nablab.spec import RunSpec, SpecError
from nablab.sweeps.naming import setting_at
from nablab.training import check


class AssignmentRequest(BaseModel):
    """A spec, or a challenge's id."""

    model_config = ConfigDict(extra="forbid")

    spec: RunSpec | None = None
    challenge: str | None = Field(None, max_length=200)
    locked: list[Annotated[str, Field(max_length=200)]] = Field(
        [],
        max_length=200,
        description="Dotted paths. A challenge also locks whatever it keeps fixed.",
        examples=[["data", "optimizer.learning_rate"]],
    )
    free_play: bool = Field(False, description="Let runs break the locks. Those go unmarked.")
    title: str = Field("", max_length=200)
    instructions: str = Field("", max_length=5_000)

    @model_validator(mode="after")
    def _require_one_task(self) -> Self:
        if (self.spec is None) == (self.challenge is None):
            raise ValueError("Give exactly one of spec and challenge")
        return self

    def resolved(self) -> StoredAssignment:
        """Raises SpecError."""
        challenge = read_library().challenges.get(self.challenge) if self.challenge else None
        if (given := challenge.spec if challenge else self.spec) is None:
            raise SpecError(("challenge",), "There is no challenge with this id.")
        try:
            spec = check(given).spec
        except SpecError as error:
            raise SpecError(("spec", *error.loc), error.msg, error.fix) from None
        require_lockable(spec, self.locked)
        fixed = all_but(spec, challenge.may_change) if challenge else []
        goals = challenge.goals if challenge else []
        return StoredAssignment(
            id=secrets.token_hex(6),
            title=self.title or (challenge.title if challenge else spec.name or spec.data.id),
            instructions=self.instructions or (challenge.story if challenge else ""),
            spec=spec,
            locked=list(dict.fromkeys([*fixed, *self.locked])),
            free_play=self.free_play,
            challenge=self.challenge,
            goals=[goal.worded(spec) for goal in goals],
            criteria=goals,
            created=datetime.now(UTC),
            ended=None,
        )


class Assignments:
    """Changes must come one at a time."""

    def __init__(self, store: ClassStore) -> None:
        self._store = store
        self._all = store.read("assignment", StoredAssignment)

    @property
    def current(self) -> StoredAssignment | None:
        latest = self.find(None)
        return latest if latest and not latest.ended else None

    def newest(self) -> list[StoredAssignment]:
        return list(reversed(self._all.values()))

    def find(self, assignment_id: str | None) -> StoredAssignment | None:
        """With no id, the latest if there is any."""
        if assignment_id is None:
            return next(reversed(self._all.values()), None)
        if assignment_id not in self._all:
            raise NotFound("There is no assignment with this id.")
        return self._all[assignment_id]

    def end(self) -> None:
        if current := self.current:
            self.save(current.model_copy(update={"ended": datetime.now(UTC)}))

    def save(self, work: StoredAssignment) -> None:
        self._store.write("assignment", work.id, work)
        self._all = self._all | {work.id: work}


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


class Share(BaseModel):
    since: datetime


class Sharing:
    def __init__(self, store: ClassStore) -> None:
        self._store = store
        self._names = set(store.read("shared", Share))

    def __contains__(self, name: object) -> bool:
        return name in self._names

    def names(self) -> list[str]:
        """Without those that have been deleted."""
        return [name for name in sorted(self._names) if storage.has(name)]

    def share(self, name: str) -> None:
        if not storage.has(name) or storage.owner_of(name):
            raise NotFound("You have no upload with this id. Only your own can be shared.")
        self._store.write("shared", name, Share(since=datetime.now(UTC)))
        self._names.add(name)

    def withdraw(self, name: str) -> None:
        if name not in self._names:
            raise NotFound("No data set with this id is shared.")
        self._store.erase("shared", name)
        self._names.discard(name)
