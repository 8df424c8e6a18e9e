"""Generative adversarial nets (Goodfellow and others, 2014): a forger and a judge take turns."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, ClassVar, Literal

import numpy as np

from nablab.data.decoding import as_raw
from nablab.engine.graph import Input, Node, Pass
from nablab.engine.native import Array
from nablab.engine.ops.elementwise import softplus
from nablab.engine.ops.joins import Reshape
from nablab.engine.ops.noise import Noise
from nablab.layers import BuildContext, Built, LayerSummary, Signal, chain
from nablab.layers.dense import Dense, affine
from nablab.registry import LOSSES
from nablab.spec.layers import Initialized, Layer, Layers
from nablab.spec.losses import Loss
from nablab.spec.parts import register
from nablab.spec.settings import about, setting
from nablab.tasks.generative import Sampling, Subnet, normal_noise, read_codes
from nablab.tasks.task import Head, Objective, Prediction, register_task

if TYPE_CHECKING:
    from nablab.training import Model

ON_FAKES = "′"  # ends the name of a discriminator's layer where it reads the generator's output


@register(LOSSES)
class Gan(Loss):
    """The layers turn noise into examples, and a second net learns to tell them from real ones."""

    model_config = about(
        "GAN",
        r"\mathcal L_D = \operatorname{softplus}(-D(x)) + \operatorname{softplus}(D(G(z))),"
        r" \quad \mathcal L_G = \operatorname{softplus}(-D(G(z)))",
    )
    task, order = "gan", 111

    type: Literal["gan"] = "gan"
    noise_size: int = setting(
        16,
        "Noise size",
        "How many random numbers the generator is given, z.",
        suggest=(1, 256),
        log=True,
        ge=1,
        le=10_000,
    )
    discriminator: Layers = setting(
        [Dense(units=64, activation="leaky_relu")] * 2,
        "Discriminator",
        "The hidden layers of the second net. Its output is one score: high for a real example.",
    )

    def inner(self) -> list[Layer]:
        return self.discriminator

    @property
    def needs_labels(self) -> bool:
        return False


@register_task
class Adversarial(Sampling):
    """The run's cost is the generator's. A step updates the discriminator first."""

    name = "gan"
    metric = replace(Sampling.metric, replaces_cost=True)
    titles: ClassVar[Mapping[str, str]] = {
        "cost": "Generator's cost",
        "discriminator_cost": "Discriminator's cost",
        **Sampling.titles,
    }

    @property
    def loss(self) -> Gan:
        assert isinstance(self.spec.loss, Gan)
        return self.spec.loss

    def first_signal(self, x: Input, context: BuildContext) -> Signal:
        self.noise = Noise(x, context.key("generator"), (self.loss.noise_size,)).named("z")
        return Signal(self.noise)

    def head(self, hidden: Signal, context: BuildContext) -> Head:
        graph, z = self.x.graph, self.output_layer(hidden, self.activation, context)
        context.outputs[context.name] = output = self.activated(z)
        self.fake, of_generator = self.as_example(output), tuple(graph.parameters)
        self.real_score, summaries = self._judge(self.x, context)
        with graph.sharing_parameters():  # another seed gives the fakes other dropout masks
            again = replace(context, outputs={}, seed=context.seed + 1)
            fake_score, _ = self._judge(self.fake, again)
        context.outputs.update({name + ON_FAKES: node for name, node in again.outputs.items()})
        caught = (softplus(-self.real_score) + softplus(fake_score)).named(
            r"\mathcal L", "The discriminator's loss"
        )
        fooled = softplus(-fake_score).named(r"\mathcal L", "The generator's loss")
        objectives = (
            Objective(caught, tuple(graph.parameters[len(of_generator) :]), "discriminator"),
            Objective(fooled, of_generator, "generator"),
        )
        return Head(
            z,
            self.activation,
            output,
            None,
            fooled,
            objectives=objectives,
            series={"discriminator_cost": caught},
            facts=self.facts,
            given=(self.noise,),
            discriminator=summaries,
        )

    def _judge(self, examples: Node, context: BuildContext) -> tuple[Node, list[LayerSummary]]:
        layers, nodes = self.loss.discriminator, examples.graph.nodes
        context = replace(context, name="D", loc=("loss", "discriminator"))
        hidden, summaries = chain(layers, Signal(examples), context)
        a, name, first = hidden.summed_up(False).flat(), f"D.{len(layers) + 1}", len(nodes)
        context.outputs[name] = score = affine(a, 1, Initialized(), name)
        last = Built(Signal(score)).summary(name, nodes[first:])
        return Reshape(score, ()), [*summaries, last.model_copy(update={"activation": "sigmoid"})]

    def generated(self, model: "Model", noise: Array) -> Array:
        return Subnet(model, {self.noise: np.float32}, self.fake, len(noise))(noise)

    def draw(self, model: "Model", count: int, seed: int, classes: Array | None = None) -> Array:
        return self.generated(model, normal_noise(seed, (count, self.loss.noise_size)))

    def decode(self, model: "Model", codes: object) -> Array:
        made = self.generated(model, read_codes(codes, self.loss.noise_size))
        return as_raw(model.dataset, made)

    def judged(self, model: "Model", inputs: Array) -> list[Array]:
        """The discriminator's score D(x) of each encoded input, and its gradient at that input."""
        model = model.fitted_to(inputs, input_gradient=True)
        assert isinstance(model.task, Adversarial)
        x, score = model.network.input, model.task.real_score

        def read(run: Pass) -> list[Array]:
            run.forward(score)
            run.backward(score, only=[x])
            return [run[score], run.gradients[x]]

        return model.probe(read, np.ascontiguousarray(inputs), len(inputs))()

    def predict(self, model: "Model", raw_inputs: object) -> Prediction:
        [scores] = model.compute([self.real_score], model.dataset.encode(raw_inputs))
        return Prediction(0.5 + 0.5 * np.tanh(scores[:, None] / 2), [None] * len(scores))

    def views(self) -> list[str]:
        return [
            "Real or fake" if self.outline.kind == "points" else "Generated",
            "Nearest",
            "Scores",
        ]

    def columns(self, prediction: Prediction) -> dict[str, list[str]]:
        return {"p(real)": [f"{share:.6g}" for [share] in prediction.outputs]}

    @property
    def goal(self) -> str:
        return f"Make new {self.example}s that a second net can't tell from the real ones."

    @property
    def gives(self) -> str:
        return "the discriminator's probability that the input is real"
