"""The notebook client, against a real server."""

import json

import numpy as np
import pytest

from nablab.client import Client, NablabError, Run
from nablab.export.formats import FORMATS
from tests.export import tables
from tests.manual import blocks, text
from tests.specs import DIVERGING, ENDLESS, small


@pytest.fixture
def lab(server, monkeypatch):
    monkeypatch.setenv("NABLAB_HOME", str(server.home))
    return Client(server.url)


def test_the_manuals_examples_run(lab, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    code = blocks("python.md", "python")[-1] + blocks("export.md", "python")[0]
    exec(code.replace("Client()", f"Client({lab.url!r})"), names := {})
    assert "[0, 1]" in capsys.readouterr().out.splitlines()
    assert (names["outputs"][:, 0] > 0.5).tolist() == [False, True]


def test_the_manual_names_every_method_and_format():
    methods = [name for name in (*vars(Client), *vars(Run)) if not name.startswith("_")]
    assert [name for name in methods if f"`{name}(" not in text("python.md")] == []
    assert [name for name in FORMATS if f"| `{name}` |" not in text("export.md")] == []


def test_steering_a_run(lab, server):
    run = lab.start(small(ENDLESS))
    next(info for info in run.follow(0.01) if info["step"])
    run.pause()
    run.change({"name": "renamed"})
    assert list(run.follow()) == [server.run(run.id)]
    assert lab.run(run.id).info()["name"] == "renamed"
    run.resume()
    run.stop()
    assert run.wait().info()["status"] == "stopped"
    assert [one.id for one in lab.runs()] == [run.id]
    run.delete()
    assert lab.runs() == []


def test_curves_and_predictions(lab, server):
    run = lab.start(small()).wait()
    assert run.metrics() == server.metrics(run.id)
    assert list(run.figure().data[0].y) == run.metrics()["cost"]
    points = np.array([[0.5, 0.0], [0.25, 1.0]]).T
    assert run.predict(points) == run.predict(points.tolist())


def test_from_a_table_to_its_predictions(lab, tmp_path):
    (tmp_path / "old.csv").write_bytes(tables.as_csv(tables.rows()))
    (tmp_path / "new.csv").write_bytes(b"# new\n" + tables.as_csv(tables.rows(12, seed=1)))
    data = {"id": lab.upload(tmp_path / "old.csv")["id"], "target": tables.TARGET}
    run = lab.start({"name": "../größe", "data": data}).wait()
    with pytest.warns(UserWarning, match="ine 1"):
        saved = run.predict_table(tmp_path / "new.csv", tmp_path)
    assert saved == tmp_path / f"größe_{run.id[:6]}_predictions.csv"
    assert len(tables.read_csv(saved.read_bytes())) == 12


class Frame:
    """Stands for pandas, which the tests don't install."""

    def to_csv(self, index):
        return "x,kind\n" + "".join(f"{x % 7},{'ab'[x % 2]}\n" for x in range(40))

    def to_json(self, orient, date_format, double_precision):
        return json.dumps([{"x": 1}, {"x": None}])


def test_a_data_frame_is_a_table(lab, tmp_path):
    run = lab.start({"data": {"id": lab.upload(Frame())["id"]}}).wait()
    assert run.predict(Frame()) == run.predict([{"x": 1}, {"x": None}])
    saved = run.predict_table(Frame(), tmp_path / "new" / "answers.csv")
    assert len(tables.read_csv(saved.read_bytes())) == 40


def test_a_path_may_be_written_as_the_manual_does_and_a_token_as_a_file_has_it(server):
    lab = Client(server.url, token=server.token + "\n")
    for path in ("presets", "/presets", "/api/presets"):
        assert lab.request("GET", path).json() == server.call("GET", "presets")


def test_trouble_is_explained(lab, free_port):
    with pytest.raises(NablabError, match=r"layers\.0\.unit: .*Did you mean 'units'") as refusal:
        lab.start(small(layers=[{"type": "dense", "unit": 3}]))
    assert refusal.value.status == 422
    with pytest.raises(NablabError, match=r"^In inputs\[0\], expected 2 numbers"):
        lab.start(small()).wait().predict([0, 0])
    with pytest.raises(NablabError, match="doesn't know that token"):
        Client(lab.url, token="…").runs()
    with pytest.warns(UserWarning, match="step"):
        lab.start(DIVERGING).wait()
    with pytest.raises(NablabError, match="Is `nablab` running"):
        Client(f"127.0.0.1:{free_port}").runs()


def test_the_local_token_stays_on_this_machine(server, home):
    with pytest.raises(NablabError, match="link"):
        Client("https://nablab.invalid")  # making a client sends nothing
    assert Client(server.link).runs() == []
    with pytest.raises(NablabError, match="token"):
        Client(server.url).runs()
