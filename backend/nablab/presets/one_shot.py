"""Siamese presets. They are judged on identities that they never trained on."""

from nablab.presets.images import POOL, normalized
from nablab.presets.preset import Json, adam, batches, preset


def encoder(*filters: int) -> list[Json]:
    return [layer for count in filters for layer in (*normalized(count), POOL)]


PRESETS = [
    preset(
        "omniglot-triplet",
        "Omniglot: triplet loss",
        "From one example each of 20 unseen characters, it picks the right one 88% of the time.",
        0.88,
        data={"id": "omniglot"},
        augmentation={"shift": 2},
        layers=encoder(16, 32, 64),
        loss={"type": "triplet"},
        optimizer=adam(0.003),
        training=batches(128, 40),
    ),
    *(
        preset(
            f"omniglot-{distance.replace('_', '-')}",
            f"Omniglot: pairs, {name} distance",
            "A logistic unit decides whether two drawings show the same character.",
            0.7,
            data={"id": "omniglot"},
            augmentation={"shift": 2},
            layers=encoder(16, 32, 64),
            loss={"type": "pair", "distance": distance},
            output={"init_scale": 0.3},
            optimizer=adam(0.002),
            training=batches(128, 10),
        )
        for distance, name in (("absolute", "absolute"), ("chi_squared", "χ²"))
    ),
    preset(
        "faces",
        "Faces: triplet loss",
        "It learns from 30 people, then recognises ten others from one photograph each.",
        0.8,
        data={"id": "faces"},
        augmentation={"shift": 3, "flip": True},
        layers=encoder(8, 16, 32),
        loss={"type": "triplet"},
        optimizer=adam(0.002),
        training=batches(64, 80),
    ),
    preset(
        "mnist-small-triplet",
        "Offline MNIST: one-shot",
        "It learns from seven digits, then matches the other three from one example each.",
        0.7,
        data={"id": "mnist-small"},
        augmentation={"shift": 1},
        layers=encoder(16, 32, 64),
        loss={"type": "triplet"},
        optimizer=adam(0.002),
        training=batches(64, 3),
    ),
]
