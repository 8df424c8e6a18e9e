"""Starting from another run's weights: which layers match, and copying them."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np
import orjson
import safetensors.numpy

from nablab.data import CATALOGUE, Dataset
from nablab.engine.graph import Parameter, Shape
from nablab.engine.native import Array
from nablab.engine.ops.dropout import Dropout
from nablab.engine.ops.sequences import Embed, OneHot, Reverse
from nablab.engine.weights import Weights
from nablab.layers import LayerSummary
from nablab.spec import RunSpec, SpecError
from nablab.training.data_loader import load_data
from nablab.training.network import Network

if TYPE_CHECKING:
    from nablab.training.model import Model


@dataclass(frozen=True)
class StartingWeights:
    """All that a new run takes from its source, so that it outlives it."""

    arrays: Mapping[str, Array]  # by the parameter's name, as it is with every block opened
    token_axes: Mapping[str, int]  # of those that have an entry for each token
    tokens: tuple[str, ...]

    @classmethod
    def of(cls, model: "Model") -> Self:
        names = _opened_names(model.network)
        arrays = {names[name]: array for name, array in model.parameters.items()}
        return cls(arrays, _token_axes(model.network), model.dataset.tokens)

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(safetensors.numpy.save(self.to_arrays())).hexdigest()

    def to_arrays(self) -> dict[str, Array]:
        about = np.frombuffer(orjson.dumps([self.token_axes, self.tokens]), np.uint8)
        return {**self.arrays, "about": about}

    @classmethod
    def from_arrays(cls, arrays: dict[str, Array]) -> Self:
        token_axes, tokens = orjson.loads(arrays.pop("about").tobytes())
        return cls(arrays, token_axes, tuple(tokens))

    def copy_into(self, weights: Weights, network: Network, dataset: Dataset) -> None:
        """A token that both runs know keeps its entries, wherever it now is in the vocabulary."""
        shapes = {name: array.shape for name, array in self.arrays.items()}
        theirs = _forms(shapes, self.token_axes, len(self.tokens))
        place = {token: index for index, token in enumerate(self.tokens)}
        # Counted from the end, since a recurrent layer's columns begin with its own state's.
        new = [i - len(dataset.tokens) for i, one in enumerate(dataset.tokens) if one in place]
        old = [place[dataset.tokens[i]] - len(self.tokens) for i in new]
        kept, axes = _matching(_forms_of(network), theirs), _token_axes(network)
        names = _opened_names(network)
        for parameter, array in weights.arrays.items():
            if _layer_of(name := names[parameter.name]) not in kept:
                continue
            source = self.arrays[name]
            if (axis := axes.get(name)) is None:
                array[...] = source
            else:
                array, source = np.moveaxis(array, axis, 0), np.moveaxis(source, axis, 0)
                array[: -len(dataset.tokens)] = source[: -len(self.tokens)]
                array[new] = source[old]


def kept_layers(network: Network, source: Network) -> list[str]:
    """The names of the layers that take the source's weights."""
    kept = _matching(_forms_of(network), _forms_of(source))
    places = dict(_places(network.summaries))
    return [name for name in network.outputs if places.get(name, name) in kept]


def _places(layers: list[LayerSummary], prefix: str = "") -> Iterator[tuple[str, str]]:
    """Each layer's name, and the one that it has once every block is opened into its layers."""
    opened = [part for one in layers for part in (one.opens_into and one.children) or [one]]
    for number, layer in enumerate(opened, 1):
        yield layer.name, (place := f"{prefix}{number}")
        if layer.branches:
            for index, branch in enumerate(layer.branches, 1):
                yield from _places(branch, f"{place}.{index}.")
        else:
            yield from _places(layer.children or [], f"{place}.")


def _opened_names(network: Network) -> dict[str, str]:
    """Likewise for the parameters, so that a net and its opened twin match."""
    places = dict(_places(network.summaries))
    layers = {parameter.name: _layer_of(parameter.name) for parameter in network.graph.parameters}
    return {name: places.get(of, of) + name.removeprefix(of) for name, of in layers.items()}


# By layer, then by parameter: its shape apart from the tokens, and their axis.
_Forms = dict[str, dict[str, tuple[Shape, int | None]]]


def _matching(ours: _Forms, theirs: _Forms) -> set[str]:
    return {layer for layer, form in ours.items() if theirs.get(layer) == form}


def _forms_of(network: Network) -> _Forms:
    names = _opened_names(network)
    shapes = {names[parameter.name]: parameter.shape for parameter in network.graph.parameters}
    return _forms(shapes, _token_axes(network), network.task.outline.vocabulary)


def _forms(shapes: Mapping[str, Shape], token_axes: Mapping[str, int], tokens: int) -> _Forms:
    forms: _Forms = defaultdict(dict)
    for name, shape in shapes.items():
        axis = token_axes.get(name)
        rest = tuple(n - tokens * (i == axis) for i, n in enumerate(shape))
        forms[_layer_of(name)][name] = rest, axis
    return forms


def _layer_of(parameter: str) -> str:
    """Its name up to the last number, if it has one: "2.1" for "2.1.backward.W"."""
    numbered = re.match(r"(.*\b\d+)\.", parameter)
    return numbered[1] if numbered else parameter


def _token_axes(network: Network) -> dict[str, int]:
    """Embeddings, weights that read one-hot tokens, and an output layer that predicts tokens."""

    def axis(parameter: Parameter) -> int | None:
        for user in parameter.consumers:
            if isinstance(user, Embed) or (user is network.head.z and network.task.causal):
                return 0
            read = user.inputs[0]
            while isinstance(read, Reverse | Dropout):
                read = read.inputs[0]
            if isinstance(read, OneHot) and len(parameter.shape) == 2:
                return 1
        return None

    if not network.task.outline.vocabulary:
        return {}
    names, parameters = _opened_names(network), network.graph.parameters
    return {names[p.name]: found for p in parameters if (found := axis(p)) is not None}


def require_unseen(spec: RunSpec, source: "Model") -> None:
    """Refuse a run that would be scored on examples that its source was trained on."""
    if spec.data.id != source.spec.data.id:
        return
    other_seed = spec.seed != source.spec.seed
    if other_seed and CATALOGUE[spec.data.id].origin == "generated":
        return  # its examples are drawn afresh
    dataset, seen = load_data(spec), source.dataset.train
    # A published test set is an array of its own, and shares no rows with the rest.
    held_out = [
        split.rows
        for split in (dataset.validation, dataset.test)
        if len(split.inputs) == len(seen.inputs)
    ]
    if count := sum(int(np.isin(rows, seen.rows).sum()) for rows in held_out):
        raise SpecError(
            (),
            f"The run to start from was trained on {count:,} of the examples that this one holds"
            " out, so its scores would be too good. Keep that run's seed and split.",
            {"seed": source.spec.seed} if other_seed else None,
        )
