"""Nets on images: the first layer's weights, and what each layer makes of one image."""

import math
from typing import Literal

import numpy as np
from pydantic import BaseModel, Field

from nablab.engine.graph import Kind, Parameter
from nablab.engine.native import Array
from nablab.engine.ops.convolution import Convolution
from nablab.engine.ops.dense import Affine
from nablab.training import Model
from nablab.views.drawing import Source, image_of
from nablab.views.errors import require_data
from nablab.views.examples import layer_values
from nablab.views.pictures import Pictures, finite, shrunk
from nablab.views.results import class_outputs

_FEW, _MANY = 12, 64  # pictures of a layer, in brief and in full
_SIDE, _ROWS = 40, 32
_MOST_PIXELS = 400_000


class LayerPictures(BaseModel):
    """The first few of a layer's units."""

    name: str = Field(description="As in the layer's summary.")
    shows: Literal["filters", "weights", "maps", "activations", "steps"] = Field(
        description="`weights` are a dense layer's, laid out as its input. `maps` are channels."
        " `activations` are the units of a layer that gives no image, a pixel each."
        " `steps` is one picture of a sequence: a row for each unit, and a column for each step."
    )
    units: int = Field(description="How many it has in all.")
    pictures: Pictures


class Inside(BaseModel):
    image: Pictures = Field(description="What the net was shown.")
    truth: int | None = Field(description="The index of its class; null for your own.")
    predicted: int | None = Field(description="Null if the net gives no class.")
    outputs: list[float] = Field(description="For each class.")
    saliency: Pictures | None = Field(
        description="The gradient of the predicted class's score at each pixel, summed over"
        " colours. Null for an example in brief."
    )
    first: LayerPictures | None = Field(description="The first weights, if they make pictures.")
    layers: list[LayerPictures] = Field(description="In the order that they are computed.")


def inside(model: Model, subject: Source, full: bool) -> Inside:
    """In brief it leaves out the layers within blocks."""
    require_data(model.dataset.outline, "image")
    classifies = model.task.has_one_class and not model.network.head.similarity
    image, truth = image_of(model.dataset, subject)
    network, most = model.network, _MANY if full else _FEW
    names = list(network.outputs) if full else [summary.name for summary in network.summaries]
    values = layer_values(model, [network.outputs[name] for name in names], image, truth or 0)
    predicted = int(model.classify(image)[1][0]) if classifies else None
    explained = predicted if full or truth is None else None
    pixels = _MOST_PIXELS // len(names)
    return Inside(
        image=Pictures.of_pixels(image),
        truth=truth,
        predicted=predicted,
        outputs=class_outputs(values[-1])[0].tolist() if classifies else [],
        saliency=None if explained is None else _saliency(model, image, explained),
        first=first_weights(model, most),
        layers=[
            layer_pictures(name, network.outputs[name].kind, a[0], most, pixels)
            for name, a in zip(names, values, strict=True)
        ],
    )


def first_weights(model: Model, most: int) -> LayerPictures | None:
    """Only the first weights look at pixels, and so only they look like something."""
    nodes = model.network.graph.nodes
    first = next(p for p in model.network.graph.parameters if p.role == "weights")
    w, name = model.parameters[first.name], first.name.removesuffix(".W")
    user = first.consumers[0]
    if isinstance(user, Convolution):
        pictures = np.moveaxis(w, -1, 0)
    elif not isinstance(user, Affine) or user.kind != "row":  # such as one that reads row by row
        return None
    else:
        before = [n for n in nodes[: nodes.index(first)] if not isinstance(n, Parameter)]
        seen = next(node for node in reversed(before) if node.kind == "image")
        if seen.size != w.shape[1]:
            return None
        pictures = w.reshape(-1, *seen.shape)
    if pictures.shape[-1] not in (1, 3):
        return None
    return LayerPictures(
        name=name,
        shows="filters" if isinstance(user, Convolution) else "weights",
        units=len(pictures),
        pictures=Pictures.of_signed(shrunk(pictures[:most], _SIDE)),
    )


def layer_pictures(name: str, kind: Kind, values: Array, most: int, pixels: int) -> LayerPictures:
    units = values.shape[-1]
    if kind == "row":
        least = 1 if units == 1 else 0  # a lone unit would always have full colour
        scale = max(float(np.abs(finite(values)).max()), least)
        pictures = Pictures.of_signed(values[:_MANY, None, None, None], scale)
        return LayerPictures(name=name, shows="activations", units=units, pictures=pictures)
    if kind == "sequence":
        rows = min(_ROWS, max(1, pixels // len(values)))
        pictures = Pictures.of_signed(values.T[None, :rows, :, None])
        return LayerPictures(name=name, shows="steps", units=units, pictures=pictures)
    maps = shrunk(np.moveaxis(values, -1, 0)[:most, :, :, None], _SIDE)
    pictures = Pictures.of_signed(maps[: max(1, pixels // math.prod(maps.shape[1:]))])
    return LayerPictures(name=name, shows="maps", units=units, pictures=pictures)


def _saliency(model: Model, image: Array, predicted: int) -> Pictures:
    if model.network.head.z.size == 1:
        gradient = model.input_gradient(image, 0) * (1 if predicted else -1)
    else:
        gradient = model.input_gradient(image, predicted)
    return Pictures.of_signed(finite(gradient).sum(axis=-1, keepdims=True))
