"""What students hand in: written answers, submissions to a secret test, and finished lessons."""

import threading
from collections import Counter
from collections.abc import Sequence

from nablab.classroom.records import (
    Assignment,
    ClassStore,
    HandIn,
    LeaderboardRow,
    OverLimit,
    StoredAssignment,
    Student,
    Submission,
)
from nablab.classroom.roster import likeness
from nablab.runs import Run, WrongState

_NOTHING = HandIn()


class HandIns:
    """Each change is checked and stored under one lock, so two requests can't both be the last."""

    def __init__(self, store: ClassStore) -> None:
        self._store, self._lock = store, threading.Lock()
        self._all = store.read("hand-in", HandIn)
        self.revisions = Counter[str]()  # by student: it rises with each of their changes

    def of(self, work: Assignment | None, student_id: str) -> HandIn:
        return self._all.get(_key(work, student_id), _NOTHING) if work else _NOTHING

    def save_answer(
        self, work: Assignment, student_id: str, text: str, replaces: int | None
    ) -> None:
        """`replaces` is the version that the writer last saw."""
        if not work.question:
            raise WrongState("This assignment asks for no written answer.")
        with self._lock:
            if text == (before := self.of(work, student_id)).answer:
                return
            require_open(work)
            if replaces not in (None, before.answer_version):
                raise WrongState("Your answer was changed in another tab or browser.")
            self._change(work, student_id, answer=text, answer_version=before.answer_version + 1)

    def submitted(self, work: Assignment, student_id: str, run: Run) -> Submission | None:
        """The submission of this very net, if any. If not, raises unless one is left to make."""
        assert work.secret_test
        made = self.of(work, student_id).submissions
        same = next((one for one in made if (one.run, one.step) == (run.id, run.step)), None)
        if not same and len(made) >= work.secret_test.submissions:
            raise OverLimit(f"You have no submissions left: the limit is {len(made)}.")
        return same

    def submit(self, work: Assignment, student_id: str, run: Run, new: Submission) -> Submission:
        with self._lock:
            if same := self.submitted(work, student_id, run):
                return same
            self._change(
                work, student_id, submissions=(*self.of(work, student_id).submissions, new)
            )
            return new

    def choose_nickname(
        self, work: Assignment, student_id: str, nickname: str, students: Sequence[Student]
    ) -> None:
        _require_leaderboard(work)
        others = [one for one in students if one.id != student_id]
        with self._lock:
            taken = [name for one in others for name in (one.name, self.of(work, one.id).nickname)]
            if nickname and likeness(nickname) in map(likeness, taken):
                raise WrongState("That name is taken. Choose another.")
            self._change(work, student_id, nickname=nickname)

    def leaderboard(
        self, work: StoredAssignment, students: Sequence[Student]
    ) -> list[LeaderboardRow]:
        """Equal scores share a rank, the earlier first."""
        _require_leaderboard(work)
        hand_ins = (self.of(work, one.id) for one in students if not one.removed)
        entries = sorted(
            (-best.score, best.time, one.nickname)
            for one in hand_ins
            if one.nickname and (best := one.best_submission) and best.score is not None
        )
        scores = [score for score, _, _ in entries]
        return [
            LeaderboardRow(rank=scores.index(score) + 1, nickname=nickname, score=-score)
            for score, _, nickname in entries
        ]

    def note_lesson_done(self, work: Assignment, student_id: str) -> None:
        with self._lock:
            if not self.of(work, student_id).lesson_done:
                self._change(work, student_id, lesson_done=True)

    def erase(self, works: Sequence[Assignment], student_id: str) -> None:
        keys = [_key(work, student_id) for work in works]
        with self._lock:
            self._store.erase("hand-in", *keys)
            for key in keys:
                self._all.pop(key, None)

    def _change(self, work: Assignment, student_id: str, **fields: object) -> None:
        changed = self.of(work, student_id).model_copy(update=fields)
        self._store.write("hand-in", key := _key(work, student_id), changed)
        self._all[key] = changed
        self.revisions[student_id] += 1


def _key(work: Assignment, student_id: str) -> str:
    return f"{work.id}/{student_id}"


def require_open(work: Assignment) -> None:
    if not work.is_open:
        raise WrongState(f"“{work.title}” has closed, so nothing more can be handed in.")


def _require_leaderboard(work: Assignment) -> None:
    if not (work.secret_test and work.secret_test.leaderboard):
        raise WrongState("This assignment has no leaderboard.")
