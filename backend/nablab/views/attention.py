"""Inside a transformer: where each head looks, and the vectors of the tokens and positions."""

import math

import numpy as np
from pydantic import BaseModel, Field

from nablab.data import PADDING
from nablab.data.prompts import END
from nablab.engine.graph import Node, Parameter, Pass, ancestors
from nablab.engine.native import Array
from nablab.engine.ops.attention import AddPositions, Attention
from nablab.engine.ops.joins import Reshape
from nablab.engine.ops.sequences import Embed
from nablab.tasks.answering import write_answers
from nablab.training import Model
from nablab.views.drawing import Source, image_of
from nablab.views.errors import Unsuitable
from nablab.views.pictures import Pictures, finite
from nablab.views.sequences import chosen

_MOST_HEADS, _MOST_STEPS, _MOST_PIXELS = 64, 128, 400_000
_MOST_TOKENS, _NEIGHBOURS = 150, 5


class Head(BaseModel):
    layer: str = Field(description="As in the layer's summary.")
    head: int = Field(description="From 1.")


class Patches(BaseModel):
    image: Pictures
    weights: Pictures = Field(description="For each head, how much each patch is looked at.")


class AttentionMaps(BaseModel):
    heads: list[Head] = Field(description=f"The first {_MOST_HEADS} of the net.")
    weights: Pictures = Field(
        description="For each head, a row for each step that looks, and a column for each that is"
        " looked at. Of a long sequence, only the last steps."
    )
    first: int = Field(description="The step, from 0, at which those rows and columns start.")
    tokens: list[str] | None = Field(description="Of those steps.")
    patches: Patches | None = Field(description="Where the steps are the parts of an image.")


