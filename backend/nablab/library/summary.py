"""A model in a few lines of text."""

from collections.abc import Iterator, Sequence

from nablab.data.reading.table import some
from nablab.layers import LayerSummary
from nablab.runs.model_files import ModelFile
from nablab.spec.layers import Layer
from nablab.spec.settings import Settings
from nablab.training import Model

_ENDINGS = {"paused": "Interrupted after", "finished": "Trained for", "diverged": "Diverged after"}


def summary(file: ModelFile, net: Model) -> str:
    header, outline, summaries = file.header, net.dataset.outline, net.network.summaries
    rows = [
        ("Layer", "Shape", "Parameters"),
        ("  Input", _shape(outline.shape), ""),
        *_rows([*file.spec.layers, file.spec.output], summaries),
        ("  Total", "", f"{sum(one.parameters for one in summaries):,}"),
    ]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    classes = [*map(repr, header.labels or outline.classes)]
    of = f" of {some(classes, 6)}" if net.task.has_one_class else ""
    lines = [
        f"{file.spec.name or 'nablab model'}: {net.task.name.replace('_', ' ')}{of}",
        "",
        *(f"{a:{widths[0]}}   {b:>{widths[1]}}   {c:>{widths[2]}}".rstrip() for a, b, c in rows),
        "",
        f"Examples: {outline.train_examples:,} for training, {outline.validation_examples:,} for "
        f"validation and {outline.test_examples:,} for the test.",
        f"{_ENDINGS[header.status]} {file.step:,} steps, in {header.seconds:,.3f} s. "
        f"{header.message or ''}".rstrip(),
    ]
    if (scores := header.validation) and scores.cost is not None:
        metric = net.task.metric
        score = (
            "" if scores.accuracy is None else f"{metric.title} {metric.text(scores.accuracy)}, "
        )
        lines.append(f"Validation: {score}cost {scores.cost:.4g}.")
    return "\n".join(lines)


def _rows(
    layers: Sequence[Settings], summaries: Sequence[LayerSummary]
) -> Iterator[tuple[str, str, str]]:
    for layer, one in zip(layers, summaries, strict=False):
        activation = one.activation or getattr(layer, "activation", None)
        title = f"{one.name} {layer.model_config.get('title')}" + f", {activation}" * bool(
            activation
        )
        yield title, _shape(one.shape), f"{one.parameters:,}"
        if isinstance(layer, Layer):
            yield from _rows(layer.inner(), one.children or [])


def _shape(shape: Sequence[int]) -> str:
    return "×".join(map(str, shape))
