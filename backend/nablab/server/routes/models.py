"""Opening a saved model. Students may not, since weights from a file could earn marks."""

from pathlib import PureWindowsPath

from fastapi import APIRouter, UploadFile

from nablab.data.reading.table import tidy
from nablab.data.uploads.library import find_stand_in
from nablab.runs import Run
from nablab.runs.model_files import ModelFile
from nablab.server.dependencies import RunService

router = APIRouter(tags=["runs"])


@router.post("/models", status_code=201)
def open_model(file: UploadFile, runs: RunService) -> Run:
    """Add a run from a file of `model.save`, `nablab train --out` or the export `model`.

    If the examples that it was trained on aren't here, it can predict but not train on.
    """
    model = ModelFile.from_bytes(file.file.read())
    if not model.spec.name:
        model = model.named(tidy(PureWindowsPath(file.filename or "").stem)[:200])
    if model.own_data() is None:
        model = model.on_data(find_stand_in(model.stand_in) or model.keep_stand_in())
    return runs.open(model)
