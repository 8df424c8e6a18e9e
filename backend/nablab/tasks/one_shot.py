"""One-shot recognition: a Siamese net learns an embedding in which one identity lies together."""

import math
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Annotated, Literal

import numpy as np

from nablab import metrics
from nablab.data import Split
from nablab.data.dataset import Trials
from nablab.engine import batches
from nablab.engine.graph import Input, Node, Parameter
from nablab.engine.native import Array
from nablab.engine.ops.matching import OneShotHits, PairLoss, TripletLoss
from nablab.engine.ops.similarity import PAIR_DISTANCES, SQUARED, Similarity, UnitLength
from nablab.layers import BuildContext, Signal
from nablab.layers.dense import activate, affine
from nablab.layers.parameters import biases
from nablab.registry import LOSSES
from nablab.spec import SpecError
from nablab.spec.limits import MAX_TRIPLET_BATCH
from nablab.spec.losses import Loss
from nablab.spec.parts import register
from nablab.spec.settings import Option, about, one_of, setting
from nablab.tasks.sampling import Sampler
from nablab.tasks.task import Evaluation, Head, Prediction, Task, register_task

if TYPE_CHECKING:
    from nablab.training import Model

DEFAULT_UNITS = 64
_VALIDATION_EXAMPLES = 1024  # enough for a steady cost
MININGS = {
    "random": Option("Random", "Any negative. Most are soon too easy to learn from."),
    "semi_hard": Option("Semi-hard", "The nearest that is farther than the positive."),
    "hard": Option("Hard", "The nearest of all. It can collapse a young net."),
}


class Siamese(Loss):
    """A Siamese net: it learns to tell whether two pictures show the same identity."""

    task = "one_shot"

    per_identity: int = setting(
        4,
        "Examples per identity",
        "How many of each go into a batch; more, if there are too few identities to fill it.",
        suggest=(2, 10),
        advanced=True,
        ge=2,
        le=1024,
    )


@register(LOSSES)
class Triplet(Siamese):
    """Pulls an anchor towards a picture of the same identity, and away from one of another."""

    model_config = about(
        "Triplet",
        r"\mathcal L = \max(\lVert f(A) - f(P) \rVert^2 - \lVert f(A) - f(N) \rVert^2"
        r" + \alpha,\ 0)",
    )

    type: Literal["triplet"] = "triplet"
    margin: float = setting(
        0.2, "Margin", "How much farther the negative must be, α.", suggest=(0, 2), ge=0, le=100
    )
    mining: Annotated[str, one_of(MININGS)] = setting(
        "semi_hard", "Mining", "Which negative each anchor and positive get.", options=MININGS
    )


@register(LOSSES)
class Pair(Siamese):
    """Logistic regression on the differences of two embeddings says "same" or "different"."""

    model_config = about("Pair", r"\hat y = \sigma\left(\sum_k w_k d_k + b\right)")

    type: Literal["pair"] = "pair"
    distance: Annotated[str, one_of(PAIR_DISTANCES)] = setting(
        "absolute", "Distance", "How two embeddings are compared.", options=PAIR_DISTANCES
    )


