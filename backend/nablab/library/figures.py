"""A model's curves and pictures, as Plotly figures. Plotly reads markup, so labels are escaped."""

import math
from collections.abc import Callable, Sequence
from html import escape

import numpy as np
from plotly.graph_objects import Figure
from plotly.subplots import make_subplots

from nablab.data import Split
from nablab.engine.native import Array
from nablab.export import figures, report_results
from nablab.runs.history import MovingAverage, bucket_width, thinned
from nablab.training import Model
from nablab.views import results
from nablab.views.budget import Budget
from nablab.views.errors import Unsuitable
from nablab.views.plane import shown_rows

_SIDE = 120
_MOST_PICTURES, _ACROSS = 24, 8
_SQUARE = {"width": 480, "height": 440, "showlegend": False}


def curves(history: dict[str, Array], model: Model) -> Figure:
    if not len(history["step"]):
        raise ValueError("The model hasn't taken a step, so it has no curves.")
    names = ("step", "cost", "accuracy")
    series = {name: history[name] for name in names}
    for name in names[1:]:
        series[f"smooth_{name}"] = MovingAverage(figures.SMOOTHING).extend(series[name])
    few = thinned(series, bucket_width(len(series["step"]), figures.POINTS))
    validation = {name: history[f"validation_{name}"] for name in names}
    return figures.curves(few | {"validation": validation}, model.task.metric, model.task.titles)


def boundary(model: Model) -> Figure:
    """The net's answer all over the plane of its two inputs, under the held-out examples."""
    dataset = model.dataset
    split = results.held_out(dataset)
    if dataset.points is not None:
        return report_results.boundary(model)
    if dataset.outline.shape != (2,) or dataset.outline.vocabulary:
        raise Unsuitable("A boundary can be drawn only for a net with two inputs.")
    rows, classes = shown_rows(split), len(dataset.outline.classes)
    low, high = split.inputs.min(0), split.inputs.max(0)
    ticks = np.linspace(low - (high - low) / 20, high + (high - low) / 20, _SIDE, dtype=np.float32)
    outputs, surface = model.classify(np.stack(np.meshgrid(*ticks.T), -1).reshape(-1, 2))
    truth = split.targets[rows]
    if not classes:
        surface, truth = dataset.unscale(outputs), dataset.unscale(truth)
    x, y = dataset.inputs_of(Split(ticks, ticks, rows), np.arange(_SIDE)).T
    figure = Figure().add_heatmap(
        x=x, y=y, z=surface.reshape(_SIDE, _SIDE), coloraxis="coloraxis", opacity=0.4
    )
    x, y = dataset.inputs_of(split, rows).T
    marker = {"color": truth, "coloraxis": "coloraxis", "line": {"color": "white", "width": 1}}
    figure.add_scatter(x=x, y=y, mode="markers", marker=marker)
    colours = report_results.CLASS_COLOURS[: max(classes, 2)]
    across, up = map(escape, dataset.outline.features)
    return figure.update_layout(
        figures.STYLE | _SQUARE,
        coloraxis={"colorscale": colours, "showscale": not classes},
        xaxis_title=across,
        yaxis_title=up,
    )


def confusion(model: Model) -> Figure:
    if not model.task.has_one_class:
        raise Unsuitable("A confusion matrix needs one class for each example.")
    if (counts := results.confusion(model, Budget.FULL).counts) is None:
        raise Unsuitable("There are too many classes for a confusion matrix.")
    names = [escape(str(name)) for name in model.dataset.outline.classes]
    figure = Figure().add_heatmap(
        x=names, y=names, z=counts, colorscale="Purples", texttemplate="%{z}", showscale=False
    )
    figure.update_xaxes(title="Predicted", type="category")
    figure.update_yaxes(title="True", type="category", autorange="reversed")
    return figure.update_layout(figures.STYLE | _SQUARE)


def predictions(model: Model) -> Figure:
    return report_results.predicted_against_true(results.fit(model, Budget.FULL))


def mistakes(model: Model) -> Figure:
    gallery, classes = results.mistakes(model, Budget.FULL), model.dataset.outline.classes
    if not (verdicts := gallery.verdicts[:_MOST_PICTURES]):
        raise Unsuitable("The net gets every held-out image right.")
    split = results.held_out(model.dataset)
    titles = [f"{classes[one.truth]} as {classes[one.predicted]}" for one in verdicts]
    return _gallery(split.inputs[split.rows[[one.example for one in verdicts]]], titles)


def _gallery(images: Array, titles: Sequence[str]) -> Figure:
    rows = math.ceil(len(images) / _ACROSS)
    figure = make_subplots(rows, _ACROSS, subplot_titles=[*map(escape, titles)])
    for index, image in enumerate(images):
        colour = image if image.shape[-1] == 3 else image[..., :1].repeat(3, -1)
        figure.add_image(z=colour.clip(0, 255), row=index // _ACROSS + 1, col=index % _ACROSS + 1)
    figure.update_xaxes(visible=False).update_yaxes(visible=False).update_annotations(font_size=12)
    return figure.update_layout(figures.STYLE, height=60 + 110 * rows, margin={"l": 8, "b": 8})


PICTURES: dict[str, Callable[[Model], Figure]] = {
    "boundary": boundary,
    "confusion": confusion,
    "mistakes": mistakes,
    "predictions": predictions,
}
