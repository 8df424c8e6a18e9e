"""Tagging: each step of a sequence belongs to a class."""

from typing import TYPE_CHECKING

from nablab.engine.native import Array
from nablab.tasks.classification import OUTPUTS_AT_ONCE, Classification
from nablab.tasks.task import Prediction, register_task

if TYPE_CHECKING:
    from nablab.training import Model


@register_task
class Tagging(Classification):
    name = "tagging"
    per_step, has_one_class = True, False

    def answered_steps(self, length: int) -> slice | int:
        return slice(length)

    def steps_to_read(self, model: "Model", inputs: Array) -> Array:
        """Of encoded inputs, what the answers depend on."""
        return inputs

    def predict(self, model: "Model", raw_inputs: object) -> Prediction:
        """Some inputs at a time: all are padded to the longest, and most outputs aren't kept."""
        inputs = self.steps_to_read(model, model.dataset.encode(raw_inputs))
        model, kept, labels = model.fitted_to(inputs), [], []
        size = max(OUTPUTS_AT_ONCE // (inputs.shape[1] * model.network.head.output.shape[-1]), 1)
        for start in range(0, len(inputs), size):
            some = inputs[start : start + size]
            outputs, indices = model.classify(some)
            for n, length in enumerate((some >= 0).sum(1)):
                steps = self.answered_steps(length)
                kept.append(outputs[n, steps].copy())
                labels.append(self.named(indices[n, steps]))
        return Prediction(kept, labels)

    def columns(self, prediction: Prediction) -> dict[str, list[str]]:
        if not isinstance(prediction.labels[0], list):  # only one step is answered
            return super().columns(prediction)
        return {"prediction": [" ".join(map(str, tags)) for tags in prediction.labels]}

    @property
    def goal(self) -> str:
        return f"Give the right tag to each step of a {self.example}."

    @property
    def gives(self) -> str:
        return "for each step, an output for each class; zeros for padding"
