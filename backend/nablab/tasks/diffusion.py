"""Denoising diffusion (Ho, Jain and Abbeel, 2020): learn to undo noise, then start from noise."""

from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Annotated, Literal

import numpy as np

from nablab.engine.graph import Constant, Input, Node
from nablab.engine.native import Array
from nablab.engine.ops.joins import Concatenate, Reshape
from nablab.engine.ops.losses import Quadratic
from nablab.engine.ops.noise import Noise, RandomToken
from nablab.engine.ops.sequences import Embed, OneHot
from nablab.layers import BuildContext, Signal
from nablab.layers.dense import activate
from nablab.registry import LOSSES
from nablab.spec import SpecError
from nablab.spec.losses import Loss
from nablab.spec.parts import register
from nablab.spec.settings import Option, about, one_of, setting
from nablab.tasks.generative import Sampling, Subnet, normal_noise
from nablab.tasks.task import Head, Prediction, Unsupported, register_task

if TYPE_CHECKING:
    from nablab.training import Model

WAVES = 8  # of sines, and of cosines, that tell the net the step
PREDICTIONS = {
    "auto": Option("Automatic", "The example for images and for narrow nets, else the noise."),
    "noise": Option("The noise", "What was added to the example.", r"\varepsilon"),
    "example": Option("The example", "What the noise was added to.", "x_0"),
}


@register(LOSSES)
class Diffusion(Loss):
    """The layers learn to remove noise. Doing so step by step turns pure noise into an example."""

    model_config = about(
        "Diffusion",
        r"x_t = \sqrt{\bar\alpha_t}\, x_0 + \sqrt{1 - \bar\alpha_t}\, \varepsilon, \quad"
        r" \mathcal L = \lVert \varepsilon - f(x_t, t) \rVert^2",
    )
    task, order = "diffusion", 112

    type: Literal["diffusion"] = "diffusion"
    steps: int = setting(
        100,
        "Noise steps",
        "How many steps lie between an example and pure noise, T.",
        suggest=(5, 500),
        log=True,
        ge=2,
        le=1_000,
    )
    conditional: bool = setting(
        False, "Conditional", "Tells the net each example's class, so that you can ask for one."
    )
    predicts: Annotated[str, one_of(PREDICTIONS)] = setting(
        "auto", "Predicts", "What the net's output stands for.", options=PREDICTIONS, advanced=True
    )

    @property
    def needs_labels(self) -> bool:
        return self.conditional


def cosine_schedule(steps: int) -> Array:
    """ᾱ, the share of an example that is left, after 0 to T steps (Nichol and Dhariwal, 2021)."""
    left = np.cos((np.arange(steps + 1) / steps + 0.008) / 1.008 * np.pi / 2) ** 2
    betas = np.minimum(1 - left[1:] / left[:-1], 0.999)
    return np.cumprod(np.r_[1, 1 - betas])


