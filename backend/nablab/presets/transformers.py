"""Transformers, on text and on images."""

from nablab.presets.preset import Json, batches, preset
from nablab.presets.sequences import embedding


def blocks(count: int, heads: int, **settings: object) -> list[Json]:
    """What follows the embedding, or the patches."""
    block = {"type": "transformer", "heads": heads, **settings}
    return [{"type": "positions"}, *[block] * count, {"type": "layer_norm"}]


def adamw(learning_rate: float, warmup_steps: int = 100) -> Json:
    """As nanoGPT sets it."""
    return {
        "type": "adamw",
        "learning_rate": learning_rate,
        "beta2": 0.99,
        "weight_decay": 0.1,
        "clip_norm": 1,
        "schedule": {"type": "cosine", "warmup_steps": warmup_steps},
    }


PRESETS = [
    preset(
        "first-names-gpt",
        "A tiny GPT invents names",
        "Two transformer blocks learn to spell new names in a few seconds.",
        0.35,
        data={"id": "first-names"},
        layers=[embedding(32), *blocks(2, heads=4)],
        optimizer=adamw(0.01, warmup_steps=50),
        training={"batch_size": 32, "steps": 1200, "steps_per_second": 300},
    ),
    preset(
        "shakespeare-gpt",
        "A small GPT writes Shakespeare",
        "nanoGPT's small recipe: four blocks with four heads, 128 wide, that read 64 characters.",
        0.45,
        data={"id": "shakespeare", "length": 64},
        layers=[embedding(128), *blocks(4, heads=4)],
        optimizer=adamw(0.001),
        training={"batch_size": 12, "steps": 2000, "validate_every": 500},
    ),
    preset(
        "mnist-vit",
        "MNIST: vision transformer",
        "Sixteen patches of each digit attend to one another.",
        0.97,
        data={"id": "mnist"},
        layers=[
            {"type": "patches", "size": 7, "units": 48},
            *blocks(2, heads=3, ratio=2),
            {"type": "global_avg_pool"},
        ],
        optimizer=adamw(0.004),
        training=batches(64, 5),
    ),
]
