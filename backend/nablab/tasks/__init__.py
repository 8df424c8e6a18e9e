"""What a net can be asked to learn: a file for each task, behind the interface in `task.py`."""

from nablab.data import Outline
from nablab.registry import TASKS, import_modules
from nablab.spec import RunSpec
from nablab.tasks.task import Head, Metric, Objective, Prediction, Task, Unsupported

__all__ = ["Head", "Metric", "Objective", "Prediction", "Task", "Unsupported", "task_for"]


def task_for(spec: RunSpec, outline: Outline) -> Task:
    """The loss's own task if it has one, and otherwise the data's."""
    return TASKS[spec.loss.task or outline.task](spec, outline)


import_modules(__name__)
