"""A net's answer for a new photo, and the places in it that mattered."""

import numpy as np
from pydantic import BaseModel, Field

from nablab.engine.graph import Node, Pass, ancestors
from nablab.engine.native import Array, python_call, zeros
from nablab.training import Model
from nablab.training.network import Network
from nablab.views.pictures import Pictures, finite
from nablab.views.results import class_outputs


class PhotoAnswer(BaseModel):
    image: Pictures = Field(description="What the net was shown.")
    predicted: int = Field(description="The index of a class.")
    outputs: list[float] = Field(description="For each class.")
    mattered: Pictures = Field(
        description="At each place of the last feature maps, their values times the gradient of"
        " the predicted class's score, summed over the maps."
    )


def answer(model: Model, image: Array) -> PhotoAnswer:
    """For a batch of one. One pass gives it all, so that it can keep up with a camera."""
    model = model.fitted_to(image, input_gradient=True)
    head, maps = model.network.head, _last_maps(model.network)
    ranking, lone, predicted = head.ranking or head.output, head.z.size == 1, zeros(1, np.int64)

    def read(run: Pass) -> list[Array]:
        run.forward(head.output, ranking)
        ranks, chosen = run[ranking], run.buffer(head.z.shape)

        def choose() -> None:
            predicted[0] = ranks.item() > head.threshold if lone else ranks.argmax()
            chosen[:, 0] = 2 * predicted - 1 if lone else np.arange(len(chosen)) == predicted

        python_call(choose)
        run.backward(head.z, chosen, only=[maps])
        return [run[head.output], run[maps], run.gradients[maps]]

    outputs, a, da = model.probe(read, np.ascontiguousarray(image), 1)()
    return PhotoAnswer(
        image=Pictures.of_pixels(image),
        predicted=int(predicted[0]),
        outputs=class_outputs(outputs)[0].tolist(),
        mattered=Pictures.of_signed((finite(a) * finite(da)).sum(axis=-1, keepdims=True)),
    )


def _last_maps(network: Network) -> Node:
    """The last layer's output that still has places in it. In a dense net, that is the input."""
    used = set(ancestors(network.head.z))
    layers = [network.outputs[summary.name] for summary in network.summaries]
    images = [a for a in layers if a in used and a.kind == "image" and a.size > a.shape[-1]]
    return images[-1] if images else network.input
