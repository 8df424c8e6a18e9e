"""The instructor's side of a classroom."""

from typing import Annotated

from fastapi import APIRouter, Query, Response
from pydantic import BaseModel, ConfigDict, Field

from nablab.classroom.assignments import AssignmentRequest
from nablab.classroom.limits import Limits
from nablab.classroom.marks import results_csv
from nablab.classroom.records import Assignment, ClassResults, Student, Usage, Wall
from nablab.server.dependencies import ClassroomService
from nablab.server.downloads import A_FILE, download
from nablab.server.routes.joining import ReturnCode

router = APIRouter(prefix="/classroom", tags=["classroom"])

Which = Annotated[str | None, Query(description="An assignment's id. Left out, the latest.")]


class StudentEntry(Student):
    online: bool
    usage: Usage


class ClassroomState(BaseModel):
    code: str
    open: bool = Field(description="Whether students can join.")
    links: list[str] = Field(description="To join by, the best first. None: nobody can reach it.")
    students: list[StudentEntry] = Field(description="By name.")
    removed: list[StudentEntry]
    limits: Limits
    shared: list[str] = Field(description="Ids of the data sets shared with the class.")
    assignment: Assignment | None = Field(description="The one in force.")
    assignments: list[Assignment] = Field(description="All so far, the newest first.")


class EnrolmentChange(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)

    open: bool


@router.get("")
def get_classroom(room: ClassroomService) -> ClassroomState:
    entries = [
        StudentEntry(
            **one.model_dump(), online=room.roster.is_online(one), usage=room.usage(one.id)
        )
        for one in room.roster.students()
    ]
    return ClassroomState(
        code=room.roster.enrolment.code,
        open=room.roster.enrolment.open,
        links=room.links,
        students=[entry for entry in entries if not entry.removed],
        removed=[entry for entry in entries if entry.removed],
        limits=room.limits,
        shared=room.sharing.names(),
        assignment=room.assignments.current,
        assignments=[*room.assignments.newest()],
    )


@router.patch("")
def open_or_close_joining(body: EnrolmentChange, room: ClassroomService) -> ClassroomState:
    room.roster.set_open(body.open)
    return get_classroom(room)


@router.post("/code")
def change_join_code(room: ClassroomService) -> ClassroomState:
    """Those who have joined stay in."""
    room.roster.change_code()
    return get_classroom(room)


@router.delete("/students/{student}", status_code=204)
def remove_student(
    student: str,
    room: ClassroomService,
    erase: Annotated[bool, Query(description="Delete their work and results for good.")] = False,
) -> None:
    """Sign them out everywhere and halt their training. Their work is kept, unless erased."""
    room.remove(student)
    if erase:
        room.erase(student)


@router.post("/students/{student}/return-code")
def reissue_return_code(student: str, room: ClassroomService) -> ReturnCode:
    """Sign them out everywhere and give a new way in. This also takes back a removed student."""
    return ReturnCode(return_code=room.roster.reissue(student))


@router.get("/wall")
def get_wall(room: ClassroomService) -> Wall:
    """Everyone's work on the assignment. Ask about once a second."""
    return room.wall.look()


@router.put("/shared/{id}", status_code=204)
def share_dataset(id: str, room: ClassroomService) -> None:
    """Let the class train on one of your uploads."""
    room.sharing.share(id)


@router.delete("/shared/{id}", status_code=204)
def unshare_dataset(id: str, room: ClassroomService) -> None:
    room.unshare(id)


@router.put("/assignment")
def assign(request: AssignmentRequest, room: ClassroomService) -> Assignment:
    """It ends the one before. An upload that it uses is shared."""
    return room.assign(request)


@router.delete("/assignment", status_code=204)
def end_assignment(room: ClassroomService) -> None:
    """Mark every attempt as it stands, even if it is training, and lift the locks."""
    room.end_assignment()


@router.get("/results")
def get_results(room: ClassroomService, assignment: Which = None) -> ClassResults:
    """Each student's best run, and how many attempts they made."""
    return room.results(assignment)


@router.get("/results.csv", response_class=Response, responses=A_FILE)
def download_results(room: ClassroomService, assignment: Which = None) -> Response:
    return download(results_csv(room.results(assignment)), "results.csv", "text/csv")
