"""Judging a spec without training it."""

from fastapi import APIRouter
from pydantic import BaseModel, Field

from nablab.data import Outline
from nablab.layers import LayerSummary
from nablab.server.dependencies import Policy
from nablab.spec import RunSpec
from nablab.spec.layers import walk
from nablab.sweeps.naming import Wording, wording
from nablab.tasks import task_for

router = APIRouter(tags=["runs"])


class Checked(BaseModel):
    parameters: int
    layers: list[LayerSummary] = Field(description="The hidden layers, then the output layer.")
    total_steps: int
    steps_per_epoch: int
    memory: int = Field(description="Bytes that training would take.")
    input: Outline
    views: list[str] = Field(description="The page's Result tabs: the task's, then the layers'.")
    spec: RunSpec = Field(description="With its defaults filled in.")


@router.post("/check")
def check_spec(spec: RunSpec, policy: Policy) -> Checked:
    """Shapes and sizes, worked out without allocating or downloading anything."""
    blueprint = policy.check(spec)
    views = task_for(blueprint.spec, blueprint.outline).views()
    views += [view for layer in walk(spec.layers) for view in layer.views(blueprint.outline)]
    return Checked(
        parameters=blueprint.parameters,
        layers=blueprint.layers,
        total_steps=blueprint.total_steps,
        steps_per_epoch=blueprint.steps_per_epoch,
        memory=blueprint.memory,
        input=blueprint.outline,
        views=list(dict.fromkeys(views)),
        spec=blueprint.spec,
    )


@router.post("/wording")
def word_settings(spec: RunSpec) -> dict[str, Wording]:
    """The name and value of each setting, by dotted path, in the words of the page."""
    return wording(spec)
