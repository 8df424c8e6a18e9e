"""Who is in the class: their names, and the codes and tokens that let them in."""

import hashlib
import hmac
import secrets
import threading
import time
import unicodedata
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Literal

from pydantic import BaseModel

from nablab.classroom.records import ClassStore, NotAdmitted, NotFound, OverLimit, Student
from nablab.runs import WrongState

_MOST_TOKENS = 20  # for each student: one more signs out the oldest
_ONLINE_SECONDS = 60

Revocation = Literal["removed", "new_return_code"]


class Enrolment(BaseModel):
    code: str
    open: bool


class Enrolled(Student):
    """With hashes of the student's secrets."""

    return_code: str
    tokens: tuple[str, ...]
    revoked: tuple[str, ...] = ()  # by the instructor: kept to tell their holder why


class Roster:
    """Reading takes no lock and never waits for the disk: a change replaces what it changes."""

    def __init__(self, store: ClassStore, most: int) -> None:
        self.watchers: set[Callable[[], None]] = set()  # called when a token stops working
        self._store, self._most = store, most
        self._lock = threading.RLock()
        self._seen: dict[str, float] = {}
        self._show(store.read("student", Enrolled))
        if enrolment := store.read("door", Enrolment).get(""):
            self.enrolment = enrolment
        else:
            self._set_enrolment(Enrolment(code=new_join_code(), open=True))

    def change_code(self) -> None:
        with self._lock:
            self._set_enrolment(Enrolment(code=new_join_code(), open=self.enrolment.open))

    def set_open(self, open: bool) -> None:
        with self._lock:
            self._set_enrolment(Enrolment(code=self.enrolment.code, open=open))

    def is_join_code(self, code: str) -> bool:
        return hmac.compare_digest(code_hash(code), code_hash(self.enrolment.code))

    def students(self) -> list[Student]:
        """By name, with those who were removed."""
        return sorted(self._students.values(), key=lambda student: student.name.casefold())

    def get(self, student_id: str) -> Enrolled:
        if (student := self._students.get(student_id)) is None:
            raise NotFound("There is no student with this id.")
        return student

    def is_present(self, student_id: str) -> bool:
        student = self._students.get(student_id)
        return student is not None and not student.removed

    def holder(self, token: str) -> Student | None:
        return self._by_token.get(token_hash(token))

    def revocation(self, token: str) -> Revocation | None:
        wanted = token_hash(token)
        former = next((one for one in self._students.values() if wanted in one.revoked), None)
        return ("removed" if former.removed else "new_return_code") if former else None

    def returning(self, code: str) -> Student | None:
        wanted = code_hash(code)
        return next((one for one in self._students.values() if one.return_code == wanted), None)

    def notice(self, student: Student) -> None:
        self._seen[student.id] = time.perf_counter()

    def is_online(self, student: Student) -> bool:
        return self._seen.get(student.id, -float("inf")) > time.perf_counter() - _ONLINE_SECONDS

    def join(self, name: str) -> tuple[Student, str, str]:
        """The new student, a token and a return code."""
        with self._lock:
            if not self.enrolment.open:
                raise NotAdmitted("Joining is closed. Ask your instructor to open it.")
            same = [one for one in self._students.values() if likeness(one.name) == likeness(name)]
            if any(one.removed for one in same):
                raise NotAdmitted("A student of this name was removed. Speak to your instructor.")
            if same:
                raise WrongState(
                    "Someone has joined under this name. If that was you, use your return code, or"
                    " ask your instructor for a new one. If not, add an initial to your name."
                )
            self._require_room()
            token, code = new_token(), new_return_code()
            student = Enrolled(
                id=secrets.token_hex(6),
                name=name,
                joined=datetime.now(UTC),
                removed=False,
                return_code=code_hash(code),
                tokens=(token_hash(token),),
            )
            self._save(student)
            return student, token, code

    def add_token(self, student_id: str) -> str:
        token = new_token()
        with self._lock:
            student = self._present(student_id)
            self._change(student, tokens=(*student.tokens, token_hash(token))[-_MOST_TOKENS:])
        return token

    def sign_out(self, token: str) -> None:
        with self._lock:
            if student := self._by_token.get(token_hash(token)):
                kept = tuple(other for other in student.tokens if other != token_hash(token))
                self._change(student, tokens=kept)

    def replace_return_code(self, student_id: str) -> str:
        code = new_return_code()
        with self._lock:
            self._change(self._present(student_id), return_code=code_hash(code))
        return code

    def reissue(self, student_id: str) -> str:
        """A return code that is the student's only way in, even if they had been removed."""
        code = new_return_code()
        with self._lock:
            if (student := self.get(student_id)).removed:
                self._require_room()
            self._revoke(student, return_code=code_hash(code), removed=False)
        return code

    def remove(self, student_id: str) -> None:
        with self._lock:
            self._revoke(self.get(student_id), return_code="", removed=True)

    def erase(self, student_id: str) -> None:
        with self._lock:
            self._store.erase("student", student_id)
            self._show({id: one for id, one in self._students.items() if id != student_id})

    def _present(self, student_id: str) -> Enrolled:
        if not self.is_present(student_id):
            raise NotAdmitted("You are no longer in this class.")
        return self.get(student_id)

    def _require_room(self) -> None:
        if sum(not student.removed for student in self._students.values()) >= self._most:
            raise OverLimit(
                f"The class is full, at {self._most:,}. The instructor can remove a student,"
                " or start nablab with a higher --class-size."
            )

    def _set_enrolment(self, enrolment: Enrolment) -> None:
        self._store.write("door", "", enrolment)
        self.enrolment = enrolment

    def _revoke(self, student: Enrolled, **fields: object) -> None:
        self._change(student, tokens=(), revoked=student.tokens or student.revoked, **fields)

    def _change(self, student: Enrolled, **fields: object) -> None:
        changed = student.model_copy(update=fields)
        self._save(changed)
        if set(student.tokens) - set(changed.tokens):
            for watcher in tuple(self.watchers):
                watcher()

    def _save(self, student: Enrolled) -> None:
        self._store.write("student", student.id, student)
        self._show(self._students | {student.id: student})

    def _show(self, students: dict[str, Enrolled]) -> None:
        self._students: dict[str, Enrolled] = students
        self._by_token = {token: one for one in students.values() for token in one.tokens}


