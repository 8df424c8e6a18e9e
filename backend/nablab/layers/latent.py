"""The code of an autoencoder, plain or variational (Kingma and Welling, 2014)."""

from typing import Literal

from nablab.engine.ops.arithmetic import Sum
from nablab.engine.ops.elementwise import exp, square
from nablab.engine.ops.noise import Noise
from nablab.layers.building import BuildContext, Built, Code, Signal
from nablab.layers.dense import affine
from nablab.registry import LAYERS
from nablab.spec.layers import Card, Initialized, Layer, units_setting
from nablab.spec.parts import register
from nablab.spec.settings import about, setting


@register(LAYERS)
class Latent(Layer, Initialized):
    """An autoencoder's code: the layers before it encode, and those after it decode."""

    model_config = about("Latent", r"z = W A + b")
    card, order = Card("M3 4l7 6h4l7-6M3 20l7-6h4l7 6M10 10v4M14 10v4", "For making things"), 70

    type: Literal["latent"] = "latent"
    units: int = units_setting(2, "How many numbers the code has.")
    variational: bool = setting(
        False,
        "Variational",
        "Draws the code from a normal distribution that is kept near N(0, 1), so that random"
        " codes decode to new examples.",
        formula=r"z = \mu + \sigma \odot \varepsilon",
    )
    beta: float = setting(
        1.0,
        "β",
        "How much a variational code's divergence from N(0, 1) adds to the cost.",
        formula=r"\beta \cdot \tfrac12 \sum (\mu^2 + \sigma^2 - 1 - \log \sigma^2)",
        suggest=(0.01, 100),
        log=True,
        ge=0,
        le=1e6,
    )

    def build(self, x: Signal, context: BuildContext) -> Built:
        if context.codes is None:
            raise context.error(
                "A latent layer is the code of an autoencoder. Choose the reconstruction cost, or"
                " make this a dense layer."
            )
        if context.codes or context.depth:
            raise context.error("An autoencoder has one latent layer, outside any block.")
        a = x.summed_up(context.padded).flat()
        mean = affine(a, self.units, self, context.name)
        working = f"{a.size:,} numbers become {self.units:,}"
        if not self.variational:
            context.codes.append(Code(mean, mean))
            return Built(Signal(mean), working)
        # Small weights start σ near 1, where its exponential can't overflow.
        small = Initialized(init=self.init, init_scale=self.init_scale / 10)
        log_variance = affine(a, self.units, small, f"{context.name}.variance")
        mean.named("μ", "The code's mean")
        log_variance.named("ℓ", "The logarithm of the code's variance")
        sigma = exp(0.5 * log_variance).named("σ", "The code's standard deviation")
        drawn = (mean + sigma * Noise(mean, context.key("code"))).named("z", "The drawn code")
        terms = square(mean) + square(sigma) - 1 - log_variance
        divergence = (0.5 * Sum(terms, keep=False)).named("K", "The divergence from N(0, 1)")
        context.codes.append(Code(mean, drawn, log_variance, divergence, self.beta))
        return Built(Signal(drawn), f"{working} means and as many variances")
