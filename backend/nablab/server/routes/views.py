"""Pictures of a run's net, and of data."""

import hashlib
from typing import Annotated, Self

from fastapi import APIRouter, Depends, Path, Query, Request, UploadFile
from pydantic import BaseModel, ConfigDict, Field, model_validator

from nablab.data import outline, with_defaults
from nablab.data.reading.archives import ZIP
from nablab.data.uploads.new_inputs import new_images
from nablab.server.dependencies import OneTripRoute, ViewedStep
from nablab.server.view_cache import Look, ViewCache, require_at_hand
from nablab.spec import RunSpec
from nablab.spec.data import MAX_LENGTH
from nablab.tasks.task import Evaluation
from nablab.training import Model, load_data
from nablab.views import (
    attention,
    autoencoders,
    curve,
    drawing,
    feature_maps,
    future,
    neurons,
    photo,
    plane,
    preview,
    results,
    samples,
    scores,
    sequences,
    siamese,
    tags,
    unrolled,
    writing,
)
from nablab.views.errors import Unsuitable
from nablab.views.examples import Examples

router = APIRouter(tags=["views"], route_class=OneTripRoute)

MAX_STROKE_POINTS = 5000
MAX_ENROLLED = 10


async def _views(request: Request, step: ViewedStep = None) -> ViewCache:
    views: ViewCache = request.app.state.view_cache
    return views.viewing(step)


Views = Annotated[ViewCache, Depends(_views)]
Index = Annotated[int, Path(ge=0, le=10**9)]
Output = Annotated[int, Query(ge=0, description="Which of several targets or steps ahead.")]
Coordinate = Annotated[float, Field(ge=-1e6, le=1e6)]
Stroke = Annotated[tuple[tuple[Coordinate, Coordinate], ...], Field(min_length=1)]


class Photo(BaseModel):
    """A held-out example, a drawing or an image of one's own."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    example: int = Field(0, ge=0, description="Its place in the split, as in a gallery.")
    strokes: tuple[Stroke, ...] = Field(
        (), description="A drawing instead: lines of [x, y], with y downward, at any size."
    )
    pixels: drawing.Pixels | None = Field(
        None, description="An image instead: H×W×C, from 0 to 255, of the data's shape."
    )

    @property
    def source(self) -> drawing.Source:
        return (self.strokes or self.example) if self.pixels is None else self.pixels

    @model_validator(mode="after")
    def _not_too_long(self) -> Self:
        if sum(map(len, self.strokes)) > MAX_STROKE_POINTS:
            raise ValueError(f"a drawing can have {MAX_STROKE_POINTS:,} points")
        return self


class Subject(Photo):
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
def view_boundary(id: str, views: Views) -> Look[plane.Boundary]:
    return views.at(id, "plane", plane.boundary)


@router.get("/runs/{id}/views/neurons")
def view_neurons(id: str, views: Views) -> Look[neurons.Diagram]:
    return views.at(id, "neurons", lambda model, _: neurons.diagram(model))


@router.get("/runs/{id}/views/neurons/{layer}/{unit}")
def view_neuron(id: str, layer: str, unit: Index, views: Views) -> Look[plane.Boundary]:
    """One neuron over the plane. Units count from 0, and layer 0 is the input."""
    asked = layer, unit
    return views.at(id, "plane", lambda model, budget: plane.neuron(model, budget, *asked), asked)


@router.get("/runs/{id}/views/curve")
def view_curve(id: str, views: Views) -> Look[curve.Curve]:
    return views.at(id, "curve", curve.curve)


@router.get("/runs/{id}/views/fit")
def view_fit(id: str, views: Views, output: Output = 0) -> Look[results.Fit]:
    return views.at(id, "fit", lambda model, budget: results.fit(model, budget, output), output)


@router.get("/runs/{id}/views/tags")
def view_tags(id: str, views: Views) -> Look[tags.Tagged]:
    return views.at(id, "tags", lambda model, _: tags.tagged(model))


@router.get("/runs/{id}/views/scores")
def view_scores(id: str, views: Views) -> Look[Evaluation]:
    """As `evaluation` on validation, but while the run trains, on the first examples alone."""
    return views.at(
        id, "scores", lambda model, budget: scores.evaluation(model, "validation", budget)
    )


@router.get("/runs/{id}/views/confusion")
def view_confusion(id: str, views: Views) -> Look[results.Confusion]:
    return views.at(id, "confusion", results.confusion)


@router.get("/runs/{id}/views/confusion/{truth}/{predicted}")
def view_cell(id: str, truth: Index, predicted: Index, views: Views) -> Look[results.Gallery]:
    cell = truth, predicted
    return views.at(id, "cell", lambda model, budget: results.mistakes(model, budget, cell), cell)


@router.get("/runs/{id}/views/samples")
def view_samples(id: str, views: Views) -> Look[results.Gallery]:
    return views.at(id, "samples", lambda model, _: results.samples(model))


@router.get("/runs/{id}/views/mistakes")
def view_mistakes(id: str, views: Views) -> Look[results.Gallery]:
    return views.at(id, "mistakes", results.mistakes)


@router.post("/runs/{id}/views/inside")
def view_inside(id: str, subject: Subject, views: Views) -> Look[feature_maps.Inside]:
    """Filters, feature maps and outputs, for one image or a drawn digit."""
    name, asked = "maps" if subject.full else "cards", subject.model_dump_json()
    return views.at(
        id, name, lambda model, _: feature_maps.inside(model, subject.source, subject.full), asked
    )


@router.post("/runs/{id}/views/photo")
def view_photo(id: str, file: UploadFile, views: Views) -> Look[photo.PhotoAnswer]:
    """The answer for one image file of any size, which is prepared as the training images were."""
    content = file.file.read()

    def draw(model: Model, _: object) -> photo.PhotoAnswer:
        outline = model.dataset.outline
        if outline.kind != "image" or not model.task.has_one_class:
            raise Unsuitable("Only a net that sorts images into classes can be shown a photo.")
        if content.startswith(ZIP):
            raise Unsuitable("Try one image at a time. For a zip, use Export, then Predict.")
        pixels = new_images(outline.shape, model.spec.data.id, content, "the file").pixels
        return photo.answer(model, pixels)

    return views.at(id, "photo", draw, hashlib.sha256(content).digest())


class Question(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    prompt: str = Field("", max_length=MAX_LENGTH, description="How the text begins.")


class Sampling(Question):
    temperature: float = Field(
        1, ge=0, le=100, description="0 always takes the likeliest character; more takes risks."
    )
    top_k: int | None = Field(None, ge=1, le=10**6, description="Only so many can be drawn.")


class Prompt(Sampling):
    prompt: str = Field("", max_length=200, description="How the text begins.")
    seed: int = Field(0, ge=0, lt=2**32)


class Continuation(Sampling):
    then: tuple[Annotated[int, Field(ge=0)], ...] = Field(
        (), max_length=200, description="Tokens that follow the prompt, by their indices."
    )


class Passage(BaseModel):
    """The sequence to look at."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    example: int = Field(0, ge=0, description="Its place in the held-out split.")
    text: str | None = Field(None, max_length=1000, description="Text to read instead.")

    @property
    def subject(self) -> int | str:
        return self.example if self.text is None else self.text


