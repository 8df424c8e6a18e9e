"""The report's pictures of what a net has learned."""

import base64
import io

import numpy as np
from PIL import Image
from plotly.graph_objects import Figure

from nablab.export.figures import STYLE, TRAINING, VALIDATION
from nablab.metrics import Roc
from nablab.training import Model
from nablab.views import plane, results
from nablab.views.budget import Budget, affordable
from nablab.views.curve import Curve
from nablab.views.pictures import Pictures, finite

_SIDE = 160
CLASS_COLOURS = (  # as on the page
    *("#3f90da", "#f59322", "#bd1f01", "#94a4a2", "#832db6"),
    *("#a96b59", "#92dadd", "#b9ac70", "#717581", "#e76300"),
)
_SQUARE = {"width": 440, "height": 420, "showlegend": False}


def boundary(model: Model) -> Figure:
    """The net's answer all over the plane, under the held-out points."""
    dataset, classes = model.dataset, len(model.dataset.outline.classes)
    assert dataset.points is not None
    side = min(_SIDE, int(affordable(model.network, Budget.FULL, kept=1) ** 0.5))
    outputs, winners = model.classify(plane.grid(dataset, side))
    rows = plane.shown_rows(split := results.held_out(dataset))
    surface, truth = winners, split.targets[rows]
    colours, low, high = list(CLASS_COLOURS[:classes]), 0.0, classes - 1.0
    if not classes:
        surface, truth = dataset.unscale(finite(outputs)), dataset.unscale(truth)
        colours, high = (
            [CLASS_COLOURS[0], "#f3f3f6", CLASS_COLOURS[1]],
            plane.target_scale(dataset),
        )
        low = -high
    radius = plane.radius(dataset)
    ticks = radius * ((2 * np.arange(side) + 1) / side - 1)
    figure = Figure().add_heatmap(
        x=ticks,
        y=-ticks,
        z=surface.reshape(side, side).astype(np.float32),
        colorscale=colours,
        zmin=low,
        zmax=high,
        opacity=0.35 if classes else 0.8,
        showscale=False,
        hovertemplate="predicted %{z:.3~g}<extra></extra>",
    )
    marker = {"color": truth, "colorscale": colours, "cmin": low, "cmax": high, "size": 7}
    figure.add_scatter(
        x=dataset.points[rows, 0],
        y=dataset.points[rows, 1],
        mode="markers",
        marker=marker | {"line": {"color": "white", "width": 1}},
        hovertemplate="true %{marker.color:.3~g}<extra></extra>",
    )
    figure.update_xaxes(title="x₁", range=[-radius, radius])
    figure.update_yaxes(title="x₂", range=[-radius, radius])
    return figure.update_layout(STYLE | _SQUARE, margin_t=4)


def learned_curve(curve: Curve) -> Figure:
    figure = Figure().add_scatter(**dict(curve.net), mode="lines", line_color=TRAINING, name="net")
    for name, colour in (("train", TRAINING), ("validation", VALIDATION)):
        points = dict(getattr(curve, name))
        figure.add_scatter(**points, mode="markers", marker_color=colour, name=name)
    titles = {"xaxis_title": "Input", "yaxis_title": "Target", "showlegend": True}
    return figure.update_layout(STYLE | _SQUARE | titles, margin_t=12)


def predicted_against_true(fit: results.Fit) -> Figure:
    ends = [min(fit.truth), max(fit.truth)]
    figure = Figure().add_scatter(x=ends, y=ends, mode="lines", line_color="#b4b6c8", name="exact")
    marker = {"color": TRAINING, "opacity": 0.6}
    figure.add_scatter(x=fit.truth, y=fit.predicted, mode="markers", marker=marker, name="")
    titles = {"xaxis_title": "True", "yaxis_title": "Predicted"}
    return figure.update_layout(STYLE | _SQUARE, margin_t=12, **titles)


def among_real(made: list[list[float]], real: list[list[float]]) -> Figure:
    figure = Figure()
    for name, points, colour in (("real", real, "#b4b6c8"), ("made", made, TRAINING)):
        x, y = zip(*points, strict=True)
        figure.add_scatter(x=x, y=y, mode="markers", marker={"color": colour, "size": 5}, name=name)
    return figure.update_layout(STYLE | _SQUARE, margin_t=12, xaxis_title="x₁", yaxis_title="x₂")


def roc(curve: Roc) -> Figure:
    figure = Figure().add_scatter(x=[0, 1], y=[0, 1], mode="lines", line_color="#b4b6c8", name="")
    x, y = curve.false_positive_rate, curve.true_positive_rate
    figure.add_scatter(x=x, y=y, mode="lines", line_color=TRAINING, name="")
    titles = {"xaxis_title": "False positive rate", "yaxis_title": "True positive rate"}
    return figure.update_layout(STYLE | _SQUARE, margin_t=12, **titles)


def png_addresses(pictures: Pictures) -> list[str]:
    shape = pictures.count, pictures.height, pictures.width, pictures.channels
    addresses = []
    for pixels in np.frombuffer(base64.b64decode(pictures.data), np.uint8).reshape(shape):
        file = io.BytesIO()
        Image.fromarray(pixels[..., 0] if pictures.channels == 1 else pixels).save(file, "png")
        addresses.append(f"data:image/png;base64,{base64.b64encode(file.getvalue()).decode()}")
    return addresses
