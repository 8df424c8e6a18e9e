import gc
import os
import signal
import subprocess
import sys
import tempfile

import numpy as np
import onnxruntime
import pandas as pd
import pytest

import nablab
from nablab.library import progress
from tests.manual import blocks

RNG = np.random.default_rng(0)
X = RNG.normal(size=(300, 3))
SIGN = X[:, 0] > 0
QUICK = {"epochs": 20, "learning_rate": 0.05}


def test_the_manuals_example_leaves_only_its_own_files(home, tmp_path, monkeypatch, capsys):
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    monkeypatch.chdir(tmp_path)
    exec(blocks("python.md", "python")[0], names := {})
    printed = capsys.readouterr()
    assert "['same' 'opposite']" in printed.out
    assert "1 Dense, relu" in printed.out
    assert printed.err == ""
    names.clear()
    gc.collect()
    assert sorted(p.name for p in tmp_path.rglob("*")) == ["net.onnx", "net.safetensors", "scratch"]


def test_importing_nablab_imports_nothing_heavy():
    code = "import sys, nablab; print({'numpy', 'numba', 'pydantic'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@pytest.mark.parametrize("as_frame", [False, True])
@pytest.mark.parametrize(
    "pair", [(False, True), (3, 700), (-1.0, 1.0), ("007", "012"), ("NA", "EU")]
)
def test_labels_come_back_as_they_were_given(pair, as_frame):
    inputs, y = pd.DataFrame(X) if as_frame else X, np.array(pair)[SIGN * 1]
    model = nablab.fit(inputs, y, **QUICK)
    predicted = model.predict(inputs)
    assert predicted.dtype == y.dtype
    assert (predicted == y).mean() == model.evaluate(inputs, y)["accuracy"] > 0.95
    assert (np.array(model.classes)[model.predict_proba(inputs).argmax(1)] == predicted).all()


def test_amounts_come_back_in_their_units_however_far_from_zero_the_inputs_are():
    inputs, y = X + 1e9, 5000 + 300 * X[:, 1]
    model = nablab.fit(inputs, y, **QUICK)
    errors = model.predict(inputs) - y
    scores = model.evaluate(inputs, y)
    assert scores["rmse"] == pytest.approx(np.sqrt(np.mean(errors**2)), abs=1e-3)
    assert scores["rmse"] < 10
    assert scores["baseline_rmse"] == pytest.approx(y.std(), rel=0.02)


@pytest.mark.parametrize(
    ("y", "task", "classes"),
    [
        (np.arange(300) % 26, None, 26),
        (RNG.integers(10_000, 90_000, 300), None, 0),
        (np.arange(300), None, 0),
        (np.arange(300) % 5, "regression", 0),
        (np.arange(300) % 4 / 2, "classification", 4),
    ],
)
def test_what_whole_numbers_are_taken_for(y, task, classes):
    assert len(nablab.fit(X, y, task=task, epochs=1).classes) == classes


def test_float_images_are_not_rounded_to_bytes(tmp_path):
    y = np.arange(200) % 2
    images = RNG.normal(size=(200, 6, 6, 2)) * 1e-5 + y[:, None, None, None] * 1e-4
    images[:, 0, 0] = 1 + RNG.normal(size=(200, 1)) * 1e-5  # in bytes, all else would be 0
    model = nablab.fit(images, y, layers=[{"type": "conv"}], epochs=1)
    outputs = model.predict_proba(images)[:, 1]
    assert len(np.unique(outputs)) > 20
    session = onnxruntime.InferenceSession(model.export("onnx", tmp_path / "net.onnx"))
    [exported] = session.run(None, {"inputs": images.astype(np.float32)})
    assert exported[:, 0] == pytest.approx(outputs, abs=1e-5)
    raw = np.load(model.export("examples", tmp_path / "examples.npz"))["X_train"]
    assert np.abs(images - raw[0]).max(axis=(1, 2, 3)).min() < 1e-6


