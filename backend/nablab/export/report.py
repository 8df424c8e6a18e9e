"""One HTML file about a run, which opens without a network and prints well.

Plotly reads markup in its labels, so nothing that a user wrote goes into a figure.
"""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from importlib.metadata import version
from typing import Any, NamedTuple

from plotly.graph_objects import Figure
from plotly.offline import get_plotlyjs

from nablab.engine.ops.losses import Quadratic
from nablab.export import figures, report_results
from nablab.export.templating import render
from nablab.layers import LayerSummary
from nablab.runs import Run
from nablab.runs.history import History
from nablab.spec import layers as spec
from nablab.spec import losses
from nablab.spec.settings import Settings, extras_of
from nablab.tasks.generative import Generative, examples_of
from nablab.tasks.reconstruction import Autoencoding
from nablab.training import Model
from nablab.views import results, siamese
from nablab.views.budget import Budget
from nablab.views.curve import curve
from nablab.views.errors import Unsuitable
from nablab.views.examples import Examples, how_many
from nablab.views.writing import writing

_MOST_CLASSES = 20  # in a matrix or table that still fits a page
_MOST_MISTAKES = 16
_SCORE = spec.Output(activation="sigmoid")  # a discriminator's last layer


class LayerRow(NamedTuple):
    summary: LayerSummary
    title: str
    settings: str


def report(run: Run, model: Model, history: History, data_title: str, openings: int) -> bytes:
    """`openings` is 0 unless someone has opened this net's test scores, which then show."""
    outline, network = model.dataset.outline, model.network
    metrics = json.loads(b"".join(history.metrics_json(figures.POINTS, figures.SMOOTHING)))
    curves = figures.curves(metrics, model.task.metric, model.task.titles)
    if run.kept_step is not None:
        curves.add_vline(run.kept_step, line_dash="dash", line_width=1, annotation_text="kept")
    splits = {"Validation": model.dataset.validation}
    if openings:
        splits["Test"] = model.dataset.test
    evaluations = {
        name: found
        for name, one in splits.items()
        if len(one.rows) and (found := model.task.evaluate(model, one))
    }
    second = network.head.discriminator or []
    shown = [None, *evaluations.values()][-1]
    settings = {
        "Optimizer": _described(run.spec.optimizer),
        "Schedule": _described(run.spec.optimizer.schedule),
        "Cost": _described(_loss(model)),
        "Training": _fields(run.spec.training),
        "Regularization": _fields(run.spec.regularization) or "none",
        "Augmentation": _fields(run.spec.augmentation),
        "Data": _fields(run.spec.data),
        "Seed": str(run.spec.seed),
    }
    return render(
        "report.html",
        run=run,
        step=model.step,
        outline=outline,
        metric=model.task.metric,
        data_title=data_title,
        version=version("nablab"),
        validation=model.scores(model.dataset.validation),
        evaluations=evaluations,
        openings=openings,
        most_classes=_MOST_CLASSES,
        roc=_drawn(report_results.roc(shown.roc)) if shown and shown.roc else None,
        layers=list(_rows([*run.spec.layers, _output(model)], network.summaries)),
        discriminator=list(_rows([*run.spec.loss.inner(), _SCORE], second)) if second else [],
        parameters=sum(summary.parameters for summary in network.summaries + second),
        settings=settings,
        spec=json.dumps(run.spec.model_dump(mode="json"), indent=2, ensure_ascii=False),
        curves=_drawn(curves),
        plotly=get_plotlyjs(),
        found=_results(model),
    )


def _loss(model: Model) -> Settings:
    """With "automatic" decided."""
    if model.spec.loss.type != "auto":
        return model.spec.loss
    quadratic = isinstance(model.network.head.loss, Quadratic)
    return losses.Quadratic() if quadratic else losses.CrossEntropy()


def _output(model: Model) -> spec.Output:
    """Likewise."""
    return model.spec.output.model_copy(update={"activation": model.network.head.activation})


