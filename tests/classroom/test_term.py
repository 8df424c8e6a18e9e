"""Many assignments, their times, written answers, the gradebook, and pausing the class."""

import csv
import io
import json
import sqlite3
from contextlib import closing, contextmanager
from datetime import UTC, datetime, timedelta

from nablab.classroom.assignments import AssignmentRequest, Assignments, broken_lock
from nablab.classroom.limits import Limits
from nablab.classroom.policy import StudentPolicy
from nablab.classroom.records import ClassStore
from nablab.classroom.service import Classroom
from nablab.runs import Runs
from nablab.spec import RunSpec
from nablab.spec.changes import changed
from tests.classes import LESSON, ClassServer, add, assign, mine, sheet
from tests.servers import eventually
from tests.specs import ENDLESS, PLODDING, small

PAST, FAR = "2001-01-01T00:00:00Z", "2999-01-01T09:00:00+09:00"
XOR = small(data={"id": "xor", "examples": 100})


def change(teacher, work, **terms):
    return teacher.call("PATCH", f"classroom/assignments/{work['id']}", terms)


def grades(teacher):
    rows = teacher.call("GET", "classroom/gradebook")["rows"]
    return {row["student"]["name"]: row["grades"] for row in rows}


def training(student, spec):
    return student.wait(student.start(spec), lambda run: run["step"])["id"]


def test_several_are_open_at_once_and_each_run_counts_for_its_own(teacher, ada):
    goal = {"measure": "parameters", "under": 100}
    first, second = add(teacher, spec=small(), goals=[goal]), add(teacher, spec=XOR, free=["data"])
    runs = [ada.train(spec)["id"] for spec in (small(), XOR)]
    ada.train(small(seed=5))  # free play
    moons, xor = grades(teacher)["Ada"]
    assert (moons["attempts"], moons["passed"], xor["attempts"], xor["passed"]) == (
        1,
        True,
        1,
        None,
    )
    assert [mine(ada, work)["best"]["run"] for work in (first, second)] == runs
    assert mine(ada, second)["not_comparable"] == 0
    for work, run in zip((first, second), runs, strict=True):
        [tile] = teacher.call("GET", "classroom/wall", assignment=work["id"])["students"]
        assert tile["run"]["id"] == run

    exam = assign(teacher, spec=small(data={"id": "blobs"}), title="Exam")
    assert "Exam" in ada.refused(422, "POST", "runs", XOR)[0]["msg"]
    add(teacher, spec=XOR, free_play=False)
    ada.start(XOR, paused=True)
    assign(teacher, spec=small())
    statuses = [mine(ada, work)["assignment"]["status"] for work in (first, second, exam)]
    assert statuses == ["open", "open", "closed"]


def test_an_unopened_assignment_and_its_data_are_invisible(teacher, ada):
    data = teacher.upload()
    work = add(teacher, spec={"data": {"id": data}}, opens=FAR, question="Why?", free_play=False)
    assert (work["status"], work["opens"]) == ("scheduled", "2999-01-01T00:00:00Z")
    assert ada.call("GET", "classroom/me/assignments") == []
    assert (ada.me()["assignment"], ada.me()["shared"]) == (None, [])
    ada.refused(404, "PUT", f"classroom/me/assignments/{work['id']}/answer", {"text": "So."})
    ada.start(small(), paused=True)
    assert "Delete it first" in teacher.refused(409, "DELETE", f"datasets/{data}", force=True)

    change(teacher, work, opens=(datetime.now(UTC) + timedelta(seconds=0.3)).isoformat())
    assert eventually(ada.me, lambda me: me["assignment"])["shared"] == [data]


def test_times_that_cannot_be_meant_are_refused(teacher):
    for times, field in (
        ({"due": "2999-01-01T09:00:00"}, "due"),  # in whose time zone?
        ({"due": PAST}, "due"),
        ({"opens": FAR, "due": "2998-01-01T00:00:00Z"}, "due"),
        ({"opens": "9999-12-31T23:00:00-12:00"}, "opens"),
    ):
        [problem] = teacher.refused(422, "POST", "classroom/assignments", {"spec": small()} | times)
        assert problem["loc"] == [field]


