"""Which examples a run learns from. A setting left empty takes its data set's default."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import AfterValidator

from nablab.spec.settings import Option, Settings, about, one_of, setting

MAX_EXAMPLES = 1_000_000
MAX_LENGTH = 2_000
MAX_FOLDS = 20
MAX_HORIZON = 200

ColumnType = Literal["number", "category", "date", "text", "tags"]

NORMALIZATIONS = {
    "standard": Option("Standard", "Mean 0 and standard deviation 1.", r"\frac{x - \mu}{\sigma}"),
    "minmax": Option("Min-max", "From 0 to 1.", r"\frac{x - \min}{\max - \min}"),
    "none": Option("None", "The numbers as they are.", "x"),
}

SPLITS = {
    "auto": Option("Automatic", "The first of the others that the data calls for."),
    "given": Option("As uploaded", "The upload's own train, validation and test parts."),
    "time": Option("By time", "The latest are held out. With no dates, the last in the file."),
    "group": Option("By group", "Rows of one group, such as a patient, stay on one side."),
    "distinct": Option("Copies together", "At random, but copies of an example stay on one side."),
    "random": Option("At random", "Each example by itself."),
}
TOKENS = {
    "auto": Option("Automatic", "Characters for single words and for text without spaces."),
    "words": Option("Words", "Each word is a step."),
    "characters": Option("Characters", "Each character is a step."),
}
FORECASTS = {
    "auto": Option("Automatic", "The change for your own series, and the value for sunspots."),
    "change": Option(
        "The change",
        "The net sees each window relative to its last value, and so can follow a trend.",
        "x_{t+1} - x_t",
    ),
    "value": Option("The value", "For a series that stays within one range.", "x_{t+1}"),
}


@dataclass(frozen=True)
class Feature:
    """An input of the net, computed from a point's x and y. The page calls those x₁ and x₂."""

    title: str
    description: str
    formula: str
    of: Callable[[NDArray[np.float64], NDArray[np.float64]], NDArray[np.float64]]


# The sines make two waves across the picture: from −1 to 1, a plain sin x is almost x itself.
FEATURES = {
    "x": Feature("x₁", "How far right.", "x_1", lambda x, y: x),
    "y": Feature("x₂", "How far up.", "x_2", lambda x, y: y),
    "x_squared": Feature("x₁²", "With x₂², it draws circles.", "x_1^2", lambda x, y: x * x),
    "y_squared": Feature("x₂²", "With x₁², it draws circles.", "x_2^2", lambda x, y: y * y),
    "xy": Feature("x₁x₂", "Alike in opposite corners.", "x_1 x_2", lambda x, y: x * y),
    "sin_x": Feature(
        "sin x₁", "Upright stripes.", r"\sin 2\pi x_1", lambda x, y: np.sin(2 * np.pi * x)
    ),
    "sin_y": Feature(
        "sin x₂", "Level stripes.", r"\sin 2\pi x_2", lambda x, y: np.sin(2 * np.pi * y)
    ),
}


def _each_once(names: tuple[str, ...]) -> tuple[str, ...]:
    if not names or len(set(names)) < len(names):
        raise ValueError(f"choose one or more of {', '.join(FEATURES)}, each at most once")
    return names


FeatureName = Annotated[
    str, one_of(FEATURES), setting(..., "Feature", "An input of the net.", options=FEATURES)
]


