"""A class's results as a spreadsheet."""

import csv
import io

from nablab.classroom.records import ClassResults, Mark
from nablab.export.csv_files import inert

_OF_STUDENT = ("name", "student_id", "removed", "assignment")
_OF_RUN = ("passed", "run_name", "run_id", "data", "steps", "parameters")
_SCORES = [(split, score) for split in ("validation", "test") for score in ("accuracy", "cost")]


def results_csv(results: ClassResults) -> bytes:
    """A row for each student, whether or not they have trained anything."""
    work = results.assignment
    text = io.StringIO()
    writer = csv.DictWriter(text, [*_OF_STUDENT, *_OF_RUN, *map("_".join, _SCORES)])
    writer.writeheader()
    for result in results.results:
        student = result.student
        about = student.name, student.id, student.removed, work.title if work else None
        cells: dict[str, object] = dict(zip(_OF_STUDENT, about, strict=True))
        cells["passed"] = False if work and work.goals else None
        cells |= _of_run(result.best) if result.best else {}
        writer.writerow({column: _cell(value) for column, value in cells.items()})
    return text.getvalue().encode("utf-8-sig")  # Excel needs the mark


def _of_run(best: Mark) -> dict[str, object]:
    about = best.passed, best.name, best.run, best.data, best.step, best.parameters
    scores = {
        f"{split}_{score}": getattr(getattr(best, split), score, None) for split, score in _SCORES
    }
    return dict(zip(_OF_RUN, about, strict=True)) | scores


def _cell(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:.6g}"
    return "" if value is None else inert(str(value))
