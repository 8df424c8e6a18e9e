"""The work that the instructor sets, the settings that it locks, and the data shared for it."""

import re
import secrets
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Annotated, Any, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from nablab.classroom.records import Assignment, ClassStore, NotFound, StoredAssignment
from nablab.data import CATALOGUE
from nablab.data.uploads import storage
from nablab.lessons import read_library
from nablab.lessons.parts import all_but
from nablab.spec import RunSpec, SpecError
from nablab.spec.changes import changed, find, location
from nablab.spec.run import COSMETIC
from nablab.sweeps.naming import setting_at
from nablab.training import check
from nablab.training.data_loader import metric_of

_Path = Annotated[str, Field(max_length=200)]
_LOCKED_UNLESS_FREED = ("data", "seed")  # together they decide which examples are held out
# These change what the net is shown, but not the examples that it is scored on.
_PREPARATION = ("features", "normalize", "ignore", "missing", "train_examples")
# Steps replace epochs, and a run that starts from another adds to that one's length.
_ALSO_LOCKED = {
    "training": ("start",),
    "training.epochs": ("training.steps", "start"),
    "training.steps": ("start",),
}


class AssignmentRequest(BaseModel):
    """A spec, or a challenge's id."""

    model_config = ConfigDict(extra="forbid")

    spec: RunSpec | None = None
    challenge: str | None = Field(None, max_length=200)
    locked: list[_Path] = Field(
        [],
        max_length=200,
        description="Dotted paths, besides the seed and the data, or what a challenge keeps fixed.",
        examples=[["layers", "optimizer.learning_rate"]],
    )
    free: list[_Path] = Field(
        [],
        max_length=200,
        description="`seed`, `data` or parts of it, which are otherwise locked.",
        examples=[["data.features"]],
    )
    free_play: bool = Field(False, description="Let runs break the locks. Those go unmarked.")
    title: str = Field("", max_length=200)
    instructions: str = Field("", max_length=5_000)

    @model_validator(mode="after")
    def _require_one_task(self) -> Self:
        if (self.spec is None) == (self.challenge is None):
            raise ValueError("Give exactly one of spec and challenge")
        if self.challenge and self.free:
            raise ValueError("A challenge says itself what is free. Leave out free")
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
        if spec.start:
            message = "Students can't earn marks with this run's weights. Start afresh."
            raise SpecError(("spec", "start"), message)
        for field, paths in (("locked", self.locked), ("free", self.free)):
            _require_lockable(spec, field, paths)
        fixed = all_but(spec, challenge.may_change) if challenge else self._default_locks(spec)
        implied = [path for lock in self.locked for path in _ALSO_LOCKED.get(lock, ())]
        story = re.sub(r"(?<!\n)\n(?!\n)", " ", challenge.story) if challenge else ""  # unwrapped
        goals = challenge.goals if challenge else []
        return StoredAssignment(
            id=secrets.token_hex(6),
            title=self.title
            or (challenge.title if challenge else spec.name or data_name(spec.data.id)),
            instructions=self.instructions or story,
            spec=spec,
            locked=list(dict.fromkeys([*self.locked, *implied, *fixed])),
            free_play=self.free_play,
            challenge=self.challenge,
            goals=[goal.worded(spec) for goal in goals],
            criteria=goals,
            created=datetime.now(UTC),
            ended=None,
            counts_attempts=True,
        )

    def _default_locks(self, spec: RunSpec) -> list[str]:
        """To lock only a part of the data is to free the rest."""
        named = {path.partition(".")[0] for path in self.locked}
        groups = {*_LOCKED_UNLESS_FREED} - named
        return [path for path in all_but(spec, self.free) if path.partition(".")[0] in groups]


class Assignments:
    """Changes must come one at a time."""

    def __init__(self, store: ClassStore) -> None:
        self._store = store
        self._all = store.read("assignment", StoredAssignment)

    @property
    def current(self) -> StoredAssignment | None:
        return next(reversed(self.in_force()), None)

    def in_force(self) -> list[StoredAssignment]:
        return [work for work in self._all.values() if not work.ended]

    def newest(self) -> list[StoredAssignment]:
        return list(reversed(self._all.values()))

    def find(self, assignment_id: str | None) -> StoredAssignment | None:
        """With no id, the latest if there is any."""
        if assignment_id is None:
            return next(reversed(self._all.values()), None)
        if assignment_id not in self._all:
            raise NotFound("There is no assignment with this id.")
        return self._all[assignment_id]

    def end(self, work: StoredAssignment) -> None:
        self.save(work.model_copy(update={"ended": datetime.now(UTC)}))

    def save(self, work: StoredAssignment) -> None:
        self._store.write("assignment", work.id, work)
        self._all = self._all | {work.id: work}


def _require_lockable(spec: RunSpec, field: str, paths: Sequence[str]) -> None:
    for place, path in enumerate(paths):
        if path in COSMETIC or find(spec, path) is None:
            raise SpecError(
                (field, place),
                f"The spec has no setting {path!r} to lock or free. Give a path such as data or"
                " optimizer.learning_rate. Name, pace and histograms are always free.",
            )


def broken_lock(assignment: Assignment, spec: RunSpec) -> str | None:
    """The spec must have its defaults filled in."""
    given = assignment.spec
    tried = changed(spec, {path: _value(given, path)[0] for path in COSMETIC})
    return next(
        (one for one in assignment.locked if _value(given, one) != _value(tried, one)), None
    )


def _value(spec: RunSpec, path: str) -> list[Any]:
    """Empty if there is no such setting."""
    return [found.value] if (found := find(spec, path)) else []


def require_kept(assignment: Assignment, spec: RunSpec) -> None:
    if path := broken_lock(assignment, spec):
        raise SpecError(
            location(path),
            f"The assignment “{assignment.title}” locks {setting_at(assignment.spec, path)}."
            " Start from the assignment's settings.",
        )


def has_its_examples(assignment: Assignment, spec: RunSpec) -> bool:
    """Whether its scores can be compared. A challenge has weighed what it leaves free itself."""
    given, tried = (one.data.model_dump(exclude={*_PREPARATION}) for one in (assignment.spec, spec))
    same_task = spec.one_shot == assignment.spec.one_shot
    same_metric = metric_of(spec) == metric_of(assignment.spec)
    return bool(assignment.challenge) or (given == tried and same_task and same_metric)


def data_name(data_id: str) -> str:
    """For people to read: an upload's id is only the server's."""
    return CATALOGUE[data_id].title if storage.has(data_id) else data_id


class Share(BaseModel):
    since: datetime
    withdrawn: bool = False


class Sharing:
    def __init__(self, store: ClassStore) -> None:
        self._store = store
        shares = store.read("shared", Share)
        self.withdrawn = {name for name, share in shares.items() if share.withdrawn}
        self._names = shares.keys() - self.withdrawn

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
        self.withdrawn.discard(name)

    def withdraw(self, name: str) -> None:
        if name not in self._names:
            raise NotFound("No data set with this id is shared.")
        self._store.write("shared", name, Share(since=datetime.now(UTC), withdrawn=True))
        self.withdrawn.add(name)
        self._names.discard(name)
