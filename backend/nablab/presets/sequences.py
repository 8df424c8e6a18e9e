"""Recurrent presets."""

from nablab.presets.images import NORM
from nablab.presets.preset import Json, adam, batches, dropout, preset


def embedding(units: int) -> Json:
    return {"type": "embedding", "units": units}


def cell(kind: str, units: int, **settings: object) -> Json:
    return {"type": kind, "units": units, **settings}


def clipped(learning_rate: float) -> Json:
    return adam(learning_rate) | {"clip_norm": 1}


PRESETS = [
    preset(
        "first-names",
        "Invent first names",
        "A GRU learns to spell new names, letter by letter.",
        0.36,
        data={"id": "first-names"},
        layers=[embedding(16), cell("gru", 64), dropout(0.1)],
        optimizer=clipped(0.01),
        training=batches(32, 12, pace=150),
    ),
    preset(
        "names",
        "Invent names",
        "An LSTM reads 32,000 names, and gets the cost per character under 2.",
        0.36,
        data={"id": "names"},
        layers=[embedding(32), cell("lstm", 128), dropout(0.1)],
        optimizer=clipped(0.01),
        training=batches(64, 10),
    ),
    preset(
        "shakespeare",
        "Write like Shakespeare",
        "An LSTM learns spelling, verse and who speaks next, one character at a time.",
        0.48,
        data={"id": "shakespeare"},
        layers=[embedding(32), cell("lstm", 192)],
        optimizer=clipped(0.006),
        training=batches(32, 5),
    ),
    preset(
        "sentiment",
        "Praise or complaint",
        "A bidirectional GRU judges one-sentence reviews, and gets over 80% right.",
        0.8,
        data={"id": "sentiment"},
        layers=[embedding(64), dropout(0.5), cell("gru", 32, bidirectional=True), dropout(0.5)],
        optimizer=clipped(0.004),
        training=batches(32, 5, pace=50),
    ),
    preset(
        "recall",
        "Remember the first symbol",
        "A GRU that starts inclined to keep its memory recalls a symbol 40 steps later.",
        0.99,
        data={"id": "recall"},
        layers=[cell("gru", 16, gate_bias=3)],
        optimizer=clipped(0.01),
        training=batches(32, 5, pace=60),
    ),
    preset(
        "adding",
        "Add two marked numbers",
        "An LSTM picks two numbers out of thirty and adds them.",
        0.98,
        data={"id": "adding"},
        layers=[cell("lstm", 24, gate_bias=2)],
        optimizer=clipped(0.02),
        training=batches(32, 6, pace=150),
    ),
    preset(
        "lookahead",
        "Look ahead",
        "Each tag depends on what comes next, so only a bidirectional net can win.",
        0.99,
        data={"id": "lookahead"},
        layers=[cell("gru", 16, bidirectional=True)],
        optimizer=clipped(0.01),
        training=batches(32, 6, pace=40),
    ),
    preset(
        "sunspots",
        "Forecast sunspots",
        "A small GRU predicts next year better than repeating this year, which scores 0.59.",
        0.75,
        data={"id": "sunspots"},
        layers=[cell("gru", 12)],
        optimizer=clipped(0.02),
        training=batches(32, 60, pace=60),
    ),
    preset(
        "mnist-small-rows",
        "Offline MNIST: row by row",
        "An LSTM reads each digit as a sequence of 28 rows.",
        0.95,
        data={"id": "mnist-small"},
        layers=[cell("lstm", 64), NORM],
        optimizer=clipped(0.01),
        training=batches(64, 8),
    ),
]
