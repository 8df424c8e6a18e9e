import pytest

from nablab.lessons import read_library
from nablab.lessons.library import Library, add_folder
from tests.lessons.examples import CHALLENGE, LESSON


def load(folder, files):
    for name, content in files.items():
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    add_folder(library := Library(), folder)
    return library


@pytest.mark.parametrize(
    ("good", "old", "new", "said"),
    [
        (LESSON, 'title = "', "title = ", "line 1"),
        (LESSON, "watch =", "wacth =", "wacth"),
        (LESSON, 'answer = "', 'answer = "Not ', "one of the choices"),
        (LESSON, 'arm = "Wide"', 'arm = "wide"', "no arm is called 'wide'"),
        (LESSON, '"validation_accuracy"', '"exit()"', "checks.0.measure: choose one of"),
        (LESSON, '"validation_accuracy"', '"shifted_accuracy"', "needs validation images"),
        (LESSON, 'above = "Narrow"', "above = 0.5", "above or below another"),
        (LESSON, 'above = "Narrow"', 'near = "Narrow"', "near and within"),
        (LESSON, "by = 0.15", "by = nan", "checks.0.by"),
        (LESSON, "units = 8", "units = -8", "arms.Wide: layers.0"),
        (LESSON, "[arms.Wide]", "[arms.Wide]\nseed = 4", "share their seeds"),
        (LESSON, '"circle"', '"circel"', "Did you mean circle?"),
        (LESSON, ": Narrow}", ": Thin}", "finding: no arm is called 'Thin'"),
        (LESSON, "{validation_accuracy", "{__class__", "there is no measure '__class__'"),
        (LESSON, ": Narrow}", "}", "as {measure: arm}"),
        (CHALLENGE, '["optimizer"]', '["optimiser"]', "no setting 'optimiser'"),
        (CHALLENGE, '["optimizer"]', '["layers"]', "changes optimizer.learning_rate"),
        (CHALLENGE, "at_least = 0.9", "", "exactly one of"),
    ],
    ids=lambda text: text[:30],
)
def test_a_bad_file_is_named_and_the_rest_still_load(tmp_path, good, old, new, said):
    assert old in good
    library = load(tmp_path, {"bad.toml": good.replace(old, new), "good.toml": LESSON})
    [problem] = library.problems
    assert problem.startswith("bad.toml: ")
    assert said in problem
    assert ([*library.lessons], library.challenges) == (["good"], {})


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (b"", "title"),
        (LESSON.encode("utf-16"), "UTF-8"),
        (b"#" * 100_001, "limit"),
        (b"a = " + b"[" * 40_000, "nested"),
    ],
    ids=["empty", "UTF-16", "huge", "deep"],
)
def test_files_that_are_no_lesson(tmp_path, content, said):
    assert said in load(tmp_path, {"bad.toml": content}).problems[0]


def test_a_file_saved_on_windows_is_the_same_lesson(tmp_path):
    windows = LESSON.replace("\n", "\r\n").encode("utf-8-sig")
    lessons = load(tmp_path, {"a.toml": LESSON, "b.TOML": windows, "._a.toml": b"\xff"}).lessons
    assert [*lessons] == ["a", "b"]
    assert lessons["a"] == lessons["b"]


def test_numbers_give_the_order_and_an_id_is_used_once(tmp_path):
    library = load(tmp_path, dict.fromkeys(["10-a.toml", "9-b.toml", "11-b.toml"], LESSON))
    assert [*library.lessons] == ["b", "a"]
    assert library.problems == ["11-b.toml: 9-b.toml already has the id 'b'. Rename one"]


def test_a_missing_folder_is_reported(tmp_path, monkeypatch):
    monkeypatch.setenv("NABLAB_LESSONS", str(tmp_path / "nowhere"))
    library = read_library()
    assert "can't be read" in library.problems[0]
    assert "momentum" in library.lessons
