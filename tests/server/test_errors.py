"""Bad input gets a 4xx that says where the fault is and what to change."""

import io

import numpy as np
import pytest

from tests.servers import strict_json
from tests.specs import small

JSON = {"Content-Type": "application/json"}


def problems(response):
    assert response.status_code == 422, response.text
    return strict_json(response.content.decode())["detail"]


def nested(depth):
    return '"layers": ' + '[{"type": "residual", "layers": ' * depth + "[]" + "}]" * depth


@pytest.mark.parametrize(
    ("fields", "loc", "advice"),
    [
        ('"optimiser": {}', ["optimiser"], "Did you mean 'optimizer'?"),
        ('"epochs": 5', ["epochs"], "Put it inside 'training'."),
        ('"learning_rate": 1', ["learning_rate"], "Put it inside 'optimizer'."),
        ('"optimizer": {"lr": 1}', ["optimizer", "lr"], "learning_rate"),
        ('"optimizer": {"type": "adamm"}', ["optimizer", "type"], "Did you mean 'adam"),
        ('"optimizer": {"type": "sgd", "beta1": 0}', ["optimizer", "beta1"], "no field 'beta1'"),
        ('"optimizer": {"learning_rate": NaN}', ["optimizer", "learning_rate"], "finite"),
        ('"optimizer": {"learning_rate": 1e999}', ["optimizer", "learning_rate"], "finite"),
        ('"optimizer": {"schedule": {"tipe": 1}}', ["optimizer", "schedule", "tipe"], "'type'"),
        ('"layers": [{"type": "dense", "unit": 1}]', ["layers", 0, "unit"], "'units'"),
        ('"layers": [{"type": "dense", "units": 0}]', ["layers", 0, "units"], "equal to 1"),
        ('"layers": [{"units": 3}]', ["layers", 0, "type"], "dense"),
        ('"layers": [{"type": "conv", "padding": "x"}]', ["layers", 0, "padding"], "'same'"),
        (
            '"layers": [{"type": "activation", "activation": "rellu"}]',
            ["layers", 0, "activation"],
            "relu",
        ),
        (
            '"layers": [{"type": "parallel", "branches": [[], [{"type": "dropout", "rate": 1}]]}]',
            ["layers", 0, "branches", 1, 0, "rate"],
            "less than 1",
        ),
        ('"layers": {}', ["layers"], "list"),
        ('"data": {"id": "spirall"}', ["data", "id"], "spiral"),
        ('"data": {"id": "xor", "features": ["z"]}', ["data", "features", 0], "xy"),
        ('"data": "xor"', ["data"], "object"),
        ('"name": "\\ud800"', ["name"], "surrogate"),
        ('"\\ud800": 1', [], "surrogate"),
        ('"seed": ' + "9" * 400, ["seed"], "less than"),
        ('"seed": ' + "9" * 5000, [], "too many digits"),
        ('"regularization": {"l2": ' + "9" * 400 + "}", ["regularization", "l2"], "number"),
        ('"seed": ' + "[" * 100_000 + "]" * 100_000, [], "nested too deeply"),
        ('"seed": 1,', [], "line 1"),
        ('"training": {"epochs": 100000000}', ["training", "epochs"], "100,000,000"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_bad_spec(server, fields, loc, advice):
    run_id = server.start({"data": {"id": "xor"}}, paused=True)
    body = '{"data": {"id": "xor"}, ' + fields + "}"
    for method, path in (("POST", "check"), ("POST", "runs"), ("PATCH", f"runs/{run_id}")):
        [problem] = problems(
            server.http.request(method, f"/api/{path}", content=body, headers=JSON)
        )
        assert problem["loc"] == loc
        assert advice in problem["msg"]
    assert server.call("GET", "runs")["total"] == 1


@pytest.mark.parametrize(
    "body",
    [
        *(b"", b"null", b"[]", b"3", b'"x"', b"{}", b"\xff\xfe\xfd", b'{"name": "\xe9"}'),
        *(f'{{"data": {{"id": "xor"}}, {nested(depth)}}}' for depth in (20, 100, 200, 400)),
        '{"data": {"id": "\\udfff"}, "layers": [{"type": "\\ud800"}], "loss": {"\\ud800": 1}}',
        '{"data": {"id": "xor"}, "layers": [{"type": {"a": NaN}}, {"type": [1]}, 4, null]}',
    ],
    ids=lambda body: f"{body[:30]}-{len(body)}",
)
def test_a_body_that_is_no_spec(server, body):
    assert all(
        p["msg"] for p in problems(server.http.post("/api/runs", content=body, headers=JSON))
    )


def test_a_net_past_the_limits_is_refused(server):
    layers = [{"type": "dense", "units": 100_000}] * 2
    [problem] = problems(server.http.post("/api/runs", json=small(layers=layers)))
    assert problem["loc"][0] == "layers"
    assert "parameters" in problem["msg"]


def test_many_faults_give_a_short_answer(server):
    spec = small() | {f"field {number}": 0 for number in range(10_000)}
    assert len(problems(server.http.post("/api/check", json=spec))) == 20


@pytest.mark.parametrize("headers", [{}, {"Content-Type": "application/x-www-form-urlencoded"}])
def test_curls_default_content_type(server, headers):
    response = server.http.post("/api/runs", content='{"data": {"id": "xor"}}', headers=headers)
    assert "Content-Type: application/json" in problems(response)[0]["msg"]


@pytest.mark.parametrize(
    "query",
    ["after=-1", "after=" + "9" * 30, "points=0", "points=x", "smoothing=1", "smoothing=nan"],
)
def test_a_bad_query(server, query):
    response = server.http.get(f"/api/runs/{server.start(small(), paused=True)}/metrics?{query}")
    assert problems(response)[0]["loc"] == ["query", query.partition("=")[0]]


@pytest.mark.parametrize("body", ['{"steps": 0}', '{"steps": 1e999}', '{"steps": true}'])
def test_a_bad_step(server, body):
    path = f"/api/runs/{server.start(small(), paused=True)}/step"
    assert problems(server.http.post(path, content=body, headers=JSON))[0]["loc"] == ["steps"]


@pytest.mark.parametrize(
    "inputs",
    ["[]", "[[1]]", "[[1, null]]", "[[1, 1e300]]", "3", "[" * 500 + "]" * 500],
    ids=lambda inputs: inputs[:20],
)
def test_bad_inputs_to_predict(server, inputs):
    path = f"/api/runs/{server.start(small(), paused=True)}/predict"
    response = server.http.post(path, content=f'{{"inputs": {inputs}}}', headers=JSON)
    assert problems(response)[0]["loc"][0] == "inputs"


@pytest.mark.parametrize("inputs", ["[[1, NaN]]", '[[1, "\\ud800"]]', "[[1, 1e999]]", "[[1, 2]"])
def test_inputs_that_are_not_json_are_refused_with_the_place(server, inputs):
    path = f"/api/runs/{server.start(small(), paused=True)}/predict"
    response = server.http.post(path, content=f'{{"inputs": {inputs}}}', headers=JSON)
    assert "line 1, column" in problems(response)[0]["msg"]


def test_an_npy_body_is_predicted_as_json_is_or_else_refused(server):
    path = f"/api/runs/{server.start(small(), paused=True)}/predict"

    def post(array, length=None):
        np.save(file := io.BytesIO(), array)
        headers = {"Content-Type": "application/x-npy"}
        return server.http.post(path, content=file.getvalue()[:length], headers=headers)

    points = np.random.default_rng(0).normal(size=(5, 2))
    expected = server.http.post(path, json={"inputs": points.tolist()}).json()
    for same in (points, np.asfortranarray(points), points.astype(">f8")):
        assert post(same).json() == expected
    for length in (0, 20, -8):
        assert ".npy" in problems(post(points, length))[0]["msg"]
    assert ".npy" in problems(post(points.astype(object)))[0]["msg"]
    dates = np.zeros((5, 2), "datetime64[D]")
    for unfit in (points.T, points[:0], points[0, 0], points * np.nan, points * 1j, dates):
        assert problems(post(unfit))[0]["loc"][0] == "inputs"


@pytest.mark.parametrize("chunked", [False, True])
def test_too_large_a_body(server, chunked):
    chunks = [b" " * 65_536] * 16 + [b'{"inputs": [[0, 0]]}']
    predict = f"/api/runs/{server.start(small(), paused=True)}/predict"

    def post(path, chunks):
        content = iter(chunks) if chunked else b"".join(chunks)
        return server.http.post(path, content=content, headers=JSON)

    assert (refused := post("/api/runs", chunks)).status_code == 413
    assert "1 MiB" in refused.json()["detail"]
    assert post(predict, chunks).status_code == 200
    assert post(predict, chunks * 32).status_code == 413


def test_unknown_paths_and_methods(server):
    assert server.http.get("/api/nothing").status_code == 404
    assert server.http.put("/api/runs").status_code == 405


@pytest.mark.parametrize(
    ("method", "path", "options", "status", "advice"),
    [
        ("GET", "/api/run", {}, 404, "no call GET /api/run. /docs lists"),
        ("GET", "/api/check", {}, 405, "no call GET /api/check. /docs lists"),
        ("POST", "/api/runs", {}, 422, "needs a body"),
        ("POST", "/api/datasets", {"data": {"file": "a.csv"}}, 422, "-F file=@NAME"),
    ],
)
def test_slips_with_curl_are_explained(server, method, path, options, status, advice):
    response = server.http.request(method, path, **options)
    assert response.status_code == status
    assert advice in response.text
