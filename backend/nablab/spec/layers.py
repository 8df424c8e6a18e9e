"""What all layers have in common, and the output layer. The others are in `nablab.layers`."""

from abc import abstractmethod
from collections import ChainMap
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, cast

from pydantic import Field, GetJsonSchemaHandler
from pydantic_core import CoreSchema

from nablab.engine.initializers import INITIALIZERS
from nablab.registry import ACTIVATIONS, LAYERS
from nablab.spec.limits import MAX_LAYERS, MAX_UNITS
from nablab.spec.parts import AnyOf, Part
from nablab.spec.settings import Described, Option, Settings, about, one_of, setting

if TYPE_CHECKING:
    from nablab.data import Outline
    from nablab.data.dataset import ProgressCallback
    from nablab.layers import BuildContext, Built, Place, Signal


@dataclass(frozen=True)
class Card:
    """How the page shows a layer."""

    icon: str = "M5 5h14v14H5z"  # an SVG path, drawn as a line on a square of 24
    group: str = "For any data"  # its heading in the menu
    short: str | None = None  # for a title too long for a card; "" leaves the activation's alone


class Layer(Part):
    """A hidden layer. Its docstring is its help, and `about` gives its title and formula."""

    card: ClassVar[Card] = Card()
    recurrent: ClassVar[bool] = False  # it carries a state from step to step
    merges_steps: ClassVar[bool] = False  # it can turn a sequence into one row
    needs_steps: ClassVar[bool] = False  # it takes a sequence, and gives one
    windowed: ClassVar[bool] = False  # it reads no more steps at once than it was trained on

    @abstractmethod
    def build(self, x: "Signal", context: "BuildContext") -> "Built":
        """Add its operations to the graph. Raise `context.error` if it can't take this input."""

    @classmethod
    def starter(cls, place: "Place") -> dict[str, Any]:
        """Settings that make a new card useful at once, where its defaults would be inert."""
        return {}

    def inner(self) -> list["Layer"]:
        """The layers directly inside it, if it is a block."""
        return []

    def views(self, outline: "Outline") -> list[str]:
        """The Result tabs that it adds to those of the task, by name."""
        return []

    @property
    def photo_side(self) -> int | None:
        """If it scales raw pixels itself: how many it would like along each side."""
        return None

    def fetch(self, progress: "ProgressCallback") -> None:
        """Get whatever files its initial weights need. Raises DataUnavailable."""

    def size_keeping(self) -> dict[str, Any] | None:
        """The settings under which it would leave an image as high and wide as it was."""
        return None

    @classmethod
    def __get_pydantic_json_schema__(cls, core: CoreSchema, handler: GetJsonSchemaHandler) -> Any:
        schema = handler(core)
        handler.resolve_ref_schema(schema)["x-card"] = asdict(cls.card) | {
            "recurrent": cls.recurrent
        }
        return schema


AnyLayer = Annotated[Layer, AnyOf(LAYERS)]
Layers = Annotated[list[AnyLayer], Field(max_length=MAX_LAYERS)]


def walk(layers: list[Layer]) -> Iterator[Layer]:
    """Each layer, followed by those inside it."""
    for layer in layers:
        yield layer
        yield from walk(layer.inner())


INITS: dict[str, Described] = {
    "auto": Option("Automatic", "He before a ReLU-like activation, otherwise Xavier."),
    **INITIALIZERS,
}
ActivationName = Annotated[str, one_of(ACTIVATIONS)]


def activation_setting(
    description: str = "The function applied to each number.", default: str = "linear"
) -> Any:
    return setting(default, "Activation", description, formula="a = g(z)", options=ACTIVATIONS)


def units_setting(default: int | None, description: str) -> Any:
    return setting(default, "Units", description, suggest=(1, 512), log=True, ge=1, le=MAX_UNITS)


def frozen_setting(default: bool = False) -> Any:
    description = "Its weights, and any batch-norm statistics, stay as they are."
    return setting(default, "Frozen", description, advanced=not default)


def is_frozen(layer: Settings) -> bool:
    return bool(vars(layer).get("frozen"))


class Initialized(Settings):
    """The settings of any layer that draws its weights."""

    init: Annotated[str, one_of(INITS)] = setting(
        "auto", "Initial weights", "How the weights are drawn.", options=INITS, advanced=True
    )
    init_scale: float = setting(
        1.0,
        "Initial scale",
        "Multiplies the initial weights.",
        suggest=(0.01, 100),
        log=True,
        advanced=True,
        ge=0,
        le=1e30,
    )
    frozen: bool = frozen_setting()


_ONLY_FOR_OUTPUTS: dict[str, Described] = {
    "auto": Option("Automatic", "Sigmoid for two classes, softmax for more, linear for numbers."),
    "softmax": Option(
        "Softmax",
        "Turns scores into probabilities that add up to 1.",
        r"a_j = \frac{e^{z_j}}{\sum_k e^{z_k}}",
    ),
}
OUTPUT_ACTIVATIONS: Mapping[str, Described] = ChainMap(cast(Any, ACTIVATIONS), _ONLY_FOR_OUTPUTS)


class Output(Initialized):
    """The last layer. It is sized from the data, so changing the data keeps the net valid."""

    model_config = about("Output", r"\hat Y = g(W A + b)")

    activation: Annotated[str, one_of(OUTPUT_ACTIVATIONS)] = setting(
        "auto", "Activation", "Turns scores into predictions.", options=OUTPUT_ACTIVATIONS
    )
    units: int | None = units_setting(
        None, "Only with triplet or pair loss: the size of the embedding."
    )
