import numpy as np
import pytest

from nablab.engine.graph import Pass
from nablab.spec import RunSpec, SpecError
from nablab.training import check
from nablab.training.state import TrainState
from nablab.views.unrolled import gates, timeline
from nablab.views.walk import check_gradients, walk
from tests.export.judging import TOLERANCE, error, needs_torch, questions
from tests.export.nets import layer, random_spec, trained, trainer

NAMES, DIGITS = {"id": "first-names", "train_examples": 80}, {"id": "digits"}
EMBEDDING = layer("embedding", units=8)
GPT = {"data": NAMES, "layers": [EMBEDDING, layer("positions"), layer("transformer", heads=2)]}


def scores(model, tokens, training):
    network = model.network
    run = Pass(len(tokens), model.weights.arrays, training=training)
    run[network.input][:] = tokens.T
    run.forward(network.head.z)
    return run[network.head.z].copy()


def sees_ahead(model):
    """Whether any step's scores move with a later token, in training or in a prediction."""
    rng, outline = np.random.default_rng(0), model.dataset.outline
    tokens = rng.integers(0, outline.vocabulary, (4, *outline.shape))
    for step in range(1, tokens.shape[1]):
        other = tokens.copy()
        other[:, step:] = rng.integers(-1, outline.vocabulary, (4, 1))  # −1 ends the text there
        for training in (False, True):
            these, those = (scores(model, x, training)[:step] for x in (tokens, other))
            if not np.allclose(these, those, rtol=1e-5, atol=1e-6):
                return True
    return False


@pytest.mark.parametrize("seed", range(30))
def test_by_default_no_net_sees_the_token_that_it_predicts(seed):
    assert not sees_ahead(trained(random_spec(seed, "first-names"), steps=1))


@pytest.mark.parametrize("kind", ["attention", "transformer", "conv1d"])
def test_without_the_mask_it_does(kind):
    assert sees_ahead(trained({"data": NAMES, "layers": [EMBEDDING, layer(kind, causal=False)]}))


@pytest.mark.parametrize("kind", ["attention", "transformer", "conv1d"])
def test_padding_affects_nothing(kind):
    layers = [EMBEDDING, layer("positions"), layer(kind, causal=False), layer("gru", units=4)]
    model = trained({"data": NAMES, "layers": layers})
    [alone], [padded, _] = (model.predict(x).outputs for x in (["ann"], ["ann", "annabelle"]))
    np.testing.assert_allclose(alone, padded, atol=1e-6)


def test_a_longer_text_is_read_through_its_last_window():
    model = trained(GPT)
    window, tokens = model.network.window, model.dataset.encode(["anna" * 20 + "bel", "bo"])
    [outputs, short] = model.outputs(tokens)
    for end in (window, window + 1, tokens.shape[1]):
        [expected] = model.outputs(tokens[:1, end - window : end])
        np.testing.assert_allclose(outputs[end - 1], expected[-1], atol=1e-6)
    predicted = model.predict(["anna" * 20 + "bel", "bo"]).outputs
    np.testing.assert_allclose(predicted, [outputs[-1], short[2]], atol=1e-6)


@pytest.mark.parametrize("format", ["onnx", pytest.param("pytorch", marks=needs_torch)])
@pytest.mark.parametrize("data", [NAMES, {"id": "lookahead", "length": 5}])
def test_exports_read_a_longer_text_in_the_same_way(data, format):
    model = trained(GPT | {"data": data})
    texts, gap = questions(model)[0], " " * (model.dataset.recipe["tokenizer"]["unit"] == "word")
    texts = [gap.join(texts), texts[0], gap.join(texts[3:])]
    assert model.dataset.encode(texts).shape[1] > 2 * model.network.window
    assert error(model, format, texts) < TOLERANCE
    assert error(model, format, texts[1:2]) < TOLERANCE


@pytest.mark.parametrize("view", [gates, timeline])
def test_pictures_of_a_longer_text_show_its_last_window(view):
    model, text = trained(GPT | {"layers": [*GPT["layers"], layer("gru", units=4)]}), "annabel" * 9
    assert "".join(view(model, text).steps.tokens) == text[-model.network.window :]


def test_a_recurrent_layer_leaves_its_steps_to_attention_after_it():
    layers = [layer("gru", units=8), layer("attention")]
    summaries = check(RunSpec(data={"id": "recall", "length": 6}, layers=layers)).layers
    assert [summary.shape for summary in summaries[:2]] == [[6, 8], [6, 8]]


@pytest.mark.parametrize("settings", [{}, {"frozen": True, "rotary": True, "init_scale": 0.5}])
def test_a_block_opens_into_layers_with_the_same_weights(settings):
    whole = GPT | {"layers": [*GPT["layers"][:2], layer("transformer", heads=2, **settings)]}
    parts = check(RunSpec.model_validate(whole)).layers[2].opens_into
    assert [[inner.type for inner in part.layers] for part in parts] == [
        ["layer_norm", "attention"],
        ["layer_norm", "dense", "dense"],
    ]
    opened = GPT | {"layers": [*GPT["layers"][:2], *(part.model_dump() for part in parts)]}
    assert np.array_equal(trained(whole).weights.values, trained(opened).weights.values)


