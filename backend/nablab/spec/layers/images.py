"""Convolution and pooling."""

from typing import Annotated, Any, Literal

from pydantic import Field

from nablab.spec.layers.common import ActivationName, Initialized, activation_setting
from nablab.spec.limits import MAX_UNITS
from nablab.spec.settings import Settings, about, setting

MAX_WINDOW = 256
Padding = Literal["same", "valid"] | Annotated[int, Field(ge=0, le=MAX_WINDOW)]


def _window(default: int | None, title: str, description: str) -> Any:
    return setting(default, title, description, suggest=(1, 7), ge=1, le=MAX_WINDOW)


def _padding(default: str) -> Any:
    return setting(
        default,
        "Padding",
        "A border round the image: valid adds none, and same keeps the size at stride 1.",
        formula=r"n' = \left\lfloor \frac{n + 2p - f}{s} \right\rfloor + 1",
    )


class Conv(Initialized):
    """Slides small filters over the image, so that a feature is found wherever it lies."""

    model_config = about(
        "Convolution",
        r"Z_{i,j,f} = b_f + \sum_{u,v,c} W_{u,v,c,f}\, A_{si+u-p,\; sj+v-p,\; c}",
    )

    type: Literal["conv"] = "conv"
    filters: int = setting(
        8, "Filters", "One output channel each.", suggest=(1, 128), log=True, ge=1, le=MAX_UNITS
    )
    size: int = _window(3, "Size", "The height and width of a filter, f.")
    stride: int = _window(1, "Stride", "How far the filter moves each time, s.")
    padding: Padding = _padding("same")
    activation: ActivationName = activation_setting()


class Pool(Settings):
    size: int = _window(2, "Size", "The height and width of a window, f.")
    stride: int | None = _window(None, "Stride", "How far it moves, s. Left empty, its size.")
    padding: Padding = _padding("valid")


class MaxPool(Pool):
    """Shrinks the image by keeping the largest number in each window."""

    model_config = about("Max pool", r"A'_{i,j,c} = \max_{u,v} A_{si+u,\; sj+v,\; c}")

    type: Literal["max_pool"] = "max_pool"


class AvgPool(Pool):
    """Shrinks the image by averaging each window. Padding isn't counted."""

    model_config = about(
        "Average pool", r"A'_{i,j,c} = \operatorname{mean}_{u,v} A_{si+u,\; sj+v,\; c}"
    )

    type: Literal["avg_pool"] = "avg_pool"


class GlobalAvgPool(Settings):
    """Averages each channel over the whole image or sequence, leaving one number for each."""

    model_config = about("Global average pool", r"A'_c = \operatorname{mean}_{i,j} A_{i,j,c}")

    type: Literal["global_avg_pool"] = "global_avg_pool"
