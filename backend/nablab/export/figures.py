"""A run's curves as a Plotly figure, for the report and for notebooks."""

from collections.abc import Mapping
from itertools import cycle
from typing import Any

from plotly.graph_objects import Figure
from plotly.subplots import make_subplots

from nablab.tasks import Metric

POINTS, SMOOTHING = 2000, 0.9  # how to ask for the metrics
TRAINING, VALIDATION = "#5746d9", "#de780a"
_OWN = "#3f90da", "#bd1f01", "#a96b59", "#94a4a2"
STYLE = {
    "template": "simple_white",
    "font": {"family": "system-ui, sans-serif", "size": 12, "color": "#44475a"},
    "margin": {"l": 60, "r": 12, "t": 36, "b": 48},
    "legend": {"orientation": "h", "x": 0, "y": 1.02, "yanchor": "bottom"},
}


def curves(metrics: Mapping[str, Any], metric: Metric, own: Mapping[str, str]) -> Figure:
    """`metrics` is as the API gives it, with smoothing. `own` names a task's own series."""
    figure = make_subplots(cols=2, horizontal_spacing=0.11)
    titles = {"cost": own.get("cost", "Cost"), "accuracy": metric.title}
    validation = metrics["validation"]
    for column, (name, title) in enumerate(titles.items(), 1):
        lines = [
            ("each batch", metrics["step"], metrics[name], TRAINING, 0.2),
            ("training, smoothed", metrics["step"], metrics[f"smooth_{name}"], TRAINING, 1),
            ("validation", validation["step"], validation[name], VALIDATION, 1),
        ]
        for label, steps, values, colour, opacity in lines:
            figure.add_scatter(
                x=steps,
                y=values,
                name=label,
                mode="lines" if len(steps) > 1 else "markers",
                line={"color": colour, "width": 1 + opacity},
                opacity=opacity,
                legendgroup=label,
                showlegend=column == 1,
                row=1,
                col=column,
            )
        figure.update_yaxes(title=title, showgrid=True, row=1, col=column)
    # Those of each step go with the cost, and those of validations alone with the task's measure.
    stepwise = metrics.get("smooth_series", {})
    for colour, name in zip(cycle(_OWN), stepwise | validation.get("series", {})):
        held = name not in stepwise
        figure.add_scatter(
            x=(validation if held else metrics)["step"],
            y=validation["series"][name] if held else stepwise[name],
            name=own.get(name, name),
            mode="lines",
            line={"color": colour, "width": 1.5, "dash": "dash" if held else "solid"},
            row=1,
            col=1 + held,
        )
    if metric.is_share:
        figure.update_yaxes(tickformat=".0%", hoverformat=".1%", row=1, col=2)
    figure.update_xaxes(title="Step")
    return figure.update_layout(STYLE, height=340, hovermode="x unified")
