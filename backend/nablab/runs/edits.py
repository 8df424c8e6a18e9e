"""What may be changed about a run once it exists."""

from typing import Any

from nablab.runs.errors import WrongState
from nablab.runs.records import Change, Run, planned
from nablab.spec import SpecError
from nablab.spec.changes import differences, merged, require_live
from nablab.training import check


def edited(run: Run, part: dict[str, Any]) -> Run:
    """The run with part of a spec applied. More epochs turn a finished run into a paused one."""
    blueprint = check(merged(run.spec, part))
    require_live(run.spec, blueprint.spec)
    fields = planned(blueprint)
    settings = {
        ".".join(map(str, loc)): value
        for loc, value, _ in differences(run.spec, blueprint.spec)
        if loc != ("name",)
    }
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
