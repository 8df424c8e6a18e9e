"""What the coach says."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

from pydantic import BaseModel, Field

from nablab.coach.repairs import Repair
from nablab.spec import RunSpec

Code = Literal[
    "unnormalized_inputs",
    "symmetry",
    "learning_rate_too_high",
    "exploding_gradient",
    "saturated",
    "vanishing_gradient",
    "dead_units",
    "collapsed_embeddings",
    "diverged",
    "learning_rate_too_low",
    "no_nonlinearity",
    "class_imbalance",
    "overfitting",
    "underfitting",
]


class Fact(BaseModel):
    label: str
    value: str


class Finding(BaseModel):
    code: Code
    title: str
    message: str
    evidence: list[Fact]
    changes: list[str] = Field(description="How `fix` differs from the run, in words.")
    extras: dict[str, str] = Field(
        description="Those of `changes` that help but aren't the cure, by the setting's path."
    )
    fix: RunSpec = Field(description="It also repairs the findings before this one.")


@dataclass(frozen=True)
class Fault:
    """A rule's verdict."""

    title: str
    message: str
    evidence: dict[str, str]
    repairs: Sequence[Callable[[Repair], None]]
