"""Presets that make things. Their `accuracy` is an error or a distance, which they stay under."""

from nablab.presets.images import NORM, RELU, conv
from nablab.presets.preset import Json, adam, batches, dense, preset

RECONSTRUCTION: Json = {"type": "reconstruction"}


def latent(units: int, variational: bool = False) -> Json:
    return {"type": "latent", "units": units, "variational": variational}


def up(filters: int, activation: str = "relu") -> Json:
    return {"type": "conv_transpose", "filters": filters, "activation": activation}


def steps(batch_size: int, count: int, pace: int | None = None) -> Json:
    return {"batch_size": batch_size, "steps": count, "steps_per_second": pace}


def adversarial(learning_rate: float) -> Json:
    """With less momentum than usual, since what each net aims at keeps moving."""
    return adam(learning_rate) | {"beta1": 0.5}


def level(*layers: Json) -> Json:
    """One level of a U-Net: what the layers give is joined to what they were given."""
    return {"type": "parallel", "branches": [[], list(layers)]}


PRESETS = [
    preset(
        "ring-gan",
        "Ring: GAN",
        "A generator learns to hit eight blobs by fooling a discriminator.",
        0.06,
        data={"id": "ring"},
        layers=[dense(64), dense(64), dense(64)],
        loss={"type": "gan", "noise_size": 2, "discriminator": [dense(64, "leaky_relu")] * 2},
        optimizer=adversarial(0.002),
        training=steps(128, 10_000, pace=1_000),
    ),
    preset(
        "ring-diffusion",
        "Ring: diffusion",
        "A denoiser carries random points back to eight blobs.",
        0.05,
        data={"id": "ring"},
        layers=[dense(64), dense(64), dense(64)],
        loss={"type": "diffusion"},
        optimizer=adam(0.005),
        training=steps(128, 10_000, pace=1_000),
    ),
    preset(
        "mnist-small-autoencoder",
        "Offline MNIST: autoencoder",
        "Squeezes each digit into two numbers, which make a map of them all.",
        0.048,
        data={"id": "mnist-small"},
        layers=[dense(128), dense(32), latent(2), dense(32), dense(128)],
        loss=RECONSTRUCTION,
        optimizer=adam(0.003),
        training=batches(64, 15),
    ),
    preset(
        "digits-vae",
        "Small digits: variational autoencoder",
        "Keeps its codes near a normal distribution, so that random ones decode to digits.",
        0.016,
        data={"id": "digits"},
        layers=[dense(128), latent(8, variational=True) | {"beta": 0.3}, dense(128)],
        loss=RECONSTRUCTION,
        optimizer=adam(0.004),
        training=batches(64, 100),
    ),
    preset(
        "digits-diffusion",
        "Small digits: U-Net diffusion",
        "A small U-Net turns noise into the digit that you ask for.",
        0.06,
        data={"id": "digits"},
        layers=[conv(16), level(conv(32, stride=2), conv(32), up(16)), conv(16)],
        loss={"type": "diffusion", "steps": 25, "conditional": True},
        optimizer=adam(0.005),
        training=steps(32, 1_200),
    ),
    preset(
        "mnist-autoencoder",
        "MNIST: autoencoder",
        "Gives each digit back from a code of 16 numbers.",
        0.015,
        data={"id": "mnist", "normalize": "minmax"},
        layers=[dense(128), latent(16), dense(128)],
        loss=RECONSTRUCTION,
        optimizer=adam(0.004),
        training=batches(64, 5),
    ),
    preset(
        "mnist-vae",
        "MNIST: variational autoencoder",
        "Kingma and Welling's net, whose random codes decode to new digits.",
        0.011,
        data={"id": "mnist", "normalize": "minmax"},
        layers=[dense(300), latent(20, variational=True), dense(300)],
        loss=RECONSTRUCTION,
        optimizer=adam(0.003),
        training=batches(128, 11),
    ),
    preset(
        "mnist-diffusion",
        "MNIST: diffusion",
        "Writes the digit that you ask for, in 25 steps from noise.",
        0.06,
        # A weaker signal leaves more of the steps for the stage at which the shape is settled.
        data={"id": "mnist", "normalize": "minmax"},
        layers=[dense(384, "gelu")] * 3,
        loss={"type": "diffusion", "steps": 25, "conditional": True},
        optimizer=adam(0.003),
        training=steps(128, 10_000),
    ),
    preset(
        "mnist-gan",
        "MNIST: GAN",
        "A convolutional generator learns to write digits that fool a discriminator.",
        0.06,
        data={"id": "mnist"},
        layers=[
            dense(7 * 7 * 32, "linear"),
            {"type": "reshape", "shape": [7, 7, 32]},
            *[NORM, RELU, up(16, "linear"), NORM, RELU, up(8)],
        ],
        loss={
            "type": "gan",
            "noise_size": 32,
            "discriminator": [conv(n, 4, "leaky_relu", stride=2) for n in (16, 32, 32)],
        },
        optimizer=adversarial(0.0015),
        training=steps(32, 25_000),
    ),
]
