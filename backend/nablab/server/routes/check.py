"""Judging a spec without training it."""

from fastapi import APIRouter
from pydantic import BaseModel, Field

from nablab.data import Outline
from nablab.data.catalogue import TaskTraits
from nablab.layers import LayerSummary
from nablab.presets.starters import starters
from nablab.registry import LAYERS
from nablab.server.dependencies import Policy
from nablab.spec import RunSpec, SpecError
from nablab.spec.changes import changed, find, location
from nablab.spec.data import DataSpec
from nablab.spec.layers import Layer, walk
from nablab.sweeps.naming import Wording, wording
from nablab.tasks import Metric, task_for

router = APIRouter(tags=["runs"])


class TaskSummary(TaskTraits):
    name: str
    purpose: str = Field(description="`predict`, `compress` or `generate`.")
    metric: Metric = Field(description="What the run's `accuracy` holds.")
    titles: dict[str, str] = Field(description="Of its own `series`, and maybe of its `cost`.")
    goal: str = Field(description="What the net is trying to do, in a sentence.")


class Checked(BaseModel):
    parameters: int
    layers: list[LayerSummary] = Field(description="The hidden layers, then the output layer.")
    discriminator: list[LayerSummary] | None = Field(description="The same, of a GAN's second net.")
    task: TaskSummary
    total_steps: int
    steps_per_epoch: int
    memory: int = Field(description="Bytes that training would take.")
    inherited: list[str] | None = Field(
        description="The layers that would take weights from `start.run`. Null if it is gone."
    )
    input: Outline
    views: list[str] = Field(description="The page's Result tabs: the task's, then the layers'.")
    spec: RunSpec = Field(description="With its defaults filled in.")


@router.post("/check")
def check_spec(spec: RunSpec, policy: Policy) -> Checked:
    """Shapes and sizes, worked out without allocating or downloading anything."""
    blueprint = policy.check(spec)
    task = task_for(blueprint.spec, blueprint.outline)
    views = task.views()
    views += [view for layer in walk(spec.layers) for view in layer.views(blueprint.outline)]
    return Checked(
        parameters=blueprint.parameters,
        layers=blueprint.layers,
        discriminator=blueprint.discriminator,
        task=TaskSummary.model_validate(task),
        total_steps=blueprint.total_steps,
        steps_per_epoch=blueprint.steps_per_epoch,
        memory=blueprint.memory,
        inherited=policy.inherited(spec),
        input=blueprint.outline,
        views=list(dict.fromkeys(views)),
        spec=blueprint.spec,
    )


@router.post("/starters")
def list_starters(data: DataSpec) -> dict[str, RunSpec]:
    """Nets that suit this data, by purpose. One for `predict` comes only from a preset."""
    return starters(data)


@router.post("/wording")
def word_settings(spec: RunSpec) -> dict[str, Wording]:
    """The name and value of each setting, by dotted path, in the words of the page."""
    return wording(spec)


class Gap(BaseModel):
    spec: RunSpec
    path: str = Field(max_length=200, description='That a new layer would have, as in "layers.1".')


@router.post("/layers/misfits")
def list_misfits(gap: Gap, policy: Policy) -> dict[str, str]:
    """For each type of layer that can't stand at this place, why not.

    A layer whose own settings could be mended does fit. So does any after a fault.
    """
    container, _, place = gap.path.rpartition(".")
    _, layers = find(gap.spec, container) or (None, None)
    if not (
        isinstance(layers, list)
        and all(isinstance(one, Layer) for one in layers)
        and place in map(str, range(len(layers) + 1))
    ):
        raise SpecError(("path",), "This isn't a place in a list of layers.")
    path, misfits = location(gap.path), {}
    for name in list(LAYERS):
        longer = [one.model_dump() for one in layers]
        longer.insert(int(place), {"type": name})
        try:
            policy.check(changed(gap.spec, {container: longer}))
        except SpecError as error:
            if error.loc[: len(path)] == path and not error.fix:
                misfits[name] = error.msg
    return misfits
