"""A host's own tools, from a typed function or from a JSON Schema."""

import inspect
import json
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Annotated, Any, get_type_hints

from pydantic import BaseModel, Field, RootModel, ValidationError, create_model, model_validator
from pydantic_core import InitErrorDetails, PydanticCustomError, to_jsonable_python

from toolkind.actions.base import Media
from toolkind.actions.host import CallHost, Fields, literal
from toolkind.errors import Failure
from toolkind.kinds import ToolKind
from toolkind.tools.overrides import HostTool, check_tool_name
from toolkind.tools.schema import Parameters, Schema, rewrite
from toolkind.tools.tool import AnyTool, Reply
from toolkind.workspace.paths import Access, Target

_MAX_FAULT_CHARS = 300
_PICTURE_TYPES = ("image/png", "image/jpeg", "image/gif", "image/webp")


def host_tool(
    function: Callable[..., object],
    *,
    kind: ToolKind | str = ToolKind.OTHER,
    name: str | None = None,
    description: str | None = None,
    schema: Mapping[str, Any] | None = None,
    read_only: bool | None = None,
    reads: Sequence[str] = (),
    writes: Sequence[str] = (),
) -> AnyTool:
    """A tool for `Session(extra_tools=[...])`. The function may be async, and raises `Failure` for a model's mistake.

    Its signature gives the parameters. With a `schema`, it is instead called with one dict of checked arguments.
    `reads` and `writes` name the parameters that hold paths. Those are confined and put to the path rules, and the
    function gets them resolved.
    """
    described = function.func if isinstance(function, partial) else function
    name = check_tool_name(getattr(described, "__name__", "") if name is None else name)
    description = (inspect.getdoc(described) if description is None else description) or name
    model = _model_of_function(function, described) if schema is None else _model_of_schema(schema)
    handler = function if schema is not None else lambda fields: function(**fields)
    path_fields = _path_fields(reads, writes)

    def action(arguments: BaseModel) -> CallHost:
        fields = _fields_of(arguments)
        return CallHost(handler, fields, tuple(_paths_among(fields, path_fields)))

    tool = HostTool(name, ToolKind(kind), literal(description), model, action, _render, read_only)
    known = tool.accepted.get("properties", {})
    if unknown := [field for field, _ in path_fields if field not in known]:
        raise ValueError(f"{name} has no parameter {unknown[0]!r}. It has: {', '.join(known) or 'none'}.")
    return tool


def _model_of_function(function: Callable[..., object], described: Callable[..., object]) -> type[BaseModel]:
    hints = get_type_hints(described if inspect.isroutine(described) else type(described).__call__, include_extras=True)
    bound = function.keywords if isinstance(function, partial) else {}
    fields: dict[str, Any] = {}
    for name, parameter in inspect.signature(function).parameters.items():
        if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
            raise ValueError(f"A model cannot give the parameter {parameter}. Name each one, or pass a schema.")
        if name not in bound:
            # Under an alias, a parameter may have a name that pydantic keeps for itself, such as `json`.
            hint = Annotated[hints.get(name, Any), Field(alias=name)]  # type: ignore[valid-type]
            fields[f"field_{len(fields)}"] = hint, ... if parameter.default is parameter.empty else parameter.default
    return create_model("Arguments", __base__=Parameters, **fields)


def _model_of_schema(given: Mapping[str, Any]) -> type[BaseModel]:
    from jsonschema import SchemaError, validators
    from referencing import Registry

    dialect = validators.validator_for(given, default=validators.Draft202012Validator)
    try:
        dialect.check_schema(dict(given))
    except SchemaError as error:
        raise ValueError(f"The schema is invalid at {error.json_path}: {error.message}") from None
    if given.get("type", "object") != "object":
        raise ValueError("The schema of a tool's arguments must have the type 'object'.")
    schema = rewrite({"type": "object", **given}, _with_current_definitions)
    _check_references(schema)
    validator = dialect(schema, registry=Registry())

    class Arguments(RootModel[dict[str, Any]]):
        @classmethod
        def model_json_schema(cls, *_: Any, **__: Any) -> Schema:
            return schema

        @model_validator(mode="after")
        def _check(self) -> "Arguments":
            faults = [_fault(error.message, error.absolute_path) for error in validator.iter_errors(self.root)]
            if faults:
                raise ValidationError.from_exception_data("Arguments", faults)
            return self

    return Arguments


