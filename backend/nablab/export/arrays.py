"""Files of plain arrays: the weights, and the examples that the scripts train on."""

import io
from collections.abc import Mapping
from typing import Any

import numpy as np
from safetensors.numpy import save

from nablab.data import Dataset
from nablab.engine.native import Array
from nablab.export.interface import Interface, metadata
from nablab.export.operations import moments
from nablab.training import Model


def safetensors_file(model: Model) -> bytes:
    tensors = {}
    for name, array in model.parameters.items():
        layer, _, role = name.rpartition(".")
        if role == "running":
            tensors[f"{layer}.mean"], tensors[f"{layer}.variance"] = moments(array)
        elif layer != "distance":  # a triplet net's are constants
            tensors[name] = array
    return save(tensors, metadata(model))


def examples(dataset: Dataset, share: float = 1) -> dict[str, Array]:
    """That share of the training and validation examples, raw."""
    arrays = {}
    for name, split in (("train", dataset.train), ("validation", dataset.validation)):
        most = int(np.ceil(share * len(split.rows)))
        arrays[f"X_{name}"], arrays[f"Y_{name}"] = Interface(dataset).examples(split, most)
    return arrays


def npz_file(arrays: Mapping[str, Any], compressed: bool = False) -> bytes:
    file = io.BytesIO()
    (np.savez_compressed if compressed else np.savez)(file, **arrays)
    return file.getvalue()
