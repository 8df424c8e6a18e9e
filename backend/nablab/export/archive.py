"""A net can't be loaded without its data, so it is exported before an upload is deleted."""

from contextlib import suppress
from pathlib import Path

from nablab.data import DataUnavailable
from nablab.export.errors import CannotExport
from nablab.export.formats import FORMATS
from nablab.runs import Run, Runs, UnknownRun

_ARCHIVED = ("safetensors", "onnx")  # they hold no examples


def archive(runs: Runs, run: Run) -> None:
    """As far as it can, since a full disk is a reason to delete data, not to keep it."""
    for name in _ARCHIVED:
        path = _path(runs, run, name)
        unfinished = path.with_suffix(".part")
        try:
            with suppress(CannotExport, DataUnavailable, UnknownRun):
                content = FORMATS[name].write(runs, run)
                assert isinstance(content, bytes)
                unfinished.write_bytes(content)
                unfinished.replace(path)
        except OSError:
            unfinished.unlink(missing_ok=True)


def archived(runs: Runs, run: Run, name: str) -> Path | None:
    path = _path(runs, run, name)
    return path if path.exists() else None


def _path(runs: Runs, run: Run, name: str) -> Path:
    return runs.folder_of(run.id) / f"exported.{name}"