class DataSpec(Settings):
    """The data set, and how it is split and scaled."""

    model_config = about("Data")

    id: str = setting(..., "Data set", "An id from the catalogue.", max_length=100)
    target: str | tuple[str, ...] | None = setting(
        None,
        "Predict",
        "The column of your table to predict, or a list of columns of numbers. With an empty list,"
        " a net that needs no labels reads every column.",
    )
    inputs: tuple[str, ...] | None = setting(
        None,
        "Inputs",
        "The columns that are read beside a series or a text. With neither, the only ones that are"
        " read.",
    )
    text: str | None = setting(
        None,
        "Read the text in",
        "A column of sentences to learn from, with no others but `inputs`.",
    )
    prompt: str | None = setting(
        None, "Prompts", "A column of prompts. The net reads one, and learns to write its answer."
    )
    answer: str | None = setting(None, "Answers", "The column that holds each prompt's answer.")
    tokens: Annotated[str, one_of(TOKENS)] = setting(
        "auto", "Read text by", "What one step of a column of text is.", options=TOKENS
    )
    ignore: tuple[str, ...] | None = setting(None, "Ignore", "Columns that the net isn't shown.")
    types: dict[str, ColumnType] | None = setting(
        None,
        "Column types",
        "A type for each column that is to be read another way, or used though it is like an id.",
    )
    missing: dict[str, float] | None = setting(
        None, "Missing marks", "For each column, a number that means its value is missing."
    )
    examples: int | None = setting(
        None,
        "Examples",
        "How many examples to generate, validation included.",
        suggest=(20, 5000),
        log=True,
        ge=2,
        le=MAX_EXAMPLES,
    )
    length: int | None = setting(
        None,
        "Length",
        "Steps per sequence: how far the net has to remember. Longer text is cut to this. On a"
        " table with no text, it makes the target a series to forecast.",
        suggest=(4, 200),
        log=True,
        ge=1,
        le=MAX_LENGTH,
    )
    horizon: int | None = setting(
        None,
        "Steps ahead",
        "How many of a series' next values the net predicts at once. Left empty, one.",
        suggest=(1, 30),
        ge=1,
        le=MAX_HORIZON,
    )
    forecast: Annotated[str, one_of(FORECASTS)] = setting(
        "auto", "Forecast", "What the net predicts of a series' next step.", options=FORECASTS
    )
    series_by: tuple[str, ...] | None = setting(
        None,
        "A series for each",
        "The columns that tell several series apart, such as a shop. No window mixes two.",
    )
    noise: float | None = setting(
        None,
        "Noise",
        "The standard deviation of the scatter added to each point, or in regression to its"
        " height. The data is about 1 in size.",
        suggest=(0, 0.5),
        ge=0,
        le=100,
    )
    classes: int | None = setting(
        None, "Classes", "How many kinds of point there are.", suggest=(2, 6), ge=2, le=10
    )
    imbalance: float | None = setting(
        None,
        "Imbalance",
        "The first class is this many times as common as each of the others.",
        suggest=(1, 50),
        log=True,
        ge=1,
        le=1_000,
    )
    copies: int | None = setting(
        None,
        "Copies",
        "How many times each point is in the data, as when a table has duplicate rows.",
        suggest=(1, 10),
        ge=1,
        le=100,
    )
    label_noise: float | None = setting(
        None,
        "Label noise",
        "The share of training examples that are given a wrong class. Held-out ones keep theirs.",
        suggest=(0, 0.5),
        ge=0,
        le=1,
    )
    features: Annotated[tuple[FeatureName, ...], AfterValidator(_each_once)] | None = setting(
        None,
        "Features",
        "What the net is told about each point. x₁ is how far right it lies, and x₂ how far up.",
    )
    split: Annotated[str, one_of(SPLITS)] = setting(
        "auto", "Split", "How examples are chosen to be held out of training.", options=SPLITS
    )
    group: str | None = setting(
        None, "Group by", "A column, such as a patient's id, whose rows belong together."
    )
    validation: float | None = setting(
        None,
        "Validation share",
        "The share held out of training, to see how the net does on examples it hasn't met.",
        suggest=(0, 0.9),
        ge=0,
        lt=1,
    )
    test: float | None = setting(
        None,
        "Test share",
        "The share kept for a final test, where the data brings no test set. Every seed keeps the"
        " same examples.",
        suggest=(0, 0.5),
        ge=0,
        lt=1,
    )
    folds: int | None = setting(
        None,
        "Folds",
        "For cross-validation: all but the test set is cut into this many parts, and one of them"
        " takes the place of the validation share.",
        advanced=True,
        ge=2,
        le=MAX_FOLDS,
    )
    fold: int | None = setting(
        None,
        "Fold",
        "Which of those parts is validated on. Left empty, the first.",
        advanced=True,
        ge=1,
        le=MAX_FOLDS,
    )
    normalize: Annotated[str, one_of(NORMALIZATIONS)] = setting(
        "standard",
        "Input scaling",
        "Brings each column or colour channel to a similar size. Fitted on training rows only.",
        options=NORMALIZATIONS,
    )
    train_examples: int | None = setting(
        None,
        "Train on only",
        "Train on this few examples, to provoke overfitting. Left empty, on all of them.",
        suggest=(10, 10_000),
        log=True,
        advanced=True,
        ge=1,
        le=MAX_EXAMPLES,
    )
