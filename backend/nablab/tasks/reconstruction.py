"""Autoencoders: the net squeezes each example into a code, and then has to give it back."""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, ClassVar, Literal

import numpy as np

from nablab import metrics
from nablab.data import Split
from nablab.data.decoding import as_raw
from nablab.data.encoding import items
from nablab.engine.graph import Input, Node
from nablab.engine.native import Array
from nablab.engine.ops.losses import Quadratic, SigmoidCrossEntropy
from nablab.engine.ops.noise import Noise
from nablab.layers import BuildContext, Signal
from nablab.layers.building import Code
from nablab.layers.latent import Latent
from nablab.registry import LOSSES
from nablab.spec import SpecError
from nablab.spec.losses import Loss
from nablab.spec.parts import register
from nablab.spec.settings import Option, about, one_of, setting
from nablab.tasks.generative import Generative, Subnet, examples_of, normal_noise, read_codes
from nablab.tasks.task import Evaluation, Head, Metric, Prediction, Unsupported, register_task

if TYPE_CHECKING:
    from nablab.training import Model

ERRORS = {
    "auto": Option("Automatic", "Cross-entropy for a variational net on images, else quadratic."),
    "quadratic": Option("Quadratic", "The squared error.", r"\sum_j (x_j - \hat x_j)^2"),
    "cross_entropy": Option(
        "Cross-entropy",
        "Each pixel is taken for the chance of being white.",
        r"-\sum_j [x_j \log \hat x_j + (1 - x_j) \log(1 - \hat x_j)]",
    ),
}
_NUMBERS_AT_ONCE = 2**22


@register(LOSSES)
class Reconstruction(Loss):
    """An autoencoder: the net has to give its input back, through a narrow code. No labels."""

    model_config = about("Reconstruction", r"\mathcal L = \sum_j (x_j - \hat x_j)^2")
    task, order = "reconstruction", 110

    type: Literal["reconstruction"] = "reconstruction"
    noise: float = setting(
        0.0,
        "Input noise",
        "The standard deviation of noise that is added to the scaled input, for the net to remove.",
        suggest=(0, 2),
        ge=0,
        le=1_000,
    )
    error: Annotated[str, one_of(ERRORS)] = setting(
        "auto", "Error", "How the output is compared with the input.", options=ERRORS, advanced=True
    )

    @property
    def needs_labels(self) -> bool:
        return False


