"""The server itself, and what it has to offer."""

from importlib.metadata import version

from fastapi import APIRouter
from pydantic import BaseModel

from nablab.presets import PRESETS, Preset
from nablab.runs.warmup import KernelCount, count_kernels
from nablab.training.curves import ActivationCurve, activation_curves

VERSION = version("nablab")

router = APIRouter(tags=["about"])


class Health(BaseModel):
    ok: bool


class ServerStatus(BaseModel):
    version: str
    kernels: KernelCount


class PresetList(BaseModel):
    presets: list[Preset]


class ActivationList(BaseModel):
    activations: list[ActivationCurve]


@router.get("/health", openapi_extra={"security": []})
async def health() -> Health:
    """Answers once the server listens. Needs no token."""
    return Health(ok=True)


@router.get("/status")
async def status() -> ServerStatus:
    """The version, and how many of the engine's kernels are compiled."""
    return ServerStatus(version=VERSION, kernels=count_kernels())


@router.get("/presets")
async def list_presets() -> PresetList:
    """Nets that are known to work. The first is the page's default."""
    return PresetList(presets=list(PRESETS))


@router.get("/activations")
def list_activations() -> ActivationList:
    """Each activation's curve and derivative."""
    return ActivationList(activations=activation_curves())
