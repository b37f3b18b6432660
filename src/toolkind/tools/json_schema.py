"""Tools whose arguments a host describes by a JSON Schema. Here the schema alone says what is valid."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cache
from typing import Any, ClassVar

import regress
from jsonschema import SchemaError, ValidationError, validators
from jsonschema.protocols import Validator
from pydantic import RootModel
from referencing import Registry, Specification
from referencing.exceptions import Unresolvable

from toolkind.errors import Failure
from toolkind.text.encoding import displayable
from toolkind.tools.repair import repair, unwrapped
from toolkind.tools.schema import Schema, inline_references, rewrite, without_dashes
from toolkind.tools.tool import Decoded, HostTool

_MAX_FAULT_CHARS = 300


class SchemaArguments(RootModel[dict[str, Any]]):
    """A call's arguments as one dict. Each tool has a subclass, which holds its schema."""

    shown_schema: ClassVar[Schema]
    validator: ClassVar[Validator]
    dashed_names: ClassVar[Mapping[str, str]]
    """Maps the name that Gemini is shown to the property's own."""

    @classmethod
    def model_json_schema(cls, *_: Any, **__: Any) -> Schema:
        return cls.shown_schema


class SchemaTool(HostTool):
    """Valid arguments pass as they are. Others are repaired without dropping any, and must then be valid."""

    def decode(self, arguments: object) -> Decoded[Any]:
        model = self.parameters
        fields = unwrapped(arguments, self.wire_parameters)
        notes: list[str] = []
        try:
            fields = _copied(fields, model.dashed_names)
            is_valid = model.validator.is_valid(fields)
        except re.error as error:  # The library matches the keys itself for `unevaluatedProperties`.
            raise Failure("failed", f"The schema of {self.shown_name} cannot be checked: {error}.") from None
        except (ValueError, TypeError, RecursionError):  # Repair names the value that JSON cannot hold.
            is_valid = False
        if not is_valid:
            fields, notes = repair(fields, inline_references(model.shown_schema), keep_keys=True)
            if errors := list(model.validator.iter_errors(fields)):
                raise self._bad_arguments((error.absolute_path, _shortened(error.message)) for error in errors)
        return Decoded(model.model_construct(fields), dict(fields), notes)


def _shortened(message: str) -> str:
    """A message quotes the value first and gives the reason last, so its middle goes."""
    half = _MAX_FAULT_CHARS // 2
    return f"{message[:half]}…{message[-half:]}" if len(message) > _MAX_FAULT_CHARS else message


def _copied(fields: Mapping[str, Any], names: Mapping[str, str]) -> dict[str, Any]:
    """A deep copy in which the keys have these new names. It raises for a value that is not JSON."""

    def renamed(node: dict[str, Any]) -> dict[str, Any]:
        return {key if names.get(key) in node else names.get(key, key): value for key, value in node.items()}

    text = json.dumps(dict(fields), allow_nan=False, ensure_ascii=False)
    copy: dict[str, Any] = json.loads(text.encode(), object_hook=renamed)
    return copy


def model_of_schema(given: Mapping[str, Any]) -> type[SchemaArguments]:
    """Check a host's schema, and raise `ValueError` if no call could be checked against it."""
    draft = validators.validator_for(given, default=validators.Draft202012Validator)
    try:
        draft.check_schema(dict(given), format_checker=None)  # type: ignore[call-arg]
    except SchemaError as error:
        raise ValueError(f"The schema is invalid at {error.json_path}: {error.message}") from None
    if given.get("type", "object") != "object":
        raise ValueError("The schema of a tool's arguments must have the type 'object'.")
    schema = rewrite({"type": "object", **given}, _modernised)
    nodes: list[Schema] = []

    def collect(node: Schema) -> Schema:
        nodes.append(node)
        return node

    rewrite(schema, collect)
    _check_nodes(schema, nodes)
    names = {name for node in nodes for name in node.get("properties", ())}
    keywords = {"pattern": _pattern, "patternProperties": _pattern_properties, "additionalProperties": _others}

    class Arguments(SchemaArguments):
        shown_schema = _with_all_properties(schema)
        validator = validators.extend(draft, keywords)(schema, registry=Registry())  # type: ignore[no-untyped-call]
        dashed_names: ClassVar = {without_dashes(name): name for name in names if without_dashes(name) not in names}

    return Arguments


def _modernised(node: Schema) -> Schema:
    """Older drafts' `definitions` become `$defs`, which are written out in place for the model."""
    node.pop("$schema", None)  # It would bring back the draft's own validator, which knows only Python's patterns.
    if "definitions" in node:
        node["$defs"] = node.pop("definitions") | node.get("$defs", {})
    if "$ref" in node:
        node["$ref"] = node["$ref"].replace("#/definitions/", "#/$defs/")
    return node


def _check_nodes(schema: Schema, nodes: Iterable[Schema]) -> None:
    resolver = Registry[Any]().resolver_with_root(Specification.OPAQUE.create_resource(schema))
    for node in nodes:
        for pattern in [node.get("pattern", ""), *node.get("patternProperties", ())]:
            _searcher(pattern)
        try:
            resolver.lookup(node.get("$ref", "#"))
        except Unresolvable:
            raise ValueError(f"The schema refers to {node['$ref']}, which it does not hold.") from None


def _with_all_properties(schema: Schema) -> Schema:
    """No API takes alternatives at the root, so their properties are offered at the root as well."""
    inlined = inline_references(schema)
    found: dict[str, list[Any]] = {}
    for part in [*inlined.get("anyOf", ()), *inlined.get("oneOf", ()), *inlined.get("allOf", ())]:
        if not isinstance(part, dict):
            continue
        for name, field in _with_all_properties(part).get("properties", {}).items():
            if field not in found.setdefault(name, []):
                found[name].append(field)
    if not found:
        return schema
    merged = {name: fields[0] if len(fields) == 1 else {"anyOf": fields} for name, fields in found.items()}
    return schema | {"properties": merged | schema.get("properties", {})}


@cache
def _searcher(pattern: str) -> Callable[[str], object]:
    """JSON Schema's patterns are JavaScript's, but a schema that was written in Python may hold Python's."""
    with suppress(regress.RegressError):
        return regress.Regex(pattern, flags="u").find
    with suppress(re.error):
        return re.compile(pattern).search
    try:
        return regress.Regex(pattern).find
    except regress.RegressError as error:
        raise ValueError(f"The schema is invalid: {pattern!r} is no pattern: {error}") from None


def _matches(pattern: str, text: str) -> bool:
    return _searcher(pattern)(displayable(text)) is not None


def _pattern(_: Any, pattern: str, value: object, __: Schema) -> Iterator[ValidationError]:
    if isinstance(value, str) and not _matches(pattern, value):
        yield ValidationError(f"{value!r} does not match {pattern!r}")


def _pattern_properties(validator: Any, patterns: Schema, value: object, _: Schema) -> Iterator[ValidationError]:
    if not isinstance(value, dict):
        return
    for key, item in value.items():
        for pattern, schema in patterns.items():
            if _matches(pattern, key):
                yield from validator.descend(item, schema, path=key)


def _others(validator: Any, allowed: object, value: object, schema: Schema) -> Iterator[ValidationError]:
    """Check `additionalProperties` as the library does, after matching the patterns here."""
    if not isinstance(value, dict):
        return
    patterns = schema.get("patternProperties", ())
    matched = [key for key in value if any(_matches(pattern, key) for pattern in patterns)]
    known = {"properties": [*schema.get("properties", ()), *matched]}
    yield from validators.Draft202012Validator.VALIDATORS["additionalProperties"](validator, allowed, value, known)
