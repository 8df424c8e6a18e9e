"""Pictures of recurrent nets, and of any net on sequences."""

from fastapi import APIRouter
from pydantic import BaseModel, ConfigDict, Field

from nablab.server.looks import Look
from nablab.server.routes.views import LookService
from nablab.views import reading, unrolled, writing

router = APIRouter(tags=["views"])


class Prompt(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    prompt: str = Field("", max_length=200, description="How the text begins.")
    temperature: float = Field(
        1, ge=0, le=100, description="0 always takes the likeliest character; more takes risks."
    )
    seed: int = Field(0, ge=0, lt=2**32)


class Passage(BaseModel):
    """The sequence to look at."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    example: int = Field(0, ge=0, description="Its place in the held-out split.")
    text: str | None = Field(None, max_length=1000, description="Text to read instead.")

    @property
    def subject(self) -> int | str:
        return self.example if self.text is None else self.text


@router.post("/runs/{id}/views/writing")
def view_writing(id: str, body: Prompt, looks: LookService) -> Look[writing.Writing]:
    """Sampled text."""
    asked = body.prompt, body.temperature, body.seed
    return looks.at(id, "text", lambda model, effort: writing.writing(model, effort, *asked), asked)


@router.post("/runs/{id}/views/reading")
def view_reading(id: str, body: Passage, looks: LookService) -> Look[reading.Reading]:
    """The answer at each step of one sequence."""
    one = body.subject
    return looks.at(id, "reading", lambda model, effort: reading.reading(model, effort, one), one)


@router.post("/runs/{id}/views/timeline")
def view_timeline(id: str, body: Passage, looks: LookService) -> Look[unrolled.Timeline]:
    """What each layer makes of one sequence."""
    return looks.at(id, "timeline", lambda model, _: unrolled.timeline(model, body.subject), body)


@router.post("/runs/{id}/views/gates")
def view_gates(id: str, body: Passage, looks: LookService) -> Look[unrolled.Gates]:
    return looks.at(id, "gates", lambda model, _: unrolled.gates(model, body.subject), body)


@router.get("/runs/{id}/views/gradients")
def view_gradients(id: str, looks: LookService) -> Look[unrolled.Gradients]:
    """The gradient's size at each step back in time."""
    return looks.at(id, "gradients", lambda model, _: unrolled.gradients(model))


@router.get("/runs/{id}/views/forecast")
def view_forecast(id: str, looks: LookService) -> Look[reading.Forecast]:
    return looks.at(id, "forecast", reading.forecast)
