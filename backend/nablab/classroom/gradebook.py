"""What a student's work comes to, and the sheets that the instructor downloads."""

import csv
import io
import unicodedata
from collections.abc import Iterable

from nablab.classroom.assignments import data_name
from nablab.classroom.hand_ins import HandIns
from nablab.classroom.records import (
    Assignment,
    ClassResults,
    Grade,
    Gradebook,
    HandIn,
    Mark,
    Standing,
    StoredAssignment,
    Student,
)
from nablab.export.csv_files import inert
from nablab.tasks import Task


def grade_of(work: StoredAssignment | None, standing: Standing, hand_in: HandIn) -> Grade:
    best, passed = standing.best, None
    score = best.validation.accuracy if best and best.validation else None
    metric = best.metric if best else Task.metric
    if work and work.secret_test:
        submission = hand_in.best_submission
        score, metric = submission.score if submission else None, work.metric
    if work and work.goals:
        passed = bool(best and best.passed)
    return Grade(
        score=score,
        metric=metric,
        passed=hand_in.lesson_done if work and work.lesson else passed,
        attempts=standing.attempts,
        submissions=len(hand_in.submissions),
        answered=bool(hand_in.answer.strip()),
    )


# Append only, since instructors' spreadsheets may refer to columns by place.
_COLUMNS = """
    name student_id removed assignment passed run_name run_id data steps parameters
    validation_accuracy validation_cost test_accuracy test_cost validation_r2 test_r2
    seed attempts not_comparable goals validation_mse test_mse validation_distance test_distance
    secret_score submissions nickname answer
"""


def results_csv(results: ClassResults) -> bytes:
    """A row for each student, whether or not they have trained anything."""
    work, columns = results.assignment, _COLUMNS.split()
    rows = []
    for result in results.results:
        cells = {
            **_of_student(result.student),
            "assignment": work.title if work else None,
            "attempts": result.attempts,
            "not_comparable": result.not_comparable,
            **(_of_mark(result.best) if result.best else {}),
            "passed": result.grade.passed,
            "nickname": result.hand_in.nickname,
            "answer": result.hand_in.answer,
        }
        if work and work.secret_test:
            cells |= {"secret_score": result.grade.score, "submissions": result.grade.submissions}
        rows.append([cells.get(column) for column in columns])
    return _csv([columns, *rows])


def gradebook_csv(book: Gradebook, hand_ins: HandIns) -> bytes:
    """A row for each student. Assignments are numbered, since two may share a title."""
    header = ["name", "student_id", "removed", "lessons_done"]
    for number, work in enumerate(book.assignments, 1):
        header += [f"{number}. {work.title}: {column}" for column in _columns_of(work)]
    rows = []
    for row in book.rows:
        cells = [*_of_student(row.student).values(), row.lessons_done]
        for work, grade in zip(book.assignments, row.grades, strict=True):
            known = dict(grade, done=grade.passed, answer=hand_ins.of(work, row.student.id).answer)
            known["metric"] = None if grade.score is None else grade.metric.title
            cells += [known[column] for column in _columns_of(work)]
        rows.append(cells)
    return _csv([header, *rows])


def _columns_of(work: Assignment) -> list[str]:
    columns = ["done"] if work.lesson else ["score", "metric", "attempts"]
    optional = {"passed": work.goals, "submissions": work.secret_test, "answer": work.question}
    return columns + [name for name, applies in optional.items() if applies]


def _of_student(student: Student) -> dict[str, object]:
    return {"name": student.name, "student_id": student.id, "removed": student.removed}


def _csv(rows: Iterable[Iterable[object]]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows(map(_cell, row) for row in rows)
    return text.getvalue().encode("utf-8-sig")  # Excel needs the byte order mark


def _of_mark(best: Mark) -> dict[str, object]:
    cells: dict[str, object] = {
        "run_name": best.name,
        "run_id": best.run,
        "data": data_name(best.data),
        "steps": best.step,
        "parameters": best.parameters,
        "seed": best.seed,
        "goals": " ".join(goal.text for goal in best.goals),
    }
    metric = unicodedata.normalize("NFKC", best.metric.short).lower()  # R² is r2
    for split, scores in (("validation", best.validation), ("test", best.test)):
        if scores:
            cells[f"{split}_{metric}"] = scores.accuracy
            cells[f"{split}_cost"] = scores.cost
    return cells


def _cell(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:.6g}"
    return "" if value is None else inert(str(value))
