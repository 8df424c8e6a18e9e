"""The views of recurrent nets, against an LSTM in plain NumPy."""

from importlib.resources import files

import numpy as np
import pytest

from nablab.data.uploads.intake import take_in
from nablab.views.budget import Budget
from nablab.views.drawing import as_digit
from nablab.views.errors import Unsuitable
from nablab.views.preview import preview
from nablab.views.sequences import forecast, reading
from nablab.views.unrolled import gates, gradients, timeline
from nablab.views.writing import writing
from tests.views.nets import affine, assert_shows, levels, model, softmax

LSTM = {"type": "lstm", "units": 5}
BOTH_WAYS = LSTM | {"bidirectional": True}
RECALL = {"id": "recall", "length": 6, "examples": 100}


def unroll(net, name, xs, nudge=0):
    """Each part as (steps, units). `nudge` is added to the states."""
    a, c, steps = np.zeros(5), np.zeros(5), []
    for x, extra in zip(xs, np.broadcast_to(nudge, (len(xs), 5)), strict=True):
        z = affine(net, name, np.concatenate([a, x])[None]).reshape(4, 5)
        (update, forget, output), candidate = 1 / (1 + np.exp(-z[:3])), np.tanh(z[3])
        c = update * candidate + forget * c
        a = output * np.tanh(c) + extra
        steps.append([update, forget, output, candidate, a, c])
    names = "update", "forget", "output", "candidate", "state", "memory"
    return dict(zip(names, np.swapaxes(steps, 0, 1), strict=True))


def one_hot(net, tokens):
    return np.eye(len(net.dataset.tokens))[tokens]


def outputs(net, tokens, nudge=0):
    """At each step, of a net with one forward layer."""
    return softmax(affine(net, "2", unroll(net, "1", one_hot(net, tokens), nudge)["state"]))


def both_ways(net, tokens, nudges=(0, 0)):
    xs = one_hot(net, tokens)
    forward = unroll(net, "1", xs, nudges[0])["state"]
    backward = unroll(net, "1.backward", xs[::-1], nudges[1])["state"][::-1]
    return softmax(affine(net, "2", np.hstack([forward, backward])))


def examples(net, count):
    split = net.dataset.validation
    return [(split.inputs[n][split.inputs[n] >= 0], split.targets[n]) for n in split.rows[:count]]


def slopes(cost, steps):
    """The gradient's length at each state, by central differences, from the last step back."""
    nudges = 1e-5 * np.eye(steps * 5).reshape(-1, steps, 5)
    gradient = [(cost(nudge) - cost(-nudge)) / 2e-5 for nudge in nudges]
    return np.linalg.norm(np.reshape(gradient, (steps, 5)), axis=1)[::-1]


@pytest.fixture(scope="module")
def speller():
    return model({"id": "first-names"}, [LSTM], steps=150, optimizer={"learning_rate": 0.03})


@pytest.fixture(scope="module")
def tagger():
    return model({"id": "lookahead", "length": 6, "examples": 40}, [BOTH_WAYS])


def test_at_temperature_zero_it_writes_the_likeliest_letters(speller):
    tokens = speller.dataset.encode(["Ma"])[0].tolist()
    while len(tokens) < 3 + 24 and (likeliest := outputs(speller, tokens)[-1].argmax()):
        tokens.append(likeliest)
    written = writing(speller, Budget.LIVE, "Má", 0, seed=0)
    assert len(tokens) > 4
    assert written.prompt == "ma"
    assert set(written.texts) == {"".join(speller.dataset.tokens[t] for t in tokens[3:])}


@pytest.mark.parametrize("cell", [{"type": "rnn"}, {"type": "gru"}, {"type": "lstm"}])
def test_stepping_a_stack_of_cells_agrees_with_reading_the_whole_text(cell):
    layers = [{"type": "embedding", "units": 4}, *[cell | {"units": 6, "init_scale": 3}] * 2]
    net = model({"id": "first-names"}, layers, steps=1)
    text = writing(net, Budget.LIVE, "ann", 0, seed=0).texts[0]
    assert len(text) > 2
    assert net.predict(["ann" + text[:n] for n in range(len(text))]).labels == list(text)


def test_letters_are_drawn_as_often_as_the_temperature_says(speller):
    drawn = [
        speller.dataset.tokens.index(text[:1] or "\n")
        for seed in range(60)
        for text in writing(speller, Budget.LIVE, "m", 0.5, seed).texts
    ]
    expected = softmax(np.log(outputs(speller, speller.dataset.encode(["m"])[0])[-1]) / 0.5)
    assert np.bincount(drawn, minlength=27) / len(drawn) == pytest.approx(expected, abs=0.04)


def test_text_that_cannot_be_read_is_refused_with_the_cause(speller):
    with pytest.raises(Unsuitable, match="read that: '7' is not among"):
        writing(speller, Budget.LIVE, "7", 1, 0)


def test_the_verdict_at_each_step_is_that_on_the_text_so_far():
    net = model(RECALL, [LSTM])
    expected = outputs(net, net.dataset.encode(["C12345"])[0])
    seen = reading(net, Budget.LIVE, "c12345")
    assert seen.steps.tokens == list("C12345")
    assert [answer.predicted for answer in seen.answers] == expected.argmax(1).tolist()
    assert [answer.confidence for answer in seen.answers] == pytest.approx(expected.max(1), 1e-4)
    assert seen.outputs == pytest.approx(expected[-1], 1e-4)