@register_task
class Autoencoding(Generative):
    """Errors are of pixels from 0 to 1, or of a row's scaled numbers."""

    name, purpose = "reconstruction", "compress"
    metric = Metric("Mean squared error", is_share=False, lower_is_better=True, short="MSE")
    titles: ClassVar[Mapping[str, str]] = {
        "reconstruction_cost": "Reconstruction cost",
        "kl_divergence": "KL divergence",
    }

    @property
    def loss(self) -> Reconstruction:
        assert isinstance(self.spec.loss, Reconstruction)
        return self.spec.loss

    def layer_context(self, x: Input, context: BuildContext) -> BuildContext:
        return replace(super().layer_context(x, context), codes=[])

    def first_signal(self, x: Input, context: BuildContext) -> Signal:
        self.encoded: Node = x
        if self.loss.noise:
            noisy = x + self.loss.noise * Noise(x, context.key("input noise"))
            self.encoded = noisy.named(r"\tilde X", "The noisy input")
        return Signal(self.encoded)

    def head(self, hidden: Signal, context: BuildContext) -> Head:
        self.code = code = context.codes[0] if context.codes else self._narrowest(context)
        z = self.output_layer(hidden, self.activation, context)
        output = self.activated(z)
        self.reconstruction = self.as_example(output)
        self.original = Signal(self.as_output(self.x)).flat()
        self.error = Quadratic(Signal(output).flat(), self.original)  # summed over the example
        cost: Node = self.error
        if self.uses_cross_entropy:
            cost = SigmoidCrossEntropy(Signal(z).flat(), self.original)
        series = {}
        if code.divergence:
            series = {"reconstruction_cost": cost, "kl_divergence": code.divergence}
            cost = (cost + code.beta * code.divergence).named(
                r"\mathcal L", "Both terms of the loss"
            )
        hits = None if cost is self.error else -self.error
        return Head(z, self.activation, output, None, cost, hits, series=series, facts=self.facts)

    def _narrowest(self, context: BuildContext) -> Code:
        """Without a latent layer, the last of the narrowest layers holds the code."""
        layers = [context.outputs[str(n + 1)] for n in range(len(self.spec.layers))]
        node = min(reversed(layers), key=lambda node: node.size, default=self.encoded)
        return Code(node, node)

    @property
    def uses_cross_entropy(self) -> bool:
        variational = bool(self.code.divergence)
        possible = self.makes_images and self.activation == "sigmoid"
        if self.loss.error == "cross_entropy" and not possible:
            message = "Cross-entropy needs images and a sigmoid output. Use the quadratic error."
            raise SpecError(("loss",), message, {"error": "auto"})
        return (
            possible and variational
            if self.loss.error == "auto"
            else self.loss.error != "quadratic"
        )

    def accuracy_from_cost(self, split: Split) -> Callable[[Array], Array]:
        return lambda error: error / self.x.size

    def errors(self, model: "Model", inputs: Array, rows: Array | None = None) -> Array:
        """The mean squared error of each of `inputs[rows]`, with no noise."""
        summed: Array = model.compute([self.error], inputs, rows)[0]
        return summed / self.x.size

    def scorer(self, model: "Model", split: Split) -> Callable[[], dict[str, float]]:
        """The cost is measured with the noise of training, and the error without."""
        if not (self.loss.noise or self.code.divergence):
            return dict
        errors = model.probe_values([self.error], split.inputs, len(split.rows))
        return lambda: {"accuracy": errors(split.rows)[0].mean(dtype=float) / self.x.size}

    def evaluate(self, model: "Model", split: Split) -> Evaluation:
        """The baseline answers every input with the mean of the training examples."""
        dataset, span = model.dataset, model.weights.arrays[self.span] if self.makes_images else 1

        def pieces(whole: Split) -> list[Split]:
            count = math.ceil(len(whole.rows) * self.x.size / _NUMBERS_AT_ONCE)
            return [replace(whole, rows=rows) for rows in np.array_split(whole.rows, count)]

        mean = sum(examples_of(dataset, some).sum(0, float) for some in pieces(dataset.train))
        mean /= len(dataset.train.rows)
        missed = sum((((examples_of(dataset, s) - mean) / span) ** 2).sum() for s in pieces(split))
        errors = self.errors(model, split.inputs, split.rows)
        found = metrics.of_errors(errors, missed / len(errors) / self.x.size)
        return Evaluation(
            **dict(found),
            title=self.metric.title.lower(),
            examples=len(errors),
            baseline_is="training mean",
        )

    def predict(self, model: "Model", raw_inputs: object) -> Prediction:
        outputs, summed = model.compute(
            [self.reconstruction, self.error], model.dataset.encode(raw_inputs)
        )
        made = as_raw(model.dataset, outputs)
        if self.makes_images:  # grey images may have come without their channel axis
            made = made.reshape(-1, *np.shape(items(raw_inputs)[0]))
        return Prediction(made, [None] * len(made), summed / self.x.size)

    def encode(self, model: "Model", raw_inputs: object) -> Array:
        [codes] = model.compute([self.code.mean], model.dataset.encode(raw_inputs))
        return codes.reshape(len(codes), -1)

    def reconstructed(self, model: "Model", examples: Array) -> Array:
        return Subnet(model, {self.x: np.float32}, self.reconstruction, len(examples))(examples)

    def decoded(self, model: "Model", codes: Array) -> Array:
        return Subnet(model, {self.code.drawn: np.float32}, self.reconstruction, len(codes))(codes)

    def decode(self, model: "Model", codes: object) -> Array:
        decoded = self.decoded(model, read_codes(codes, self.code.drawn.size))
        return as_raw(model.dataset, decoded)

    def draw(self, model: "Model", count: int, seed: int, classes: Array | None = None) -> Array:
        if not self.code.divergence:
            raise Unsupported(
                "A plain autoencoder doesn't know which codes are likely. Make its latent layer"
                " variational, or decode codes of your own."
            )
        return self.decoded(model, normal_noise(seed, (count, self.code.drawn.size)))

    def views(self) -> list[str]:
        sampled = any(isinstance(one, Latent) and one.variational for one in self.spec.layers)
        return [
            "Output",
            "Codes",
            "Walk",
            "Worst",
            *["Generated", "Nearest"] * sampled,
            "Scores",
        ]

    def columns(self, prediction: Prediction) -> dict[str, list[str]]:
        return {"reconstruction error": [f"{x:.6g}" for x in np.asarray(prediction.errors)]}

    @property
    def goal(self) -> str:
        return f"Squeeze each {self.example} into a few numbers, and rebuild it from those."

    @property
    def gives(self) -> str:
        return "each input as the net gives it back, in the input's own form"
