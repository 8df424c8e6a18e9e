"""A run's star and note, which are its owner's own and change nothing about its training."""

from pydantic import BaseModel, ConfigDict, Field

from nablab.runs.state import Run, WrongState

LONGEST_NOTE = 10_000  # characters


class Annotation(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)

    starred: bool | None = None
    note: str | None = Field(None, max_length=LONGEST_NOTE)
    replaces: str | None = Field(
        None,
        max_length=LONGEST_NOTE,
        description="The note as you last saw it. If it has changed since, the answer is 409.",
    )


def annotated(run: Run, annotation: Annotation) -> Run:
    # Neither kind is listed, and both are cleared away without a look at the run.
    if run.sweep:
        raise WrongState("The run is part of a sweep. Fork it to give it a star or a note.")
    if run.provisional:
        raise WrongState("The run is provisional. Start it to give it a star or a note.")
    if annotation.replaces is not None and run.note not in (annotation.replaces, annotation.note):
        raise WrongState("The note has been changed elsewhere since you began to edit it.")
    changed = annotation.model_dump(exclude_none=True, exclude={"replaces"})
    return run.model_copy(update=changed)
