"""A student's way into a classroom, and out."""

from typing import Annotated, Literal

from fastapi import APIRouter, Depends, Request, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from nablab.classroom.limits import Limits
from nablab.classroom.records import Assignment, Pause, Standing, Student, Usage
from nablab.classroom.roster import Revocation, tidy_name
from nablab.server.authentication import clear_cookie, set_cookie
from nablab.server.dependencies import ClassroomService, Me, OneTripRoute, Visit
from nablab.server.limits import LoginThrottle

router = APIRouter(prefix="/classroom", tags=["classroom"], route_class=OneTripRoute)

_NO_TOKEN: dict[str, object] = {"security": []}


class Identity(Standing):
    """With how a student stands with `assignment`."""

    classroom: bool = Field(description="Whether the server was started with --classroom.")
    role: Literal["visitor", "student", "owner"]
    open: bool = Field(False, description="Whether students can join.")
    student: Student | None = None
    limits: Limits | None = None
    usage: Usage | None = None
    lessons_disk: int = Field(0, description="Bytes of that usage that the runs of lessons take.")
    assignment: Assignment | None = Field(None, description="The latest of those open.")
    revision: str = Field("", description="It changes whenever `me/assignments` does.")
    pause: Pause | None = Field(None, description="While the class is paused.")
    simple_view: bool = Field(False, description="Whether students start in the simple view.")
    revoked: Revocation | None = Field(None, description="Why the instructor ended this sign-in.")
    shared: list[str] = Field([], description="Ids of the data sets shared with the class.")


class Code(BaseModel):
    model_config = ConfigDict(extra="forbid")

    code: str = Field(max_length=100, description="Case, spaces and dashes don't matter.")


class Joining(Code):
    name: Annotated[str, Field(max_length=60), AfterValidator(tidy_name)]


class StudentToken(BaseModel):
    token: str


class ReturnCode(BaseModel):
    return_code: str = Field(description="Signs the student in on any browser. It is shown once.")


class Admission(StudentToken):
    student: Student


class FirstAdmission(Admission, ReturnCode):
    pass


async def _throttle(request: Request) -> LoginThrottle:
    throttle: LoginThrottle = request.app.state.throttle
    return throttle


Throttle = Annotated[LoginThrottle, Depends(_throttle)]


@router.get("/me", openapi_extra=_NO_TOKEN)
def who_am_i(visit: Visit) -> Identity:
    """In a classroom it needs no token."""
    room, student = visit.classroom, visit.student
    if room is None:
        return Identity(classroom=False, role="owner")
    identity = Identity(classroom=True, role=visit.role, open=room.roster.enrolment.open)
    if visit.role == "visitor":
        identity.revoked = room.roster.revocation(visit.token)
    else:
        identity.limits, identity.assignment = room.limits, room.assignments.current
        identity.shared = room.sharing.names()
        identity.pause, identity.simple_view = room.settings.pause, room.settings.simple_view
    if student:
        identity.student, identity.usage = student, room.usage(student.id)
        identity.lessons_disk = room.inventory.lessons_disk(student.id)
        identity.revision = room.term.revision(student.id)
        standing = room.marks.shown(room.assignments.current, student.id)
        return identity.model_copy(update=dict(standing))
    return identity


@router.post("/join", openapi_extra=_NO_TOKEN)
async def join_class(
    body: Joining,
    room: ClassroomService,
    throttle: Throttle,
    request: Request,
    response: Response,
) -> FirstAdmission:
    """With the class's code. It also sets the page's cookie."""
    wrong = "That isn't the class's code. Check it with your instructor."
    await throttle.attempt(request, lambda: room.roster.is_join_code(body.code), wrong)
    student, token, code = await run_in_threadpool(room.roster.join, body.name)
    set_cookie(request, response, token)
    return FirstAdmission(token=token, student=student, return_code=code)


@router.post("/return", openapi_extra=_NO_TOKEN)
async def return_to_class(
    body: Code, room: ClassroomService, throttle: Throttle, request: Request, response: Response
) -> Admission:
    """With a student's own return code, even while joining is closed."""
    wrong = "That isn't anyone's return code. Your instructor can give you a new one."
    student = await throttle.attempt(request, lambda: room.roster.returning(body.code), wrong)
    token = await run_in_threadpool(room.roster.add_token, student.id)
    set_cookie(request, response, token)
    return Admission(token=token, student=student)


@router.post("/sign-out", status_code=204, openapi_extra=_NO_TOKEN)
def sign_out(room: ClassroomService, visit: Visit, request: Request, response: Response) -> None:
    """Drop the cookie. A student's token stops working, and their runs go on."""
    room.roster.sign_out(visit.token)
    clear_cookie(request, response)


@router.post("/me/token")
def make_script_token(room: ClassroomService, me: Me) -> StudentToken:
    """Another token, for a script."""
    return StudentToken(token=room.roster.add_token(me.id))


@router.delete("/me/lessons", status_code=204)
def delete_lesson_runs(room: ClassroomService, me: Me) -> None:
    """Free the disk that finished lessons take. They can be run again."""
    room.delete_lessons(me.id)


@router.post("/me/return-code")
def renew_return_code(room: ClassroomService, me: Me) -> ReturnCode:
    """The old one stops working."""
    return ReturnCode(return_code=room.roster.replace_return_code(me.id))
