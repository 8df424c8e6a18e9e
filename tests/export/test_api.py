"""Exports and predictions, from a real server."""

import json
import re
import subprocess
import sys
from urllib.parse import unquote

import numpy as np
import pytest
import safetensors

from nablab.export.csv_files import inert
from nablab.export.formats import FORMATS
from tests.export import tables
from tests.export.judging import imported, needs_torch, session
from tests.export.nets import layer
from tests.specs import DIVERGING, small, stateful

SCRIPTS = ["numpy", pytest.param("pytorch", marks=needs_torch)]


def export(server, run_id, format):
    response = server.http.get(f"/api/runs/{run_id}/export/{format}")
    assert response.status_code == 200, response.text
    return response


def predict(server, run_id, inputs):
    return server.call("POST", f"runs/{run_id}/predict", {"inputs": inputs})


def predict_table(server, run_id, content):
    return server.http.post(f"/api/runs/{run_id}/table/predict", files={"file": ("t.csv", content)})


def stepped(server, data, **fields):
    run_id = server.start({"data": data} | fields, paused=True)
    server.call("POST", f"runs/{run_id}/step", {"steps": 2})
    return run_id


def test_a_hostile_name_gives_a_plain_file_name(server):
    run_id = server.start(small(name=tables.NAME + "字" * 100), paused=True)
    offered = server.call("GET", f"runs/{run_id}/export")["formats"]
    assert [one["format"] for one in offered] == list(FORMATS)
    for one in offered:
        header = export(server, run_id, one["format"]).headers["Content-Disposition"]
        assert unquote(header) == f"attachment; filename*=utf-8''{one['file_name']}"
        assert re.fullmatch(r"title_script_alert\w+\.[a-z]+", one["file_name"])
        assert len(one["file_name"].encode()) < 255


@pytest.mark.parametrize("format", FORMATS)
def test_a_diverged_run_can_be_exported(server, format):
    assert export(server, server.train(DIVERGING)["id"], format).content


@pytest.mark.parametrize(
    ("fields", "shown"),
    [
        ({"data": {"id": "hills", "validation": 0}}, "500 training examples"),
        ({"data": {"id": "xor"}}, "<h1>XOR</h1>"),
        ({"data": {"id": "digits"}}, "data:image/png"),
        ({"data": {"id": "digits"}, "loss": {"type": "pair"}}, "Comparing raw pixels"),
        ({"data": {"id": "digits", "validation": 0}, "loss": {"type": "triplet"}}, "Triplet"),
        ({"data": {"id": "first-names"}}, "What the net writes"),
        ({"data": {"id": "recall"}}, "Rows are true classes"),
        ({"data": {"id": "lookahead"}}, "Validation accuracy"),
        ({"data": {"id": "adding"}}, "Validation R²"),
    ],
)
def test_the_report_suits_the_task(server, fields, shown):
    assert (
        shown in export(server, stepped(server, **fields), "html").text.partition("<body>\n<h")[2]
    )


def test_refusals_say_why(server):
    run_id = server.start({"data": {"id": "digits"}, "layers": [layer("conv")]}, paused=True)
    offer = server.call("GET", f"runs/{run_id}/export")
    assert [one["format"] for one in offer["formats"] if one["obstacle"]] == ["numpy"]
    for response, status, advice in [
        (server.http.get(f"/api/runs/{run_id}/export/numpy"), 409, "PyTorch"),
        (server.http.get(f"/api/runs/{run_id}/export/keras"), 404, "onnx"),
        (server.http.get("/api/runs/nothing/export/csv"), 404, "run"),
        (predict_table(server, run_id, b"x,y\n1,2\n"), 409, offer["table_obstacle"]),
    ]:
        assert response.status_code == status
        assert advice in response.json()["detail"]


def test_the_metrics_have_every_step_exactly(server):
    run_id = server.train(small(epochs=2000))["id"]
    rows, metrics = tables.read_csv(export(server, run_id, "csv").content), server.metrics(run_id)
    for name in ("step", "cost", "accuracy", "penalty", "learning_rate"):
        assert [float(row[name]) for row in rows] == metrics[name]
    validated = [row for row in rows if row["validation_cost"]]
    assert [int(row["step"]) for row in validated] == metrics["validation"]["step"]
    for name in ("cost", "accuracy"):
        found = [float(row[f"validation_{name}"]) for row in validated]
        assert found == pytest.approx(metrics["validation"][name])


