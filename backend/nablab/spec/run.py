"""A whole run."""

from typing import Annotated, Any

from pydantic import ConfigDict

from nablab.registry import LOSSES
from nablab.spec.data import DataSpec
from nablab.spec.layers import Layers, Output
from nablab.spec.limits import MAX_STEPS, MAX_VALIDATIONS
from nablab.spec.losses import AutoLoss, Loss
from nablab.spec.optimizers import Adam, AnyOptimizer
from nablab.spec.parts import AnyOf
from nablab.spec.settings import Settings, about, setting


def _penalty(title: str, description: str, formula: str) -> Any:
    return setting(
        0.0, title, description, formula=formula, suggest=(1e-3, 100), log=True, live=True, ge=0
    )


class Regularization(Settings):
    """Penalties on large weights, against overfitting. m is the number of training examples."""

    model_config = about("Regularization")

    l1: float = _penalty(
        "L1", "Pushes many weights to almost zero.", r"\frac{\lambda}{m} \sum \lvert W \rvert"
    )
    l2: float = _penalty(
        "L2", "Keeps all weights small.", r"\frac{\lambda}{2m} \sum \lVert W \rVert_F^2"
    )


class Augmentation(Settings):
    """Random changes to each training image, drawn afresh every time it is used."""

    model_config = about("Augmentation")

    shift: int = setting(
        0, "Shift", "Move by up to this many pixels each way.", suggest=(0, 6), ge=0, le=64
    )
    flip: bool = setting(False, "Flip", "Mirror half the images left to right.")
    rotation: float = setting(
        0.0, "Rotation", "Turn by up to this many degrees.", suggest=(0, 30), ge=0, le=180
    )


class Training(Settings):
    """How long to train, and in what portions."""

    model_config = about("Training")

    batch_size: int = setting(
        32,
        "Batch size",
        "Examples per step. The training set's size or more means full batch.",
        suggest=(1, 1024),
        log=True,
        ge=1,
        le=2**53,
    )
    epochs: int = setting(
        10,
        "Epochs",
        "Passes over the training set.",
        suggest=(1, 5000),
        log=True,
        live=True,
        ge=1,
        le=MAX_STEPS,
    )
    steps: int | None = setting(
        None,
        "Steps",
        "The length of the run, in place of epochs. Left empty, the epochs decide.",
        suggest=(100, 100_000),
        log=True,
        live=True,
        advanced=True,
        ge=1,
        le=MAX_STEPS,
    )
    steps_per_second: float | None = setting(
        None,
        "Pace",
        "Steps per second, for watching. Left empty, flat out.",
        suggest=(1, 10_000),
        log=True,
        live=True,
        ge=0.01,
    )
    early_stopping: int | None = setting(
        None,
        "Early stopping",
        "Stop after this many validations in a row without a new best cost, and keep the best.",
        suggest=(1, 50),
        ge=1,
        le=MAX_VALIDATIONS,
    )
    balance_classes: bool = setting(
        False,
        "Balance classes",
        "Weighs each example's gradient so that all K classes count alike, however rare.",
        formula=r"w_c = \frac{m}{K\, m_c}",
        advanced=True,
    )
    validate_every: int | None = setting(
        None,
        "Validate every",
        f"Steps between validations, widened to give at most {MAX_VALIDATIONS:,} in a run."
        " Left empty, as often as is cheap.",
        advanced=True,
        ge=1,
        le=MAX_STEPS,
    )
    histogram_every: int | None = setting(
        None,
        "Histograms every",
        "Steps between histograms. Left empty, as often as is cheap.",
        advanced=True,
        ge=1,
        le=MAX_STEPS,
    )


class Start(Settings):
    """Each layer with the same place and shape as in another run starts with its weights."""

    model_config = about("Start from")

    run: str = setting(..., "Run", "The id of that run.", max_length=100)


# These change what is shown, not what is learned.
COSMETIC = ("name", "training.steps_per_second", "training.histogram_every")


class RunSpec(Settings):
    """Everything that decides a run. Only `data` is required."""

    model_config = ConfigDict(title="Run", json_schema_extra={"x-cosmetic": [*COSMETIC]})

    name: str = setting("", "Name", "What the list of runs calls it.", live=True, max_length=200)
    seed: int = setting(
        0,
        "Seed",
        "Decides the data, initial weights, batch order and dropout.",
        advanced=True,
        ge=0,
        lt=2**53,
    )
    data: DataSpec
    augmentation: Augmentation = Augmentation()
    layers: Layers = setting([], "Hidden layers", "None makes a linear model.")
    output: Output = Output()
    start: Start | None = setting(
        None, "Start from", "A run whose weights the matching layers start with."
    )
    loss: Annotated[Loss, AnyOf(LOSSES, "auto")] = setting(
        AutoLoss(), "Cost", "What training minimizes, averaged over a batch."
    )
    optimizer: AnyOptimizer = setting(Adam(), "Optimizer", "How gradients change the weights.")
    regularization: Regularization = Regularization()
    training: Training = Training()

    @property
    def one_shot(self) -> bool:
        return self.loss.task == "one_shot"
