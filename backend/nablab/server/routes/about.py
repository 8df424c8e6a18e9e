"""The server itself, and what it has to offer."""

from importlib.metadata import version
from typing import Annotated

from fastapi import APIRouter, Request
from pydantic import BaseModel, Field

from nablab.data.dataset import Kind
from nablab.layers import Place
from nablab.plugins.files import PluginFiles
from nablab.presets import PRESETS, Preset
from nablab.registry import LAYERS
from nablab.runs.drivers import HERE
from nablab.runs.warmup import KernelCount, count_kernels
from nablab.server.dependencies import RunService
from nablab.spec.layers import AnyLayer
from nablab.spec.limits import MAX_UNITS
from nablab.spec.settings import one_of
from nablab.views.activations import ActivationCurve, activation_curves

VERSION = version("nablab")

router = APIRouter(tags=["about"])


class Health(BaseModel):
    ok: bool


class Plugins(BaseModel):
    revision: str = Field(description="It changes whenever the files have been loaded again.")
    parts: dict[str, str] = Field(description='A digest of the code of each, such as "layer gain".')
    error: str | None = Field(description="Why the files, as last saved, can't be loaded.")


class Memory(BaseModel):
    budget: int = Field(description="Bytes for all runs and requests together.")
    requests: int = Field(description="Bytes that requests have reserved just now.")


class ServerStatus(BaseModel):
    version: str
    kernels: KernelCount
    memory: Memory
    threads: int = Field(description="How many cores this computer trains on.")
    plugins: Plugins | None = Field(description="Null without `--plugins`.")


class PresetList(BaseModel):
    presets: list[Preset]


class ActivationList(BaseModel):
    activations: list[ActivationCurve]


class NewLayer(BaseModel):
    type: Annotated[str, one_of(LAYERS)]
    shape: list[Annotated[int, Field(ge=1)]] = Field(
        max_length=3, description="Of what arrives at its place."
    )
    first: bool = Field(description="Whether that is the data itself.")
    data: Kind


@router.get("/health", openapi_extra={"security": []})
async def health() -> Health:
    """Answers once the server listens. Needs no token."""
    return Health(ok=True)


@router.get("/status")
async def status(request: Request, runs: RunService) -> ServerStatus:
    """The version, the compiled kernels, the memory and threads, and the user's own parts."""
    files: PluginFiles | None = request.app.state.plugins
    plugins = files and Plugins(revision=files.revision, parts=files.parts, error=files.error)
    memory = Memory(budget=runs.memory_budget, requests=runs.requests.reserved)
    return ServerStatus(
        version=VERSION, kernels=count_kernels(), memory=memory, threads=HERE.cores, plugins=plugins
    )


@router.get("/presets")
async def list_presets() -> PresetList:
    """Nets that are known to work. The first is the page's default."""
    return PresetList(presets=list(PRESETS))


@router.get("/activations")
def list_activations() -> ActivationList:
    """Each activation's curve and derivative."""
    return ActivationList(activations=activation_curves())


@router.post("/layers")
def start_layer(new: NewLayer) -> AnyLayer:
    """A layer with settings that make it useful at once at its place in a net."""
    kind, shape = LAYERS[new.type], tuple(min(size, MAX_UNITS) for size in new.shape)
    return kind(**kind.starter(Place(shape, new.first, new.data)))
