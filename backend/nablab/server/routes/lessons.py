"""Lessons to run, and challenges to be judged."""

from dataclasses import asdict
from typing import Annotated, Self, get_args

from fastapi import APIRouter, Body, HTTPException
from pydantic import BaseModel, Field

from nablab.exercises.catalogue import EXERCISES
from nablab.lessons import Challenge, Lesson, Outcome, Ruling, read_library
from nablab.lessons.challenge import Task
from nablab.lessons.data_picture import DataPicture, picture_of
from nablab.lessons.lesson import Teaching
from nablab.lessons.parts import all_but
from nablab.lessons.progress import Progress
from nablab.runs import WrongState
from nablab.server.dependencies import CourseService, Policy, SweepService
from nablab.server.view_cache import require_at_hand
from nablab.spec import RunSpec
from nablab.sweeps import Arm, BadArm, Sweep
from nablab.sweeps.records import Measure
from nablab.syllabus import WEEKS, Week
from nablab.training import load_data

router = APIRouter(tags=["lessons"])


class LessonEntry(Teaching):
    id: str
    arms: dict[str, RunSpec] = Field(description="Each arm's whole spec, by its label.")
    curve: Measure | None = Field(description="The first curve that a check is about.")

    @classmethod
    def of(cls, id: str, lesson: Lesson) -> Self:
        curves = (curve for name in lesson.measures for curve in get_args(Measure) if curve == name)
        teaching = lesson.model_dump(include={*Teaching.model_fields})
        teaching["chapter"] = next(
            (one.title for one in WEEKS if id in one.lessons), lesson.chapter
        )
        return cls(id=id, arms=lesson.specs, curve=next(curves, None), **teaching)


class ExerciseEntry(BaseModel):
    id: str
    title: str
    introduction: str


class WeekEntry(BaseModel):
    title: str
    lessons: list[str] = Field(description="Their ids, like those of the challenges.")
    challenges: list[str]
    exercises: list[ExerciseEntry]

    @classmethod
    def of(cls, week: Week) -> Self:
        exercises = [
            ExerciseEntry(id=id, title=one.title, introduction=one.introduction)
            for id in week.exercises
            for one in [EXERCISES[id]]
        ]
        return cls.model_validate(asdict(week) | {"exercises": exercises})


class LessonList(BaseModel):
    lessons: list[LessonEntry]
    weeks: list[WeekEntry] = Field(description="The course. An instructor's own files are in none.")
    problems: list[str] = Field(description="Why a file in the lessons folder was left out.")


class ChallengeEntry(Task):
    id: str
    goals: list[str]
    locked: list[str] = Field(description="The dotted paths of all that it keeps fixed.")

    @classmethod
    def of(cls, id: str, challenge: Challenge) -> Self:
        return cls(
            id=id,
            goals=challenge.worded_goals(),
            locked=all_but(challenge.spec, challenge.may_change),
            **challenge.model_dump(include={*Task.model_fields}),
        )


class ChallengeList(BaseModel):
    challenges: list[ChallengeEntry]


def _lesson(id: str) -> Lesson:
    if (lesson := read_library().lessons.get(id)) is None:
        raise HTTPException(404, "There is no lesson with this id.")
    return lesson


@router.get("/lessons")
def list_lessons(policy: Policy) -> LessonList:
    """In course order."""
    library = read_library()
    entries = [LessonEntry.of(id, lesson) for id, lesson in library.lessons.items()]
    weeks, problems = list(map(WeekEntry.of, WEEKS)), [] if policy.owner else library.problems
    return LessonList(lessons=entries, weeks=weeks, problems=problems)


@router.get("/lessons/{id}/data")
def picture_lesson_data(id: str) -> list[DataPicture]:
    """Training examples of each data set that the arms use. It never downloads."""
    specs = {spec.data.id: spec for spec in _lesson(id).specs.values()}
    for name in specs:
        require_at_hand(name)
    return [picture_of(load_data(spec)) for spec in specs.values()]


@router.post("/lessons/{id}/run", status_code=201)
def run_lesson(id: str, policy: Policy) -> Sweep:
    """Train every arm on every seed. Once the sweep has finished, it has `holds`."""
    lesson = _lesson(id)
    arms = [Arm(label=label, spec=spec) for label, spec in lesson.specs.items()]
    try:
        return policy.sweep(lesson.title, arms, lesson.seed_list(), id)
    except BadArm as error:
        raise WrongState(f"This lesson can't be run here. {error}") from None


@router.get("/sweeps/{id}/outcome")
def get_lesson_outcome(id: str, course: CourseService, sweeps: SweepService) -> Outcome:
    """What a lesson's finished sweep measured, check by check."""
    return course.outcome(sweeps.get(id))


@router.get("/challenges")
def list_challenges() -> ChallengeList:
    """Without their solutions."""
    entries = [ChallengeEntry.of(id, one) for id, one in read_library().challenges.items()]
    return ChallengeList(challenges=entries)


@router.post("/challenges/{id}/judge")
def judge_challenge(
    id: str,
    run: Annotated[str, Body(embed=True, max_length=100)],
    course: CourseService,
    policy: Policy,
) -> Ruling:
    """Measure a paused or ended run against the challenge's goals."""
    if (challenge := read_library().challenges.get(id)) is None:
        raise HTTPException(404, "There is no challenge with this id.")
    policy.require_run(run)
    return course.judge(challenge, run)


@router.get("/progress")
def get_progress(course: CourseService, policy: Policy) -> dict[str, Progress]:
    """Your own, by a lesson's id, or by `challenge/` or `exercise/` and its id."""
    return course.progress.of(policy.owner)


@router.patch("/progress/{entry:path}", status_code=204)
def update_progress(entry: str, news: Progress, course: CourseService, policy: Policy) -> None:
    """A field that is left out stays as it is, and a null clears it."""
    library = read_library()
    challenges = (f"challenge/{id}" for id in library.challenges)
    exercises = (f"exercise/{id}" for id in EXERCISES)
    if entry not in {"opening", *library.lessons, *challenges, *exercises}:  # the introduction too
        raise HTTPException(404, "There is no lesson, challenge or exercise with this id.")
    course.progress.update(policy.owner, entry, news)
