"""The packaged course on the students' seeds. benchmarks/lessons.py tries two more sets."""

import re
import subprocess
import sys

import pytest

from nablab.data.builtin import SOURCES
from nablab.lessons.library import read_course
from tests.lessons.examples import CHALLENGE, LESSON
from tests.lessons.training import attempt, holds_with_equal_arms, run_arms
from tests.manual import ROOT, blocks

COURSE = read_course()


def test_the_course_is_whole_and_needs_no_download():
    assert COURSE.problems == []
    specs = [spec for lesson in COURSE.lessons.values() for spec in lesson.specs.values()]
    specs += [challenge.spec for challenge in COURSE.challenges.values()]
    assert {SOURCES[spec.data.id].origin for spec in specs} == {"generated", "packaged"}


@pytest.mark.parametrize("name", COURSE.lessons)
def test_a_lesson_holds_unless_its_arms_are_the_same(name):
    lesson = COURSE.lessons[name]
    readings = run_arms(lesson)
    outcome = lesson.judge(readings)
    assert [one.text for one in outcome.conditions if not one.holds] == []
    assert lesson.introduction  # or its explanation would come before the question
    assert "{" in lesson.finding
    assert not re.search("[{}]|not finite", outcome.finding)
    assert not holds_with_equal_arms(lesson, readings)


@pytest.mark.parametrize("name", COURSE.challenges)
def test_a_challenge_fails_as_given_and_can_be_solved(name):
    challenge = COURSE.challenges[name]
    assert not attempt(challenge, {}).solved
    assert attempt(challenge, challenge.solution).solved


def test_the_manuals_command_verifies_its_lesson_and_challenge(tmp_path, monkeypatch):
    (tmp_path / "03-width.toml").write_text(LESSON, "utf-8")
    (tmp_path / "crawler.toml").write_text(CHALLENGE, "utf-8")
    monkeypatch.setenv("NABLAB_LESSONS", str(tmp_path))
    [arguments] = re.findall(r"-m benchmarks.lessons (\w[^#]*)", blocks("lessons.md", "sh")[0])
    command = [sys.executable, "-m", "benchmarks.lessons", "crawler", *arguments.split()]
    printed = subprocess.check_output(command, cwd=ROOT, text=True)
    assert re.findall(r"(\w+) +ok", printed) == ["width", "crawler"]
