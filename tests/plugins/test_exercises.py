import pytest
from typer.testing import CliRunner

import nablab
from nablab.cli import app
from nablab.exercises.catalogue import EXERCISES, check_file, skeleton
from nablab.plugins.files import PluginFiles, parts_in
from tests.export.nets import layer, trainer
from tests.plugins.solutions import solution


@pytest.fixture
def saved(tmp_path):
    def save(text):
        (tmp_path / "work.py").write_text(text, "utf-8")
        return tmp_path / "work.py"

    return save


@pytest.mark.parametrize("name", EXERCISES)
def test_the_skeleton_fails_and_the_solution_passes(name, saved):
    verdict = check_file(saved(skeleton(name)))
    assert not verdict.ok
    assert "isn't written yet.\nwork.py, line" in verdict.message
    path = saved(solution(name))
    assert check_file(path).ok, check_file(path)
    [plugin] = parts_in(path)
    assert plugin.kind == "optimizer" or nablab.gradcheck(plugin.cls).ok


@pytest.mark.parametrize(
    ("name", "right", "wrong", "words"),
    [
        ("sigmoid", "np.exp(-z)", "np.exp(z)", "forward is wrong: a[0, 0] is"),
        ("sigmoid", "1 / (1 + np.exp(-z))", "np.exp(z) / (1 + np.exp(z))", "overflows"),
        ("sigmoid", "return da * a", "return a", "chain rule"),
        ("relu", "(z > 0)", "(z >= 0)", "only where the input is zero"),
        ("relu", "np.maximum(z, 0)", "max(z, 0)", "line 28: return max(z, 0)"),
        ("dense", "dy.T @ x", "dy.T @ x / len(x)", "factor of N"),
        ("dense", "dy.T @ x", "x.T @ dy", "transpose"),
        ("dense", "dy.sum(0)", "dy", "sum is missing"),
        ("dense", "(self.units, inputs)", "(inputs, self.units)", "must stay as it was given"),
        ("softmax_cross_entropy", "z.max(1, keepdims=True)", "0", "overflows"),
        ("softmax_cross_entropy", "log_a).sum(1)", "log_a).sum()", "one loss for each example"),
        ("softmax_cross_entropy", "np.exp(self.log_a) - y", "y - np.exp(self.log_a)", "sign"),
        ("two_term_cross_entropy", " + r - a * r.sum(1, keepdims=True)", "", "wrong classes"),
        ("dropout", ">= self.rate", "< self.rate", "chance of being dropped"),
        ("dropout", " / (1 - self.rate) if", " if", "divided by 1 - rate"),
        ("dropout", " if training else x", "", "passes untouched"),
        ("dropout", "x * (rng.", "x * (np.random.", "from `rng`"),
        ("dropout", "x * (rng.random(x.shape)", "x * (rng.random(x.shape[1:])", "each example"),
        ("batch_norm", "rows.var(0)", "rows.var(0, ddof=1)", "not m - 1"),
        ("batch_norm", " - hat * (dy * hat).mean(0)", "", "depend on every row"),
        ("batch_norm", "np.sqrt(variance + EPSILON) +", "(variance**0.5 + EPSILON) +", "inside"),
        ("momentum", "(1 - self.beta) * dw", "dw", "10 times"),
        ("adam", " / (1 - self.beta2**t)", "", "bias"),
        ("adam", "(np.sqrt(s) + self.epsilon)", "np.sqrt(s + self.epsilon)", "outside the root"),
        ("conv", "] += dy @", "] = dy @", "add up"),
        ("conv", "@ W[u, v] for", "@ W[-1 - u, -1 - v] for", "isn't flipped"),
        ("max_pool", "(winners == index)", "(x[place] == self.windows.max(0))", "tie"),
        ("rnn", "(dy[:, t] + later)", "dy[:, t]", "step after it"),
        ("lstm", "zu, zf, zo, zc = np.split(u @", "zf, zu, zo, zc = np.split(u @", "order"),
        ("lstm", "dc = dc + da", "dc = da", "memory c"),
        ("attention", "K.mT / Q.shape[-1] ** 0.5", "K.mT", "root of d"),
        ("attention", "class MyAttention", "class Mine", "holds no exercise"),
    ],
)
def test_a_typical_mistake_gets_a_useful_message(name, right, wrong, words, saved):
    assert right in solution(name)
    verdict = check_file(saved(solution(name).replace(right, wrong)))
    assert not verdict.ok
    assert words in verdict.message


def test_the_commands(tmp_path, monkeypatch):
    def run(*words):
        return CliRunner().invoke(app, ["exercise", *words])

    monkeypatch.chdir(tmp_path)
    listed = [line.split()[:3] for line in run("list").output.splitlines()]
    assert (listed[0], len(listed)) == (["sigmoid", "week", "2"], len(EXERCISES))
    assert run("start", "nothing").exit_code == 2
    assert run("start", "relu").exit_code == 0
    assert run("check", "relu.py").exit_code == 1
    (tmp_path / "relu.py").write_text(solution("relu"), "utf-8")
    assert run("start", "relu").exit_code == 2
    assert run("check", "relu.py").exit_code == 0
    assert "can't be read" in run("check", "gone.py").output


RELU = layer("activation", activation="my_relu")
NETS = {
    "my_softmax_cross_entropy": [
        layer("my_conv", filters=4),
        layer("my_max_pool", size=3),
        layer("my_batch_norm"),
        RELU,
        layer("my_dropout", rate=0.1),
    ],
    "my_two_term_cross_entropy": [layer("my_dense"), layer("activation", activation="my_sigmoid")],
    "cross_entropy": [layer("my_rnn", units=16), layer("my_lstm", units=16)],
    "auto": [layer("my_attention")],
}


@pytest.mark.needs_data("mnist")
@pytest.mark.parametrize("loss", NETS)
def test_finished_exercises_train_on_mnist(loss, saved):
    PluginFiles([saved("\n".join(map(solution, EXERCISES)))])
    kind, rate = ("my_momentum", 0.3) if "two_term" in loss else ("my_adam", 0.01)
    spec = {
        "data": {"id": "mnist"},
        "layers": NETS[loss],
        "loss": {"type": loss},
        "optimizer": {"type": kind, "learning_rate": rate},
        "training": {"validate_every": 10_000},
    }
    assert trainer(spec, steps=0).advance(150).series["accuracy"][-20:].mean() > 0.8
