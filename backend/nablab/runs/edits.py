"""What may be changed about a run once it exists."""

from collections.abc import Iterable
from typing import Any

from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from nablab.runs.errors import WrongState
from nablab.runs.records import Change, Run, planned
from nablab.spec import RunSpec, SpecError
from nablab.spec.changes import differences, merged, require_live
from nablab.training import check


def edited(run: Run, part: dict[str, Any]) -> Run:
    """The run with part of a spec applied. More epochs turn a finished run into a paused one."""
    spec = merged(run.spec, part)
    if not changed_settings(run.spec, spec):  # renaming works even if the data has been deleted
        return run.model_copy(update={"name": spec.name or spec.data.id, "spec": spec})
    blueprint = check(spec)
    require_live(run.spec, blueprint.spec)
    fields = planned(blueprint)
    settings = changed_settings(run.spec, blueprint.spec)
    if not settings:
        return run.model_copy(update=fields)

    if run.status == "finished" and blueprint.total_steps > run.total_steps:
        fields |= {"status": "paused", "message": None, "test": None}
    elif run.ended:
        allowed = "name or add epochs" if run.status == "finished" else "name"
        raise WrongState(f"The run has {run.status}, so you can only change its {allowed}.")
    elif "training.epochs" in settings and blueprint.total_steps <= run.step:
        least = run.step // run.steps_per_epoch + 1
        raise SpecError(
            ("training", "epochs"),
            f"The run is already at step {run.step:,}. Choose {least:,} or more, or stop it.",
        )
    changes = [*run.changes, Change(step=run.step, settings=settings)]
    return run.model_copy(update=fields | {"changes": changes})


def changed_settings(old: RunSpec, new: RunSpec) -> dict[str, Any]:
    """The new values by dotted path, as a `Change` lists them."""
    settings: dict[str, Any] = {}
    for loc, value, _ in differences(old, new):
        path = ".".join(map(str, loc))
        if isinstance(value, BaseModel):  # of another type
            fields = value.model_dump(mode="json", exclude_defaults=True)
            kind = value.model_dump(include={"type"})
            settings |= {f"{path}.{name}": field for name, field in (kind | fields).items()}
        elif path != "name":
            settings[path] = to_jsonable_python(value)
    return settings


def steers(paths: Iterable[str]) -> bool:
    """Whether any of these settings can change what a run computes."""
    return not set(paths) <= {"name", "training.steps_per_second"}