@register_task
class OneShot(Task):
    name = "one_shot"
    embeds = True

    @property
    def loss(self) -> Triplet | Pair:
        assert isinstance(self.spec.loss, Triplet | Pair)
        return self.spec.loss

    def head(self, hidden: Signal, context: BuildContext) -> Head:
        loss, batch = self.loss, context.batch_size
        self._require_batch(batch)
        units, activation = self.spec.output.units or DEFAULT_UNITS, self._activation()
        z = affine(hidden.flat(), units, self.spec.output, context.name)
        embedding, identities = activate(z, activation), Input((), np.int32)
        if isinstance(loss, Triplet):
            embedding = UnitLength(embedding)
            w = Parameter("distance.w", (units,), "statistics", lambda rng: -1)
            b = Parameter("distance.b", (1,), "statistics")
            alike, key = Similarity(embedding, w, b, SQUARED, batch), context.key("mining")
            losses: Node = TripletLoss(alike, identities, loss.margin, loss.mining, key)
        else:
            # It starts as a plain distance with a threshold. From b = 0 every pair would look
            # "different", and the quickest way out is to make all embeddings alike.
            w = Parameter("pair.w", (units,), "weights", lambda rng: -48 / units)
            b = biases("pair.b", 1, 6)
            alike = Similarity(embedding, w, b, PAIR_DISTANCES[loss.distance], batch)
            losses = PairLoss(alike, identities)
        hits = OneShotHits(alike, identities)
        return Head(z, activation, embedding, identities, losses, hits, similarity=alike)

    def _require_batch(self, size: int) -> None:
        if size < 4:
            message = "A batch needs two examples each of two identities: use batches of 4 or more."
            raise SpecError(("training",), message, {"batch_size": 32})
        if isinstance(self.loss, Triplet) and size > MAX_TRIPLET_BATCH:
            message = (
                f"A batch of {size:,} holds too many triplets to search at every step:"
                f" use batches of {MAX_TRIPLET_BATCH:,} or less."
            )
            raise SpecError(("training",), message, {"batch_size": 128})

    def _activation(self) -> str:
        loss, activation, fix = self.loss, self.spec.output.activation, {"activation": "auto"}
        if activation == "auto":
            return "sigmoid" if isinstance(loss, Pair) else "linear"
        if activation == "softmax":
            raise SpecError(("output",), "An embedding has no classes for softmax to weigh.", fix)
        if isinstance(loss, Pair) and loss.distance == "chi_squared" and activation != "sigmoid":
            message = "The χ² distance needs positive numbers: use sigmoid."
            raise SpecError(("output",), message, fix)
        return activation

    def sampler(self, split: Split, size: int, training: bool) -> Sampler:
        examples = len(split.rows) if training else _VALIDATION_EXAMPLES
        return ByIdentity(split, size, examples, self.loss.per_identity, self._order_key)

    def baseline_cost(self, head: Head, targets: Array) -> float:
        return self.loss.margin if isinstance(self.loss, Triplet) else float(np.log(2))

    def scorer(self, model: "Model", split: Split) -> Callable[[], dict[str, float]]:
        if not (trials := split.trials):
            return dict
        embed = model.probe_values([model.network.head.output], split.inputs, len(split.rows))
        return lambda: {
            "accuracy": one_shot_hits(trials, lambda rows: embed(rows)[0], model.similarity).mean()
        }

    def evaluate(self, model: "Model", split: Split) -> Evaluation | None:
        """Trials share their pictures, so those about one identity are a group."""
        if not (trials := split.trials):
            return None
        hits = one_shot_hits(trials, partial(model.outputs, split.inputs), model.similarity)
        identities = split.targets[trials.queries.ravel()]
        found = metrics.of_hits(hits, 1 / trials.support.shape[1], identities)
        return Evaluation(**dict(found), examples=len(split.rows), baseline_is="random choice")

    def views(self) -> list[str]:
        return ["Map", "Scores", "Pairs", "Who", "Triplets"]

    def predict(self, model: "Model", raw_inputs: object) -> Prediction:
        embeddings = model.outputs(model.dataset.encode(raw_inputs))
        return Prediction(embeddings, [None] * len(embeddings))

    @property
    def goal(self) -> str:
        return "Tell whether two images show the same thing, even one that it has never met."

    @property
    def gives(self) -> str:
        return "an embedding: alike pictures get alike numbers"


class ByIdentity(Sampler):
    """Several examples each of several identities, drawn afresh at every step."""

    def __init__(self, split: Split, size: int, examples: int, per_identity: int, key: int) -> None:
        self.sizes = self.counts = np.full(math.ceil(examples / size), size)
        identities = split.targets[split.rows]
        self._rows, self._key = split.rows[np.argsort(identities, kind="stable")], key
        self._starts = np.cumsum([0, *np.unique(identities, return_counts=True)[1]])
        self._identities = min(max(size // per_identity, 2), len(self._starts) - 1)

    def record(self, rows: Array, step: Array) -> None:
        batches.pick_identities(rows, self._rows, self._starts, step, self._identities, self._key)


def one_shot_hits(
    trials: Trials, embed: Callable[[Array], Array], alike: Callable[[Array, Array], Array]
) -> Array:
    """For each query, whether it is most like the right support picture. A tie is wrong."""
    rows = np.union1d(trials.support, trials.queries)
    embeddings, hits = embed(rows), []
    for support, queries, answers in zip(
        trials.support, trials.queries, trials.answers, strict=True
    ):
        z = alike(*(embeddings[np.searchsorted(rows, some)] for some in (queries, support)))
        beaten = z < np.take_along_axis(z, answers[:, None], axis=1)
        hits.append(beaten.sum(1) == len(support) - 1)
    return np.concatenate(hits)
