"""Reading lessons and challenges from the package, and from an instructor's folder."""

import os
import re
import tomllib
from dataclasses import dataclass, field
from functools import cache, lru_cache
from pathlib import Path

from pydantic import ValidationError

from nablab.home import home
from nablab.lessons.challenge import Challenge
from nablab.lessons.lesson import Lesson
from nablab.lessons.parts import explain
from nablab.syllabus import WEEKS

MAX_BYTES = 100_000


@dataclass
class Library:
    lessons: dict[str, Lesson] = field(default_factory=dict)
    challenges: dict[str, Challenge] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)  # one for each file that was left out


def read_library() -> Library:
    """The course, then the instructor's files. One with a packaged id takes that one's place."""
    chosen = os.environ.get("NABLAB_LESSONS")
    own = Path(chosen).expanduser() if chosen else home() / "lessons"
    course = read_course()
    library = Library({**course.lessons}, {**course.challenges}, [*course.problems])
    if chosen or own.exists():
        add_folder(library, own)
    return library


@cache
def read_course() -> Library:
    """The packaged lessons and challenges, in the order of the weeks."""
    library, here = Library(), Path(__file__).parent
    for week in WEEKS:
        for folder, names in (("course", week.lessons), ("challenges", week.challenges)):
            for name in names:
                _add_file(library, name, here / folder / f"{name}.toml")
    return library


def add_folder(library: Library, folder: Path) -> None:
    try:
        paths = [path for path in folder.iterdir() if _is_lesson_file(path)]
    except OSError as error:
        library.problems.append(f"The folder of lessons can't be read: {error.strerror}.")
        return
    taken: dict[str, str] = {}
    for _, name, path in sorted(_place_and_id(path) for path in paths):
        if taken.setdefault(name, path.name) == path.name:
            _add_file(library, name, path)
        else:
            why = f"{taken[name]} already has the id {name!r}. Rename one"
            library.problems.append(f"{path.name}: {why}")


def _add_file(library: Library, name: str, path: Path) -> None:
    try:
        item = read_file(path)
    except (OSError, ValueError) as error:
        why = error.strerror if isinstance(error, OSError) else error
        library.problems.append(f"{path.name}: {why}")
        return
    if isinstance(item, Lesson):
        library.lessons[name] = item
    else:
        library.challenges[name] = item


def read_file(path: Path) -> Lesson | Challenge:
    """Raises ValueError, naming the line or the field at fault."""
    if path.stat().st_size > MAX_BYTES:
        raise ValueError(f"it is over the limit of {MAX_BYTES:,} bytes")
    try:
        return _parse(path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError:
        raise ValueError("it isn't UTF-8 text. Save it again as UTF-8") from None
    except tomllib.TOMLDecodeError as error:
        raise ValueError(f"it isn't valid TOML: {error}") from None
    except RecursionError:
        raise ValueError("it is nested too deeply") from None
    except ValidationError as error:
        raise ValueError(explain(error)) from None


@lru_cache(maxsize=512)  # checking a file builds its nets, and the folder is read for every request
def _parse(text: str) -> Lesson | Challenge:
    fields = tomllib.loads(text)
    is_challenge = fields.keys() & {"goals", "story", "solution"}
    return Challenge.model_validate(fields) if is_challenge else Lesson.model_validate(fields)


def _is_lesson_file(path: Path) -> bool:
    return path.suffix.lower() == ".toml" and not path.name.startswith(".")


def _place_and_id(path: Path) -> tuple[float, str, Path]:
    """An instructor's 03-width.toml comes third among their files, and is called width."""
    numbered = re.fullmatch(r"([0-9]+)-(.+)", path.stem)
    return (int(numbered[1]), numbered[2], path) if numbered else (float("inf"), path.stem, path)