class Unrolled(Passage, Photo):
    """A sequence, or an image that is read row by row."""


class Attended(Unrolled):
    query: int | None = Field(None, ge=0, description="In an image, the patch that looks.")


class TokenSearch(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    find: str = Field("", max_length=200, description="A token to put on the map.")


@router.post("/runs/{id}/views/writing")
def view_writing(id: str, body: Prompt, views: Views) -> Look[writing.Writing]:
    """Sampled text."""
    asked = body.prompt, body.temperature, body.seed, body.top_k
    return views.at(id, "text", lambda model, budget: writing.writing(model, budget, *asked), asked)


@router.post("/runs/{id}/views/next")
def view_next(id: str, body: Continuation, views: Views) -> Look[writing.NextChances]:
    """The chances of the next token."""
    asked = body.prompt, body.then, body.temperature, body.top_k
    return views.at(id, "next", lambda model, _: writing.next_chances(model, *asked), asked)


@router.post("/runs/{id}/views/answers")
def view_answers(id: str, body: Question, views: Views) -> Look[writing.Answers]:
    """What the net writes after some held-out prompts, and after one of your own."""
    return views.at(id, "answers", lambda model, _: writing.answers(model, body.prompt), body)


@router.post("/runs/{id}/views/attention")
def view_attention(id: str, body: Attended, views: Views) -> Look[attention.AttentionMaps]:
    """Where each head looks, in one sequence or image."""
    one, asked = body.source if body.text is None else body.text, body.model_dump_json()
    return views.at(
        id, "attention", lambda model, _: attention.attention(model, one, body.query), asked
    )


@router.post("/runs/{id}/views/tokens")
def view_tokens(id: str, body: TokenSearch, views: Views) -> Look[attention.TokenMap]:
    """A map of the embedding, with each token's nearest neighbours."""
    return views.at(id, "tokens", lambda model, _: attention.token_map(model, body.find), body)


@router.get("/runs/{id}/views/positions")
def view_positions(id: str, views: Views) -> Look[attention.PositionVectors]:
    return views.at(id, "positions", lambda model, _: attention.position_vectors(model))


@router.post("/runs/{id}/views/reading")
def view_reading(id: str, body: Passage, views: Views) -> Look[sequences.Reading]:
    """The answer at each step of one sequence."""
    one = body.subject
    return views.at(id, "reading", lambda model, budget: sequences.reading(model, budget, one), one)


@router.post("/runs/{id}/views/timeline")
def view_timeline(id: str, body: Passage, views: Views) -> Look[unrolled.Timeline]:
    """What each layer makes of one sequence."""
    return views.at(id, "timeline", lambda model, _: unrolled.timeline(model, body.subject), body)


@router.post("/runs/{id}/views/gates")
def view_gates(id: str, body: Unrolled, views: Views) -> Look[unrolled.Gates]:
    one, asked = body.source if body.text is None else body.text, body.model_dump_json()
    return views.at(id, "gates", lambda model, _: unrolled.gates(model, one), asked)


@router.get("/runs/{id}/views/gradients")
def view_gradients(id: str, views: Views) -> Look[unrolled.Gradients]:
    """The gradient's size at each step back in time."""
    return views.at(id, "gradients", lambda model, _: unrolled.gradients(model))


@router.get("/runs/{id}/views/forecast")
def view_forecast(
    id: str, views: Views, output: Output = 0, series: Annotated[int, Query(ge=0)] = 0
) -> Look[sequences.Forecast]:
    asked = output, series
    return views.at(
        id, "forecast", lambda model, budget: sequences.forecast(model, budget, *asked), asked
    )


@router.get("/runs/{id}/views/future")
def view_future(id: str, views: Views) -> Look[future.FutureTable]:
    """The first rows of the forecast beyond the end of the data."""
    return views.at(id, "future", future.future)


class Enrolment(BaseModel):
    model_config = ConfigDict(extra="forbid")

    enrolled: list[Photo] = Field(max_length=MAX_ENROLLED)
    query: Photo


@router.get("/runs/{id}/views/embedding")
def view_embedding(id: str, views: Views) -> Look[siamese.EmbeddingMap]:
    return views.at(id, "embedding", lambda model, _: siamese.embedding(model))


@router.get("/runs/{id}/views/one-shot")
def view_one_shot(id: str, views: Views) -> Look[siamese.OneShot]:
    """One-shot accuracy, beside that of raw pixels."""
    return views.at(id, "one-shot", siamese.one_shot)


@router.get("/runs/{id}/views/pairs")
def view_pairs(id: str, views: Views) -> Look[siamese.Pairs]:
    return views.at(id, "pairs", siamese.pairs)


@router.get("/runs/{id}/views/triplets")
def view_triplets(id: str, views: Views) -> Look[siamese.Triplets]:
    return views.at(id, "triplets", siamese.triplets)


@router.post("/runs/{id}/views/recognition")
def view_recognition(id: str, body: Enrolment, views: Views) -> Look[siamese.Recognition]:
    """How far one picture is from each of those enrolled. Nothing is stored."""
    photos = [photo.source for photo in (*body.enrolled, body.query)]
    return views.at(
        id,
        "recognition",
        lambda model, budget: siamese.recognition(model, budget, photos),
        body.model_dump_json(),
    )


Share = Annotated[float, Query(ge=0, le=1)]
Number = Annotated[int, Query(ge=0, le=10**9)]
Label = Annotated[int | None, Query(ge=0, description="The index of the class to ask for.")]


@router.get("/runs/{id}/views/reconstructions")
def view_reconstructions(id: str, views: Views) -> Look[autoencoders.Reconstructions]:
    return views.at(id, "reconstructions", lambda model, _: autoencoders.reconstructions(model))


@router.get("/runs/{id}/views/worst")
def view_worst(id: str, views: Views) -> Look[autoencoders.Reconstructions]:
    """The held-out examples that an autoencoder gives back worst, in order."""
    return views.at(id, "worst", autoencoders.worst)


@router.get("/runs/{id}/views/codes")
def view_codes(id: str, views: Views) -> Look[autoencoders.CodeMap]:
    return views.at(id, "codes", lambda model, _: autoencoders.code_map(model))


@router.get("/runs/{id}/views/decoding")
def view_decoding(id: str, across: Share, up: Share, views: Views) -> Look[Examples]:
    """The code at a place on the map of `codes`, from its bottom left corner, decoded."""
    place = across, up
    return views.at(id, "decoding", lambda model, _: autoencoders.decoding(model, *place), place)


@router.get("/runs/{id}/views/between")
def view_between(
    id: str, views: Views, first: Number = 0, second: Number = 1
) -> Look[autoencoders.Interpolation]:
    """From one held-out example's code to another's."""
    ends = first, second
    return views.at(id, "between", lambda model, _: autoencoders.interpolation(model, *ends), ends)


@router.get("/runs/{id}/views/generated")
def view_generated(
    id: str, views: Views, label: Label = None, seed: Number = 0
) -> Look[samples.Samples]:
    asked = label, seed
    return views.at(
        id, "generated", lambda model, budget: samples.samples(model, budget, *asked), asked
    )


@router.get("/runs/{id}/views/nearest")
def view_nearest(id: str, views: Views) -> Look[samples.Nearest]:
    """Samples beside their nearest training examples."""
    return views.at(id, "nearest", samples.nearest_examples)


@router.get("/runs/{id}/views/discriminator")
def view_discriminator(id: str, views: Views) -> Look[samples.Contest]:
    """A GAN on points: its fakes, and its discriminator's verdict all over the plane."""
    return views.at(id, "discriminator", samples.contest)


@router.get("/runs/{id}/views/denoising")
def view_denoising(id: str, views: Views, label: Label = None) -> Look[samples.Process]:
    """Examples dissolving into noise, and noise flowing back, at some of a diffusion's steps."""
    return views.at(
        id, "denoising", lambda model, budget: samples.process(model, budget, label), label
    )