def test_safetensors_and_their_metadata_are_enough_to_predict(server, tmp_path):
    run_id = server.train(stateful(3))["id"]
    (tmp_path / "weights").write_bytes(export(server, run_id, "safetensors").content)
    with safetensors.safe_open(tmp_path / "weights", "numpy") as file:
        names = file.keys()
        w, inputs = {n: file.get_tensor(n) for n in names}, json.loads(file.metadata()["inputs"])
    point = [0.3, -0.6]
    x = [(raw - one["offset"]) * one["scale"] for raw, one in zip(point, inputs, strict=True)]
    a = np.tanh(w["1.W"] @ x + w["1.b"])
    a = w["2.gamma"] * (a - w["2.mean"]) / np.sqrt(w["2.variance"] + 1e-5) + w["2.beta"]
    output = 1 / (1 + np.exp(-(w["4.W"] @ a + w["4.b"])))
    np.testing.assert_allclose([output], predict(server, run_id, [point])["outputs"], atol=1e-5)


@pytest.mark.parametrize("format", SCRIPTS)
def test_a_script_takes_a_users_rows_and_keeps_their_words_as_text(server, format):
    run_id, rows = tables.train_on_rows(server), tables.rows(20, seed=1)
    rows[0][tables.COLOUR], rows[1][tables.COLOUR] = " RED ", "never seen"
    rows[2][tables.COLOUR], rows[2][tables.SIZE] = "NA", "?"
    script = imported(export(server, run_id, format).content)
    assert sorted(script.CLASSES) == sorted(tables.LABELS)
    expected = predict(server, run_id, rows)["outputs"]
    np.testing.assert_allclose(script.predict(rows), expected, atol=1e-4)


def test_onnx_takes_a_users_table_as_its_metadata_says(server):
    run_id, rows = tables.train_on_rows(server), tables.rows(20, seed=1)
    onnx = session(export(server, run_id, "onnx").content)
    facts = {k: json.loads(v) for k, v in onnx.get_modelmeta().custom_metadata_map.items()}
    assert (facts["spec"]["name"], facts["target"]) == (tables.NAME, tables.TARGET)
    assert facts["columns"] == [tables.SIZE, tables.COLOUR, "pressure", "when"]
    script = imported(export(server, run_id, "numpy").content)
    numbers = script.row_inputs(rows, facts["spellings"], facts["inputs"])
    [outputs] = onnx.run(None, {"inputs": np.array(numbers, np.float64)})
    expected = predict(server, run_id, rows)
    np.testing.assert_allclose(outputs, expected["outputs"], atol=1e-4)
    assert [facts["classes"][k] for k in outputs.argmax(1)] == expected["labels"]


@needs_torch
def test_a_script_reads_a_text_column_as_the_server_does(server):
    sentences = [
        {"review": f"{how} film, seen {n} times at the café", "stars": n + 0.5}
        for n in range(40)
        for how in ("A good", "An awful")
    ]
    data = {"id": tables.upload(server, tables.as_csv(sentences)), "text": "review"}
    run_id = stepped(server, data | {"target": "stars"}, layers=[layer("gru", units=3)])
    texts = ["GOOD Café’s film!", "", "awful " * 20 + "good " * 20]
    script = imported(export(server, run_id, "pytorch").content)
    expected = predict(server, run_id, texts)["outputs"]
    np.testing.assert_allclose(script.predict(texts), expected, atol=1e-4)


def test_predictions_for_a_table(server):
    run_id, rows = tables.train_on_rows(server), tables.rows(20, seed=1)
    response = predict_table(server, run_id, b"# from the lab\n" + tables.as_csv(rows))
    assert "line 1" in response.headers["Nablab-Notes"].lower()
    found, expected = tables.read_csv(response.content), predict(server, run_id, rows)
    assert [row["prediction"].removeprefix("'=") for row in found] == [
        label.removeprefix("=") for label in expected["labels"]
    ]
    outputs = [[float(cell) for name, cell in row.items() if name[:2] == "p("] for row in found]
    np.testing.assert_allclose(outputs, expected["outputs"], atol=1e-5)
    assert [row["when"] for row in found] == [row["when"] for row in rows]
    cells = {cell for row in found for pair in row.items() for cell in pair}
    assert {"'=1+1", "'-2+3", "'@colour\\", "grün"} <= cells
    assert not {"=1+1", "-2+3", "@colour\\"} & cells


