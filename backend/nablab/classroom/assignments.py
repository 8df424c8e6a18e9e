"""The work that the instructor sets, the settings that it locks, and the data shared for it."""

import re
import secrets
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Annotated, Any, Self

from pydantic import AfterValidator, AwareDatetime, BaseModel, ConfigDict, Field, model_validator

from nablab.classroom.records import (
    Assignment,
    ClassStore,
    NotFound,
    SecretTest,
    StoredAssignment,
    has_come,
)
from nablab.data import CATALOGUE
from nablab.data.uploads import storage
from nablab.lessons import read_library
from nablab.lessons.challenge import Goal
from nablab.lessons.measures import require_measurable
from nablab.lessons.parts import all_but
from nablab.runs import WrongState
from nablab.spec import RunSpec, SpecError
from nablab.spec.changes import changed, find, location, paths_in
from nablab.spec.run import COSMETIC
from nablab.sweeps.naming import setting_at
from nablab.training import Blueprint, check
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
# Opening a class of version 0.1.0 writes these into its specs.
_ADDED_ON_UPGRADE = ("data.split", "data.test", "data.tokens", "data.forecast", "data.series_by")


def _in_utc(time: datetime) -> datetime:
    if not 2000 <= time.year < 3000:
        raise ValueError("the year must be from 2000 to 2999")
    return time.astimezone(UTC)


_Instant = Annotated[AwareDatetime, AfterValidator(_in_utc)]


class Terms(BaseModel):
    """What can still be changed once an assignment is set. Times need their offset from UTC."""

    model_config = ConfigDict(extra="forbid")

    title: str = Field("", max_length=200)
    instructions: str = Field("", max_length=5_000)
    question: str = Field("", max_length=2_000, description="To be answered in writing.")
    opens: _Instant | None = Field(None, description="Left out, at once.")
    due: _Instant | None = Field(None, description="Left out, when you end it.")
    free_play: bool = Field(True, description="Let runs break the locks. Those go unmarked.")

    def applied_to(self, work: StoredAssignment) -> StoredAssignment:
        """Only the fields that were given. A due time that is yet to come reopens it."""
        news = self.model_dump(exclude_unset=True) | {"title": self.title or work.title}
        if work.opened and news.get("opens", work.opens) != work.opens:
            raise SpecError(("opens",), "It has opened already. You can end it, or delete it.")
        if work.ended and "due" in news and not has_come(self.due):
            news |= {"ended": None, "status": "open"}
        work = work.model_copy(update=news)
        _require_time_to_work(work)
        return work


