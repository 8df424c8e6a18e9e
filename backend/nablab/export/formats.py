"""Every format that a run can be exported in.

A writer's libraries are imported when it is first used, so that the server starts quickly.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from nablab.data import CATALOGUE
from nablab.export.arrays import examples, npz_file, safetensors_file
from nablab.export.csv_files import metrics_csv
from nablab.export.numpy_steps import require_dense
from nablab.export.operations import require_built_in, require_known
from nablab.export.torch_forward import expression
from nablab.runs import Run, Runs
from nablab.training.network import Network

_LONGEST_NAME = 50  # characters: at four bytes each, within any file system's limit

Content = bytes | Iterator[bytes]


@dataclass(frozen=True)
class Format:
    title: str
    description: str
    ending: str
    media_type: str
    write: Callable[[Runs, Run], Content]
    require: Callable[[Network], None] = lambda network: None  # raises CannotExport
    copies: int = 7  # of the weights, in memory as the file is put together, packed and sent


def file_name(run: Run, ending: str) -> str:
    """Letters and digits alone are safe in a header, in a shell and as a module's name."""
    words = "_".join(re.findall(r"\w+", run.name))[:_LONGEST_NAME].strip("_")
    return f"{words or 'run'}_{run.id[:6]}{ending}"


def _report(runs: Runs, run: Run) -> Content:
    from nablab.export.report import report

    model, data = runs.model(run.id), run.spec.data.id
    title = CATALOGUE[data].title if data in CATALOGUE else data
    openings = runs.store.openings_behind_test(run.id, run.kept_step or model.step)
    return report(run, model, runs.history(run.id, until=model.step), title, openings)


def _onnx(runs: Runs, run: Run) -> Content:
    from nablab.export.onnx_model import onnx_file

    return onnx_file(runs.model(run.id))


def _pytorch(runs: Runs, run: Run) -> Content:
    from nablab.export.scripts import pytorch_script

    return pytorch_script(runs.model(run.id), file_name(run, FORMATS["examples"].ending))


def _numpy(runs: Runs, run: Run) -> Content:
    from nablab.export.scripts import numpy_script

    return numpy_script(runs.model(run.id), file_name(run, FORMATS["examples"].ending))


def _require_onnx(network: Network) -> None:
    from nablab.export.onnx_operations import translate

    require_built_in(network, "ONNX")
    require_known(network, translate.registry, "ONNX")


def _require_pytorch(network: Network) -> None:
    require_built_in(network, "PyTorch", trains=True)
    require_known(network, expression.registry, "PyTorch")


_BYTES, _PYTHON = "application/octet-stream", "text/x-python"
FORMATS = {
    "html": Format(
        "Report",
        "Curves, results and settings, to hand in",
        "_report.html",
        "text/html",
        _report,
        copies=3,
    ),
    "csv": Format(
        "Metrics",
        "Cost and accuracy at every step",
        "_metrics.csv",
        "text/csv",
        lambda runs, run: metrics_csv(runs.history(run.id)),
    ),
    "pytorch": Format(
        "PyTorch script",
        "Net, weights and examples, to train on",
        "_pytorch.py",
        _PYTHON,
        _pytorch,
        _require_pytorch,
    ),
    "numpy": Format(
        "NumPy script",
        "Forward and backward, in course style",
        "_numpy.py",
        _PYTHON,
        _numpy,
        require_dense,
    ),
    "onnx": Format(
        "ONNX model",
        "Runs anywhere, input scaling included",
        ".onnx",
        _BYTES,
        _onnx,
        _require_onnx,
        6,
    ),
    "model": Format(
        "Saved model",
        "Opens in Python, or here under Runs",
        "_model.safetensors",
        _BYTES,
        lambda runs, run: runs.saved(run.id).to_bytes(),
        copies=0,  # what is reserved for its replay has room for them
    ),
    "safetensors": Format(
        "Weights",
        "Every layer's arrays, by name",
        ".safetensors",
        _BYTES,
        lambda runs, run: safetensors_file(runs.model(run.id)),
        copies=2,
    ),
    "examples": Format(
        "Examples",
        "For a script that carries only a sample",
        "_examples.npz",
        _BYTES,
        lambda runs, run: npz_file(examples(runs.model(run.id).dataset)),
        copies=0,
    ),
}
