"""Scripts that run by themselves: they carry their weights, and examples to train on."""

import base64
import math
from collections.abc import Callable, Mapping
from typing import Any, NoReturn

from nablab.data.recipe import Recipe, gaps, less_last, row_inputs, token_ids
from nablab.engine.native import Array
from nablab.export.arrays import examples, npz_file
from nablab.export.copied_source import copy_source
from nablab.export.errors import look_up, no_exporter
from nablab.export.interface import Interface
from nablab.export.numpy_steps import NumpyNet
from nablab.export.operations import require_built_in, value
from nablab.export.templating import render
from nablab.export.torch_forward import TorchNet
from nablab.export.torch_generative import TorchParts
from nablab.spec.run import Augmentation
from nablab.tasks.diffusion import Denoising
from nablab.tasks.generative import Generative
from nablab.training import Model
from nablab.training.schedule import StepSchedule

CARRIED_BYTES = 1 << 20  # of examples in a script; the rest are in a file of their own
MOST_EPOCHS = 5  # by default, so that a first try is quick

FEATURES = {
    "x": "x",
    "y": "y",
    "x_squared": "x**2",
    "y_squared": "y**2",
    "xy": "x * y",
    "sin_x": "np.sin(2 * np.pi * x)",
    "sin_y": "np.sin(2 * np.pi * y)",
}
SCHEDULES = {
    "constant": "",
    "cosine": " * (1 + np.cos(np.pi * step / (epochs * steps_per_epoch))) / 2",
    "step": " * {factor} ** (step // steps_per_epoch // {every})",
    "exponential": " * {factor} ** (step // steps_per_epoch)",
    "inverse_time": " / (1 + {decay} * (step // steps_per_epoch))",
    "plateau": "",
}


def pytorch_script(model: Model, data_file: str) -> bytes:
    require_built_in(model.network, "PyTorch", trains=True)
    net = TorchParts(model) if isinstance(model.task, Generative) else TorchNet(model)
    if (alike := model.network.head.similarity) and model.spec.loss.type == "pair":
        net.modules["pair"] = f"nn.Linear({alike.w.size}, 1)"
        net.state["pair.weight"] = value(model, alike.w)[None]
        net.state["pair.bias"] = value(model, alike.b)
    return _script("pytorch.py", model, net.state, data_file, net=net)


def numpy_script(model: Model, data_file: str) -> bytes:
    net = NumpyNet(model)
    weights = net.parameters | net.statistics
    return _script("numpy.py", model, weights, data_file, net=net)


def _script(
    template: str, model: Model, weights: Mapping[str, Array], data_file: str, **values: Any
) -> bytes:
    spec, dataset, interface = model.spec, model.dataset, Interface(model.dataset)
    schedule, outline = spec.optimizer.schedule, dataset.outline
    size = dataset.train.inputs[:1].nbytes + dataset.train.targets[:1].nbytes
    share = min(1, CARRIED_BYTES / size / (outline.train_examples + outline.validation_examples))
    left_out = {
        "augmentation": spec.augmentation != Augmentation(),
        "class balancing": spec.training.balance_classes,
        "early stopping": spec.training.early_stopping,
        "the plateau schedule": schedule.type == "plateau",
    }
    steps = StepSchedule.of(spec, outline)
    return render(
        template,
        **values,
        unknown=_unknown,
        copied=copy_source(*_preparation(dataset.recipe)),
        spec=spec,
        task=model.task,
        adversarial=bool(model.network.head.discriminator),
        denoises=isinstance(model.task, Denoising),
        facts={fact.name: model.weights.arrays[fact] for fact in model.network.head.facts},
        step=model.step,
        outline=outline,
        recipe=dataset.recipe,
        interface=interface,
        tokens=dataset.tokens,
        features=[look_up(FEATURES, name, "script") for name in interface.features],
        units=model.network.head.output.shape[-1],
        loss=type(model.network.head.loss).__name__,
        schedule=look_up(SCHEDULES, schedule.type, "script").format(**dict(schedule)),
        epochs=min(math.ceil(steps.total_steps / steps.steps_per_epoch), MOST_EPOCHS),
        left_out=[what for what, used in left_out.items() if used],
        data_file=data_file if share < 1 else None,
        carried=math.ceil(share * outline.train_examples),
        weights=_packed(weights),
        examples=_packed(examples(dataset, share)),
    )


def _preparation(recipe: Recipe) -> tuple[Callable[..., Any], ...]:
    """The functions that the script calls to follow this recipe."""
    if recipe["tokenizer"]:
        return (token_ids,)
    cells = (row_inputs, gaps) if "spellings" in recipe else ()
    return (*cells, less_last) if recipe.get("relative") else cells


def _packed(arrays: Mapping[str, Array]) -> str:
    return base64.encodebytes(npz_file(arrays, compressed=True)).decode()


def _unknown(name: str) -> NoReturn:
    raise no_exporter(repr(name), "script")
