"""The hidden layers, and the output layer that follows them."""

from nablab.spec.layers.blocks import Layer, Layers, Parallel, Residual
from nablab.spec.layers.common import Initialized
from nablab.spec.layers.images import AvgPool, Conv, GlobalAvgPool, MaxPool, Pool
from nablab.spec.layers.output import Output
from nablab.spec.layers.plain import Activation, BatchNorm, Dense, Dropout, Flatten
from nablab.spec.layers.sequences import Embedding, Gru, Lstm, Recurrent, Rnn

__all__ = [
    "Activation",
    "AvgPool",
    "BatchNorm",
    "Conv",
    "Dense",
    "Dropout",
    "Embedding",
    "Flatten",
    "GlobalAvgPool",
    "Gru",
    "Initialized",
    "Layer",
    "Layers",
    "Lstm",
    "MaxPool",
    "Output",
    "Parallel",
    "Pool",
    "Recurrent",
    "Residual",
    "Rnn",
]