@pytest.mark.parametrize(
    ("inputs", "keywords", "shape"),
    [
        (np.ones((5, 2)), {}, "sequence"),
        (np.ones((4, 4)), {}, "image"),
        (np.ones((4, 4)), {"layers": ["gru"]}, "sequence"),
        (np.ones((4, 4)), {"kind": "sequence"}, "sequence"),
        (np.ones(4), {"layers": ["gru"]}, "sequence"),
    ],
)
def test_what_an_arrays_axes_are_taken_for(inputs, keywords, shape):
    examples = inputs * RNG.normal(size=(40, *inputs.shape))
    model = nablab.fit(examples, np.arange(40) / 3, epochs=1, **keywords)
    assert model._net.dataset.outline.kind == shape
    assert model.predict(examples).shape == (40,)


def test_copies_of_an_example_stay_on_one_side():
    noise, labels = RNG.normal(size=(100, 30)), RNG.integers(2, size=100)
    settings = {"layers": [64], "epochs": 15, "learning_rate": 0.01}
    examples = np.tile(noise, (6, 1)), np.tile(labels, 6)
    assert nablab.fit(*examples, **settings).evaluate()["accuracy"] < 0.8
    assert nablab.fit(*examples, data={"split": "random"}, **settings).evaluate()["accuracy"] > 0.95


def test_near_copies_stay_on_one_side_among_many_images():
    random, originals = np.random.default_rng(0), np.tile(np.arange(200), 60)
    images = random.random((200, 6, 6))[originals] + random.normal(0, 0.01, (12_000, 6, 6))
    examples = images, random.integers(2, size=200)[originals]
    settings = {"layers": [64], "epochs": 5, "learning_rate": 0.01, "kind": "image"}
    assert nablab.fit(*examples, **settings).evaluate()["accuracy"] < 0.8
    assert nablab.fit(*examples, data={"split": "random"}, **settings).evaluate()["accuracy"] > 0.95


def test_a_frame_with_categories_gaps_and_its_own_target():
    frame = pd.DataFrame({"size": X[:, 0], "town": np.where(X[:, 1] > 0, "Oslo", "Rome")})
    frame["price"] = 100 + 10 * frame["size"] + 50 * (frame["town"] == "Oslo")
    frame.loc[3, "size"] = np.nan
    with pytest.warns(UserWarning, match="missing in “size”"):
        model = nablab.fit(frame, "price", **QUICK)
    new = pd.DataFrame({"town": ["Oslo", "Rome"], "size": [1.0, None]})
    assert model.predict(new) == pytest.approx([160, 100], abs=3)
    assert model.evaluate(frame) == model.evaluate(frame, frame["price"])
    with pytest.warns(UserWarning, match="wasn't trained on “Bern”"):
        model.predict([{"town": "Bern", "size": 1}])
    with pytest.raises(ValueError, match="could just copy the answer"):
        nablab.fit(frame, frame["price"])


def test_texts():
    texts = [f"a {word} film, number {n}" for n in range(60) for word in ("fine", "dull")]
    model = nablab.fit(texts, ["good", "bad"] * 60, layers=["embedding"], **QUICK)
    assert model.predict(["so dull", "fine"]).tolist() == ["bad", "good"]


def test_one_shot_on_arrays_gives_embeddings():
    y = np.arange(120) % 12
    faces = (RNG.random((12, 8, 8))[y] * 200 + RNG.random((120, 8, 8)) * 50).astype(np.uint8)
    model = nablab.fit(faces, y, loss="triplet", epochs=2)
    assert model.predict(faces).ndim == 2
    assert model.evaluate()["accuracy"] > 0.9


def with_value(value):
    spoilt = X.copy()
    spoilt[7, 2] = value
    return spoilt


