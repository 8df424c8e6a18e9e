"""Language modelling: each step of a text is tagged with the token that follows it."""

from typing import TYPE_CHECKING

from nablab.engine.native import Array
from nablab.tasks.tagging import Tagging
from nablab.tasks.task import register_task

if TYPE_CHECKING:
    from nablab.training import Model


@register_task
class NextToken(Tagging):
    name = "next_token"
    causal = True

    def answered_steps(self, length: int) -> int:
        return length - 1

    def steps_to_read(self, model: "Model", inputs: Array) -> Array:
        return model.last_window(inputs)

    @property
    def goal(self) -> str:
        return f"Guess the next {'word' if self.outline.words else 'character'}, and so write text."

    @property
    def gives(self) -> str:
        return "the probability of each token coming next"

    def views(self) -> list[str]:
        return ["Write", "Next", *super().views()]
