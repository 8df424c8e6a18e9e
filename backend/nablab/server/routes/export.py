"""Taking a run's net and results away."""

from collections.abc import Callable
from typing import Annotated, Any

from fastapi import APIRouter, HTTPException, Path, Response
from pydantic import BaseModel, Field

from nablab import work
from nablab.data import outline
from nablab.data.builtin import SOURCES
from nablab.data.uploads import storage
from nablab.export.archive import archived
from nablab.export.csv_files import require_rows
from nablab.export.errors import CannotExport
from nablab.export.formats import FORMATS, file_name
from nablab.plugins.versions import code_problem
from nablab.runs import Run
from nablab.server.dependencies import RunService, Visit
from nablab.server.downloads import A_FILE, download
from nablab.server.view_cache import require_at_hand
from nablab.training.network import build_network

router = APIRouter(prefix="/runs/{id}/export", tags=["export"])
_COPIES_OF_DATA = 2  # as a file is put together, packed and sent
_GONE = "This needs the run's data, which has been deleted or is no longer shared."


class ExportFormat(BaseModel):
    format: str
    title: str
    description: str
    file_name: str
    obstacle: str | None = Field(description="Why this run can't be exported so, if it can't.")


class Exports(BaseModel):
    formats: list[ExportFormat]
    table_obstacle: str | None = Field(description="Why it can't predict a table, if it can't.")


@router.get("")
def list_exports(id: str, runs: RunService) -> Exports:
    run = runs.get(id)
    if _has_lost_its_data(run):
        obstacles = {
            name: None if name == "csv" or archived(runs, run, name) else _GONE for name in FORMATS
        }
        table_obstacle: str | None = _GONE
    elif table_obstacle := code_problem(run.plugins):
        obstacles = {name: None if name == "csv" else table_obstacle for name in FORMATS}
    else:
        data = outline(run.spec.data, run.spec.one_shot)
        network = build_network(run.spec, data)
        obstacles = {name: _obstacle(one.require, network) for name, one in FORMATS.items()}
        table_obstacle = _obstacle(require_rows, data)
    formats = [
        ExportFormat(
            format=name,
            title=format.title,
            description=format.description,
            file_name=file_name(run, format.ending),
            obstacle=obstacles[name],
        )
        for name, format in FORMATS.items()
    ]
    return Exports(formats=formats, table_obstacle=table_obstacle)


@router.get("/{format}", response_class=Response, responses=A_FILE)
def export_run(
    id: str,
    format: Annotated[str, Path(description=", ".join(FORMATS))],
    runs: RunService,
    visit: Visit,
) -> Response:
    """A file, made from the same weights that `predict` uses."""
    run = runs.get(id)
    if (chosen := FORMATS.get(format)) is None:
        raise HTTPException(404, f"There is no such format. Choose from {', '.join(FORMATS)}.")
    if _has_lost_its_data(run) and (path := archived(runs, run, format)):
        return download(path.read_bytes(), file_name(run, chosen.ending), chosen.media_type)
    if visit.student and format != "csv":  # a net in memory still has data that was taken back
        require_at_hand(run.spec.data.id)
    if format != "csv":
        size = runs.footprint(id)
        needed = size.replay if format == "model" else size.look + _COPIES_OF_DATA * size.data
        work.reserve(needed + chosen.copies * size.weights, "This export")
    return download(chosen.write(runs, run), file_name(run, chosen.ending), chosen.media_type)


def _has_lost_its_data(run: Run) -> bool:
    return run.spec.data.id not in SOURCES and not storage.has(run.spec.data.id)


def _obstacle(require: Callable[[Any], None], subject: object) -> str | None:
    try:
        require(subject)
    except CannotExport as error:
        return str(error)
    return None
