import json
import signal
import subprocess
import sys
from importlib.metadata import version

import pytest
from typer.testing import CliRunner

from nablab.cli import app
from tests.servers import NABLAB, PATIENCE, Server, eventually, strict_json
from tests.specs import DIVERGING, ENDLESS, small


@pytest.fixture
def train(tmp_path):
    def run(content, *options):
        path = tmp_path / "spec.json"
        path.write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode())
        return CliRunner().invoke(app, ["train", str(path), *options])

    return run


def test_train_and_token_work_beside_a_server_and_agree_with_it(train, home):
    with Server(home) as server:
        assert CliRunner().invoke(app, ["token"]).stdout == server.token + "\n"
        result = train(small(), "--json")
        served = server.train(small())
    assert result.exit_code == 0
    own = dict.fromkeys(["id", "created", "halted", "seconds"])
    assert strict_json(result.stdout) | own == served | own


def test_the_token_is_made_once_unless_one_is_chosen(home):
    first, second = (CliRunner().invoke(app, ["token"]).stdout for _ in range(2))
    assert first == second
    assert len(first) > 32
    assert CliRunner().invoke(app, ["token"], env={"NABLAB_TOKEN": "mine"}).stdout == "mine\n"


def test_train_goes_flat_out_whatever_the_pace_and_prints_the_name_as_text(train):
    result = train(small(pace=0.01, name="[/bold] try"))
    assert result.stdout.startswith("[/bold] try: finished after 50 steps")
    assert "validation: cost" in result.stdout


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_spec_as_editors_save_it(train, encoding):
    text = json.dumps(small(name="Café ∇"), ensure_ascii=False, indent=2).replace("\n", "\r\n")
    assert strict_json(train(text.encode(encoding), "--json").stdout)["name"] == "Café ∇"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (small(layers=[{"type": "dense", "unit": 3}]), "layers.0.unit: There is no field"),
        ({"data": {"id": "spirall"}}, "data.id: There is no data set"),
        (b'{"data":\n oops}', "line 2, column 2"),
        ('{"name": "Café"}'.encode("cp1252"), "save it as UTF-8"),
        (b"[" * 100_000, "nested too deeply"),
        (b"[]", "should be an object"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_spec_is_explained(train, content, message):
    result = train(content, "--json")
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr


def test_the_version():
    result = CliRunner().invoke(app, ["--version"])
    assert (result.exit_code, result.stdout) == (0, version("nablab") + "\n")


def test_a_missing_file_is_named():
    result = CliRunner().invoke(app, ["train", "nowhere.json"])
    assert result.exit_code == 2
    assert result.stderr.startswith("nowhere.json: No such file")


def test_a_diverged_run_is_printed_and_fails(train):
    result = train(DIVERGING, "--json")
    run = strict_json(result.stdout)
    assert (result.exit_code, run["status"]) == (1, "diverged")
    assert run["message"] in result.stderr


@pytest.mark.skipif(sys.platform == "win32", reason="needs signals")
def test_ctrl_c_prints_the_run_so_far_and_leaves_nothing(tmp_path, monkeypatch):
    spec, scratch = tmp_path / "spec.json", tmp_path / "scratch"
    spec.write_text(json.dumps(small(ENDLESS)))
    scratch.mkdir()
    monkeypatch.setenv("TMPDIR", str(scratch))
    with subprocess.Popen([*NABLAB, "train", spec, "--json"], stdout=subprocess.PIPE) as process:
        try:
            eventually(lambda: any(f.stat().st_size > 1e6 for f in scratch.glob("*/runs.sqlite")))
            process.send_signal(signal.SIGINT)
            run = strict_json(process.communicate(timeout=PATIENCE)[0])
        finally:
            process.kill()
    assert (process.returncode, run["status"]) == (130, "stopped")
    assert run["step"] > 0
    assert list(scratch.iterdir()) == []
