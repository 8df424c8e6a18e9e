"""What is known of a class, as it is stored and as clients see it."""

import json
from datetime import UTC, datetime
from typing import Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field

from nablab.lessons.challenge import Goal
from nablab.lessons.parts import Condition
from nablab.runs import WrongState
from nablab.runs.database import Database
from nablab.runs.state import Status
from nablab.spec.plugins import StoredSpec
from nablab.tasks import Metric, Task
from nablab.training.events import Scores


class NotAdmitted(Exception):
    """The message says how to get in."""


class NotFound(Exception):
    """There is no such student, assignment or upload."""


class OverLimit(WrongState):
    """The message names the limit, and says how to get under it."""


class Student(BaseModel):
    model_config = ConfigDict(frozen=True)

    id: str
    name: str
    joined: datetime
    removed: bool = Field(description="A removed student can't get in, but their work is kept.")


class Usage(BaseModel):
    memory: int = Field(description="Bytes that the student's active runs take.")
    disk: int = Field(description="Bytes of history, checkpoints and uploads.")
    runs: int = Field(description="How many are active.")


class SecretTest(BaseModel):
    """Marking on examples that no student can load."""

    model_config = ConfigDict(extra="forbid")

    submissions: int = Field(3, ge=1, le=100, description="How many each student may make.")
    leaderboard: bool = False


class Assignment(BaseModel):
    id: str
    title: str
    instructions: str
    spec: StoredSpec = Field(description="Where students start, with its defaults filled in.")
    locked: list[str] = Field(description="Dotted paths. Each also locks all that is under it.")
    free_play: bool = Field(description="Whether runs may break the locks, and go unmarked.")
    challenge: str | None = Field(description="The id of the challenge, if it is one.")
    lesson: str | None = Field(None, description="The id of the lesson, if it is one.")
    goals: list[str]
    question: str = Field("", description="What to answer in writing, if anything.")
    secret_test: SecretTest | None = None
    created: datetime
    opens: datetime | None = None
    due: datetime | None = None
    opened: datetime | None = Field(description="When students first saw it.")
    ended: datetime | None = Field(description="When its marks were settled.")
    status: Literal["scheduled", "open", "closed"]

    @property
    def is_open(self) -> bool:
        """It stops being so at its due time, a moment before its marks are settled."""
        return self.status == "open" and not has_come(self.due)


def has_come(time: datetime | None) -> bool:
    return time is not None and time <= datetime.now(UTC)


class StoredAssignment(Assignment):
    """With its own copy of the goals, since a challenge's file may change."""

    criteria: list[Goal]
    metric: Metric = Task.metric  # of its secret test
    counts_attempts: bool = False  # version 0.1.0 didn't
    replaceable: bool = True  # by the next `PUT /api/classroom/assignment`


class Mark(BaseModel):
    """A student's best run: one that passed, or else the most accurate on held-out examples."""

    run: str = Field(description="Its id. The run may have been deleted since.")
    name: str
    data: str
    seed: int | None = Field(None, description="Null in a mark that version 0.1.0 gave.")
    step: int
    parameters: int
    metric: Metric = Field(Task.metric, description="What its accuracy holds.")
    validation: Scores | None = Field(description="Of the net at that step.")
    test: Scores | None
    passed: bool | None = Field(description="Null unless the assignment has goals.")
    goals: list[Condition] = Field([], description="Each with what was measured.")


class Standing(BaseModel):
    """How a student stands with one assignment."""

    best: Mark | None = None
    attempts: int | None = Field(
        None, description="Runs and forks, even if deleted since. Null where none were counted."
    )
    not_comparable: int = Field(0, description="Further runs on other examples, left unmarked.")


class Submission(BaseModel):
    """A net that was scored on the secret test."""

    run: str
    name: str
    step: int
    time: datetime
    score: float | None = Field(description="Accuracy or R², to three decimals.")


class HandIn(BaseModel):
    """What a student has given for one assignment, besides training."""

    model_config = ConfigDict(frozen=True)

    answer: str = ""
    answer_version: int = Field(0, description="How often the answer has been saved.")
    submissions: tuple[Submission, ...] = ()
    nickname: str = Field("", description="On the leaderboard. With none, they aren't on it.")
    lesson_done: bool = False

    @property
    def best_submission(self) -> Submission | None:
        """Of equals, the first."""
        scored = (one for one in self.submissions if one.score is not None)
        return max(scored, key=lambda one: one.score or 0, default=None)


class Grade(BaseModel):
    """A cell of the gradebook."""

    score: float | None = Field(description="On the secret test if it has one, else validation.")
    metric: Metric
    passed: bool | None = Field(description="Whether the goals were met, or the lesson done.")
    attempts: int | None
    submissions: int
    answered: bool


