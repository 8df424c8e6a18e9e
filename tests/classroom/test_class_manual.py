"""The examples of docs/classroom.md."""

import json

import pytest

from nablab.client import NablabError
from tests.manual import blocks


def test_a_students_script_trains_until_the_assignment_locks_its_data(teacher, ada):
    [script], [assignment] = blocks("classroom.md", "python"), blocks("classroom.md", "json")
    script = script.replace("https://example.org/nablab/", teacher.url).replace("…", ada.token)
    names = {}
    exec(script, names)
    assert ada.run(names["run"].id)["status"] == "finished"

    teacher.call("POST", "classroom/assignments", json.loads(assignment))
    with pytest.raises(NablabError, match="lock"):
        exec(script, names)
    assert ada.train(json.loads(assignment)["spec"])["status"] == "finished"
