"""Valid specs that nobody would write: a random net, with settings pushed towards their limits.

The settings come from the spec's own schema, so a new one is tried without a change here.
"""

import functools
import math
import random
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from pydantic import BaseModel, ValidationError

from nablab.spec import RunSpec, SpecError
from nablab.training import check
from tests.faults.every_part import at_hand, cost
from tests.specs import Spec

_STRUCTURE = {"type", "id", "data", "layers", "branches", "start"}
_LARGEST = 1e308


def extreme_spec(base: Spec, seed: int) -> Spec:
    """Changes that make the spec invalid, or too costly to try by the thousand, are left out."""
    rng = random.Random(seed)
    blueprint = check(RunSpec.model_validate(base))
    spec, most = blueprint.spec, max(1, cost(blueprint))
    swapped = [(("data",), {"id": rng.choice(at_hand())})] if rng.random() < 0.3 else []
    for _ in range(rng.choice([3, 10, 30])):
        path, value = swapped.pop() if swapped else _change(rng, spec)
        changed = spec.model_dump(mode="json")
        functools.reduce(lambda part, key: part[key], path[:-1], changed)[path[-1]] = value
        with suppress(ValidationError, SpecError):
            if cost(blueprint := check(RunSpec.model_validate(changed))) <= most:
                spec = blueprint.spec
    return spec.model_dump(mode="json")


def _change(rng: random.Random, spec: RunSpec) -> tuple[tuple[Any, ...], Any]:
    path, schema, definitions = rng.choice(list(_settings(spec, ())))
    return path, draw(rng, schema, definitions)


def _settings(part: Any, path: tuple[Any, ...]) -> Iterator[tuple[tuple[Any, ...], Spec, Spec]]:
    if isinstance(part, list | tuple):
        for index, item in enumerate(part):
            yield from _settings(item, (*path, index))
    elif isinstance(part, BaseModel):
        fields, definitions = _schema(type(part))
        for name, value in part:
            if name not in _STRUCTURE:
                choice = "oneOf" in fields[name]  # of an optimizer, say: worth more tries
                yield from [((*path, name), fields[name], definitions)] * (4 if choice else 1)
            yield from _settings(value, (*path, name))


@functools.cache
def _schema(kind: type[BaseModel]) -> tuple[Spec, Spec]:
    schema = kind.model_json_schema()
    definitions = schema.get("$defs", {})
    return resolved(schema, definitions)["properties"], definitions


def resolved(schema: Spec, definitions: Spec) -> Spec:
    return definitions[schema["$ref"].rpartition("/")[2]] if "$ref" in schema else schema


def draw(rng: random.Random, schema: Spec, definitions: Spec) -> Any:
    schema = resolved(schema, definitions)
    if options := schema.get("oneOf") or schema.get("anyOf"):
        return draw(rng, rng.choice(options), definitions)
    if "enum" in schema or "const" in schema:
        return rng.choice(schema.get("enum") or [schema["const"]])
    match schema.get("type"):
        case "object":
            return {
                name: draw(rng, field, definitions)
                for name, field in schema.get("properties", {}).items()
                if name in ("type", *schema.get("required", ())) or rng.random() < 0.3
            }
        case "array":
            items = schema.get("prefixItems") or [schema["items"]] * rng.randint(0, 3)
            return [draw(rng, item, definitions) for item in items]
        case "integer":
            return int(_number(rng, schema, [1, 2, 3, 7, 33, 1_000, 100_000]))
        case "number":
            return _number(rng, schema, [5e-324, 1e-40, 1e-9, 0.01, 0.5, 1, 1e3, 1e19, 1e39])
        case "boolean":
            return rng.random() < 0.5
        case "string":
            return rng.choice(["", "<b>'\"\\\0", "名前 🙂", "x" * 200])
    return None


def _number(rng: random.Random, schema: Spec, usual: list[float]) -> float:
    def inside(name: str, towards: float, default: float) -> float:
        if (bound := schema.get(f"exclusive{name.title()}")) is None:
            return schema.get(name, default)
        whole = schema["type"] == "integer"
        return int(bound + math.copysign(1, towards)) if whole else math.nextafter(bound, towards)

    low, high = inside("minimum", math.inf, -_LARGEST), inside("maximum", -math.inf, _LARGEST)
    return rng.choice([low, high, *(value for value in usual if low < value < high)])
