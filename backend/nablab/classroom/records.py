"""What is known of a class, as it is stored and as clients see it."""

from datetime import datetime

from pydantic import BaseModel, ConfigDict, Field

from nablab.lessons.challenge import Goal
from nablab.runs.records import Status
from nablab.spec import RunSpec
from nablab.training.events import Scores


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


class Assignment(BaseModel):
    id: str
    title: str
    instructions: str
    spec: RunSpec = Field(description="Where students start, with its defaults filled in.")
    locked: list[str] = Field(description="Dotted paths. Each also locks all that is under it.")
    free_play: bool = Field(description="Whether runs may break the locks, and go unmarked.")
    challenge: str | None = Field(description="The id of the challenge, if it is one.")
    goals: list[str]
    created: datetime
    ended: datetime | None


class SetWork(Assignment):
    """With its own copy of the goals, since a challenge's file may change."""

    criteria: list[Goal]


class Mark(BaseModel):
    """A student's best run: one that passed, or else the most accurate on held-out examples."""

    run: str = Field(description="Its id. The run may have been deleted since.")
    name: str
    data: str
    step: int
    parameters: int
    validation: Scores | None
    test: Scores | None
    passed: bool | None = Field(description="Null unless the assignment is a challenge.")


class StudentResult(BaseModel):
    student: Student
    best: Mark | None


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
    regression: bool = Field(description="Whether its accuracy is R².")
    validation: Scores | None
    curve: WallCurve = Field(description="Of training, thinned, keeping extremes.")
    findings: list[WallFinding] | None = Field(description="Null until the coach has looked.")


class WallTile(BaseModel):
    id: str = Field(description="The student's.")
    name: str
    online: bool
    run: WallRun | None = Field(description="The newest that is active, or else that has trained.")
    stuck: bool = Field(description="The run diverged or failed, or the coach found a fault.")
    best: Mark | None


class Wall(BaseModel):
    students: list[WallTile]