def test_work_after_the_due_time_changes_no_mark_until_it_is_put_back(teacher, ada):
    work = add(teacher, spec=small(), question="Why?", due=FAR)
    answer = f"classroom/me/assignments/{work['id']}/answer"
    run = training(ada, small(ENDLESS, pace=200))
    change(teacher, work, due=(datetime.now(UTC) + timedelta(seconds=0.3)).isoformat())
    settled = eventually(lambda: mine(ada, work), lambda it: it["assignment"]["ended"])
    ada.wait(run, lambda now: now["step"] > settled["best"]["step"] + 20)
    ada.call("POST", f"runs/{run}/stop")
    ada.train(small(50))
    assert "has closed" in ada.refused(409, "PUT", answer, {"text": "Late."})
    assert grades(teacher)["Ada"] == [settled["grade"]]
    assert mine(ada, work) == settled

    assert change(teacher, work, due=FAR)["status"] == "open"
    ada.train(small())
    assert mine(ada, work)["attempts"] == 2


@contextmanager
def by_hand(folder):
    """A classroom without its threads, so that nothing is cut off or settled until it is asked."""
    with closing(Runs(folder)) as runs, closing(Classroom(folder, runs, Limits())) as room:
        yield room


def test_a_restart_before_the_marks_are_settled_lets_no_late_step_count(tmp_path):
    def step(student, run, steps):
        student.step(run.id, steps)
        eventually(lambda: not room.runs.get(run.id).active)

    spec = RunSpec(**small(ENDLESS, pace=200))
    with by_hand(tmp_path) as room:
        work = room.assign(AssignmentRequest(spec=spec, due=FAR))
        ada, bob = (StudentPolicy(room, room.roster.join(name)[0].id) for name in ("Ada", "Bob"))
        going, resting = ada.create(spec, paused=False), bob.create(spec, paused=True)
        step(bob, resting, 5)
        eventually(lambda: room.runs.get(going.id).step)
        room.assignments.save(work.model_copy(update={"due": datetime.fromisoformat(PAST)}))
        room.term.cut_off_due()
        in_time = room.runs.get(going.id).step
        step(bob, resting, 50)
        eventually(lambda: room.runs.get(going.id).step > in_time + 20)
    with by_hand(tmp_path) as room:
        room.term.catch_up()
        first, second = (one.best.step for one in room.term.results(work.id).results)
        assert (0 < first <= in_time, second) == (True, 5)
    assert b"total_steps" not in (tmp_path / "classroom.sqlite").read_bytes()


def test_answers_are_kept_as_typed_and_stay_text_in_the_sheets(teacher, ada):
    work = add(teacher, spec=small(), title="=Lab", question="Why?")
    path, text = f"classroom/me/assignments/{work['id']}/answer", '=1+1, "so"\n\n  <b>é</b> '
    assert ada.call("PUT", path, {"text": text, "replaces": 0})["answer_version"] == 1
    assert "another tab" in ada.refused(409, "PUT", path, {"text": "Stale", "replaces": 0})
    assert mine(ada, work)["hand_in"]["answer"] == text
    assert sheet(teacher)["Ada"]["answer"] == f"'{text}"

    teacher.join("@Bob")
    ada.call("PATCH", "progress/softmax", {"done": True})
    accuracy = ada.train(small())["validation"]["accuracy"]
    content = teacher.http.get("/api/classroom/gradebook.csv").content.decode("utf-8-sig")
    header, bob, own = csv.reader(io.StringIO(content))
    assert header[4:] == [f"1. =Lab: {one}" for one in ("score", "metric", "attempts", "answer")]
    assert own == ["Ada", ada.id, "no", "1", f"{accuracy:g}", "Accuracy", "1", f"'{text}"]
    assert (bob[0], bob[3:]) == ("'@Bob", ["0", "", "", "0", ""])


def test_a_lesson_is_done_by_running_it_and_not_by_saying_so(teacher, ada, bob):
    def run_it(student):
        sweep = student.call("POST", "lessons/quick/run")["id"]
        eventually(lambda: student.call("GET", f"sweeps/{sweep}")["status"] == "finished")

    (folder := teacher.home / "lessons").mkdir(exist_ok=True)
    (folder / "quick.toml").write_text(LESSON)
    try:
        run_it(ada)
        work = add(teacher, lesson="quick")
        bob.call("PATCH", "progress/quick", {"done": True})
        assert [mine(one, work)["grade"]["passed"] for one in (ada, bob)] == [True, False]
        run_it(bob)
        bob.call("DELETE", "classroom/me/lessons")
        assert grades(teacher)["Bob"][0]["passed"]
    finally:
        (folder / "quick.toml").unlink()