class Result(Standing):
    """All of one student's work on one assignment."""

    hand_in: HandIn
    grade: Grade


class StudentResult(Result):
    student: Student


class GradebookRow(BaseModel):
    student: Student
    lessons_done: int = Field(description="How many are ticked in their course.")
    grades: list[Grade] = Field(description="In the order of the assignments.")


class Gradebook(BaseModel):
    assignments: list[Assignment] = Field(description="Those that have opened, the oldest first.")
    lessons: int = Field(description="How many the course has.")
    rows: list[GradebookRow]


class LeaderboardRow(BaseModel):
    rank: int
    nickname: str
    score: float


class Pause(BaseModel):
    message: str = Field(description="The instructor's word to the class. It may be empty.")
    since: datetime


class ClassSettings(BaseModel):
    model_config = ConfigDict(frozen=True)

    simple_view: bool = False
    pause: Pause | None = None


class ClassResults(BaseModel):
    assignment: Assignment | None
    results: list[StudentResult]


class WallCurve(BaseModel):
    step: list[int]
    cost: list[float | None]
    accuracy: list[float | None]


class WallFinding(BaseModel):
    code: str
    title: str


class WallRun(BaseModel):
    id: str
    name: str
    data: str
    status: Status
    message: str | None
    step: int
    total_steps: int
    metric: Metric = Field(description="What its accuracy holds.")
    comparable: bool = Field(description="False if its examples aren't the assignment's.")
    validation: Scores | None
    curve: WallCurve = Field(description="Of training, thinned, keeping extremes.")
    findings: list[WallFinding] | None = Field(description="Null until the coach has looked.")


class WallTile(Standing):
    id: str = Field(description="The student's.")
    name: str
    online: bool
    run: WallRun | None = Field(description="Their newest active attempt, or the last to halt.")
    stuck: bool = Field(description="The run diverged or failed, or the coach found a fault.")


class Wall(BaseModel):
    students: list[WallTile]


Kind = Literal[
    "door",
    "settings",
    "student",
    "shared",
    "divided",
    "assignment",
    "attempt",
    "cutoff",
    "mark",
    "hand-in",
]
Record = TypeVar("Record", bound=BaseModel)


class ClassStore(Database):
    """JSON records, each flushed before it takes effect. An erased name leaves the file too."""

    migrations = (
        """CREATE TABLE IF NOT EXISTS records
           (kind TEXT, id TEXT, record TEXT NOT NULL, UNIQUE (kind, id));""",
        "UPDATE records SET record = as_released(record) WHERE kind = 'assignment';",
        """
        -- These settings are new, and would undo a lock on the length of training.
        UPDATE records SET record = json_insert(record, '$.locked[#]', 'training.steps')
        WHERE 'training.epochs' IN (SELECT value FROM json_each(record, '$.locked'));
        UPDATE records SET record = json_insert(record, '$.locked[#]', 'start') WHERE EXISTS (
            SELECT 1 FROM json_each(record, '$.locked')
            WHERE value IN ('training', 'training.epochs')
        );
        """,
        """
        UPDATE records SET record = json_insert(
            record, '$.opened', json_extract(record, '$.created'), '$.status',
            CASE WHEN json_extract(record, '$.ended') IS NULL THEN 'open' ELSE 'closed' END
        ) WHERE kind = 'assignment';
        """,
    )
    pragmas = "PRAGMA synchronous = FULL; PRAGMA secure_delete = ON;"

    def read(self, kind: Kind, model: type[Record]) -> dict[str, Record]:
        """By id, the oldest first."""
        rows = self.query("SELECT id, record FROM records WHERE kind = ? ORDER BY rowid", kind)
        return {id: model.model_validate_json(record) for id, record in rows}

    def write(self, kind: Kind, id: str, record: BaseModel) -> None:
        self._execute(
            """INSERT INTO records VALUES (?, ?, ?)
               ON CONFLICT (kind, id) DO UPDATE SET record = excluded.record""",
            *(kind, id, record.model_dump_json()),
        )

    def erase(self, kind: Kind, *ids: str) -> None:
        self._execute(
            "DELETE FROM records WHERE kind = ? AND id IN (SELECT value FROM json_each(?))",
            *(kind, json.dumps(ids)),
        )

    def _execute(self, sql: str, *values: str) -> None:
        """Even on a full disk, so that the class can still be managed."""

        def commit() -> None:
            with self.transaction() as db:
                db.execute(sql, values)

        self.even_if_full(commit)
