"""A net that is fed one token at a time gives what it gives for the whole text."""

import numpy as np
import pytest

from nablab.tasks.decoding import CachingDecoder, RereadingDecoder, decoder, tempered
from tests.views.nets import model, softmax

EMBED, POSITIONS = {"type": "embedding", "units": 8, "init_scale": 8}, {"type": "positions"}
BLOCK = {"type": "transformer", "heads": 2}
CONV = {"type": "conv1d", "filters": 8, "size": 3, "dilation": 2, "activation": "tanh"}
LSTM, GRU = {"type": "lstm", "units": 8}, {"type": "gru", "units": 8}
NAMES, WINDOW = {"id": "first-names", "length": 9}, 9
CAUSAL = {
    "gpt": [EMBED, POSITIONS, BLOCK, BLOCK | {"scale": False}],
    "rotary": [EMBED, BLOCK | {"rotary": True, "dropout": 0.5}],
    "wavenet": [CONV | {"dilation": 1}, CONV, CONV | {"size": 2, "dilation": 20}],
    "mixed": [
        EMBED,
        POSITIONS | {"kind": "sinusoidal"},
        {"type": "parallel", "branches": [[LSTM, CONV], [{"type": "attention"}, GRU]]},
        {"type": "residual", "layers": [BLOCK]},
    ],
}


def stepped(read, tokens):
    return np.stack([read(column) for column in tokens.T], axis=1)


def texts(steps):
    return np.random.default_rng(0).integers(0, 27, (3, steps), np.int32)


@pytest.mark.parametrize("name", CAUSAL)
def test_the_cache_gives_what_reading_the_whole_text_gives(name):
    net, tokens = model(NAMES, CAUSAL[name], steps=3), texts(WINDOW)
    read = decoder(net, len(tokens), WINDOW)
    assert isinstance(read, CachingDecoder)
    np.testing.assert_allclose(stepped(read, tokens), net.outputs(tokens), atol=1e-5)


def test_a_net_without_a_window_remembers_past_the_length_that_it_was_trained_on():
    net, tokens = model(NAMES, [EMBED, LSTM, CONV], steps=3), texts(30)
    np.testing.assert_allclose(stepped(decoder(net, 3, 30), tokens), net.outputs(tokens), atol=1e-5)


def test_a_full_window_drops_its_older_half():
    net, tokens = model(NAMES, CAUSAL["mixed"], steps=3), texts(19)
    outputs = stepped(decoder(net, 3, 19), tokens)
    for first, start, end in ((0, 0, 9), (5, 9, 14), (10, 14, 19)):
        expected = net.outputs(tokens[:, first:end].copy())[:, start - first :]
        np.testing.assert_allclose(outputs[:, start:end], expected, atol=1e-5)


@pytest.mark.parametrize("peeking", [BLOCK, CONV])
def test_a_net_that_sees_ahead_reads_the_text_so_far_again(peeking):
    net = model(NAMES, [EMBED, peeking | {"causal": False}, BLOCK], steps=3)
    read, tokens = decoder(net, 3, 12), texts(12)
    assert isinstance(read, RereadingDecoder)
    expected = [net.outputs(tokens[:, :end][:, -WINDOW:].copy())[:, -1] for end in range(1, 13)]
    np.testing.assert_allclose(stepped(read, tokens), np.stack(expected, axis=1), atol=1e-5)


def test_temperature_and_top_k():
    z = np.array([0.5, 2, -1, 1])
    assert tempered(softmax(z), 0.5) == pytest.approx(softmax(2 * z))
    second, fourth = softmax(np.array([2, 1]) / 2)
    assert tempered(softmax(z), 2, top_k=2) == pytest.approx([0, second, 0, fourth])
    assert tempered(softmax(z), 0).tolist() == [0, 1, 0, 0]
    assert tempered(np.array([np.nan, np.inf, 0]), 1).sum() == pytest.approx(1)
