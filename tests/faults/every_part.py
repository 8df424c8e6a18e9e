"""Small nets that between them have every registered task, layer, loss and optimizer.

They are found by trying, so a new part is drawn without a change here.
"""

import functools
import math
import random
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from pydantic import ValidationError

from nablab.data import CATALOGUE
from nablab.plugins.files import PluginFiles
from nablab.registry import ACTIVATIONS, LAYERS, LOSSES, OPTIMIZERS, TASKS
from nablab.spec import RunSpec, SpecError
from nablab.spec.layers import Layer
from nablab.tasks import task_for
from nablab.training import Blueprint, check
from tests.plugins.solutions import GAPS, solution
from tests.servers import Server
from tests.specs import Spec

Wanted = tuple[str, str]  # a kind of part, and its name

_ATTEMPTS, _ENOUGH = 1_500, 20  # the second counts valid nets that are too costly
_MOST_WORK = 2e9  # multiplications, roughly, in a pass over the data
_LISTS = "up", "up;right", "right;far", "far", "up;far"
_TAGS = "a,b,tags\n" + "".join(f"{n % 7}.5,{n % 11}.5,{_LISTS[n % 5]}\n" for n in range(100))


def every_part(downloads: bool = False) -> list[Wanted]:
    parts = [(one.kind, name) for one in (TASKS, LAYERS, LOSSES, OPTIMIZERS) for name in one]
    fetching = [("layer", name) for name in LAYERS if LAYERS[name].fetch is not Layer.fetch]
    return [part for part in parts if downloads or part not in fetching]


def upload_tags(server: Server) -> Spec:
    """Data for the task that no built-in data has. To use it, share the server's home."""
    reply = server.http.post("/api/datasets", files={"file": ("tags.csv", _TAGS)})
    return {"id": reply.raise_for_status().json()["id"], "target": "tags"}


def load_plugins(folder: Path) -> list[str]:
    """Every exercise's solution, into this process. Gives a server's options for the same."""
    paths = [folder / f"my_{name}.py" for name in GAPS]
    for name, path in zip(GAPS, paths, strict=True):
        path.write_text(solution(name), encoding="utf-8")
    PluginFiles(paths)
    return [word for path in paths for word in ("--plugins", str(path))]


@functools.cache
def at_hand() -> list[str]:
    return [entry.id for entry in CATALOGUE.entries() if entry.origin in ("generated", "packaged")]


def cost(blueprint: Blueprint) -> float:
    """Up to 1, it is cheap enough to try by the thousand."""
    data = blueprint.outline
    rows = data.train_examples + data.validation_examples + data.test_examples
    shapes = [layer.shape for layer in blueprint.layers]
    places = max(math.prod(shape[:-1]) for shape in [data.shape, *shapes])
    work = rows * places * blueprint.parameters / _MOST_WORK
    return max(work, rows * math.prod(data.shape) / 5e6, blueprint.memory / (200 << 20))


def net_with(wanted: Wanted, seed: int, uploads: Sequence[Spec] = ()) -> Spec:
    """Raises LookupError if it finds none."""
    rng, found = random.Random(seed), []
    for _ in range(_ATTEMPTS):
        with suppress(ValidationError, SpecError):
            blueprint = check(RunSpec.model_validate(_draw(rng, wanted, uploads) | {"seed": seed}))
            if wanted[0] != "task" or task_for(blueprint.spec, blueprint.outline).name == wanted[1]:
                found.append(blueprint)
                if cost(blueprint) <= 1 or len(found) == _ENOUGH:
                    break
    if not found:
        raise LookupError(f"no net with the {wanted[0]} {wanted[1]} was found")
    return min(found, key=cost).spec.model_dump(mode="json")


def any_net(seed: int) -> Spec | None:
    """With a part that the seed picks. None if that needs an upload."""
    with suppress(LookupError):
        return net_with(random.Random(seed).choice(every_part()), seed)
    return None


def _draw(rng: random.Random, wanted: Wanted, uploads: Sequence[Spec]) -> Spec:
    kind, name = wanted
    others = [name for kind, name in every_part() if kind == "layer"]
    names = [name] * (kind == "layer") + rng.sample(others, rng.randint(0, 2))
    rng.shuffle(names)
    loss = name if kind == "loss" else rng.choice(["auto", rng.choice(list(LOSSES))])
    return {
        "data": rng.choice([*({"id": one} for one in at_hand()), *uploads]),
        "layers": [_small_layer(rng, one) for one in names],
        "loss": {"type": loss},
        "optimizer": {"type": name if kind == "optimizer" else rng.choice(list(OPTIMIZERS))},
    }


def _small_layer(rng: random.Random, name: str) -> Spec:
    layer, fields = {"type": name}, LAYERS[name].model_fields
    for setting, field in fields.items():
        if type(field.default) is int and field.default > 8:
            least = next((mark.ge for mark in field.metadata if hasattr(mark, "ge")), 1)
            layer[setting] = max(least, rng.choice([4, 8]))
    if "activation" in fields:
        layer["activation"] = rng.choice(list(ACTIVATIONS))
    return layer
