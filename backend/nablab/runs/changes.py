"""Changing a run that exists: in place, or as a fork that shares its first steps."""

import math
from collections.abc import Iterable
from itertools import pairwise
from typing import Any, NamedTuple

from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from nablab.data.description import NO_EXAMPLES
from nablab.data.uploads.library import is_stand_in
from nablab.plugins.versions import fingerprints, require_code
from nablab.runs.state import Change, Origin, Run, WrongState, new_run, planned
from nablab.runs.store import Revision
from nablab.spec import RunSpec, SpecError
from nablab.spec.changes import differences, dotted, merged, require_live
from nablab.spec.plugins import up_to_date
from nablab.training import Blueprint, check

_ADVICE = "Start a new run for that, or change how this one is trained."


def edited(run: Run, part: dict[str, Any]) -> Run:
    """The run with part of a spec applied. More epochs turn a finished run into a paused one."""
    if part.keys() != {"name"} or not isinstance(name := part["name"], str):
        require_code(run.plugins)
        run = run.model_copy(update={"spec": up_to_date(run.spec)})
        spec = merged(run.spec, part)
    else:  # which needs no plug-in
        spec = run.spec.model_copy(update={"name": RunSpec(data=run.spec.data, name=name).name})
    if not changed_settings(run.spec, spec):  # renaming works even if the data has been deleted
        return run.model_copy(update={"name": spec.name or spec.data.id, "spec": spec})
    blueprint = check(spec)
    require_live(run.spec, blueprint.spec)
    fields = planned(blueprint)
    settings = changed_settings(run.spec, blueprint.spec)
    if not settings:
        return run.model_copy(update=fields)

    if run.status == "finished" and blueprint.total_steps > run.total_steps:
        run = run.after("extended", test=None, kept_step=None)
    elif run.ended:
        allowed = "name or add epochs" if run.status == "finished" else "name"
        raise WrongState(f"The run has {run.status}, so you can only change its {allowed}.")
    elif "training.epochs" in settings and blueprint.total_steps <= run.step:
        least = run.step // run.steps_per_epoch + 1
        raise SpecError(
            ("training", "epochs"),
            f"The run is already at step {run.step:,}. Choose {least:,} or more, or stop it.",
        )
    elif "training.steps" in settings and blueprint.total_steps <= run.step:
        raise SpecError(
            ("training", "steps"),
            f"The run is already at step {run.step:,}. Choose more, or stop it.",
        )
    changes = [*run.changes, Change(step=run.step, settings=settings)]
    return run.model_copy(update=fields | {"changes": changes})


def changed_settings(old: RunSpec, new: RunSpec) -> dict[str, Any]:
    """The new values by dotted path, as a `Change` lists them."""
    settings: dict[str, Any] = {}
    for loc, value, _ in differences(old, new):
        path = dotted(loc)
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


class Fork(NamedTuple):
    run: Run
    shared: int  # how many of its parent's changes it begins with
    upcoming: list[Revision]  # those that it is still to repeat


def forked(parent: Run, revisions: list[Revision], step: int, part: dict[str, Any]) -> Fork:
    """`revisions` are all the parent's, with any that it has yet to repeat itself."""
    require_code(parent.plugins)
    if is_stand_in(parent.spec.data.id):
        raise WrongState(NO_EXAMPLES)
    shared = [change for change in parent.changes if change.step <= step]
    rest = revisions[len(shared) :]
    then = rest[0].spec
    name = f"{parent.name[:160]}, forked at {step:,}"
    blueprint = _plan(then, merged(_dressed(then, parent.spec), {"name": name} | part), step, part)
    settings = changed_settings(then, blueprint.spec)
    fields = {
        "step": step,
        "series": parent.series,
        "opened_at": parent.opened_at,
        "inherited": parent.inherited,
        "plugins": parent.plugins | fingerprints(blueprint.spec),
        "parent": Origin(id=parent.id, step=step),
        "changes": [*shared, Change(step=step, settings=settings)] if settings else shared,
    }
    run = new_run(blueprint).model_copy(update=fields)
    later = [new for old, new in pairwise(rest) if steers(changed_settings(old.spec, new.spec))]
    # Asking for the very rate that the parent had at that step is asking to keep it.
    return Fork(run, len(shared), [] if steers(_paths(part)) else later)


def repeated(run: Run, revision: Revision) -> Blueprint:
    """A fork's next spec, where it repeats a change of its parent."""
    return check(_dressed(revision.spec, run.spec))


def _dressed(spec: RunSpec, like: RunSpec) -> RunSpec:
    """With another's name and pace, which change no bit."""
    pace = like.training.steps_per_second
    return merged(spec, {"name": like.name, "training": {"steps_per_second": pace}})


def _paths(part: dict[str, Any]) -> list[str]:
    nested = {name: value for name, value in part.items() if isinstance(value, dict)}
    inner = [f"{name}.{path}" for name, value in nested.items() for path in _paths(value)]
    return [*(part.keys() - nested.keys()), *inner]


def _plan(old: RunSpec, new: RunSpec, step: int, part: dict[str, Any]) -> Blueprint:
    _require_same_net(old, new)
    before, after = check(old), check(new)
    if before.parameters != after.parameters:
        raise SpecError(("loss",), f"This cost needs a net of another size. {_ADVICE}")
    if after.total_steps > step or after.total_steps == before.total_steps:
        return after
    if new.training.steps:
        message = f"That ends before the fork begins, at step {step:,}. Choose more."
        raise SpecError(("training", "steps"), message)
    done = math.ceil(step / after.steps_per_epoch)
    if "epochs" in part.get("training", {}):
        least = step // after.steps_per_epoch + 1
        message = f"That ends before the fork begins, at step {step:,}. Choose {least:,} or more."
        raise SpecError(("training", "epochs"), message)
    # Larger batches make fewer steps of the same epochs: add those that the parent had left.
    left = math.ceil((before.total_steps - step) / before.steps_per_epoch)
    return check(merged(new, {"training": {"epochs": done + left}}))


def _require_same_net(old: RunSpec, new: RunSpec) -> None:
    for loc, _, _ in differences(old, new):
        if loc[0] in ("data", "seed") or (loc[0] == "loss" and old.one_shot != new.one_shot):
            raise SpecError(loc, f"This changes the data, which a fork keeps. {_ADVICE}")
        if loc[0] == "loss" and old.loss.task != new.loss.task:
            raise SpecError(loc, f"This changes the task, which a fork keeps. {_ADVICE}")
        if loc[0] == "start":
            raise SpecError(loc, f"A fork starts where its parent did. {_ADVICE}")
        if loc[0] in ("layers", "output", "loss") and _nets(old)[loc[0]] != _nets(new)[loc[0]]:
            message = (
                "A fork keeps its parent's net: of the layers, only dropout rates can change, and"
                " which are frozen."
            )
            raise SpecError(loc, f"{message} {_ADVICE}")


def _nets(spec: RunSpec) -> dict[str | int, object]:
    parts = {"layers": spec.layers, "output": spec.output, "loss": spec.loss.inner()}
    return {name: _form(part) for name, part in parts.items()}


def _form(layers: object) -> object:
    """Layers without their dropout rates and padlocks."""
    if isinstance(layers, BaseModel):
        return {name: _form(value) for name, value in layers if name not in ("rate", "frozen")}
    return [_form(layer) for layer in layers] if isinstance(layers, list | tuple) else layers
