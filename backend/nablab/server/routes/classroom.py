"""The instructor's side of a classroom."""

from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import BaseModel, ConfigDict, Field

from nablab.classroom.limits import Limits
from nablab.classroom.records import Assignment, Pause, Student, Usage, Wall
from nablab.server.dependencies import ClassroomService, OneTripRoute
from nablab.server.routes.joining import ReturnCode

router = APIRouter(prefix="/classroom", tags=["classroom"], route_class=OneTripRoute)

Which = Annotated[
    str | None,
    Query(description="An assignment's id. Left out, the latest of those open. Empty, any run."),
]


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
    assignment: Assignment | None = Field(description="The latest of those open.")
    assignments: list[Assignment] = Field(description="All so far, the newest first.")
    pause: Pause | None
    simple_view: bool = Field(description="Whether students start in the simple view.")


class ClassroomChange(BaseModel):
    """A field that is left out stays as it is."""

    model_config = ConfigDict(extra="forbid", strict=True)

    open: bool | None = None
    simple_view: bool | None = None


class PauseRequest(BaseModel):
    model_config = ConfigDict(extra="forbid")

    message: str = Field("", max_length=300, description="Shown on every student's page.")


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
        pause=room.settings.pause,
        simple_view=room.settings.simple_view,
    )


@router.patch("")
def change_classroom(body: ClassroomChange, room: ClassroomService) -> ClassroomState:
    """Open or close joining, or choose the simple view for students."""
    if body.open is not None:
        room.roster.set_open(body.open)
    if body.simple_view is not None:
        room.change_settings(simple_view=body.simple_view)
    return get_classroom(room)


@router.post("/pause")
def pause_class(room: ClassroomService, body: PauseRequest | None = None) -> ClassroomState:
    """Pause every student's runs and sweeps, and refuse new ones."""
    room.pause(body.message.strip() if body else "")
    return get_classroom(room)


@router.delete("/pause")
def let_class_go_on(room: ClassroomService) -> ClassroomState:
    """What the pause halted resumes, and nothing else."""
    room.go_on()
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
def get_wall(room: ClassroomService, assignment: Which = None) -> Wall:
    """Everyone's work on an assignment. Ask about once a second."""
    if assignment is None:
        return room.wall.look(room.assignments.current)
    return room.wall.look(room.assignments.get(assignment) if assignment else None)


@router.put("/shared/{id}", status_code=204)
def share_dataset(id: str, room: ClassroomService) -> None:
    """Let the class train on one of your uploads."""
    room.term.share(id)


@router.delete("/shared/{id}", status_code=204)
def unshare_dataset(id: str, room: ClassroomService) -> None:
    room.unshare(id)
