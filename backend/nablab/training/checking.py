"""Checking a spec: its shapes, its size and its limits, with nothing allocated or loaded."""

from dataclasses import dataclass

from nablab import data
from nablab.engine.graph import Parameter, ancestors
from nablab.layers import LayerSummary
from nablab.spec import RunSpec, SpecError
from nablab.spec.errors import Location
from nablab.spec.limits import MAX_MEMORY, MAX_PARAMETERS, MAX_STEPS
from nablab.spec.plugins import up_to_date
from nablab.spec.run import Augmentation
from nablab.tasks import task_for
from nablab.training import frozen_front, histograms
from nablab.training.data_loader import outline_of
from nablab.training.network import Network, build_network, numbers_going_forward
from nablab.training.schedule import StepSchedule

# Values, gradients and two moments, again in a checkpoint; the best weights; a model to look at;
# and the first four once more, for histograms, with two for working out their measures. Two more
# cover the peak's spread from run to run.
_COPIES_OF_PARAMETERS = 18
_COPIES_OF_FROZEN = 5  # the trainer's, the best, a model's, the histograms', and a tape's


@dataclass(frozen=True)
class Blueprint:
    spec: RunSpec  # with its defaults filled in
    outline: data.Outline
    layers: list[LayerSummary]
    parameters: int
    memory: int  # bytes, at most, apart from the data set
    total_steps: int
    steps_per_epoch: int
    discriminator: list[LayerSummary] | None


def check(spec: RunSpec) -> Blueprint:
    """Raises SpecError, which names the field at fault and the way to mend it."""
    spec = up_to_date(spec)
    given = spec.data if spec.loss.needs_labels else data.without_guessed_target(spec.data)
    spec = spec.model_copy(update={"data": data.with_defaults(given, spec.one_shot)})
    outline = outline_of(spec)
    _require_suitable_data(spec, outline)
    network, schedule = build_network(spec, outline), StepSchedule.of(spec, outline)
    if schedule.total_steps > MAX_STEPS:
        raise SpecError(
            ("training", "epochs"),
            f"That makes {schedule.total_steps:,} steps, and the limit is {MAX_STEPS:,}."
            f" Use at most {MAX_STEPS // schedule.steps_per_epoch:,} epochs, or larger batches.",
        )
    if not any(objective.loss.needs_gradient for objective in network.objectives):
        message = "Every layer is frozen, so nothing could learn. Unfreeze one."
        raise SpecError(("output",), message, {"frozen": False})
    parameters = _count_parameters(network)
    memory = _measure_memory(network, schedule.batch_size, outline.train_examples)
    steps = schedule.total_steps, schedule.steps_per_epoch
    return Blueprint(
        spec, outline, network.summaries, parameters, memory, *steps, network.head.discriminator
    )


def _require_suitable_data(spec: RunSpec, outline: data.Outline) -> None:
    if spec.data.target == () and spec.loss.needs_labels:
        message = "This cost needs a target. Name one or more columns to predict."
        raise SpecError(("data",), message, {"target": None})
    if outline.kind != "image" and spec.augmentation != Augmentation():
        message = "Only images can be shifted, flipped or turned. Switch augmentation off."
        raise SpecError(("augmentation",), message, Augmentation().model_dump())
    if spec.training.balance_classes and not task_for(spec, outline).has_one_class:
        message = "Only data with one class for each example has classes to balance."
        raise SpecError(("training",), message, {"balance_classes": False})
    if outline.validation_examples == 0:
        advice = "watches the validation cost. Hold some data out, or do without it."
        if spec.training.early_stopping:
            raise SpecError(("training",), f"Early stopping {advice}", {"early_stopping": None})
        if spec.optimizer.schedule.type == "plateau":
            raise SpecError(("optimizer", "schedule"), f"The plateau schedule {advice}")


def _count_parameters(network: Network) -> int:
    layers = network.summaries + (network.head.discriminator or [])
    total = sum(layer.parameters for layer in layers)
    if total > MAX_PARAMETERS:
        largest = max(range(len(layers)), key=lambda index: layers[index].parameters)
        places: list[Location] = [("layers", i) for i in range(len(network.summaries) - 1)]
        places += [("output",), *[("loss", "discriminator")] * len(layers)]
        raise SpecError(
            places[largest],
            f"The net has {total:,} parameters, and the limit is {MAX_PARAMETERS:,}. This layer"
            f" has {layers[largest].parameters:,}: give it fewer units, or a smaller input.",
        )
    return total


def _copies(parameter: Parameter) -> int:
    if parameter.frozen and not any(user.needs_gradient for user in parameter.consumers):
        return _COPIES_OF_FROZEN
    return _COPIES_OF_PARAMETERS


def _sizes(batch: int, examples: int) -> list[int]:
    """A short last batch has a tape of its own."""
    return [size for size in (batch * (examples >= batch), examples % batch) if size]


def _measure_memory(network: Network, batch: int, examples: int) -> int:
    per_example, front, data = 4 * network.numbers_in_training, network.front, network.task.outline
    alike = network.head.similarity
    sample = alike.size if alike else histograms.sample_size(network)
    copies = sum(p.size * _copies(p) for p in network.graph.parameters if p.role != "statistics")
    fixed = 4 * copies
    if front.ends and network.task.spec.augmentation == Augmentation():
        # Only the cache runs the front. Other passes hold just what comes after it.
        inner = front.inner.intersection(ancestors(*front.ends))
        fixed += 4 * numbers_going_forward([*inner, *front.ends], frozen_front.BATCH)
        fixed += 4 * frozen_front.BATCH * 3 * network.input.size
        per_example = 4 * (network.numbers_per_example - sum(node.memory for node in inner))
        fixed += (network.evaluation_batch + sample) * per_example
    else:
        # Validation is recorded twice: for the run, and for a copy of its net.
        held_out = data.validation_examples
        for size in [alike.size] if alike else _sizes(network.evaluation_batch, held_out):
            fixed += 8 * network.numbers_in_evaluation(size)
        # The histograms' tape shares nothing, and may hold an array in both layouts.
        fixed += 5 * sample * network.numbers_per_example
        fixed += 4 * network.scratch(sample, backward=True)
    fixed += 4 * front.size * (examples + data.validation_examples + data.test_examples)
    sizes = [batch] if alike else _sizes(batch, examples)
    fixed += 4 * sum(network.scratch(size, backward=True, shared=True) for size in sizes)
    memory = fixed + sum(sizes) * per_example
    if memory > MAX_MEMORY:
        message = f"This needs {memory / 2**30:,.1f} GB, and the limit is {MAX_MEMORY / 2**30:g}."
        fitting = (MAX_MEMORY - fixed) // per_example // 2
        if fitting < 2:
            raise SpecError(("layers",), f"{message} Use fewer units or filters, or pool sooner.")
        raise SpecError(
            ("training", "batch_size"), f"{message} Use batches of {fitting:,} or less."
        )
    return memory
