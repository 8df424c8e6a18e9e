"""Pictures of a run's net, and of data."""

from typing import Annotated, Self

from fastapi import APIRouter, Depends, Path, Request
from pydantic import BaseModel, ConfigDict, Field, model_validator

from nablab.data import outline, with_defaults
from nablab.server.dependencies import ViewedStep
from nablab.server.looks import Look, Looks, require_at_hand
from nablab.spec import RunSpec
from nablab.training import load_data
from nablab.views import inside, neurons, plane, preview, results

router = APIRouter(tags=["views"])

MAX_STROKE_POINTS = 5000


async def _looks(request: Request, step: ViewedStep = None) -> Looks:
    looks: Looks = request.app.state.looks
    return looks.viewing(step)


LookService = Annotated[Looks, Depends(_looks)]
Index = Annotated[int, Path(ge=0, le=10**9)]
Coordinate = Annotated[float, Field(ge=-1e6, le=1e6)]
Stroke = Annotated[tuple[tuple[Coordinate, Coordinate], ...], Field(min_length=1)]


class Drawn(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    example: int = Field(0, ge=0, description="Its place in the split, as in a gallery.")
    strokes: tuple[Stroke, ...] = Field(
        (), description="A drawing instead: lines of [x, y], with y downward, at any size."
    )

    @model_validator(mode="after")
    def _not_too_long(self) -> Self:
        if sum(map(len, self.strokes)) > MAX_STROKE_POINTS:
            raise ValueError(f"a drawing can have {MAX_STROKE_POINTS:,} points")
        return self


class Subject(Drawn):
    """The image to look at."""

    full: bool = Field(False, description="More maps, layers within blocks, and the saliency.")


@router.post("/datasets/preview")
def preview_data(spec: RunSpec) -> preview.Preview:
    """Uses the spec's `data`, `seed`, `augmentation` and type of `loss`. It never downloads."""
    require_at_hand(with_defaults(spec.data).id)
    if outline(spec.data, spec.one_shot).kind == "table":  # it may be large, and has no picture
        return preview.Preview(points=None, images=None, sequences=None, album=None)
    return preview.preview(load_data(spec), spec)


@router.get("/runs/{id}/views/boundary")
def view_boundary(id: str, looks: LookService) -> Look[plane.Boundary]:
    return looks.at(id, "plane", plane.boundary)


@router.get("/runs/{id}/views/neurons")
def view_neurons(id: str, looks: LookService) -> Look[neurons.Diagram]:
    return looks.at(id, "neurons", lambda model, _: neurons.diagram(model))


@router.get("/runs/{id}/views/neurons/{layer}/{unit}")
def view_neuron(id: str, layer: str, unit: Index, looks: LookService) -> Look[plane.Boundary]:
    """One neuron over the plane. Units count from 0, and layer 0 is the input."""
    asked = layer, unit
    return looks.at(id, "plane", lambda model, effort: plane.neuron(model, effort, *asked), asked)


@router.get("/runs/{id}/views/fit")
def view_fit(id: str, looks: LookService) -> Look[results.Fit]:
    return looks.at(id, "fit", results.fit)


@router.get("/runs/{id}/views/confusion")
def view_confusion(id: str, looks: LookService) -> Look[results.Confusion]:
    return looks.at(id, "confusion", results.confusion)


@router.get("/runs/{id}/views/confusion/{truth}/{predicted}")
def view_cell(id: str, truth: Index, predicted: Index, looks: LookService) -> Look[results.Gallery]:
    cell = truth, predicted
    return looks.at(id, "cell", lambda model, effort: results.mistakes(model, effort, cell), cell)


@router.get("/runs/{id}/views/samples")
def view_samples(id: str, looks: LookService) -> Look[results.Gallery]:
    return looks.at(id, "samples", lambda model, _: results.samples(model))


@router.get("/runs/{id}/views/mistakes")
def view_mistakes(id: str, looks: LookService) -> Look[results.Gallery]:
    return looks.at(id, "mistakes", results.mistakes)


@router.post("/runs/{id}/views/inside")
def view_inside(id: str, subject: Subject, looks: LookService) -> Look[inside.Inside]:
    """Filters, feature maps and outputs, for one image or a drawn digit."""
    image, name = subject.strokes or subject.example, "maps" if subject.full else "cards"
    return looks.at(id, name, lambda model, _: inside.inside(model, image, subject.full), subject)