@register_task
class Denoising(Sampling):
    """Steps count from 1 to T. The graph's token for step t is t − 1."""

    name = "diffusion"

    @property
    def loss(self) -> Diffusion:
        assert isinstance(self.spec.loss, Diffusion)
        return self.spec.loss

    @property
    def passes_per_sample(self) -> int:
        return self.loss.steps

    @property
    def most_compared(self) -> int:
        return 128 if self.makes_images else 512

    @cached_property
    def signal_left(self) -> Array:
        return cosine_schedule(self.loss.steps)

    @cached_property
    def posterior(self) -> Array:
        """For each step t, the factors of x₀, of xₜ and of fresh noise that add up to xₜ₋₁."""
        before, now = self.signal_left[:-1], self.signal_left[1:]
        beta = 1 - now / before
        of_example = np.sqrt(before) * beta / (1 - now)
        of_noisy = np.sqrt(1 - beta) * (1 - before) / (1 - now)
        return np.column_stack([of_example, of_noisy, np.sqrt(beta * (1 - before) / (1 - now))])

    def layer_context(self, x: Input, context: BuildContext) -> BuildContext:
        context, steps = super().layer_context(x, context), self.loss.steps
        self.step = RandomToken(x, context.key("diffusion step"), steps)
        self.speeds = np.pi / 2 / steps * np.geomspace(1, 32, WAVES)
        angles = np.outer(np.arange(1, steps + 1), self.speeds)
        self.waves = np.hstack([np.sin(angles), np.cos(angles)])
        self.told = self._at_step(self.waves, "τ", "The step, as sines and cosines")
        self.label = None
        if self.loss.conditional:
            if not self.outline.classes:
                message = "This data has no classes to tell the net."
                raise SpecError(("loss",), message, {"conditional": False})
            self.label = Input((), np.int32)
            self.told = Concatenate(self.told, OneHot(self.label, len(self.outline.classes)))
        return replace(context, condition=self.told)

    def _at_step(self, table: Array, symbol: str, title: str) -> Node:
        """Each example's row of a table that has one for each step."""
        rows = Constant(table.reshape(len(table), -1))
        return Reshape(Embed(self.step, rows), rows.shape[1:]).named(symbol, title)

    def first_signal(self, x: Input, context: BuildContext) -> Signal:
        self.noise, left = Noise(x, context.key("diffusion noise")), self.signal_left[1:]
        kept = self._at_step(np.sqrt(left), "a", "How much of the example is kept, √ᾱ")
        added = self._at_step(np.sqrt(1 - left), "s", "How much noise is added, √(1 − ᾱ)")
        self.noisy = (kept * x + added * self.noise).named(r"\tilde X", "The noisy example")
        return Signal(self.noisy)

    def head(self, hidden: Signal, context: BuildContext) -> Head:
        self.predicts_noise = self._predicts_noise(context)
        activation = self.activation
        if self.predicts_noise and self.spec.output.activation == "auto":
            activation = "linear"
        z = self.output_layer(hidden, activation, context)
        if self.predicts_noise:
            self.guess = output = activate(z, activation)
            target: Node = self.noise
        else:
            output, target = self.activated(z), self.as_output(self.x)
            self.guess = self.as_example(output)
        loss = Quadratic(Signal(output).flat(), Signal(target).flat())
        given = self.noisy, self.told
        return Head(z, activation, output, self.label, loss, facts=self.facts, given=given)

    def _predicts_noise(self, context: BuildContext) -> bool:
        """Noise can't be squeezed, and a small net can't carry a whole image of it through."""
        if self.loss.predicts != "auto":
            return self.loss.predicts == "noise"
        sizes = [context.outputs[str(n + 1)].size for n in range(len(self.spec.layers))]
        return not self.makes_images and all(size >= self.x.size for size in sizes)

    def classes_for(self, count: int, label: object) -> Array | None:
        if not self.loss.conditional:
            return super().classes_for(count, label)
        names = [str(one) for one in self.outline.classes]
        if label is None:
            return np.arange(count) % len(names)
        if str(label) not in names:
            message = f"There is no such class. Choose from {', '.join(names[:20])}"
            raise SpecError(("label",), message + ("…" if len(names) > 20 else "."))
        return np.full(count, names.index(str(label)))

    def denoiser(
        self, model: "Model", count: int, classes: Array | None = None
    ) -> Callable[[Array, int], Array]:
        """From `count` examples xₜ and their step t to the net's estimates of x₀, within range."""
        given: dict[Node, type[np.generic]] = {self.noisy: np.float32, self.step: np.int32}
        told = []
        if self.label:
            given[self.label] = np.int32
            told.append(
                np.arange(count) % len(self.outline.classes) if classes is None else classes
            )
        net, arrays = Subnet(model, given, self.guess, count), model.weights.arrays

        def estimate(noisy: Array, t: int) -> Array:
            guess, left = net(noisy, np.full(count, t - 1), *told), float(self.signal_left[t])
            if self.predicts_noise:
                with np.errstate(over="ignore"):  # a diverging net's guess, which is clipped next
                    guess = (noisy - (1 - left) ** 0.5 * guess) / left**0.5
            return guess.clip(arrays[self.low], arrays[self.low] + arrays[self.span])

        return estimate

    def path(
        self, model: "Model", count: int, seed: int, classes: Array | None = None
    ) -> Iterator[Array]:
        """xₜ for t from T down to 0, each drawn from the posterior given the last."""
        estimate, shape = self.denoiser(model, count, classes), (count, *self.outline.shape)
        yield (x := normal_noise(seed, shape))
        for t in range(self.loss.steps, 0, -1):
            a, b, spread = self.posterior[t - 1].tolist()
            yield (x := a * estimate(x, t) + b * x + spread * normal_noise(seed, shape, t))

    def draw(self, model: "Model", count: int, seed: int, classes: Array | None = None) -> Array:
        return deque(self.path(model, count, seed, classes), maxlen=1)[0]

    def predict(self, model: "Model", raw_inputs: object) -> Prediction:
        raise Unsupported("A diffusion model has no answer for an input. Ask it for samples.")

    def views(self) -> list[str]:
        return ["Generated", "Denoising", "Nearest", "Scores"]

    @property
    def goal(self) -> str:
        return f"Turn noise into new {self.example}s, by removing a little of it at a time."

    @property
    def gives(self) -> str:
        return "new examples, in the form of the data's inputs"