@pytest.mark.parametrize(
    ("arguments", "keywords", "cause"),
    [
        ((with_value(np.nan), SIGN), {}, r"X\[7, 2\] is NaN"),
        ((with_value(np.inf), SIGN), {}, r"X\[7, 2\] is infinite"),
        ((X, with_value(np.nan)[:, 2]), {}, r"y\[7\] is NaN"),
        ((pd.DataFrame(X), ["a", None] * 150), {}, r"y\[1\] is missing"),
        ((X, ["a", np.nan] * 150), {}, r"y\[1\] is missing"),
        ((X, SIGN[1:]), {}, "X has 300 examples, and y has 299"),
        ((X, np.eye(2)[SIGN * 1]), {}, "one-hot"),
        ((X[:, 0], SIGN), {}, r"reshape\(-1, 1\)"),
        (([[1, 2], [3]], [0, 1]), {}, "differ in shape"),
        (([[1, "a"], [2, "b"]], [0, 1]), {}, r"X\[0, 1\] is 'a'.*pass a DataFrame"),
        ((np.ones((4, 3, 8, 8)), [0, 1, 0, 1]), {}, "channels first"),
        ((X[:0], []), {}, "no examples"),
        ((X, ["a"] * 300), {}, "only one class"),
        ((X, np.ones(300)), {}, "always 1"),
        ((X,), {}, "y is missing"),
        (("mnsit",), {}, "Did you mean mnist"),
        ((X, SIGN), {"epoch": 3}, "no field 'epoch'.*epochs"),
        ((X, SIGN), {"layers": [0]}, "layers.0.units"),
        ((X, SIGN), {"layers": ["conv"]}, "layers.0"),
        ((X, SIGN), {"epochs": 1, "training": {"epochs": 2}}, "given twice"),
    ],
)
def test_bad_input_names_its_cause(arguments, keywords, cause):
    with pytest.raises(ValueError, match=cause):
        nablab.fit(*arguments, **keywords)


def test_bad_input_to_a_model_names_its_cause():
    model, digits = nablab.fit(X, SIGN, epochs=1), nablab.fit("digits", epochs=1)
    for call, cause in [
        (lambda: model.predict(X[:, :2]), r"\(300, 2\), but this net takes \(N, 3\)"),
        (lambda: model.predict(X[0]), "For one example"),
        (lambda: model.predict(with_value(np.nan)), "NaN"),
        (lambda: model.evaluate(X, SIGN[1:]), "differ in length"),
        (lambda: model.evaluate(X, ["cat"] * 300), "'cat', which isn't among"),
        (lambda: model.evaluate(X), "y is missing"),
        (lambda: model.fit(), "how many more epochs"),
        (lambda: model.fit(epochs=1, layers=[3]), "can't change"),
        (lambda: model.fit(X + 1, SIGN, epochs=1), "aren't the examples"),
        (lambda: model.plot("predictions"), "number"),
        (lambda: digits.predict(RNG.random((2, 8, 8))), "0 to 255"),
    ]:
        with pytest.raises(ValueError, match=cause):
            call()


def test_an_interrupt_keeps_the_model_and_training_on_gives_the_same_bits(monkeypatch):
    whole = nablab.fit(X, SIGN, layers=[8, "dropout"], epochs=30)
    with monkeypatch.context() as patch:
        patch.setattr(progress.Display, "update", lambda *_: os.kill(os.getpid(), signal.SIGINT))
        with pytest.warns(UserWarning, match="Interrupted after 1 steps"):
            model = nablab.fit(X, SIGN, layers=[8, "dropout"], epochs=20)
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    assert model.predict(X).shape == (300,)
    model.fit().fit(epochs=10, threads=1)
    assert model.history["cost"].tolist() == whole.history["cost"].tolist()
    assert model.weights["1.W"].tolist() == whole.weights["1.W"].tolist()


def test_more_epochs_overrule_early_stopping():
    model = nablab.fit(X, RNG.random(300), epochs=500, training={"early_stopping": 2})
    stopped = model.history["step"][-1]
    assert model.fit(epochs=1).history["step"][-1] > stopped


def test_divergence_is_a_warning():
    with pytest.warns(UserWarning, match="diverged"):
        model = nablab.fit(X, X[:, 0], layers=[8], optimizer="sgd", learning_rate=1e6)
    assert np.isfinite(model.weights["1.W"]).all()


def test_a_bar_is_drawn_when_asked_for(capsys):
    nablab.fit(X, SIGN, epochs=1, progress=True)
    assert "Step 7 of 7" in capsys.readouterr().err


def test_pictures_show_the_users_units_and_keep_labels_as_text():
    model = nablab.fit(X[:, :2] + 1000, np.where(SIGN, "<b>", "b"), **QUICK)
    surface = model.plot("boundary").data[0]
    assert surface.x[np.flatnonzero(np.diff(surface.z[60]))[0]] == pytest.approx(1000, abs=0.3)
    assert model.plot("confusion").data[0].x == ("&lt;b&gt;", "b")
    assert model.plot().data[0].y.tolist() == model.history["cost"].tolist()
