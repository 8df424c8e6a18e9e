"""Which examples a run learns from."""

from typing import Annotated

from nablab.spec.settings import Option, Settings, about, one_of, setting

NORMALIZATIONS = {
    "standard": Option("Standard", "Mean 0 and standard deviation 1.", r"\frac{x - \mu}{\sigma}"),
    "minmax": Option("Min-max", "From 0 to 1.", r"\frac{x - \min}{\max - \min}"),
    "none": Option("None", "The numbers as they are.", "x"),
}


class DataSpec(Settings):
    """The data set, and how it is split and scaled."""

    model_config = about("Data")

    id: str = setting(..., "Data set", "An id from the catalogue.", max_length=100)
    validation: float | None = setting(
        None, "Validation share", "The share held out of training.", suggest=(0, 0.9), ge=0, lt=1
    )
    normalize: Annotated[str, one_of(NORMALIZATIONS)] = setting(
        "standard", "Input scaling", "Fitted on the training rows.", options=NORMALIZATIONS
    )
