"""Which parts of JSON Schema an API takes, as data, and the one pass that fits a schema to that."""

import json
import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from toolkind.kinds import bare
from toolkind.tools.schema import Schema, rewrite, types_of, without_dashes
from toolkind.tools.toolbox import Definition

STRUCTURE = frozenset(
    ("type", "description", "enum", "properties", "required", "additionalProperties", "items", "anyOf", "$ref", "$defs")
)
"""The keywords that every API takes."""
FORMATS = frozenset(("date-time", "time", "date", "duration", "email", "hostname", "ipv4", "ipv6", "uuid"))

_REMARKS = ("$schema", "$id", "$comment")
_TYPING = {"type", "enum", "anyOf", "$ref"}
_NOT_AT_ROOT = ("anyOf", "oneOf", "allOf", "not", "enum", "const")


class Dialect(NamedTuple):
    """A keyword that an API does not take moves into the description. The call is still checked against it."""

    keywords: frozenset[str] | None = None
    """The keywords that the API takes. None stands for all."""
    partly: Mapping[str, Callable[[Any], bool]] = {}
    """Further keywords, each with a test of the values that are taken."""
    parameter_name: str | None = None
    """The pattern that a parameter's name must match."""
    closed: bool = False
    """Whether every value needs a type, and every object a fixed set of properties."""
    all_required: bool = False
    """Whether an optional property must be written as a required one that may be null."""
    recursion: bool = True
    per_tool: Mapping[str, int] = {}
    per_request: Mapping[str, int] = {}
    """The limits for one tool and for all of them together, under the names that `_size` counts."""


def fitted(definitions: Sequence[Definition], dialect: Dialect) -> list[Definition]:
    """The definitions with schemas in the dialect. Raises `ValueError` where the API would refuse the request."""
    fit, total = [], Counter[str]()
    for definition in definitions:
        try:
            schema = _fit(definition.schema, dialect)
            if dialect.per_tool or dialect.per_request:
                size = _size(schema)
                _check_budget(size, dialect.per_tool, "it has")
                total += size
        except ValueError as error:
            raise ValueError(f"Cannot export the tool {definition.name}: {error}") from None
        fit.append(definition._replace(schema=schema))
    _check_budget(total, dialect.per_request, "These tools have")
    return fit


def _fit(schema: Schema, dialect: Dialect) -> Schema:
    schema = dict(schema)
    _describe(schema, [key for key in _NOT_AT_ROOT if key in schema])
    if dialect.closed:
        schema = rewrite(schema, _maps_as_text)
    return rewrite(schema, lambda node: _fit_node(node, dialect))


def _maps_as_text(node: Schema) -> Schema:
    """A property that is a free-form object is asked for as JSON text. Argument repair reads it back."""
    for field in node.get("properties", {}).values():
        if isinstance(field, dict) and field.get("type") == "object" and _is_map(field):
            field["description"] = f"A JSON object, as text. {field.get('description', '')}".rstrip()
            _describe(field, [key for key in field if key not in ("type", "description")])
            field["type"] = "string"
    return node


def _fit_node(node: Schema, dialect: Dialect) -> Schema:
    _simplify(node)
    if dialect.keywords is not None:
        taken = dialect.keywords | {key for key, test in dialect.partly.items() if key in node and test(node[key])}
        _describe(node, [key for key in node if key not in taken])
    if dialect.parameter_name and "properties" in node:
        _rename_properties(node, dialect.parameter_name)
    if "$ref" in node and not dialect.recursion:
        raise ValueError("its schema is recursive, which this provider's strict mode does not take.")
    if dialect.closed:
        node = _closed(node)
    if dialect.all_required and "properties" in node:
        required = node.get("required", ())
        node["properties"] = {name: f if name in required else _or_null(f) for name, f in node["properties"].items()}
        node["required"] = list(node["properties"])
    return node