def test_with_no_assignment_only_like_scores_are_ranked(teacher, ada):
    def best():
        return teacher.call("GET", "classroom/results")["results"][0]["best"]["run"]

    good = ada.train(small(50))["id"]
    assert best() == good
    regression = ada.train(small(1, data={"id": "hills"}))["id"]
    assert best() == regression
    ada.train(small(1, optimizer={"type": "sgd", "learning_rate": 1e-6}))
    assert best() == good


def test_a_pause_outlasts_a_restart_and_only_what_it_halted_goes_on(tmp_path):
    endless = small(ENDLESS, pace=50)
    with ClassServer(tmp_path) as teacher:
        ada, bob = teacher.join("Ada"), teacher.join("Bob")
        going, own, resting = (training(one, endless) for one in (ada, teacher, ada))
        ada.call("POST", f"runs/{resting}/pause")
        sweep = bob.call("POST", "sweeps", {"spec": PLODDING, "vary": {}, "seeds": 1})
        bob.wait(swept := sweep["runs"][0], lambda run: run["step"])
        teacher.call("PATCH", "classroom", {"simple_view": True})
        teacher.call("POST", "classroom/pause")
        teacher.call("POST", "classroom/pause", {"message": "Eyes front."})
        statuses = [teacher.run(run)["status"] for run in (going, swept, own)]
        assert statuses == ["paused", "paused", "running"]
        steps = {run: teacher.run(run)["step"] for run in (going, swept)}
    with ClassServer(tmp_path) as teacher:
        ada = teacher.holding(ada.token)
        assert (ada.me()["pause"]["message"], ada.me()["simple_view"]) == ("Eyes front.", True)
        for path, body in (
            ("runs", small()),
            (f"runs/{going}/resume", None),
            (f"runs/{going}/step", {"steps": 1}),
            (f"runs/{going}/fork", {"step": 1}),
            ("sweeps", {"spec": small(), "vary": {}}),
            ("lessons/softmax/run", None),
        ):
            assert "Eyes front." in ada.refused(409, "POST", path, body), path
        assert {run: teacher.run(run)["step"] for run in steps} == steps
        teacher.call("DELETE", "classroom/pause")
        for run, step in steps.items():
            teacher.wait(run, lambda now, step=step: now["step"] > step)
        assert ada.run(resting)["status"] == "paused"

        teacher.call("POST", "classroom/pause")
        teacher.call("DELETE", "classroom/pause")
        step = teacher.run(swept)["step"]
        teacher.wait(swept, lambda now: now["step"] > step)
        assert teacher.call("GET", f"sweeps/{sweep['id']}")["status"] == "running"
        assert "Traceback" not in teacher.output


def test_a_challenge_of_an_older_version_locks_the_newer_settings(tmp_path):
    work = AssignmentRequest(spec=small()).resolved()
    spec = {"seed": 0, "layers": [], "loss": {"type": "auto"}}
    spec["data"] = {"id": "moons", "examples": 100, "features": ["x", "y"]}
    known = {"id", "title", "instructions", "free_play", "goals", "criteria", "created", "ended"}
    record = work.model_dump(mode="json", include=known)
    record |= {"challenge": "old", "spec": spec, "locked": ["seed", "data.id", "data.examples"]}
    with closing(sqlite3.connect(path := tmp_path / "class.sqlite")) as db, db:
        db.executescript(f"{ClassStore.migrations[0]} PRAGMA user_version = 1;")
        db.execute("INSERT INTO records VALUES ('assignment', ?, ?)", (work.id, json.dumps(record)))
    for _ in range(2):
        with closing(ClassStore(path)) as store:
            old = Assignments(store).current
        for setting, value in (("data.copies", 9), ("data.split", "distinct"), ("data.test", 0.5)):
            assert broken_lock(old, changed(old.spec, {setting: value})) == setting
        assert broken_lock(old, changed(old.spec, {"data.features": ["xy"]})) is None
