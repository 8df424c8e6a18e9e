"""The pictures of a transformer, against the same sums in plain NumPy."""

import numpy as np
import pytest

from nablab.views.attention import attention, position_vectors, token_map
from nablab.views.budget import Budget
from nablab.views.errors import Unsuitable
from nablab.views.sequences import reading
from nablab.views.writing import answers, next_chances, writing
from tests.views.nets import affine, assert_shows, model, softmax

ATTEND = {"type": "attention", "heads": 2, "init_scale": 3}
LAYERS = [{"type": "embedding", "units": 8, "init_scale": 8}, {"type": "positions"}, ATTEND]


@pytest.fixture(scope="module")
def speller():
    return model({"id": "first-names"}, [*LAYERS, {"type": "transformer"}], steps=5)


def weights_of(net, layer, x, causal):
    q, k = (affine(net, f"{layer}.{role}", x).reshape(len(x), 2, 4) for role in ("query", "key"))
    mask = np.triu(np.full((len(x), len(x)), -np.inf), 1) if causal else 0
    return softmax(np.einsum("ihd,jhd->hij", q, k) / 2 + mask)


def cosines(vectors):
    unit = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    return unit @ unit.T


def test_each_head_shows_where_it_looks_in_typed_text(speller):
    seen = attention(speller, "Anna")
    assert seen.tokens == list("\nanna")
    assert [(one.layer, one.head) for one in seen.heads][1:3] == [("3", 2), ("4.1.2", 1)]
    assert seen.weights.count == 6
    lone = model({"id": "first-names"}, LAYERS, steps=5)
    p = lone.parameters
    x = p["1.E"][lone.dataset.encode(["anna"])[0]] + p["2.P"][:5]
    assert_shows(attention(lone, "anna").weights, weights_of(lone, 3, x, True)[..., None])


def test_a_text_past_the_window_shows_what_the_net_reads_of_it(speller):
    window = speller.network.window
    assert attention(speller, "ab" * 40).tokens == list("ab" * 40)[-window:]


def test_patches_are_shown_where_they_lie():
    net = model({"id": "digits"}, [{"type": "patches", "size": 2, "units": 8}, ATTEND], steps=5)
    split = net.dataset.validation
    [[x]] = net.compute([net.network.outputs["1"]], split.inputs, split.rows[3:4])
    weights = weights_of(net, 2, x, False)
    assert_shows(attention(net, 3, query=6).patches.weights, weights[:, 6].reshape(2, 4, 4, 1))
    assert_shows(attention(net, 3).patches.weights, weights.mean(1).reshape(2, 4, 4, 1))
    with pytest.raises(Unsuitable, match="from 0 to 15"):
        attention(net, 3, query=16)


def test_the_map_of_tokens_has_their_principal_plane_and_nearest_neighbours(speller):
    seen, table = token_map(speller), speller.parameters["1.E"].astype(float)
    for token, row in zip(seen.tokens, cosines(table), strict=True):
        nearest = [speller.dataset.tokens[n] for n in (-row).argsort()[1:6]]
        assert [one.token for one in token.neighbours] == nearest
    unit = table / np.linalg.norm(table, axis=1, keepdims=True)
    variances = np.linalg.eigvalsh(np.cov(unit.T, bias=True))
    assert np.var([(one.x, one.y) for one in seen.tokens], axis=0).sum() == pytest.approx(
        variances[-2:].sum(), rel=1e-3
    )
    assert seen.explained == pytest.approx(variances[-2:].sum() / variances.sum())


def test_position_vectors(speller):
    seen, table = position_vectors(speller), speller.parameters["2.P"]
    assert_shows(seen.vectors, table[None, ..., None])
    assert_shows(seen.similarities, cosines(table)[None, ..., None])


def test_the_next_chances_are_those_that_writing_draws_from(speller):
    a = speller.dataset.tokens.index("a")
    seen = next_chances(speller, "m", (a,), temperature=2, top_k=3)
    outputs = np.sort(speller.predict(["ma"]).outputs[0])[::-1]
    assert [one.output for one in seen.candidates] == pytest.approx(outputs[:10], rel=1e-4)
    expected = [*softmax(np.log(outputs[:3]) / 2), *[0] * 7]
    assert [one.chance for one in seen.candidates] == pytest.approx(expected, rel=1e-4)
    texts = [t for seed in range(4) for t in writing(speller, Budget.LIVE, "ma", 2, seed, 3).texts]
    assert {text[:1] or "\n" for text in texts} == {one.token for one in seen.candidates[:3]}


def test_a_typed_prompt_is_answered_and_attended_with_its_answer():
    data = {"id": "reverse", "length": 3}
    net = model(data, LAYERS, steps=300, optimizer={"type": "adam", "learning_rate": 0.02})
    own, *held_out = answers(net, "1 2 3").answers
    assert (own.prompt, own.answer, own.truth) == ("123", "321", None)
    assert [one.truth for one in held_out] == [one.prompt[::-1] for one in held_out]
    assert attention(net, "123").tokens == [*"123", "<answer>", *"321"]
    assert [answer.step for answer in reading(net, Budget.LIVE, 0).answers] == [3, 4, 5, 6]
