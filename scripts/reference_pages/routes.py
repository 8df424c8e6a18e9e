"""Every route, and the fields of what it takes and gives, from the OpenAPI document."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from nablab.server.app import Api
from nablab.spec import RunSpec
from scripts.reference_pages.markdown import codes, table

Schema = dict[str, Any]


def page() -> Iterator[str]:
    document = Api().openapi()
    types = _Types(document["components"]["schemas"])
    topics = defaultdict(list)
    for path, methods in document["paths"].items():
        for method, route in methods.items():
            topics[route["tags"][0]].append(_route(f"{method.upper()} {path}", route, types))
    stream = types.of(types.schemas["StreamMessage"])

    yield "# Routes and fields"
    yield (
        "[The API](api.md) shows how to call these. A running server describes them at `/docs`,"
        " where you can try them out and see the fields of the views too."
    )
    for topic in sorted(topics, key=lambda topic: (topic != "runs", topic)):
        yield f"## {topic.capitalize()}"
        yield table(("Call", "What it does", "Takes", "Gives"), topics[topic])
    yield "## The stream"
    yield f"The WebSocket at `/api/runs/{{id}}/stream` sends {stream}."
    yield "## Fields"
    yield from types.sections()


def _route(call: str, route: Schema, types: "_Types") -> tuple[str, ...]:
    takes = [
        f"`?{one['name']}` {one.get('description', '')}".strip()
        for one in route.get("parameters", [])
        if one["in"] == "query"
    ]
    takes += types.contents(route.get("requestBody", {}))
    status, answer = next(iter(route["responses"].items()))
    gives = [] if "views" in route["tags"] else types.contents(answer)
    does = f"{route['summary'].capitalize()}. {route.get('description', '')}"
    return f"`{call}`", does, "<br>".join(takes), " ".join([status, *gives])


class _Types:
    """Puts types into words, and remembers which objects need a table of their fields."""

    def __init__(self, schemas: dict[str, Schema]) -> None:
        self.schemas = schemas
        self._settings = {"RunSpec", *RunSpec.model_json_schema()["$defs"]}
        self._named: list[str] = []

    def contents(self, body: Schema) -> list[str]:
        return [
            ("" if media == "application/json" else f"`{media}` ") + self.of(one.get("schema", {}))
            for media, one in body.get("content", {}).items()
        ]

    def of(self, schema: Schema) -> str:
        if "$ref" in schema:
            return self._link(schema["$ref"].rpartition("/")[2])
        if choices := schema.get("anyOf") or schema.get("oneOf"):
            return " or ".join(map(self.of, choices))
        if "properties" in schema:
            return f"object with {codes(schema['properties'])}"
        if "enum" in schema or "const" in schema:
            return codes(schema.get("enum") or [schema["const"]])
        if inner := self.of(schema["items"]) if "items" in schema else "":
            return f"list of {inner}"
        return schema.get("type", "").replace("array", "list")

    def _link(self, name: str) -> str:
        if name in self._settings:
            return f"[{name}](settings.md)"
        if "properties" not in self.schemas[name]:
            return self.of(self.schemas[name])
        if name not in self._named:
            self._named.append(name)
        return f"[{_title(name)}](#{_title(name).lower()}-fields)"

    def sections(self) -> Iterator[str]:
        sections = {}
        for name in self._named:  # which grows, as fields name further objects
            schema = self.schemas[name]
            rows = [
                (f"`{field}`", self.of(one), one.get("description", ""))
                for field, one in schema["properties"].items()
            ]
            parts = schema.get("description"), table(("Field", "Type", "Meaning"), rows)
            sections[_title(name)] = "\n\n".join(filter(None, parts))
        return (f"### {title} fields\n\n{sections[title]}" for title in sorted(sections))


def _title(name: str) -> str:
    """Without the module, which FastAPI puts before a name that two classes have."""
    return name.rpartition("__")[2]