@pytest.mark.parametrize(
    ("data", "layers", "words", "fix"),
    [
        (NAMES, [EMBEDDING, layer("transformer", heads=3)], "8 features", {"heads": 2}),
        (NAMES, [EMBEDDING, layer("attention", heads=8, rotary=True)], "pairs", {"heads": 4}),
        (NAMES, [layer("embedding", units=5), layer("attention", rotary=True)], "odd",
         {"rotary": False}),
        (DIGITS, [layer("patches", size=5)], "8×8 image", {"size": 4}),
        (DIGITS, [layer("transformer")], "Put Patches before it", None),
        (DIGITS, [layer("flatten"), layer("conv1d")], "row of 64", None),
        (NAMES, [layer("patches")], "needs an image", None),
    ],
)  # fmt: skip
def test_a_shape_error_names_its_cause_and_a_fix(data, layers, words, fix):
    with pytest.raises(SpecError, match=words) as raised:
        check(RunSpec(data=data, layers=layers))
    assert (raised.value.loc, raised.value.fix) == (("layers", len(layers) - 1), fix)


def as_in_pytorch(of):
    """The state of PyTorch's own block, from ours. `of` gives an array by its name in layer 3."""
    state = {}
    for kind, dense, norm in ("weight", "W", "gamma"), ("bias", "b", "beta"):
        qkv = [of(f"3.1.2.{role}.{dense}") for role in ("query", "key", "value")]
        state |= {
            f"self_attn.in_proj_{kind}": np.concatenate(qkv),
            f"self_attn.out_proj.{kind}": of(f"3.1.2.output.{dense}"),
            f"norm1.{kind}": of(f"3.1.1.{norm}"),
            f"norm2.{kind}": of(f"3.2.1.{norm}"),
            f"linear1.{kind}": of(f"3.2.2.{dense}"),
            f"linear2.{kind}": of(f"3.2.3.{dense}"),
        }
    return state


@needs_torch
@pytest.mark.parametrize("causal", [True, False])
def test_a_block_gives_the_values_and_gradients_of_pytorchs_own(causal):
    import torch

    layers = [EMBEDDING, layer("positions"), layer("transformer", heads=2, causal=causal)]
    model = trained({"data": NAMES, "layers": layers}, steps=20)
    network, tokens = model.network, model.dataset.train.inputs[:12]
    x, y = network.outputs["2"], network.outputs["3"]
    run, dy = Pass(12, model.weights.arrays), np.random.default_rng(0).normal(size=(*y.shape, 12))
    run[network.input][:] = tokens.T
    run.forward(y)
    run.backward(y, dy.astype("f"))

    def tensor(array):
        return torch.tensor(np.moveaxis(array, -1, 0), dtype=torch.float64)

    block = torch.nn.TransformerEncoderLayer(
        8, 2, 32, 0, torch.nn.GELU("tanh"), batch_first=True, norm_first=True, dtype=torch.float64
    )
    state = as_in_pytorch(model.parameters.get)
    block.load_state_dict({name: torch.tensor(array) for name, array in state.items()})
    given, later = tensor(run[x]).requires_grad_(), ~np.tri(tokens.shape[1], dtype=bool)
    expected = block(given, torch.tensor(later & causal), torch.tensor(tokens < 0))
    expected.backward(tensor(dy))
    assert (tokens < 0).any()
    np.testing.assert_allclose(tensor(run[y]), expected.detach(), atol=1e-5)
    np.testing.assert_allclose(tensor(run.gradients[x]), given.grad, atol=1e-4)
    ours = as_in_pytorch({p.name: run.gradients.get(p) for p in network.graph.parameters}.get)
    for name, parameter in block.named_parameters():
        np.testing.assert_allclose(ours[name], parameter.grad, atol=2e-4, err_msg=name)


@pytest.mark.parametrize("dropout", [0, 0.3])
def test_the_walk_goes_through_attention_in_stages_whose_numbers_follow(dropout):
    layers = [layer("embedding", units=4), layer("attention", heads=1, dropout=dropout)]
    data = {"id": "recall", "length": 5, "train_examples": 40}
    state = TrainState.of(
        trainer({"data": data, "layers": [layers[0], layers[1] | {"causal": True}]})
    )
    walked, stages = walk(state), ["The scores", "The mask", "Softmax", "Mix the values"]
    assert [stop.title for stop in walked.stops if stop.node == "H[2]"] == stages + stages[::-1]
    assert {"Wq[2]", "dWk[2]", "Wv[2] new"} <= set(walked.arrays)

    def shown(letter):
        return np.array(walked.arrays[f"{letter}[2]"].values)

    def close(letter, expected):
        np.testing.assert_allclose(shown(letter), expected, atol=1e-5 * abs(expected).max())

    close("S", shown("Q") @ shown("K").T / 2)
    assert np.array_equal(shown("M") == 0, np.tri(5))
    close("P", np.exp(shown("S̄")) / np.exp(shown("S̄")).sum(1, keepdims=True))
    kept = shown("P̃" if dropout else "P")
    close("H", kept @ shown("V"))
    close("dV", kept.T @ shown("dH"))
    close("dQ", shown("dS") @ shown("K") / 2)
    close("dK", shown("dS").T @ shown("Q") / 2)
    assert check_gradients(state).verdict == "agrees"
