"""Pictures of Siamese nets."""

from fastapi import APIRouter
from pydantic import BaseModel, ConfigDict, Field

from nablab.server.looks import Look
from nablab.server.routes.views import Drawn, LookService
from nablab.views import likeness, recognition

router = APIRouter(tags=["views"])

MAX_ENROLLED = 10


class Photo(Drawn):
    """A held-out example, a drawing or an image of one's own."""

    pixels: recognition.Pixels | None = Field(
        None, description="An image instead: H×W×C, from 0 to 255, of the data's shape."
    )

    @property
    def source(self) -> recognition.Photo:
        return (self.strokes or self.example) if self.pixels is None else self.pixels


class LineUp(BaseModel):
    model_config = ConfigDict(extra="forbid")

    enrolled: list[Photo] = Field(max_length=MAX_ENROLLED)
    query: Photo


@router.get("/runs/{id}/views/embedding")
def view_embedding(id: str, looks: LookService) -> Look[likeness.EmbeddingMap]:
    return looks.at(id, "embedding", lambda model, _: likeness.embedding(model))


@router.get("/runs/{id}/views/one-shot")
def view_one_shot(id: str, looks: LookService) -> Look[likeness.OneShot]:
    """One-shot accuracy, beside that of raw pixels."""
    return looks.at(id, "one-shot", likeness.one_shot)


@router.get("/runs/{id}/views/pairs")
def view_pairs(id: str, looks: LookService) -> Look[likeness.Pairs]:
    return looks.at(id, "pairs", likeness.pairs)


@router.get("/runs/{id}/views/triplets")
def view_triplets(id: str, looks: LookService) -> Look[likeness.Triplets]:
    return looks.at(id, "triplets", likeness.triplets)


@router.post("/runs/{id}/views/recognition")
def view_recognition(id: str, body: LineUp, looks: LookService) -> Look[recognition.Recognition]:
    """How far one picture is from each of those enrolled. Nothing is stored."""
    photos = [photo.source for photo in (*body.enrolled, body.query)]
    return looks.at(
        id,
        "recognition",
        lambda model, effort: recognition.recognition(model, effort, photos),
        body.model_dump_json(),
    )
