"""Transformers that answer prompts."""

from nablab.presets.preset import preset
from nablab.presets.sequences import embedding
from nablab.presets.transformers import adamw, blocks

PRESETS = [
    preset(
        "reverse",
        "Reverse eight digits",
        "One head learns to look at the mirrored place. Rewind in Attention to watch it form.",
        0.99,
        data={"id": "reverse"},
        layers=[embedding(32), *blocks(1, heads=2)],
        optimizer=adamw(0.002),
        training={"batch_size": 32, "steps": 300, "steps_per_second": 50},
    ),
    preset(
        "sort",
        "Sort eight digits",
        "Two transformer blocks learn to look for the next digit up.",
        0.99,
        data={"id": "sort"},
        layers=[embedding(32), *blocks(2, heads=4, ratio=2)],
        optimizer=adamw(0.008),
        training={"batch_size": 32, "steps": 2500, "steps_per_second": 400},
    ),
    preset(
        "addition",
        "Add three-digit numbers",
        "A transformer learns to line digits up and to carry, one place after another.",
        0.95,
        data={"id": "addition"},
        layers=[embedding(48), *blocks(2, heads=4, ratio=2)],
        optimizer=adamw(0.005),
        training={"batch_size": 64, "steps": 12_000},
    ),
]
