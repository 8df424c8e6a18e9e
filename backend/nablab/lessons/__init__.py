"""A course that runs. Lessons and challenges are data files; nothing in them is executed."""

from nablab.lessons.challenge import Challenge, Ruling
from nablab.lessons.lesson import Lesson, Outcome
from nablab.lessons.library import Library, read_library
from nablab.lessons.measures import Trained
from nablab.lessons.service import Course

__all__ = [
    "Challenge",
    "Course",
    "Lesson",
    "Library",
    "Outcome",
    "Ruling",
    "Trained",
    "read_library",
]