class AssignmentRequest(Terms):
    """A spec, a challenge's id or a lesson's."""

    spec: RunSpec | None = None
    challenge: str | None = Field(None, max_length=200)
    lesson: str | None = Field(None, max_length=200)
    goals: list[Goal] = Field([], max_length=10, description="For a spec: what passes.")
    secret_test: SecretTest | None = None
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

    @model_validator(mode="after")
    def _require_one_task(self) -> Self:
        if [self.spec, self.challenge, self.lesson].count(None) != 2:
            raise ValueError("Give exactly one of spec, challenge and lesson")
        if self.challenge and (self.free or self.goals):
            raise ValueError("A challenge says itself what is free and what passes. Leave that out")
        if self.lesson and (self.locked or self.free or self.goals or self.secret_test):
            raise ValueError("A lesson has no locks, goals or secret test. Leave those out")
        return self

    def resolved(self) -> StoredAssignment:
        """It has yet to open. Raises SpecError."""
        blueprint, title, story, goals, fixed = self._task()
        spec = blueprint.spec
        for field, paths in (("locked", self.locked), ("free", self.free)):
            _require_lockable(spec, field, paths)
        implied = [path for lock in self.locked for path in _ALSO_LOCKED.get(lock, ())]
        work = StoredAssignment(
            id=secrets.token_hex(6),
            title=self.title or title,
            instructions=self.instructions or re.sub(r"(?<!\n)\n(?!\n)", " ", story),  # unwrapped
            spec=spec,
            locked=list(dict.fromkeys([*self.locked, *implied, *fixed])),
            free_play=self.free_play,
            challenge=self.challenge,
            lesson=self.lesson,
            goals=[goal.worded(spec) for goal in goals],
            criteria=goals,
            question=self.question,
            secret_test=self.secret_test,
            metric=metric_of(spec),
            created=datetime.now(UTC),
            opens=self.opens,
            due=self.due,
            opened=None,
            ended=None,
            status="scheduled",
            counts_attempts=self.lesson is None,
            replaceable=False,
        )
        _require_time_to_work(work)
        return work

    def _task(self) -> tuple[Blueprint, str, str, list[Goal], list[str]]:
        """The net to start from, a title, instructions, goals, and the locks that go with it."""
        library = read_library()
        if self.lesson is not None:
            if (lesson := library.lessons.get(self.lesson)) is None:
                raise SpecError(("lesson",), "There is no lesson with this id.")
            return check(next(iter(lesson.specs.values()))), lesson.title, "", [], []
        if self.spec is None:
            if (challenge := library.challenges.get(self.challenge or "")) is None:
                raise SpecError(("challenge",), "There is no challenge with this id.")
            blueprint = _markable(challenge.spec)
            fixed = all_but(blueprint.spec, challenge.may_change)
            return blueprint, challenge.title, challenge.story, challenge.goals, fixed
        spec = (blueprint := _markable(self.spec)).spec
        for place, goal in enumerate(self.goals):
            try:
                require_measurable(goal.measure, blueprint)
            except ValueError as error:
                raise SpecError(("goals", place), f"{error}.") from None
        title = spec.name or data_name(spec.data.id)
        return blueprint, title, "", self.goals, self._default_locks(spec)

    def _default_locks(self, spec: RunSpec) -> list[str]:
        """To lock only a part of the data is to free the rest."""
        named = {path.partition(".")[0] for path in self.locked}
        groups = {*_LOCKED_UNLESS_FREED} - named
        return [path for path in all_but(spec, self.free) if path.partition(".")[0] in groups]


class Replacement(AssignmentRequest):
    """For a class that has one assignment at a time."""

    free_play: bool = Field(False, description="Let runs break the locks. Those go unmarked.")

    def resolved(self) -> StoredAssignment:
        return super().resolved().model_copy(update={"replaceable": True})


def _markable(spec: RunSpec) -> Blueprint:
    try:
        blueprint = check(spec)
    except SpecError as error:
        raise SpecError(("spec", *error.loc), error.msg, error.fix) from None
    if blueprint.spec.start:
        message = "Students can't earn marks with this run's weights. Start afresh."
        raise SpecError(("spec", "start"), message)
    return blueprint


def _require_time_to_work(work: Assignment) -> None:
    if work.opened or not work.due:
        return
    if has_come(work.due):
        raise SpecError(("due",), "That due time has passed. Choose a later one.")
    if work.opens and work.due <= work.opens:
        raise SpecError(("due",), "It would be due before it opens. Choose a later due time.")


class Assignments:
    """Changes must come one at a time. Reading takes no lock."""

    def __init__(self, store: ClassStore) -> None:
        self._store = store
        self._show(store.read("assignment", StoredAssignment))
        for work in self._all.values():
            if work.challenge and not work.counts_attempts and (newer := _newer_settings(work)):
                self.save(work.model_copy(update={"locked": [*work.locked, *newer]}))

    def _show(self, works: dict[str, StoredAssignment]) -> None:
        self._all = works
        self.scheduled = [work for work in works.values() if not work.opened]
        opened = (work for work in works.values() if work.opened)
        self.opened = sorted(opened, key=lambda work: work.opened or work.created)
        self.unsettled = [work for work in self.opened if not work.ended]  # even if past due
        self.revision = secrets.token_hex(4)

    def in_force(self) -> list[StoredAssignment]:
        """Those that are open, and that runs can attempt."""
        return [work for work in self.unsettled if work.is_open and not work.lesson]

    @property
    def current(self) -> StoredAssignment | None:
        """For calls that name none: of those in force, the one that opened last."""
        return next(reversed(self.in_force()), None)

    def newest(self) -> list[StoredAssignment]:
        return list(reversed(self._all.values()))

    def get(self, assignment_id: str, for_student: bool = False) -> StoredAssignment:
        work = self._all.get(assignment_id)
        if work is None or (for_student and not work.opened):
            raise NotFound("There is no assignment with this id.")
        return work

    def save(self, work: StoredAssignment) -> None:
        self._store.write("assignment", work.id, work)
        self._show(self._all | {work.id: work})

    def delete(self, work: Assignment) -> None:
        self._store.erase("assignment", work.id)
        self._show({id: other for id, other in self._all.items() if id != work.id})


