"""The work that the instructor sets. At most one assignment is in force."""

import secrets
from datetime import UTC, datetime
from typing import Annotated, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from nablab.classroom.errors import NotFound
from nablab.classroom.ledger import Ledger
from nablab.classroom.locks import all_but, require_lockable
from nablab.classroom.records import SetWork
from nablab.lessons import read_library
from nablab.spec import RunSpec, SpecError
from nablab.training import check


class Brief(BaseModel):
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

    def drawn_up(self) -> SetWork:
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
        return SetWork(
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

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._all = ledger.read("assignment", SetWork)

    @property
    def current(self) -> SetWork | None:
        latest = self.find(None)
        return latest if latest and not latest.ended else None

    def newest(self) -> list[SetWork]:
        return list(reversed(self._all.values()))

    def find(self, assignment_id: str | None) -> SetWork | None:
        """With no id, the latest if there is any."""
        if assignment_id is None:
            return next(reversed(self._all.values()), None)
        if assignment_id not in self._all:
            raise NotFound("There is no assignment with this id.")
        return self._all[assignment_id]

    def end(self) -> None:
        if current := self.current:
            self.save(current.model_copy(update={"ended": datetime.now(UTC)}))

    def save(self, work: SetWork) -> None:
        self._ledger.write("assignment", work.id, work)
        self._all = self._all | {work.id: work}