@pytest.mark.parametrize(
    ("data", "content", "inputs"),
    [
        ("hills", b"prediction;y;x\nold;-0,5;0,25\nold;1;0\n", [[0.25, -0.5], [0, 1]]),
        ("moons", b"0.25,-0.5\n0,1\n", [[0.25, -0.5], [0, 1]]),
        ("lookahead", b"text,n\nA1B,1\n22C,2\n", ["A1B", "22C"]),
    ],
)
def test_predictions_for_other_tables(server, data, content, inputs):
    run_id = stepped(server, {"id": data})
    rows = tables.read_csv(predict_table(server, run_id, content).content)
    for row, label in zip(rows, predict(server, run_id, inputs)["labels"], strict=True):
        cell = row.get("new prediction", row["prediction"])
        assert cell.split() == label if data == "lookahead" else float(cell) == pytest.approx(label)


@pytest.mark.parametrize(
    ("content", "advice"),
    [(b"x,z\n1,2\n", "“y”"), (b"x,y\n1,2\n3,oops\n", "line 3"), (b"\x01\x02" * 50, "text")],
)
def test_a_table_that_wont_do(server, content, advice):
    response = predict_table(server, server.start(small(), paused=True), content)
    assert response.status_code == 422
    assert advice in response.json()["detail"][0]["msg"]


def test_only_formulas_are_marked_as_text():
    for cell in ["=A1", "+A1", "-1+1", "@SUM(1)", " =1", "\t1", "\r1", "＝1", "-cmd|' /C calc'!A0"]:
        assert inert(cell) == f"'{cell}"
    for cell in ["-1.5", "+3", "-1,5", "-2e-07", "-5%", "-", "a=b", ""]:
        assert inert(cell) == cell


def test_predicting_text(server):
    run_id = stepped(server, {"id": "first-names"}, layers=[layer("gru", units=4)])
    together = predict(server, run_id, ["", "Zoë", "maximilian"])
    np.testing.assert_allclose(np.sum(together["outputs"], 1), 1, atol=1e-5)
    alphabet = "\nabcdefghijklmnopqrstuvwxyz"
    assert together["labels"] == [alphabet[k] for k in np.argmax(together["outputs"], 1)]
    alone = predict(server, run_id, ["zoe"])["outputs"]
    np.testing.assert_allclose(alone, together["outputs"][1:2], atol=1e-6)
    refused = server.http.post(f"/api/runs/{run_id}/predict", json={"inputs": ["a", "r2"]})
    assert refused.json()["detail"][0]["loc"] == ["inputs", 1]


def test_predicting_tags(server):
    run_id = stepped(server, {"id": "lookahead"}, layers=[layer("rnn", bidirectional=True)])
    together = predict(server, run_id, ["A1", "12B34C"])
    assert [np.shape(steps) for steps in together["outputs"]] == [(2, 5), (6, 5)]
    tags = [*"ABCD", "end"]
    assert together["labels"][1] == [tags[k] for k in np.argmax(together["outputs"][1], 1)]
    alone = predict(server, run_id, ["A1"])["outputs"]
    np.testing.assert_allclose(alone, together["outputs"][:1], atol=1e-6)


def test_predicting_embeddings(server):
    run_id = stepped(server, {"id": "digits"}, loss={"type": "triplet"}, output={"units": 6})
    answer = predict(server, run_id, np.random.default_rng(0).integers(0, 256, (3, 8, 8)).tolist())
    assert answer["labels"] == [None] * 3
    assert np.shape(answer["outputs"]) == (3, 6)
    np.testing.assert_allclose(np.linalg.norm(answer["outputs"], axis=1), 1, atol=1e-5)


def test_the_server_starts_without_the_exporters_libraries():
    code = "import sys, nablab.server.app as app; app.Api(); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "nablab.export.formats" in loaded
    assert not {"onnx", "plotly", "jinja2", "torch"} & set(loaded)
