"""A secret test marks rightly, and nothing that a student can call holds its examples."""

import io
import itertools
import json
import re
from concurrent.futures import ThreadPoolExecutor
from zipfile import ZipFile, is_zipfile

import numpy as np
import pytest
import safetensors.numpy
from PIL import Image

from tests.classes import add, clear, mine, sheet
from tests.specs import small

# No other number in any answer looks like these.
X = (np.random.default_rng(0).integers(400_000, 600_000, 150) + 0.5).tolist()
ROWS = {
    f"note-{n:03}-end": {"x": x, "kind": "ab"[(x > 5e5) ^ (n % 7 == 0)], "size": x / 3e4 + n % 3}
    for n, x in enumerate(X)
}
FAR = "2999-01-01T00:00:00Z"
TABLE = "x,note,size,kind\n" + "".join(
    f"{row['x']},{note},{row['size']},{row['kind']}\n" for note, row in ROWS.items()
)


@pytest.fixture(autouse=True)
def no_uploads(teacher):
    """The class would remember an earlier test's examples."""
    yield
    clear(teacher)
    for entry in teacher.call("GET", "datasets")["datasets"]:
        if entry["origin"] == "upload":
            teacher.call("DELETE", f"datasets/{entry['id']}", force=True)


def on_table(teacher, target="kind", **test):
    other = "size" if target == "kind" else "kind"
    data = {"id": teacher.upload(TABLE), "target": target, "ignore": [other]}
    return data, add(teacher, spec=small(data=data), secret_test=test, free=["data.normalize"])


def submit(student, work, run):
    path = f"/api/classroom/me/assignments/{work['id']}/submissions"
    return student.http.post(path, json={"run": run})


def secret_rows(teacher, work):
    """Those that are in no file of the upload that students get."""
    folder = teacher.home / "uploads" / work["spec"]["data"]["id"]
    given = "".join(file.read_text("utf-8") for file in folder.iterdir())
    return {note: row for note, row in ROWS.items() if note not in given}


def readable(content):
    """As text, even if it is packed or holds arrays."""
    if is_zipfile(file := io.BytesIO(content)):
        archive = ZipFile(file)
        return "".join(readable(archive.read(name)) for name in archive.namelist())
    if content.startswith(b"\x93NUMPY"):
        return str((np.round(2 * np.load(io.BytesIO(content)).astype(float)) / 2).tolist())
    return content.decode("latin-1")


@pytest.mark.parametrize("target", ["kind", "size"])
def test_the_score_is_that_of_the_rows_that_students_lack(teacher, ada, target):
    _, work = on_table(teacher, target)
    spec = work["spec"] | {"data": work["spec"]["data"] | {"normalize": "minmax"}}
    run, rows = ada.train(spec)["id"], secret_rows(teacher, work).values()
    assert len(rows) == 22
    inputs = [{"x": row["x"]} for row in rows]
    given = np.array(ada.call("POST", f"runs/{run}/predict", {"inputs": inputs})["labels"])
    right = np.array([row[target] for row in rows])
    score = (
        np.mean(given == right)
        if target == "kind"
        else 1 - np.mean((given - right) ** 2) / right.var()
    )
    assert submit(ada, work, run).json()["score"] == pytest.approx(score, abs=6e-4)
    assert float(sheet(teacher)["Ada"]["secret_score"]) == mine(ada, work)["grade"]["score"]


def test_no_route_gives_a_student_a_secret_example(teacher, ada):
    data, work = on_table(teacher, leaderboard=True)
    secret = secret_rows(teacher, work)
    traces = [*secret, *(str(row["x"]) for row in secret.values())]
    own = work["spec"]["data"] | {"test": 0.3, "types": {"note": "category"}}
    runs = [ada.train(spec)["id"] for spec in (work["spec"], small(1, data=own))]
    assert submit(ada, work, runs[0]).is_success
    sweep = ada.call("POST", "sweeps", {"spec": work["spec"], "vary": {}, "seeds": 1})["id"]
    ids = {"runs": runs[1:], "sweeps": [sweep], "datasets": [data["id"], own["id"]]}
    whole = small(1, data=data)
    bodies = [{}, whole, {"spec": whole, "vary": {}}, {"step": 0, "changes": whole}]
    bodies += [{"run": runs[0]}, {"inputs": [{"x": 0}]}]
    schema, seen = teacher.http.get("/openapi.json").json(), []

    def choices(parameter, path):
        about = json.dumps(parameter["schema"])
        for name in re.findall(r'schemas/(\w+)"', about):
            about += json.dumps(schema["components"]["schemas"][name])
        if listed := re.search(r'"enum": (\[.*?\])', about):
            return json.loads(listed[1])
        if parameter["name"] == "format":
            return parameter["description"].split(", ")
        if parameter["name"] == "id":
            return ids.get(path.split("/")[2], [work["id"]])
        return ["1"] if parameter["required"] else [None]

    # Deleting and signing out come last, so that all else finds something to read.
    calls = [(method, path) for path, item in schema["paths"].items() for method in item]
    calls.sort(key=lambda call: ("sign-out" in call[1], call[0] == "delete", call[0] != "get"))
    for method, path in calls:
        operation = schema["paths"][path][method]
        options = {one["name"]: choices(one, path) for one in operation.get("parameters", [])}
        for values in itertools.product(*options.values()):
            given = {
                name: one for name, one in zip(options, values, strict=True) if one is not None
            }
            for body in bodies if "requestBody" in operation else [None]:
                response = ada.http.request(method, path.format(**given), params=given, json=body)
                assert response.status_code < 500, (method, path, response.text)
                seen.append(text := readable(response.content))
                assert not [trace for trace in traces if trace in text], (method, path)
    # The same search does find the examples that aren't secret.
    everything = "".join(seen)
    public = [row for note, row in ROWS.items() if note not in secret]
    assert sum(str(row["x"]) in everything for row in public) > len(public) / 2
    assert data["id"] not in json.dumps(teacher.call("GET", "runs", student=ada.id))


