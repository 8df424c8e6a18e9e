"""From a spec and its data to a graph, and the trainer that drives it."""

from nablab.training.blueprint import Blueprint, check
from nablab.training.feed import load_data
from nablab.training.model import Model, Prediction
from nablab.training.trainer import Trainer

__all__ = ["Blueprint", "Model", "Prediction", "Trainer", "check", "load_data"]
