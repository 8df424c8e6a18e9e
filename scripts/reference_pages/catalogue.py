"""The built-in data sets and the presets."""

import os
import tempfile
from collections.abc import Iterator
from unittest.mock import patch

from nablab.data import CATALOGUE
from nablab.data.builtin import DOWNLOADED, SOURCES
from nablab.data.catalogue import CatalogueEntry
from nablab.data.files import RemoteFiles
from nablab.presets import PRESETS, Preset
from nablab.registry import TASKS
from nablab.training import outline_of
from scripts.reference_pages.markdown import codes, table


def page() -> list[str]:
    # In an empty home, so that this computer's own copies don't change the sizes.
    with (
        tempfile.TemporaryDirectory() as empty,
        patch.dict(os.environ, NABLAB_HOME=empty, NABLAB_DATA=empty),
    ):
        return list(_page([CATALOGUE[name] for name in SOURCES]))


def _page(entries: list[CatalogueEntry]) -> Iterator[str]:
    yield "# Data sets and presets"
    yield "## Data sets"
    yield (
        'A spec names a set by its id, as in `{"data": {"id": "spiral", "classes": 3}}`. The sizes'
        " are those of its default [settings](settings.md#data). Sets with no credit are"
        " generated from the run's `seed`."
    )
    header = (
        "Id",
        "What it is",
        "One example",
        "Training / validation / test",
        "Defaults",
        "Download",
    )
    yield table(header, map(_data_set, entries))
    yield "## Credits"
    yield (
        "[The package's credits](../backend/nablab/data/packaged/CREDITS.md) say how its own sets"
        " were cut. `faces` is shrunk from 112×92. `omniglot` is shrunk from 105×105 and inverted."
    )
    credits = (
        (f"`{one.id}`", f"[{one.credit}]({one.source})", one.licence or "None stated")
        for one in entries
        if one.credit
    )
    yield table(("Id", "By", "Licence"), credits)
    yield "## Files to download"
    yield "You need these only to [work without a network](install.md#without-a-network)."
    files = ((f"`{source.about.id}`", ", ".join(_links(source.files))) for source in DOWNLOADED)
    yield table(("Id", "Files"), files)
    yield "## Presets"
    yield (
        "A preset is a net that is known to work. Its score is the one that"
        " `python -m benchmarks.presets` requires of it, on the test set or else on validation."
    )
    yield table(("Id", "Title", "Data", "Score", "What it shows"), map(_preset, PRESETS))


def _data_set(entry: CatalogueEntry) -> tuple[str, ...]:
    sizes = entry.train_examples, entry.validation_examples, entry.test_examples
    example = ["×".join(map(str, entry.shape)) + (" tokens" if entry.vocabulary else " values")]
    if entry.task == "classification":
        example.append(f"in one of {len(entry.classes)} classes")
    defaults = entry.defaults.model_dump(include={"noise", "length", "split"}, exclude_none=True)
    return (
        f"`{entry.id}`",
        entry.description,
        ", ".join(example),
        " / ".join(f"{size:,}" for size in sizes),
        codes(f"{name}: {value}" for name, value in defaults.items() if value != "random"),
        f"{entry.download_bytes / 1e6:.1f} MB" if entry.download_bytes else "None",
    )


def _links(remote: RemoteFiles) -> list[str]:
    return [f"[{one.name}]({remote.mirrors[0]}{one.folder}{one.name})" for one in remote.files]


def _preset(preset: Preset) -> tuple[str, ...]:
    metric = TASKS[outline_of(preset.spec).task].metric
    score = f"{100 * preset.accuracy:g}%" if metric.is_share else f"{preset.accuracy:g}"
    data = f"`{preset.spec.data.id}`"
    return f"`{preset.id}`", preset.title, data, f"{metric.short} {score}", preset.description
