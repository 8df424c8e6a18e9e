"""Parts from a file, through the real command and a real server."""

import json
import subprocess

import pytest

from nablab.plugins import watchdog
from nablab.plugins.errors import PluginError
from nablab.plugins.files import PluginFiles
from tests.clusters import Cluster
from tests.export.nets import layer, trainer
from tests.plugins.conftest import EVERY_KIND, EXAMPLE
from tests.servers import NABLAB, PATIENCE, Server, eventually

FAULTY = """
import threading, time

@nablab.layer
class Faulty:
    way: str = "raises"

    def forward(self, x):
        return x

    def backward(self, dy, x):
        if len(x) < 32:  # the last batch of an epoch
            threading.Thread(target=time.sleep, args=[1000], daemon=False).start()
            while self.way == "spins": pass
            if self.way == "sleeps": time.sleep(1000)
            return dy[1000]
        return dy
"""


def faulty(way):
    return {"data": {"id": "circle"}, "layers": [layer("dense"), layer("faulty", way=way)]}


@pytest.fixture
def file(tmp_path):
    path = tmp_path / "mine.py"
    path.write_text(EXAMPLE + FAULTY, "utf-8")
    return path


def save(server, file, text):
    before = server.call("GET", "status")["plugins"]
    file.write_text(text, "utf-8")
    return eventually(lambda: server.call("GET", "status")["plugins"], lambda now: now != before)


def refusal(server, method, path, body=None):
    response = server.http.request(method, f"/api/{path}", json=body)
    assert response.status_code == 409, response.text
    return response.json()["detail"]


def test_a_run_needs_the_code_that_it_was_trained_with(home, file):
    with Server(home, "--plugins", file) as server:
        run_id = server.start(EVERY_KIND)
        path = f"runs/{run_id}"
        assert server.wait(run_id)["status"] == "finished"
        curves, rewound = server.metrics(run_id), server.call("GET", f"{path}/walk", step=7)
        assert "findings" in server.call("GET", f"{path}/findings")
        sweep = {"spec": EVERY_KIND, "vary": {"layers.1.start": [0.5, 2]}, "seeds": 1}
        sweep = f"sweeps/{server.call('POST', 'sweeps', sweep)['id']}"
        eventually(lambda: server.call("GET", sweep)["status"] == "finished")

        def is_refused(word):
            assert word in server.run(run_id)["message"]
            assert word in server.call("GET", "runs")["runs"][-1]["message"]
            assert server.metrics(run_id) == curves
            assert word in refusal(server, "GET", f"{path}/walk?step=7")
            assert word in refusal(server, "POST", f"{path}/fork", {"step": 7})
            assert word in refusal(server, "POST", f"{path}/predict", {"inputs": [[0, 0]]})
            assert word in refusal(server, "PATCH", path, {"training": {"epochs": 9}})
            assert server.call("PATCH", path, {"name": word})["name"] == word
            assert server.call("GET", sweep)["status"] == "finished"
            assert server.call("GET", "sweeps")["sweeps"]
            formats = server.call("GET", f"{path}/export")["formats"]
            assert [one["format"] for one in formats if not one["obstacle"]] == ["csv"]
            assert server.http.get(f"/api/{path}/export/csv").is_success

        assert "mine.py, line 1: def (" in save(server, file, "def (")["error"]
        assert not save(server, file, f"# A comment, and no other class.\n{EXAMPLE}")["error"]
        assert server.run(run_id)["message"] is None
        save(server, file, EXAMPLE.replace("start", "first"))
        assert "first" in server.http.get("/openapi.json").text.partition('"OwnLayerGain":')[2]
        is_refused("changed")

    file.write_text("", "utf-8")
    with Server(home, "--plugins", file) as server:
        is_refused("missing")
        assert server.http.post("/api/runs", json=server.run(run_id)["spec"]).status_code == 422
        save(server, file, EXAMPLE)
        assert server.call("GET", f"{path}/walk", step=7) == rewound
        fork = server.call("POST", f"{path}/fork", {"step": 7})["id"]
        server.wait(fork)
        assert server.metrics(fork)["cost"] == curves["cost"]
        server.call("PATCH", path, {"training": {"epochs": 6}, "optimizer": {"learning_rate": 0.1}})
        assert server.wait(run_id)["step"] > len(curves["cost"])