def attention(model: Model, subject: str | Source, query: int | None = None) -> AttentionMaps:
    """Over an image: where the patch `query` looks or, without one, the mean of all patches."""
    _layers(model)  # a net without any is refused before its input is read
    dataset, inputs = model.dataset, _inputs(model, subject)
    model = model.fitted_to(inputs)
    layers = _layers(model)

    def read(run: Pass) -> list[Array]:
        run.forward(*layers)
        return [layer.weights(run) for layer in layers]

    heads = [
        Head(layer=name, head=n + 1) for layer, name in layers.items() for n in range(layer.heads)
    ][:_MOST_HEADS]
    by_layer = [np.moveaxis(found[0], -1, 0) for found in model.probe(read, inputs, 1)()]
    weights = [head for layer in by_layer for head in layer][: len(heads)]
    first = max(len(weights[0]) - min(_MOST_STEPS, math.isqrt(_MOST_PIXELS // len(heads))), 0)
    patches = None
    if grid := _grid(next(iter(layers))):
        if query is not None and query >= len(weights[0]):
            raise Unsuitable(f"Patches are numbered from 0 to {len(weights[0]) - 1:,}.")
        looks = np.stack([head.mean(axis=0) if query is None else head[query] for head in weights])
        over_image = Pictures.of_signed(looks.reshape(-1, *grid, 1))
        patches = Patches(image=Pictures.of_pixels(inputs), weights=over_image)
    return AttentionMaps(
        heads=heads,
        weights=Pictures.of_signed(np.stack([head[first:, first:, None] for head in weights])),
        first=first,
        tokens=[dataset.tokens[token] for token in inputs[0, first:]] if dataset.tokens else None,
        patches=patches,
    )


def _inputs(model: Model, subject: str | Source) -> Array:
    """A typed prompt is followed by the net's answer, and a held-out one by the right answer."""
    dataset = model.dataset
    if not isinstance(subject, str | int) or (isinstance(subject, int) and _is_image(model)):
        return image_of(dataset, subject)[0]
    inputs = chosen(dataset, subject).inputs
    if model.task.prompted and isinstance(subject, str):
        [answer], _ = write_answers(model, inputs)
        whole = np.append(inputs, answer[(answer != PADDING) & (answer != END)])
        inputs = whole[None, : dataset.outline.shape[0]]
    return np.ascontiguousarray(model.last_window(inputs))


def _is_image(model: Model) -> bool:
    return model.dataset.outline.kind == "image"


def _layers(model: Model) -> dict[Attention, str]:
    """Those that read as many steps as the first, with their names."""
    found = [node for node in model.network.graph.nodes if isinstance(node, Attention)]
    if not found:
        raise Unsuitable("This view needs attention: add an Attention or a Transformer layer.")
    return {node: _layer_of(node.v) for node in found if node.steps == found[0].steps}


def _layer_of(node: Node) -> str:
    """The layer whose weights were the last that went into this node."""
    *_, last = (one for one in ancestors(node) if isinstance(one, Parameter))
    return ".".join(part for part in last.name.split(".") if part.isdecimal())


def _grid(layer: Attention) -> tuple[int, int] | None:
    """The rows and columns of patches, if an image was cut up to make its steps."""
    for node in reversed(ancestors(layer)):
        if isinstance(node, Reshape) and node.kind == "sequence":
            [whole] = node.inputs
            if whole.kind == "image" and layer.steps in (
                whole.shape[0],
                math.prod(whole.shape[:2]),
            ):
                return whole.shape[0], layer.steps // whole.shape[0]
    return None


class Neighbour(BaseModel):
    token: str
    similarity: float = Field(description="The cosine of the angle between the two vectors.")


class PlacedToken(BaseModel):
    token: str
    x: float
    y: float
    neighbours: list[Neighbour] = Field(description="The nearest in the whole vocabulary.")


class TokenMap(BaseModel):
    tokens: list[PlacedToken] = Field(description=f"The first {_MOST_TOKENS}, and the one to find.")
    vocabulary: int
    explained: float = Field(description="The share of their variance that the plane shows.")


def token_map(model: Model, find: str = "") -> TokenMap:
    """The directions of the embedding's vectors, on the plane of their two principal components."""
    tables = [node.table for node in model.network.graph.nodes if isinstance(node, Embed)]
    if not tables or not isinstance(table := tables[0], Parameter):
        raise Unsuitable("This view needs an embedding layer.")
    used = [n for n, token in enumerate(model.dataset.tokens) if token]
    names = [model.dataset.tokens[n] for n in used]
    vectors = _directions(model.weights.arrays[table][used])
    shown = [n for n, name in enumerate(names) if n < _MOST_TOKENS or name == find]
    places, explained = _plane(vectors[shown])
    similarities = vectors[shown] @ vectors.T
    similarities[np.arange(len(shown)), shown] = -np.inf
    nearest = (-similarities).argsort()[:, : min(_NEIGHBOURS, len(names) - 1)]
    tokens = [
        PlacedToken(
            token=names[n],
            x=x,
            y=y,
            neighbours=[Neighbour(token=names[k], similarity=round(row[k], 3)) for k in others],
        )
        for n, (x, y), row, others in zip(shown, places, similarities, nearest, strict=True)
    ]
    return TokenMap(tokens=tokens, vocabulary=len(names), explained=explained)


def _directions(vectors: Array) -> Array:
    vectors = finite(vectors)
    return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(min=1e-30))


def _plane(vectors: Array) -> tuple[Array, float]:
    """The components' signs and order are arbitrary, and would make the map jump as a net trains.

    So the plane is turned to agree best with the first two features (Procrustes).
    """
    centred = np.pad(vectors - vectors.mean(axis=0), ((0, 0), (0, 1)))  # there may be only one
    u, sizes, _ = np.linalg.svd(centred, full_matrices=False)
    places = u[:, :2] * sizes[:2]
    left, _, right = np.linalg.svd(places.T @ centred[:, :2])
    variances = np.square(sizes)
    return (places @ left @ right).round(4), float(variances[:2].sum() / (variances.sum() or 1))


class PositionVectors(BaseModel):
    steps: int
    features: int
    vectors: Pictures = Field(description="A row for each step, and a column for each feature.")
    similarities: Pictures = Field(description="The cosine between each two steps' vectors.")


def position_vectors(model: Model) -> PositionVectors:
    """Of the first Positions layer. Of a large table, every so many steps and features."""
    tables = [node.table for node in model.network.graph.nodes if isinstance(node, AddPositions)]
    if not tables or not isinstance(table := tables[0], Parameter):
        raise Unsuitable("This view needs a Positions layer.")
    steps, features = table.shape
    vectors = model.weights.arrays[table][:: math.ceil(steps / _MOST_STEPS)]
    directions = _directions(vectors)
    return PositionVectors(
        steps=steps,
        features=features,
        vectors=Pictures.of_signed(vectors[None, :, :: math.ceil(features / _MOST_STEPS), None]),
        similarities=Pictures.of_signed((directions @ directions.T)[None, ..., None], scale=1),
    )
