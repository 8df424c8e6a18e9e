"""Convolutional presets."""

from nablab.presets.preset import Json, adam, batches, dense, dropout, preset

POOL: Json = {"type": "max_pool", "size": 2}
NORM: Json = {"type": "batch_norm"}
RELU: Json = {"type": "activation", "activation": "relu"}


def conv(filters: int, size: int = 3, activation: str = "relu", stride: int = 1) -> Json:
    return {
        "type": "conv",
        "filters": filters,
        "size": size,
        "stride": stride,
        "activation": activation,
    }


def normalized(filters: int, size: int = 3, stride: int = 1) -> list[Json]:
    return [conv(filters, size, "linear", stride), NORM, RELU]


def residual(filters: int, stride: int = 1) -> Json:
    layers = [*normalized(filters, stride=stride), conv(filters, activation="linear"), NORM]
    return {"type": "residual", "layers": layers, "activation": "relu"}


def inception(width: int) -> Json:
    branches = [
        [conv(width, 1)],
        [conv(width, 1), conv(2 * width, 3)],
        [conv(width // 2, 1), conv(width, 5)],
        [{"type": "max_pool", "size": 3, "stride": 1, "padding": "same"}, conv(width, 1)],
    ]
    return {"type": "parallel", "branches": branches}


PRESETS = [
    preset(
        "mnist-small-cnn",
        "Offline MNIST: LeNet",
        "Two convolutions, on the digits that come with nablab.",
        0.975,
        data={"id": "mnist-small"},
        augmentation={"shift": 1},
        layers=[conv(8, 5), POOL, conv(16, 5), POOL, dense(64)],
        optimizer=adam(0.005),
        training=batches(64, 12),
    ),
    preset(
        "mnist-cnn",
        "MNIST: convolutional net",
        "Two convolutions with batch norm read 99.2% of the test digits.",
        0.992,
        data={"id": "mnist"},
        augmentation={"shift": 1},
        layers=[*normalized(16, 5), POOL, *normalized(32), POOL, dense(128, "linear"), NORM, RELU],
        optimizer=adam(0.004),
        training=batches(64, 4),
    ),
    preset(
        "fashion-resnet",
        "Fashion: ResNet",
        "Two residual blocks get 91.5% of the test clothes right.",
        0.915,
        data={"id": "fashion-mnist"},
        layers=[*normalized(16), POOL, residual(16), residual(32, stride=2), dropout(0.2)],
        augmentation={"flip": True},
        optimizer=adam(0.004),
        training=batches(64, 11),
    ),
    preset(
        "fashion-inception",
        "Fashion: Inception",
        "Filters of three sizes side by side get 90.5% of the test clothes right.",
        0.905,
        data={"id": "fashion-mnist"},
        layers=[conv(16), POOL, inception(8), POOL, NORM, dropout(0.3)],
        optimizer=adam(0.003),
        training=batches(64, 8),
    ),
    preset(
        "cifar-cnn",
        "CIFAR-10: convolutional net",
        "Three convolutions learn colour photographs, with shifts and flips against overfitting.",
        0.6,
        data={"id": "cifar-10"},
        augmentation={"shift": 2, "flip": True},
        layers=[*normalized(16), POOL, *normalized(32), POOL, *normalized(64), POOL, dropout(0.2)],
        optimizer=adam(0.004),
        training=batches(64, 15),
    ),
]
