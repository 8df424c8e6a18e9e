"""The limits that a user can meet, from the constants that enforce them."""

from collections.abc import Iterator

from nablab.data import formats, source
from nablab.data import limits as data
from nablab.export.csv_files import MOST_OUTPUTS
from nablab.runs import checkpoints
from nablab.runs.store import MAX_HISTOGRAMS
from nablab.server import limits as server
from nablab.server.routes import predict, views
from nablab.spec import limits as net
from nablab.sweeps import design, records
from scripts.reference_pages.markdown import table


def _mib(size: int) -> str:
    return f"{size >> 20:,} MiB"


_LIMITS: dict[str, dict[str, int | str]] = {
    "A run": {
        "Parameters": net.MAX_PARAMETERS,
        "Memory, apart from its data": _mib(net.MAX_MEMORY),
        "Layers, those in blocks included": net.MAX_LAYERS,
        "Blocks inside blocks": net.MAX_NESTING,
        "Units or filters in a layer": net.MAX_UNITS,
        "Sequence length × recurrent layers × directions": net.MAX_RECURRENT_STEPS,
        "Examples × sequence length": source.MOST_STEPS,
        "Batch size with triplet loss": net.MAX_TRIPLET_BATCH,
        "Steps": net.MAX_STEPS,
        "Sets of histograms that are kept; older ones are thinned": MAX_HISTOGRAMS,
        "Checkpoints that are kept, evenly spread": checkpoints.MOST_CHECKPOINTS,
        "Size of those checkpoints": _mib(checkpoints.MOST_BYTES),
    },
    "Your own data": {
        "A file, or a saved model": _mib(data.MAX_BYTES),
        "A zip, once unpacked": _mib(data.MAX_UNPACKED_BYTES),
        "A table, once unpacked": _mib(data.MAX_TABLE_BYTES),
        "Rows": data.MAX_ROWS,
        "Columns": data.MAX_COLUMNS,
        "Cells": data.MAX_CELLS,
        "Numbers, once each category has an input of its own": data.MAX_INPUT_NUMBERS,
        "Classes, or tags to predict": data.MAX_CLASSES,
        "Images": data.MAX_IMAGES,
        "Pixels in one image": data.MAX_PIXELS,
        "Pixels in all images": data.MAX_TOTAL_PIXELS,
        "Pixels in all images, once resized": data.MAX_KEPT_PIXELS,
        "Characters of plain text": data.MAX_CHARACTERS,
        "Painted points": data.MAX_POINTS,
        "Images in your own copy of a built-in set": formats.MOST_IMAGES,
    },
    "A sweep": {
        "Settings that vary": design.MAX_PATHS,
        "Arms": records.MAX_ARMS,
        "Seeds": records.MAX_SEEDS,
        "Runs, which is arms × seeds or folds": records.MAX_RUNS,
    },
    "A request": {
        "Its body": _mib(server.MAX_BODY),
        "The body of `predict`, `encode` or `decode`; a table or photo to predict": _mib(
            server.MAX_PREDICT_BODY
        ),
        "Outputs of one `predict`": MOST_OUTPUTS,
        "Examples from one `sample`": predict.MAX_SAMPLES,
        "Numbers from one `sample` or `decode`": predict.MAX_NUMBERS_MADE,
        "Multiplications for one `sample` or `decode`": predict.MAX_SAMPLING_WORK,
        "Points in a drawing": views.MAX_STROKE_POINTS,
    },
}


def page() -> Iterator[str]:
    yield "# Limits"
    yield (
        "What is too large is refused at once, with a message that says what would fit."
        " [Settings](settings.md) has the range of each setting. All runs and requests also share"
        " [one budget of memory](reliability.md)."
    )
    for heading, limits in _LIMITS.items():
        yield f"## {heading}"
        rows = ((what, f"{n:,}" if isinstance(n, int) else n) for what, n in limits.items())
        yield table(("What", "At most"), rows)