def _results(model: Model) -> dict[str, Any]:
    outline, found = model.dataset.outline, dict[str, Any]()
    if isinstance(model.task, Generative):
        return _made(model)
    if outline.kind == "points":
        found["boundary"] = _drawn(report_results.boundary(model))
    if "Curve" in model.task.views():
        found["curve"] = _drawn(report_results.learned_curve(curve(model, Budget.FULL)))
    if "Fit" in model.task.views():
        found["fit"] = fit = results.fit(model, Budget.FULL)
        found["fit_figure"] = _drawn(report_results.predicted_against_true(fit))
    if model.task.has_one_class:
        found["confusion"] = results.confusion(model, Budget.FULL)
    if model.task.has_one_class and outline.kind == "image":
        gallery = results.mistakes(model, Budget.FULL)
        pictures = report_results.png_addresses(gallery.pictures)
        found["mistakes"] = list(zip(gallery.verdicts, pictures, strict=True))[:_MOST_MISTAKES]
    if model.task.causal and not model.task.prompted:
        found["writing"] = writing(model, Budget.FULL, prompt="", temperature=1, seed=0)
    if model.task.embeds:
        with suppress(Unsuitable):  # no identities are held out
            found["one_shot"] = siamese.one_shot(model, Budget.FULL)
    return found


def _made(model: Model) -> dict[str, Any]:
    """New examples or, from a net that has no samples, held-out ones as it gives them back."""
    task, dataset, split = model.task, model.dataset, results.held_out(model.dataset)
    split = replace(split, rows=split.rows[: how_many(dataset, points=500, images=24, rows=8)])
    real, caption = examples_of(dataset, split), "New examples, made from noise."
    if isinstance(task, Autoencoding) and not task.code.divergence:
        [made] = model.compute([task.reconstruction], split.inputs, split.rows)
        caption = "Examples as the net gives them back."
    else:
        assert isinstance(task, Generative)
        made = task.draw(model, len(real), 0, task.classes_for(len(real), None))
    shown = Examples.of(dataset, made)
    found = {"made": shown, "caption": caption}
    if shown.points:
        figure = report_results.among_real(shown.points, Examples.of(dataset, real).points or [])
        return found | {"made_figure": _drawn(figure)}
    return found | {
        "made_pictures": shown.pictures and report_results.png_addresses(shown.pictures)
    }


def _drawn(figure: Figure) -> str:
    config = {"displayModeBar": False, "responsive": True}
    return str(figure.to_html(config, include_plotlyjs=False, full_html=False))


def _rows(layers: Sequence[Settings], summaries: list[LayerSummary]) -> Iterator[LayerRow]:
    for layer, summary in zip(layers, summaries, strict=True):
        yield LayerRow(summary, _title(layer), _fields(layer))
        # What a pretrained net is made of has no settings of the run's, and is left out.
        if isinstance(layer, spec.Layer) and (inner := summary.opens_into or layer.inner()):
            yield from _rows(inner, summary.children or [])


def _title(settings: Settings) -> str:
    return str(settings.model_config.get("title"))


def _described(settings: Settings) -> str:
    return ": ".join(filter(None, [_title(settings), _fields(settings)]))


def _fields(settings: Settings) -> str:
    """Its plain settings under their titles, less those that are off or left to their default."""
    words = []
    for name, field in type(settings).model_fields.items():
        value, advanced = getattr(settings, name), extras_of(field).get("x-advanced")
        nested = isinstance(value, Settings | list)
        dull = value == field.default and (advanced or not value or value in ("auto", "linear"))
        if not (name in ("type", "id", "steps_per_second") or nested or dull):
            shown = ", ".join(value) if isinstance(value, tuple) else value
            shown = "off" if value is False else shown
            title = str(field.title)
            title = title.lower() if title[1:].islower() else title
            words.append(title if value is True else f"{title} {shown}")
    return " · ".join(words)
