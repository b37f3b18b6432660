"""Parameter models, and the plain JSON Schema that they export."""

from collections.abc import Callable
from typing import Annotated, Any, NamedTuple, TypeVar

from pydantic import BaseModel, ConfigDict, Field, GetJsonSchemaHandler, WithJsonSchema
from pydantic_core import CoreSchema

Schema = dict[str, Any]
"""A JSON Schema."""
T = TypeVar("T")


class Parameters(BaseModel):
    """The base of every tool's parameters. Use `Field(alias=...)` where the wire's name is no Python name."""

    model_config = ConfigDict(defer_build=True, frozen=True, allow_inf_nan=False)


class _Mark(NamedTuple):
    keyword: str

    def __get_pydantic_json_schema__(self, core: CoreSchema, handler: GetJsonSchemaHandler) -> Schema:
        return {**handler(core), self.keyword: True}


Hidden = Annotated[T, _Mark("x-hidden")]
"""A parameter that is accepted but not offered."""
Expected = Annotated[T, _Mark("x-expected")]
"""A parameter that the schema requires, but whose default stands in when a model leaves it out."""
Nullable = Annotated[T | None, _Mark("x-nullable")]
"""A parameter whose schema names null. A plain `X | None` accepts null too, but its schema does not say so."""
Count = Annotated[int, WithJsonSchema({"type": "number"})]
"""A whole number that the wire calls a `number`."""
Amount = Annotated[Count, Field(ge=0)]
Positive = Annotated[Count, Field(ge=1)]

_MAPS = ("properties", "patternProperties", "$defs", "definitions", "dependentSchemas")
_LISTS = ("anyOf", "oneOf", "allOf", "prefixItems")
_SINGLES = ("items", "additionalProperties", "propertyNames", "contains", "not", "if", "then", "else")


def types_of(schema: Schema) -> list[str]:
    """Give the types that a schema names, whether it has one, several or none."""
    named = schema.get("type", [])
    return [named] if isinstance(named, str) else named


def without_dashes(name: str) -> str:
    """A parameter's name for an API that allows neither a dash nor a leading digit: `-A` becomes `_A`."""
    name = name.replace("-", "_")
    return f"_{name}" if name[:1].isdigit() else name


def rewrite(schema: Schema, change: Callable[[Schema], Schema]) -> Schema:
    """A copy in which `change` has been applied to every subschema, innermost first. It may alter what it is given."""

    def rewritten(node: Any) -> Any:
        return rewrite(node, change) if isinstance(node, dict) else node

    copy: Schema = {}
    for key, value in schema.items():
        if key in _MAPS:
            copy[key] = {name: rewritten(node) for name, node in value.items()}
        elif key in _LISTS:
            copy[key] = [rewritten(node) for node in value]
        elif key in _SINGLES and isinstance(value, dict):
            copy[key] = rewrite(value, change)
        else:
            copy[key] = list(value) if isinstance(value, list) else value
    return change(copy)


def inline_references(schema: Schema) -> Schema:
    """The schema with each definition written where it is used. Only recursive ones stay."""
    definitions = schema.get("$defs", {})
    recursive = False

    def inline(part: Schema, open_names: frozenset[str]) -> Schema:
        def change(node: Schema) -> Schema:
            nonlocal recursive
            name = node.get("$ref", "").removeprefix("#/$defs/")
            recursive |= name in open_names
            if name not in definitions or name in open_names:
                return node
            del node["$ref"]
            return inline(definitions[name], open_names | {name}) | node

        return rewrite(part, change)

    inlined = inline({key: value for key, value in schema.items() if key != "$defs"}, frozenset())
    return inlined | {"$defs": definitions} if recursive else inlined


def accepted_schema(model: type[BaseModel]) -> Schema:
    """What a tool accepts, hidden parameters included, without pydantic's noise."""
    schema = inline_references(rewrite(model.model_json_schema(), _tidy))
    schema.pop("description", None)
    return schema


def _tidy(node: Schema) -> Schema:
    node.pop("title", None)
    node.pop("discriminator", None)
    options = [option for option in node.get("anyOf", ()) if option != {"type": "null"}]
    if len(options) == 1 and "default" in node:
        del node["anyOf"]
        node = options[0] | node
    if node.get("default", ...) is None:
        del node["default"]
    return node


def offered_schema(accepted: Schema) -> Schema:
    """What a model is shown."""

    def change(node: Schema) -> Schema:
        if node.pop("x-nullable", False):
            node["type"] = [node["type"], "null"]
        if "properties" in node:
            fields = node["properties"].items()
            node["properties"] = {name: field for name, field in fields if not _take(field, "x-hidden")}
            expected = [name for name, field in node["properties"].items() if _take(field, "x-expected")]
            for name in expected:
                node["properties"][name].pop("default", None)
            if expected:
                node["required"] = [*node.get("required", ()), *expected]
        return node

    return rewrite(accepted, change)


def _take(field: Schema | bool, mark: str) -> bool:
    return isinstance(field, dict) and bool(field.pop(mark, False))