_LETTERS = "ABCDEFGHJKMNPQRSTUVWXYZ23456789"  # none that look alike from the back of a room


def new_join_code() -> str:
    return _code(groups=2)


def new_return_code() -> str:
    return _code(groups=3)


def new_token() -> str:
    return secrets.token_hex(24)


def code_hash(code: str) -> str:
    """Case, spaces and dashes don't matter."""
    return token_hash("".join(filter(str.isalnum, code)).upper())


def token_hash(token: str) -> str:
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()


def _code(groups: int) -> str:
    return "-".join("".join(secrets.choice(_LETTERS) for _ in range(4)) for _ in range(groups))


def tidy_name(name: str) -> str:
    """On one line. Raises ValueError if it holds what could disturb the text round it."""
    name = unicodedata.normalize("NFC", " ".join(name.split()))
    # Persian and Indic names need the two joiners.
    hidden = (c for c in name if c not in "\u200c\u200d")
    if any(unicodedata.category(c) in ("Cc", "Cf", "Cs") for c in hidden):
        raise ValueError("a name can't hold control characters")
    if not likeness(name):
        raise ValueError("a name can't be blank")
    if "".join(filter(str.isalpha, likeness(name))) in ("instructor", "theinstructor"):
        raise ValueError("that is what the page calls your instructor, so use your own name")
    return name


def likeness(name: str) -> str:
    """The same for names that differ only in case, spaces or invisible characters."""
    folded = unicodedata.normalize("NFKC", name).casefold()
    return "".join(c for c in folded if c.isprintable() and c != " ")
