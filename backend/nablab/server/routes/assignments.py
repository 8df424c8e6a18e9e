"""Setting assignments, handing work in, and the marks."""

from typing import Annotated

from fastapi import APIRouter, Body, Depends, Query, Response
from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from nablab.classroom.assignments import AssignmentRequest, Replacement, Terms
from nablab.classroom.gradebook import gradebook_csv, results_csv
from nablab.classroom.records import (
    Assignment,
    ClassResults,
    Gradebook,
    HandIn,
    LeaderboardRow,
    Result,
    StoredAssignment,
    Submission,
)
from nablab.classroom.roster import tidy_name
from nablab.server.dependencies import ClassroomService, Me, Policy
from nablab.server.downloads import A_FILE, download

router = APIRouter(prefix="/classroom", tags=["assignments"])

Which = Annotated[str | None, Query(description="An assignment's id. Left out, the latest.")]


class MyAssignment(Result):
    assignment: Assignment


class Answer(BaseModel):
    model_config = ConfigDict(extra="forbid")

    text: str = Field(max_length=20_000, description="It is kept exactly as typed.")
    replaces: int | None = Field(
        None,
        description="The `answer_version` last seen. If there is a newer one, this is refused.",
    )


class Nickname(BaseModel):
    model_config = ConfigDict(extra="forbid")

    nickname: Annotated[
        str,
        Field(max_length=30, description="Empty, to leave the leaderboard."),
        AfterValidator(lambda name: name.strip() and tidy_name(name)),
    ]


async def _opened(id: str, room: ClassroomService) -> StoredAssignment:
    return room.assignments.get(id, for_student=True)


Opened = Annotated[StoredAssignment, Depends(_opened)]


@router.post("/assignments", status_code=201)
def add_assignment(request: AssignmentRequest, room: ClassroomService) -> Assignment:
    """Set one more, beside the others. An upload that it uses is shared as it opens."""
    return room.assign(request)


@router.patch("/assignments/{id}")
def change_assignment(id: str, terms: Terms, room: ClassroomService) -> Assignment:
    """Change its words or times. A later due time, or a null one, reopens it."""
    return room.term.change(id, terms)


@router.post("/assignments/{id}/end")
def end_assignment(id: str, room: ClassroomService) -> Assignment:
    """Mark every attempt as it stands, even if it is training, and lift the locks."""
    return room.term.end(id)


@router.delete("/assignments/{id}", status_code=204)
def delete_assignment(id: str, room: ClassroomService) -> None:
    """Delete it for good, with its marks, answers and submissions."""
    room.term.delete(id)


@router.put("/assignment")
def replace_assignment(request: Replacement, room: ClassroomService) -> Assignment:
    """Set one, and end the one that this call set before."""
    return room.assign(request)


@router.delete("/assignment", status_code=204)
def end_latest_assignment(room: ClassroomService) -> None:
    """End the latest of those open."""
    if work := room.assignments.current:
        room.term.end(work.id)


@router.get("/results")
def get_results(room: ClassroomService, assignment: Which = None) -> ClassResults:
    """Each student's best run, attempts, submissions and written answer."""
    return room.term.results(assignment)


@router.get("/results.csv", response_class=Response, responses=A_FILE)
def download_results(room: ClassroomService, assignment: Which = None) -> Response:
    """One assignment's results in full, with a row for each student."""
    return download(results_csv(room.term.results(assignment)), "results.csv", "text/csv")


@router.get("/gradebook")
def get_gradebook(room: ClassroomService) -> Gradebook:
    """Each student's grade in each assignment, and their progress in the lessons."""
    return room.term.gradebook()


@router.get("/gradebook.csv", response_class=Response, responses=A_FILE)
def download_gradebook(room: ClassroomService) -> Response:
    """A row for each student, and columns for each assignment."""
    content = gradebook_csv(room.term.gradebook(), room.term.hand_ins)
    return download(content, "gradebook.csv", "text/csv")


@router.get("/me/assignments")
def list_my_assignments(room: ClassroomService, me: Me) -> list[MyAssignment]:
    """Those that have opened, the oldest first, with your work on each."""
    return [
        MyAssignment(assignment=work, **dict(room.term.result(work, me.id)))
        for work in room.assignments.opened
    ]


@router.put("/me/assignments/{id}/answer")
def save_answer(work: Opened, answer: Answer, room: ClassroomService, me: Me) -> HandIn:
    """Save your written answer, until the assignment closes."""
    room.term.hand_ins.save_answer(work, me.id, answer.text, answer.replaces)
    return room.term.hand_ins.of(work, me.id)


@router.post("/me/assignments/{id}/submissions")
def submit_run(
    work: Opened,
    run: Annotated[str, Body(embed=True, max_length=100)],
    room: ClassroomService,
    me: Me,
    policy: Policy,
) -> Submission:
    """Score a paused or ended attempt on the secret test. The same net again costs nothing."""
    policy.require_run(run)
    return room.term.submit(work, me.id, room.runs.get(run))


@router.put("/me/assignments/{id}/nickname", status_code=204)
def choose_nickname(work: Opened, body: Nickname, room: ClassroomService, me: Me) -> None:
    """Appear on the leaderboard under this name."""
    room.term.hand_ins.choose_nickname(work, me.id, body.nickname, room.roster.students())


@router.get("/me/assignments/{id}/leaderboard")
def get_leaderboard(work: Opened, room: ClassroomService) -> list[LeaderboardRow]:
    """The best submission of everyone who has chosen a name. The instructor can ask too."""
    return room.term.hand_ins.leaderboard(work, room.roster.students())
