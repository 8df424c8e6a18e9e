"""Language modelling: each step of a text is tagged with the token that follows it."""

from nablab.tasks.tagging import Tagging
from nablab.tasks.task import register_task


@register_task
class NextToken(Tagging):
    name = "next_token"
    causal = True

    def answered_steps(self, length: int) -> int:
        return length - 1

    @property
    def gives(self) -> str:
        return "the probability of each token coming next"