def test_faults_and_hangs_stay_with_their_run(home, file):
    with Server(home, "--plugins", file) as server:
        failed = server.wait(server.start(faulty("raises")))
        assert failed["status"] == "failed"
        assert "Faulty.backward raised IndexError" in failed["message"]
        line = file.read_text("utf-8").split("\n").index("            return dy[1000]") + 1
        assert f"mine.py, line {line}: return dy[1000]" in failed["message"]

        def hung(way):
            run_id = server.start(faulty(way))
            server.wait(run_id, lambda run: run["step"])
            return run_id

        for way in ("spins", "sleeps"):
            paused = server.call("POST", f"runs/{hung(way)}/pause")
            assert paused["status"] == "paused"
            assert f'self.way == "{way}"' in paused["message"]
        save(server, file, EXAMPLE.replace('"x": dy * g', '"x": -dy * g') + FAULTY)
        run = server.wait(server.start(EVERY_KIND | {"training": {"epochs": 20}}))
        assert run["status"] == "finished"
        [finding] = server.call("GET", f"runs/{run['id']}/findings")["findings"]
        assert finding["code"] == "wrong_gradient"
        assert "Gain.backward is wrong: dx" in finding["message"]
        hung("spins")
        assert server.interrupt() == 0


def test_a_call_that_never_returns_is_ended(file, monkeypatch):
    file.write_text(EXAMPLE + FAULTY.replace("daemon=False", "daemon=True"), "utf-8")
    PluginFiles([file])
    monkeypatch.setattr(watchdog, "LONGEST_CALL", 0.5)
    with pytest.raises(PluginError, match=r"(?s)Faulty.backward took over 0.5 s.*while self.way"):
        trainer(faulty("spins"), steps=100)


def test_the_fingerprint_follows_helpers_and_constants_but_not_comments(tmp_path):
    code = "import nablab\nK = {2}\n@nablab.activation\nclass A:\n"
    code += " forward = backward = lambda *a: f()\n"
    code += "def f(): return [k for k in K]\ndef g(): return 1\n"

    def fingerprint(text):
        (tmp_path / "a.py").write_bytes(text.encode())
        return PluginFiles([tmp_path / "a.py"]).parts

    same = [f"\ufeff# Hello\n{code}", code.replace("\n", "\r\n"), code.replace("return 1", "pass")]
    assert all(fingerprint(text) == fingerprint(code) for text in same)
    other = [code.replace("{2}", "{3}"), code.replace("[k ", "[-k ")]
    assert all(fingerprint(text) != fingerprint(code) for text in other)


def test_train_takes_plugins_and_ends_though_they_leave_threads_behind(file):
    spec = file.with_name("spec.json")
    spec.write_text(json.dumps(faulty("raises")))
    command = [*NABLAB, "train", spec, "--plugins", file]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=PATIENCE)
    assert done.returncode == 1
    assert "return dy[1000]" in done.stderr


def test_a_worker_trains_with_its_own_copy_of_the_code_or_refuses(home, file, tmp_path):
    copy = tmp_path / "copy.py"
    copy.write_text(EXAMPLE.replace("** 2", "** 3") + FAULTY, "utf-8")
    with Cluster(tmp_path) as cluster:
        worker = cluster.add_worker("--plugins", str(copy))
        with Server(home, "--plugins", file, env=cluster.env) as server:
            assert "other code" in server.wait(server.start(EVERY_KIND))["message"]
            assert "return dy[1000]" in server.wait(server.start(faulty("raises")))["message"]
            copy.write_text(EXAMPLE, "utf-8")
            eventually(lambda: "Loaded the plug-ins again" in worker.output)
            assert server.wait(server.start(EVERY_KIND))["status"] == "finished"