def _with_current_definitions(node: Schema) -> Schema:
    """Older drafts' `definitions` become `$defs`, which are written out in place for the model."""
    if "definitions" in node:
        node["$defs"] = node.pop("definitions") | node.get("$defs", {})
    if "$ref" in node:
        node["$ref"] = node["$ref"].replace("#/definitions/", "#/$defs/")
    return node


def _check_references(schema: Schema) -> None:
    from referencing import Registry, Specification
    from referencing.exceptions import Unresolvable

    resolver = Registry[Any]().resolver_with_root(Specification.OPAQUE.create_resource(schema))

    def check(node: Schema) -> Schema:
        try:
            resolver.lookup(node.get("$ref", "#"))
        except Unresolvable:
            raise ValueError(f"The schema refers to {node['$ref']}, which it does not hold.") from None
        return node

    rewrite(schema, check)


def _fault(message: str, path: Iterable[str | int]) -> InitErrorDetails:
    if len(message) > _MAX_FAULT_CHARS:  # it quotes the value first, and gives the reason last
        message = f"{message[: _MAX_FAULT_CHARS // 2]}…{message[-_MAX_FAULT_CHARS // 2 :]}"
    return {"type": PydanticCustomError("schema", "{message}", {"message": message}), "loc": tuple(path), "input": None}


def _fields_of(arguments: BaseModel) -> Fields:
    if isinstance(arguments, RootModel):
        return dict(arguments.root)
    return {field.alias or name: getattr(arguments, name) for name, field in type(arguments).model_fields.items()}


def _path_fields(reads: Sequence[str], writes: Sequence[str]) -> list[tuple[str, Access]]:
    if isinstance(reads, str) or isinstance(writes, str):
        raise TypeError("Give parameter names as a list, not as one string.")
    named: dict[Access, Sequence[str]] = {"read": reads, "write": writes}
    return [(name, access) for access, names in named.items() for name in dict.fromkeys(names)]


def _paths_among(fields: Fields, path_fields: Sequence[tuple[str, Access]]) -> Iterator[tuple[str, Target]]:
    for name, access in path_fields:
        value = fields.get(name)
        for path in value if isinstance(value, list | tuple | set | frozenset) else [] if value is None else [value]:
            if not isinstance(path, str | os.PathLike):
                raise Failure("bad_arguments", f"{name} must be a path, not {type(path).__name__}.")
            yield name, Target(os.fspath(path), access)


def _render(_arguments: object, value: object, _names: object) -> Reply:
    parts = value if isinstance(value, list) and any(isinstance(part, Media) for part in value) else [value]
    texts = [_text(part) for part in parts if not isinstance(part, Media)]
    pictures = [part for part in parts if isinstance(part, Media)]
    for picture in pictures:
        if picture.mime_type not in _PICTURE_TYPES:  # once in the history, it would fail every later request
            problem = f"The tool ran, but its {picture.mime_type} cannot be shown: only {', '.join(_PICTURE_TYPES)}."
            raise Failure("wrong_file_type", problem)
    return Reply("\n".join(texts), media=pictures)


def _text(value: object) -> str:
    if value is None:
        return "Done."
    if isinstance(value, str):
        return value
    # pydantic's own writer raises on the surrogates that stand for a file name's bad bytes.
    plain = to_jsonable_python(value, fallback=str, bytes_mode="base64")
    return json.dumps(plain, ensure_ascii=False, separators=(",", ":"))