def refusal(teacher, data, **more):
    body = {"spec": small(data=data), "secret_test": {}} | more
    return teacher.refused(422, "POST", "classroom/assignments", body)[0]["msg"]


def delete(teacher, work):
    teacher.call("DELETE", f"classroom/assignments/{work['id']}")


def test_what_students_could_rebuild_or_have_had_is_refused(teacher):
    assert "public" in refusal(teacher, {"id": "penguins"})
    assert "kind of data" in refusal(teacher, {"id": "curve"})
    assert "needs 20" in refusal(teacher, {"id": teacher.upload()})
    teacher.call("PUT", f"classroom/shared/{(shared := teacher.upload(TABLE))}")
    teacher.call("DELETE", f"classroom/shared/{shared}")
    assert "was shared" in refusal(teacher, {"id": shared})
    assert "examples of “table.csv”" in refusal(teacher, {"id": teacher.upload(TABLE)})
    teacher.call("DELETE", f"datasets/{shared}")
    promised = {"id": teacher.upload(TABLE)}
    later = add(teacher, spec=small(data=promised), title="Later", opens=FAR)
    assert "“Later” will share" in refusal(teacher, promised)
    delete(teacher, later)

    data, _ = on_table(teacher)
    assert "secret" in teacher.refused(409, "PUT", f"classroom/shared/{data['id']}")
    assert "secret" in refusal(teacher, data, secret_test=None)


def test_no_two_secret_tests_have_the_same_examples(teacher, ada):
    data, work = on_table(teacher)
    assert "Delete that assignment" in refusal(teacher, data)
    delete(teacher, work)  # as after a mistake in its locks
    assert "other examples" in refusal(teacher, data | {"test": 0.5})
    again = add(teacher, spec=small(data=data, seed=3), secret_test={})
    assert again["spec"]["data"] == work["spec"]["data"]

    assert submit(ada, again, ada.train(again["spec"])["id"]).is_success
    delete(teacher, again)
    assert "have been scored" in refusal(teacher, data)
    teacher.call("DELETE", f"datasets/{data['id']}")
    header, *rows = TABLE.splitlines(keepends=True)
    edited = teacher.upload("".join([header, *rows[:5:-1], "1,new,2,a\n"]))
    assert "examples of “Students' part" in refusal(teacher, data | {"id": edited})
    fresh = teacher.upload(TABLE.replace(".5,", ".25,"))
    add(teacher, spec=small(data=data | {"id": fresh}), secret_test={})


def test_generated_points_are_drawn_afresh_for_each_test(teacher):
    spec = small(data={"id": "moons", "copies": 2})
    works = [add(teacher, spec=spec, secret_test={}) for _ in range(2)]
    files = (teacher.home / "secret-tests" / f"{work['id']}.safetensors" for work in works)
    first, second = (safetensors.numpy.load_file(file)["points"] for file in files)
    assert len(first) == 2_000
    assert not np.isin(first, second).any()


def test_images_are_divided_too(teacher, ada):
    random = np.random.default_rng(0)
    with ZipFile(file := io.BytesIO(), "w") as archive:
        for n in range(60):
            pixels = random.integers(0, 100, (8, 8), np.uint8) + np.uint8(150 * (n % 2))
            Image.fromarray(pixels).save(image := io.BytesIO(), "png")
            part, label = "test" if n < 20 else "train", "light" if n % 2 else "dark"
            archive.writestr(f"{part}/{label}/{n}.png", image.getvalue())
    data = teacher.upload(file.getvalue(), "shades.zip")
    work = add(teacher, spec=small(20, data={"id": data}, layers=[]), secret_test={})
    entry = ada.call("GET", f"datasets/{work['spec']['data']['id']}")
    assert (entry["rows"], entry["parts"]) == (40, {})
    assert submit(ada, work, ada.train(work["spec"])["id"]).json()["score"] == 1
    again = {"id": teacher.upload(file.getvalue(), "shades again.zip")}
    assert "examples of" in refusal(teacher, again)


def test_submissions_at_once_spend_one_each_and_never_pass_the_limit(teacher, ada, bob):
    early = ada.train(small())["id"]
    work = add(teacher, spec=small(), secret_test={"submissions": 2, "leaderboard": True})
    runs = [ada.train(small(epochs))["id"] for epochs in (1, 2, 3, 4)]
    assert "isn't an attempt" in submit(ada, work, early).text
    assert submit(bob, work, runs[0]).status_code == 404
    with ThreadPoolExecutor(4) as pool:
        same = {one.text for one in pool.map(lambda run: submit(ada, work, run), runs[:1] * 4)}
        assert len(same) == mine(ada, work)["grade"]["submissions"] == 1
        statuses = pool.map(lambda run: submit(ada, work, run).status_code, runs[1:])
        assert sorted(statuses) == [200, 409, 409]

    path = f"classroom/me/assignments/{work['id']}"
    assert bob.call("GET", f"{path}/leaderboard") == []
    ada.call("PUT", f"{path}/nickname", {"nickname": "Countess"})
    for name in ("countess", "ADA"):
        assert "taken" in bob.refused(409, "PUT", f"{path}/nickname", {"nickname": name})
    row = {"rank": 1, "nickname": "Countess", "score": mine(ada, work)["grade"]["score"]}
    assert bob.call("GET", f"{path}/leaderboard") == [row]
    late = bob.train(small())["id"]
    teacher.call("POST", f"classroom/assignments/{work['id']}/end")
    assert "has closed" in submit(bob, work, late).text