def _simplify(node: Schema) -> None:
    """Say the same, or a little less, in the keywords that are most widely understood."""
    for key in _REMARKS:
        node.pop(key, None)
    if "properties" in node:  # A schema may be `true` or `false`, for anything or nothing.
        fields = node["properties"].items()
        node["properties"] = {name: {} if field is True else field for name, field in fields if field is not False}
    if "oneOf" in node and "anyOf" not in node:
        node["anyOf"] = node.pop("oneOf")
    if "const" in node:
        node["enum"] = [node.pop("const")]
    if isinstance(node.get("items"), list):  # Older drafts write a tuple this way.
        node["prefixItems"] = node.pop("items")
    if "array" in types_of(node) and not isinstance(node.get("items"), dict):
        members = list({json.dumps(member): member for member in node.get("prefixItems", ())}.values())
        node["items"] = {"anyOf": members} if len(members) > 1 else next(iter(members), {})


def _describe(node: Schema, keys: Sequence[str]) -> None:
    if keys:
        said = ", ".join(f"{key}: {json.dumps(node.pop(key), ensure_ascii=False)}" for key in keys)
        node["description"] = f"{node.get('description', '')} ({said})".lstrip()


def _rename_properties(node: Schema, pattern: str) -> None:
    """Argument repair reads the new names back, since it looks past `-` and `_`."""
    names = {name: name for name in node["properties"]}
    for name in [name for name in names if not re.fullmatch(pattern, name)]:
        new = without_dashes(name)
        if not re.fullmatch(pattern, new) or sum(bare(other) == bare(name) for other in names) > 1:
            raise ValueError(f"its parameter {name!r} does not match {pattern}. Rename it with an Override.")
        names[name] = new
    node["properties"] = {names[name]: field for name, field in node["properties"].items()}
    if "required" in node:
        node["required"] = [names.get(name, name) for name in node["required"]]


def _closed(node: Schema) -> Schema:
    if "$ref" in node:
        return {"$ref": node["$ref"]}
    if "anyOf" in node and "properties" in node:
        _describe(node, ["anyOf"])
    if _is_map(node) or not all(value.keys() & _TYPING for value in _values(node)):
        raise ValueError("strict mode takes no free-form object and no value without a type. Export it without strict.")
    return node | {"additionalProperties": False} if _is_object(node) else node


def _is_object(node: Schema) -> bool:
    return "object" in types_of(node) or "properties" in node


def _is_map(node: Schema) -> bool:
    return _is_object(node) and node.get("additionalProperties", "properties" not in node) is not False


def _values(node: Schema) -> list[Schema]:
    """The schemas directly inside this one that describe a value."""
    inner = [*node.get("properties", {}).values(), *node.get("anyOf", ()), node.get("items")]
    return [part for part in inner if isinstance(part, dict)]


def _or_null(field: Schema) -> Schema:
    null = {"type": "null"}
    if "anyOf" in field:
        return field if null in field["anyOf"] else field | {"anyOf": [*field["anyOf"], null]}
    if "type" not in field:
        return {"anyOf": [field, null]}
    if "null" in types_of(field):
        return field
    field = field | {"type": [*types_of(field), "null"]}
    return field | {"enum": [*field["enum"], None]} if "enum" in field else field


def _size(schema: Schema) -> Counter[str]:
    size = Counter({"strict tools": 1})

    def count(node: Schema) -> Schema:
        fields = node.get("properties", {})
        size["properties"] += len(fields)
        size["optional parameters"] += len(fields.keys() - node.get("required", ()))
        size["parameters with a union type"] += "anyOf" in node or isinstance(node.get("type"), list)
        size["enum values"] += len(node.get("enum", ()))
        depth = max((value["depth"] for value in _values(node)), default=0)
        return {"depth": depth + ("properties" in node or "items" in node)}

    size["levels of nesting"] = rewrite(schema, count)["depth"]
    return size


def _check_budget(size: Counter[str], budget: Mapping[str, int], subject: str) -> None:
    if over := [f"{size[name]} {name} (the limit is {most})" for name, most in budget.items() if size[name] > most]:
        raise ValueError(
            f"{subject} {' and '.join(over)}, which this provider's strict mode refuses. "
            "Offer less with Session(tools=[...]), or export without strict."
        )
