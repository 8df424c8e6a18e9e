"""A class's results as a spreadsheet."""

from nablab.classroom.records import ClassResults


def results_csv(results: ClassResults) -> bytes:
    raise NotImplementedError
