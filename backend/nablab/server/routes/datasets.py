"""The catalogue of data sets, and bringing your own."""

from contextlib import suppress
from typing import Annotated

from fastapi import APIRouter, Form, HTTPException, Query, UploadFile
from pydantic import BaseModel, Field

from nablab.data import CATALOGUE, CatalogueEntry, with_defaults
from nablab.data.builtin import SOURCES
from nablab.data.playground import Translation, translate
from nablab.data.reading.table import Choices, quoted, some
from nablab.data.uploads import library, storage
from nablab.data.uploads.intake import take_in
from nablab.data.uploads.points import Painting, keep_painting
from nablab.data.uploads.storage import ColumnChoices
from nablab.export.archive import archive
from nablab.runs import UnknownRun, WrongState
from nablab.server.dependencies import Policy, RunService, Visit
from nablab.spec.data import DataSpec

router = APIRouter(tags=["data sets"])


class DatasetList(BaseModel):
    datasets: list[CatalogueEntry]


class FileUpload(Choices):
    file: UploadFile = Field(description="A table, a zip of images, .npz arrays, or plain text.")


class UploadProgress(BaseModel):
    message: str
    share: float | None


class PlaygroundLink(BaseModel):
    link: str = Field(max_length=5_000)


# By person and ticket, while an upload is being read.
_progress: dict[tuple[str | None, str], UploadProgress] = {}


@router.get("/datasets")
def list_datasets() -> DatasetList:
    return DatasetList(datasets=CATALOGUE.entries())


@router.post("/datasets", status_code=201)
def upload_dataset(
    body: Annotated[FileUpload, Form(media_type="multipart/form-data")],
    policy: Policy,
    ticket: Annotated[str, Query(max_length=64, description="Any name, to follow it by.")] = "",
) -> CatalogueEntry:
    """`notes` has everything that was skipped, guessed or mended."""

    def report(message: str, share: float | None) -> None:
        _progress[policy.owner, ticket] = UploadProgress(message=message, share=share)

    try:
        return CATALOGUE[take_in(body.file.file.read(), body.file.filename or "", body, report)]
    finally:
        _progress.pop((policy.owner, ticket), None)


@router.get("/datasets/progress/{ticket}")
async def upload_progress(ticket: str, policy: Policy) -> UploadProgress | None:
    """How far the reading of an upload is. Null before it begins and after it ends."""
    return _progress.get((policy.owner, ticket))


@router.post("/datasets/points", status_code=201)
def upload_points(painting: Painting) -> CatalogueEntry:
    return CATALOGUE[keep_painting(painting)]


@router.post("/playground")
def translate_playground_link(body: PlaygroundLink) -> Translation:
    """The spec that is nearest to a TensorFlow Playground link. The link isn't visited."""
    return translate(body.link)


@router.get("/datasets/{id}")
def get_dataset(id: str) -> CatalogueEntry:
    _require_known(id)
    return CATALOGUE[id]


@router.put("/datasets/{id}/chosen")
def choose_columns(id: str, choices: ColumnChoices) -> CatalogueEntry:
    """Keeps your use of a table's columns, for the page to start from. No default changes."""
    _require_known(id)
    if not CATALOGUE[id].columns:
        raise HTTPException(409, "Only an uploaded table has columns to choose from.")
    with_defaults(DataSpec(id=id, **choices.model_dump()))
    storage.save_column_choices(storage.folder_of(id), choices)
    return CATALOGUE[id]


@router.delete("/datasets/{id}", status_code=204)
def delete_dataset(
    id: str,
    runs: RunService,
    visit: Visit,
    force: bool = False,
    only_started: Annotated[bool, Query(description="Ask only about runs past step 0.")] = False,
) -> None:
    """Refused while runs depend on it, unless forced. They then keep their curves and scores."""
    _require_known(id)
    if id in SOURCES:
        raise HTTPException(409, f"{id} comes with nablab. Only uploads can be deleted.")
    if visit.student and storage.owner_of(id) != visit.student.id:
        raise HTTPException(403, "Your instructor shares this data set. Only they can delete it.")
    if visit.classroom:
        visit.classroom.term.require_unassigned(id)
    dependent = runs.on_data(id)
    seen = [run for run in dependent if not visit.student or run.owner == visit.student.id]
    names = [quoted(run.name) for run in seen if run.step or run.sweep or not only_started]
    if names and not force:
        count = "1 run depends" if len(names) == 1 else f"{len(names):,} runs depend"
        raise HTTPException(
            409,
            f"{count} on this data: {some(names, 3)}. Without "
            "it, a run can't predict or train, but keeps its curves and exports its weights."
            " To go ahead, add ?force=true.",
        )
    for run in dependent:
        if run.active:
            with suppress(WrongState, UnknownRun):  # it may just have ended
                runs.stop(run.id)
    for run in seen:
        if run.step and not run.sweep and run.owner == (visit.student and visit.student.id):
            archive(runs, run)
    library.delete(id)


def _require_known(id: str) -> None:
    if id not in SOURCES and not storage.has(id):
        raise HTTPException(404, f"There is no such data set. Choose from {', '.join(SOURCES)}.")
