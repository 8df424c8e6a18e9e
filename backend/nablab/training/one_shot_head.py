"""The end of a Siamese net: an embedding, and a loss on how alike the batch's examples are."""

import numpy as np

from nablab.engine.graph import Input, Node, Parameter
from nablab.engine.ops.matching import OneShotHits, PairLoss, TripletLoss
from nablab.engine.ops.similarity import PAIR_DISTANCES, SQUARED, Similarity, UnitLength
from nablab.spec import RunSpec, SpecError
from nablab.spec.limits import MAX_TRIPLET_BATCH
from nablab.spec.losses import Pair, Triplet
from nablab.training.head import Head
from nablab.training.initial import biases
from nablab.training.layers import activate, affine, flat
from nablab.training.site import Signal, Site

DEFAULT_UNITS = 64


def build_one_shot_head(spec: RunSpec, loss: Triplet | Pair, x: Signal, site: Site) -> Head:
    if site.batch_size < 4:
        message = "A batch needs two examples each of two identities: use batches of 4 or more."
        raise SpecError(("training",), message, {"batch_size": 32})
    if isinstance(loss, Triplet) and site.batch_size > MAX_TRIPLET_BATCH:
        message = (
            f"A batch of {site.batch_size:,} holds too many triplets to search at every step:"
            f" use batches of {MAX_TRIPLET_BATCH:,} or less."
        )
        raise SpecError(("training",), message, {"batch_size": 128})
    units, activation = spec.output.units or DEFAULT_UNITS, _activation(spec, loss)
    z = affine(flat(x), units, spec.output, site.name)
    embedding, identities = activate(z, activation), Input((), np.int32)
    if isinstance(loss, Triplet):
        embedding = UnitLength(embedding)
        w = Parameter("distance.w", (units,), "statistics", lambda rng: -1)
        b = Parameter("distance.b", (1,), "statistics")
        alike = Similarity(embedding, w, b, SQUARED, site.batch_size)
        losses: Node = TripletLoss(alike, identities, loss.margin, loss.mining, site.key("mining"))
    else:
        # It starts as a plain distance with a threshold. From b = 0 every pair would look
        # "different", and the quickest way out is to make all embeddings alike.
        w = Parameter("pair.w", (units,), "weights", lambda rng: -48 / units)
        alike = Similarity(
            embedding, w, biases("pair.b", 1, 6), PAIR_DISTANCES[loss.distance], site.batch_size
        )
        losses = PairLoss(alike, identities)
    hits = OneShotHits(alike, identities)
    return Head(
        z, activation, embedding, identities, losses, hits, ranking=embedding, similarity=alike
    )


def _activation(spec: RunSpec, loss: Triplet | Pair) -> str:
    activation, fix = spec.output.activation, {"activation": "auto"}
    if activation == "auto":
        return "sigmoid" if isinstance(loss, Pair) else "linear"
    if activation == "softmax":
        raise SpecError(("output",), "An embedding has no classes for softmax to weigh.", fix)
    if isinstance(loss, Pair) and loss.distance == "chi_squared" and activation != "sigmoid":
        raise SpecError(("output",), "The χ² distance needs positive numbers: use sigmoid.", fix)
    return activation