def _newer_settings(work: Assignment) -> list[str]:
    """A challenge locks all that it doesn't free, but 0.1.0 could list only what it knew."""
    partly_locked = {"", *(lock.rpartition(".")[0] for lock in work.locked)}
    newer = []
    for path in paths_in(work.spec):
        parent, _, name = path.rpartition(".")
        group = _value(work.spec, parent)[0] if parent else work.spec
        if parent in partly_locked and isinstance(group, BaseModel):
            unknown = name not in group.model_fields_set or path in _ADDED_ON_UPGRADE
            newer += [path] * (unknown and path not in (*work.locked, *COSMETIC))
    return newer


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


def require_kept(assignments: Sequence[Assignment], specs: Sequence[RunSpec]) -> None:
    """One assignment's locks must hold in all the specs. With no assignments, anything goes."""
    broken = [
        (work, next(filter(None, (broken_lock(work, spec) for spec in specs)), ""))
        for work in assignments
    ]
    if broken and all(path for _, path in broken):
        # They most likely meant the one whose data they use.
        work, path = max(broken, key=lambda one: one[0].spec.data.id == specs[0].data.id)
        raise SpecError(
            location(path),
            f"The assignment “{work.title}” locks {setting_at(work.spec, path)}."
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


class Divided(BaseModel):
    """An upload that holds a secret test set, and so is never shared."""

    students_part: str  # the id of an upload with the other examples
    digest: str  # of which examples those are
    scored: bool = True  # whether its secret examples have given a score: assumed, if not recorded


class Sharing:
    def __init__(self, store: ClassStore) -> None:
        self._store = store
        shares = store.read("shared", Share)
        self.withdrawn = {name for name, share in shares.items() if share.withdrawn}
        self._names = shares.keys() - self.withdrawn
        self.divided = store.read("divided", Divided)

    def __contains__(self, name: object) -> bool:
        return name in self._names

    def names(self) -> list[str]:
        """Without those that have been deleted."""
        return [name for name in sorted(self._names) if storage.has(name)]

    def was_shared(self, name: str) -> bool:
        return name in self._names or name in self.withdrawn

    def part_of(self, name: str) -> str:
        """The upload that students would get for it."""
        return self.divided[name].students_part if name in self.divided else name

    def require_shareable(self, name: str) -> None:
        if not storage.has(name) or storage.owner_of(name):
            raise NotFound("You have no upload with this id. Only your own can be shared.")
        if name in self.divided:
            raise WrongState(
                "This upload holds a secret test set, so only its students' part can be shared."
            )

    def note_divided(self, name: str, division: Divided) -> None:
        self._store.write("divided", name, division)
        self.divided[name] = division

    def note_scored(self, part: str) -> None:
        for name, division in list(self.divided.items()):
            if division.students_part == part and not division.scored:
                self.note_divided(name, division.model_copy(update={"scored": True}))

    def share(self, name: str) -> None:
        self.require_shareable(name)
        self._store.write("shared", name, Share(since=datetime.now(UTC)))
        self._names.add(name)
        self.withdrawn.discard(name)

    def withdraw(self, name: str) -> None:
        if name not in self._names:
            raise NotFound("No data set with this id is shared.")
        self._store.write("shared", name, Share(since=datetime.now(UTC), withdrawn=True))
        self.withdrawn.add(name)
        self._names.discard(name)
