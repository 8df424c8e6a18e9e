"""Who a request comes from."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from nablab.classroom.records import Student
    from nablab.classroom.service import Classroom


@dataclass(frozen=True)
class Visitor:
    role: Literal["visitor", "student", "owner"]
    classroom: "Classroom | None"
    student: "Student | None" = None
    token: str = ""  # a student's
