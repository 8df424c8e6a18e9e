"""What an exported net takes and gives. It takes raw numbers, and gives what `predict` gives."""

import json
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any

import numpy as np

from nablab.data import Dataset, Split
from nablab.data.recipe import offset_and_scale
from nablab.data.scaling import Floats
from nablab.engine.native import Array
from nablab.registry import TASKS
from nablab.training import Model

# A column whose mean is more than so many spreads from zero is blurred by float32.
_FARTHEST_IN_FLOAT32 = 100


@dataclass(frozen=True)
class Interface:
    dataset: Dataset

    @property
    def shape(self) -> tuple[int | str, ...]:
        """Of one input. An axis of any size has a name."""
        outline = self.dataset.outline
        if outline.padded or TASKS[outline.task].per_step:
            return ("steps",)
        return (2,) if self.features else outline.shape

    @property
    def dtype(self) -> type[np.generic]:
        if self.dataset.outline.vocabulary:
            return np.int64
        last = self.dataset.train.last if self.dataset.relative else None
        level = self.offset if last is None else np.abs(last).max()
        far = np.abs(level * self.scale).max() > _FARTHEST_IN_FLOAT32
        return np.float64 if far and self.dataset.outline.kind != "image" else np.float32

    @property
    def features(self) -> tuple[str, ...]:
        """What is computed from a point, if that is more than its plain x and y."""
        outline = self.dataset.outline
        return (
            outline.features if outline.kind == "points" and outline.features != ("x", "y") else ()
        )

    @property
    def longest_text(self) -> int | None:
        """How many tokens are read of a table's text column. Other texts are read whole."""
        how = self.dataset.recipe["tokenizer"]
        return how.get("longest") if how else None

    @property
    def offset(self) -> Floats:
        return offset_and_scale(self.dataset.recipe["inputs"])[0]

    @property
    def scale(self) -> Floats:
        return offset_and_scale(self.dataset.recipe["inputs"])[1]

    @property
    def target(self) -> tuple[Any, Any]:
        """An amount is output · spread + offset. These are both: lists, for several outputs."""
        scaling = self.dataset.target_scaling
        return scaling.spread.squeeze().tolist(), scaling.offset.squeeze().tolist()

    def examples(self, split: Split, most: int | None = None) -> tuple[Array, Array]:
        """Raw inputs and targets, as they were before scaling."""
        dataset, rows = self.dataset, split.rows[:most]
        inputs, targets = split.inputs[rows], split.targets[rows]
        if dataset.points is not None:
            inputs = dataset.points[rows]
        elif inputs.dtype == np.float32:
            inputs = dataset.inputs_of(split, rows).astype(self.dtype)
        return inputs, targets if dataset.outline.classes else dataset.targets_of(split, rows)

    @property
    def takes(self) -> str:
        """In words. Like a task's `gives`, it holds nothing that a user wrote."""
        outline, shape = self.dataset.outline, f"(N, {', '.join(map(str, self.shape))})"
        if outline.vocabulary:
            padding = ", padded at the end with -1" * (self.shape == ("steps",))
            return f"{shape}: indices into the vocabulary{padding}"
        what = {"points": "x and y", "image": "pixels from 0 to 255, channels last"}
        if "pixel_range" in self.dataset.recipe:
            what["image"] = "pixels in their own units, channels last"
        return f"{shape}: {what.get(outline.kind, 'a number for each of the inputs')}, not scaled"


def metadata(model: Model) -> dict[str, str]:
    """All that using the net needs, beside its weights. Each value is JSON."""
    dataset, interface = model.dataset, Interface(model.dataset)
    facts: dict[str, Any] = {
        "nablab": version("nablab"),
        "step": model.step,
        "spec": model.spec.model_dump(mode="json"),
        "task": dataset.outline.task,
        "takes": interface.takes,
        "gives": model.task.gives,
        "classes": dataset.outline.classes,
        "vocabulary": dataset.tokens,
        **dataset.recipe,
    }
    if interface.longest_text:
        facts["longest_text"] = interface.longest_text
    if dataset.outline.targets:
        facts["targets"] = dataset.outline.targets
    if model.task.gives_amounts:
        facts["target_scaling"] = dict(zip(("spread", "offset"), interface.target, strict=True))
    if alike := model.network.head.similarity:
        facts["similarity"] = {
            "distance": alike.distance.formula,
            "w": model.parameters[alike.w.name].tolist(),
            "b": model.parameters[alike.b.name].item(),
        }
    return {name: json.dumps(fact) for name, fact in facts.items()}