def test_each_step_of_an_example_has_its_tag_and_its_truth(tagger):
    for n, (tokens, tags) in enumerate(examples(tagger, 4)):
        answers, expected = reading(tagger, Budget.LIVE, n).answers, both_ways(tagger, tokens)
        assert [answer.truth for answer in answers] == tags[: len(tokens)].tolist()
        assert [answer.confidence for answer in answers] == pytest.approx(expected.max(1), 1e-4)


def test_the_adding_task_is_shown_in_its_own_units():
    net = model({"id": "adding", "length": 6, "examples": 100}, [LSTM])
    seen = reading(net, Budget.LIVE, 3)
    assert sorted(seen.steps.values[1]) == [0, 0, 0, 0, 1, 1]
    assert seen.truth == pytest.approx(np.dot(*seen.steps.values), abs=1e-3)
    raw = np.transpose(seen.steps.values).tolist()
    assert seen.outputs == pytest.approx(net.predict([raw]).labels, abs=1e-3)
    for example in preview(net.dataset, net.spec).sequences:
        assert example.target == pytest.approx(np.dot(*example.values), abs=1e-3)


def test_heat_maps_of_both_directions_run_from_left_to_right(tagger):
    text = "1A22B3C4D"  # longer than it was trained on
    xs = one_hot(tagger, tagger.dataset.encode([text])[0])
    forward, backward = gates(tagger, text).cells
    assert (forward.backward, backward.backward, backward.layer) == (False, True, "1")
    for cell, name, way in ((forward, "1", 1), (backward, "1.backward", -1)):
        expected = unroll(tagger, name, xs[::way])
        assert list(cell.maps) == list(expected)
        for part, values in expected.items():
            assert_shows(cell.maps[part], values[::way].T[None, :, :, None])
    tags = both_ways(tagger, xs.argmax(1))
    assert_shows(timeline(tagger, text).layers[-1].pictures, tags.T[None, :, :, None])


def test_an_image_is_read_row_by_row():
    net = model({"id": "digits"}, [LSTM])
    image = net.dataset.validation.inputs[net.dataset.validation.rows[2], :, :, 0]
    seen = gates(net, 2)
    expected = unroll(net, "1", (image - net.dataset.offset) * net.dataset.scale)
    assert_shows(seen.cells[0].maps["memory"], expected["memory"].T[None, :, :, None])
    assert (levels(seen.image)[0, :, :, 0] == image.T).all()


def test_the_gradient_through_time_matches_finite_differences():
    net = model(RECALL, [LSTM])
    expected = [
        slopes(lambda nudge, x=x, y=y: -np.log(outputs(net, x, nudge)[-1, y]), 6)
        for x, y in examples(net, 16)
    ]
    assert gradients(net).cells[0].sizes == pytest.approx(np.mean(expected, axis=0), 1e-3)


@pytest.mark.parametrize("way", [0, 1])
def test_with_a_cost_at_each_step_only_the_last_that_a_cell_reads_is_followed(tagger, way):
    def cost(x, y, nudge):
        step = 0 if way else len(x) - 1
        return -np.log(both_ways(tagger, x, (0, nudge) if way else (nudge, 0))[step, y[step]])

    each = [slopes(lambda d, x=x, y=y: cost(x, y, d), len(x)) for x, y in examples(tagger, 16)]
    reach = int(np.median([len(one) for one in each]))
    assert reach < 6
    expected = np.mean([one[:reach] for one in each if len(one) >= reach], axis=0)
    assert gradients(tagger).cells[way].sizes == pytest.approx(expected, 1e-3)


def test_the_forecast_follows_the_end_of_the_series():
    net = model({"id": "sunspots", "length": 8}, [LSTM])
    [path] = files("nablab.data").joinpath("packaged").rglob("sunspots*.csv")
    series, seen = np.loadtxt(path, delimiter=",", skiprows=1)[:, 1], forecast(net, Budget.FULL)
    assert seen.truth == pytest.approx(series[-seen.total :], abs=1e-3)
    assert seen.repeated == pytest.approx(series[-seen.total - 1 : -1], abs=1e-3)
    assert seen.predicted[-1:] == pytest.approx(net.predict([series[-9:-1]]).labels, 1e-4)


def test_a_series_of_large_numbers_is_shown_in_its_own_units(tmp_path, monkeypatch):
    monkeypatch.setenv("NABLAB_HOME", str(tmp_path))
    sales = np.random.default_rng(0).normal(5e8, 1e8, 60).round()
    data = take_in("\n".join(["sales", *map(str, sales)]).encode(), "sales.csv")
    shown = forecast(model({"id": data}, [LSTM], steps=1), Budget.FULL)
    np.testing.assert_allclose(shown.repeated, sales[-shown.examples - 1 : -1], rtol=1e-6)


def test_the_gates_are_of_the_picture_that_was_given():
    net = model({"id": "digits"}, [{"type": "lstm", "units": 4}])
    drawing = (((0, 0), (0, 9)),)
    pixels = as_digit(drawing, net.dataset.outline)
    seen = gates(net, drawing)
    assert (levels(seen.image)[0] == pixels.swapaxes(0, 1)).all()
    assert seen == gates(net, pixels.tolist()) != gates(net, 0)
