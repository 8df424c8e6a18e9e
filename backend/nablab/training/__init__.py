"""From a spec and its data to a graph, and the trainer. Nothing here names a layer or a task."""

from nablab.training.checking import Blueprint, check
from nablab.training.data_loader import load_data, outline_of
from nablab.training.model import Model
from nablab.training.trainer import Trainer

__all__ = ["Blueprint", "Model", "Trainer", "check", "load_data", "outline_of"]
