"""The faults of autoencoders, GANs and diffusion. Each is measured on the net itself.

Such a net has no accuracy to raise, so a repair counts if its trial ends with no fault.
"""

import math
from collections.abc import Iterator
from functools import partial

import numpy as np

from nablab.coach import generative_measures as measures
from nablab.coach.causes import Cause, Remedy, roughly
from nablab.coach.evidence import sample
from nablab.coach.repairs import Repair, usual_rate
from nablab.tasks.diffusion import Denoising
from nablab.tasks.gan import Adversarial
from nablab.tasks.generative import Generative
from nablab.tasks.reconstruction import Autoencoding
from nablab.training import Model
from nablab.training.figures import figure

_COVERED = 0.8  # of the data: on the ring, seven blobs of eight will do
_WON = 0.25  # the discriminator's cost, where guessing costs 2 log 2
_FAR = 2  # times the distance between real examples
_SILENT = 0.05  # nats in a whole code
_BLIND = 0.85  # of the cost of a guess that ignores the input
_GAN_REMEDIES: tuple[Remedy, ...] = (
    Repair.steady_the_contest,
    Repair.use_usual_noise,
    Repair.strengthen_generator,
    partial(Repair.train_at_least, steps=4_000),
)


def makes_things(model: Model) -> bool:
    return isinstance(model.task, Generative)


def faults(model: Model) -> list[Cause]:
    """Of a net that has had its chance. Causes come before their effects."""
    task = model.task
    with np.errstate(all="ignore"):  # a sick net's numbers overflow
        if isinstance(task, Adversarial):
            return list(_of_gan(model))
        if isinstance(task, Autoencoding):
            return list(_of_code(model, task)) or list(_of_rate(model, task))
        return list(_of_rate(model, task)) if isinstance(task, Denoising) else []


def _of_gan(model: Model) -> Iterator[Cause]:
    data = model.dataset
    scores = model.scores(
        sample(model, data.validation if len(data.validation.rows) else data.train)
    )
    assert scores
    distance, real = scores.accuracy, scores.series["real_distance"] or 0
    if distance is None or distance < _FAR * real:
        return
    distances = {"Distance to the data": figure(distance), "Between real examples": figure(real)}
    if (cost := scores.series["discriminator_cost"]) is not None and cost < _WON:
        yield Cause(
            "discriminator_won",
            "The discriminator has won",
            "It tells nearly every fake from a real example, so the generator hasn’t kept up. A"
            " verdict that is the same for all fakes says little about how to improve them.",
            {"Discriminator’s cost": figure(cost), "Its cost if it had to guess": "1.39"}
            | distances,
            _GAN_REMEDIES,
            likely=True,
        )
    if (covered := measures.coverage(model)) < _COVERED:
        yield Cause(
            "mode_collapse",
            "The generator has lost part of the data",
            "It makes only some kinds of example, which is called mode collapse. The discriminator"
            " judges one sample at a time, so the generator never pays for what it leaves out.",
            {"Data in clusters that samples reach": roughly(covered)} | distances,
            _GAN_REMEDIES,
            likely=True,
        )


def _of_code(model: Model, task: Autoencoding) -> Iterator[Cause]:
    code, size = task.code, task.x.size
    if code.divergence:
        if code.beta and (nats := measures.divergence(model)) < _SILENT:
            yield Cause(
                "collapsed_posterior",
                "The code carries nothing",
                "Every example is encoded as N(0, 1), which is called posterior collapse. At"
                f" β = {code.beta:g}, telling the decoder anything costs more than it saves, so the"
                " decoder gives the same average for all.",
                {"KL divergence": figure(nats), "β": f"{code.beta:g}"},
                [partial(Repair.set_beta, beta=b) for b in (1, 0.3, 0.1, 0.01) if b < code.beta],
                likely=True,
            )
        return
    layers = [model.network.outputs[one.name].size for one in model.network.summaries]
    if min(layers) >= size > 1 and not task.loss.noise:
        narrow = min(math.ceil(size / 4), 16)
        yield Cause(
            "wide_code",
            "The code is as wide as the input",
            "No layer is narrower than an example, so the net can copy its input and learn nothing"
            " of the data. The low error proves little. With a narrow code it will be higher.",
            {"Numbers in an example": f"{size:,}", "Numbers in the code": f"{code.mean.size:,}"},
            [partial(Repair.narrow_code, units=narrow)],
            likely=True,
        )


def _of_rate(model: Model, task: Autoencoding | Denoising) -> Iterator[Cause]:
    if (left := measures.error_left(model, task)) < _BLIND:
        return
    rate = model.spec.optimizer.learning_rate
    high = rate > usual_rate(model.spec, model.dataset.outline)
    yield Cause(
        "learning_rate_too_high" if high else "learning_rate_too_low",
        f"The learning rate is too {'high' if high else 'low'}",
        f"At a rate of {rate:g}, the net does no better than a guess that ignores its input.",
        {"Error left (guessing leaves 100%)": roughly(left)},
        [Repair.set_rate],
    )
