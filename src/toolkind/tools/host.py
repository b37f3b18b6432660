"""A host's own tools, from a typed function or from a JSON Schema."""

import inspect
import json
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Annotated, Any, get_type_hints

from pydantic import BaseModel, Field, RootModel, create_model
from pydantic_core import to_jsonable_python

from toolkind.actions.base import Media
from toolkind.actions.host import CallHost, literal
from toolkind.errors import Failure
from toolkind.kinds import KindName, ToolKind
from toolkind.tools.overrides import check_parameters, check_tool_name
from toolkind.tools.schema import Parameters
from toolkind.tools.tool import AnyTool, HostTool, Reply
from toolkind.workspace.paths import Access

PICTURE_TYPES = ("image/png", "image/jpeg", "image/gif", "image/webp")


def host_tool(
    function: Callable[..., object],
    *,
    kind: ToolKind | KindName = ToolKind.OTHER,
    name: str | None = None,
    description: str | None = None,
    schema: Mapping[str, Any] | None = None,
    read_only: bool | None = None,
    reads: Sequence[str] = (),
    writes: Sequence[str] = (),
) -> AnyTool:
    """Make a tool for `Session(extra_tools=[...])`.

    Args:
        function: What the tool does. It may be async, and raises `Failure` for a model's mistake.
        kind: What the tool is for. Permission goes by this, and an unknown kind asks.
        name: The name that a model calls. The default is the function's.
        description: What the model is told. The default is the function's docstring.
        schema: A JSON Schema for the arguments, which the function then gets as one dict. Without it, the function's
            signature gives the parameters.
        read_only: Whether calls run without approval, and side by side. The default is the kind's.
        reads: The parameters that hold paths which the function reads. They are confined to the workspace and checked
            against the path rules, and the function gets them resolved.
        writes: The same for the paths that it writes.
    """
    described = function.func if isinstance(function, partial) else function
    name = check_tool_name(getattr(described, "__name__", "") if name is None else name)
    description = (inspect.getdoc(described) if description is None else description) or name
    if schema is None:
        tool_class, model = HostTool, _model_of_function(function, described)
    else:
        from toolkind.tools.json_schema import SchemaTool, model_of_schema

        tool_class, model = SchemaTool, model_of_schema(schema)
    handler = function if schema is not None else lambda fields: function(**fields)
    if isinstance(reads, str) or isinstance(writes, str):
        raise TypeError("Give parameter names as a list, not as one string.")
    path_fields: list[tuple[str, Access]] = [(field, "read") for field in reads]
    path_fields += [(field, "write") for field in writes]

    def action(arguments: BaseModel) -> CallHost:
        fields = _fields_of(arguments)
        given = [(field, access) for field, access in path_fields if fields.get(field) is not None]
        return CallHost(handler, fields, given)

    tool = tool_class(name, ToolKind(kind), literal(description), model, action, _render, read_only)
    check_parameters(tool, [field for field, _ in path_fields])
    return tool


def _model_of_function(function: Callable[..., object], described: Callable[..., object]) -> type[BaseModel]:
    if not inspect.isroutine(described):
        described = type(described).__call__
    hints = get_type_hints(described, include_extras=True)
    bound = function.keywords if isinstance(function, partial) else {}
    fields: dict[str, Any] = {}
    for name, parameter in inspect.signature(function).parameters.items():
        if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
            raise ValueError(f"A model cannot give the parameter {parameter}. Name each one, or pass a schema.")
        if name not in bound:
            # Under an alias, a parameter may have a name that pydantic keeps for itself, such as `json`.
            hint = Annotated[hints.get(name, Any), Field(alias=name)]  # type: ignore[valid-type]
            default = ... if parameter.default is parameter.empty else parameter.default
            fields[f"field_{len(fields)}"] = hint, default
    return create_model("Arguments", __base__=Parameters, **fields)


def _fields_of(arguments: BaseModel) -> dict[str, Any]:
    if isinstance(arguments, RootModel):
        return dict(arguments.root)
    return {field.alias or name: getattr(arguments, name) for name, field in type(arguments).model_fields.items()}


def _render(_arguments: object, value: object, _names: object) -> Reply:
    parts = [value]
    if isinstance(value, list) and any(isinstance(part, Media) for part in value):
        parts = value
    texts = [_text(part) for part in parts if not isinstance(part, Media)]
    pictures = [part for part in parts if isinstance(part, Media)]
    for picture in pictures:
        if picture.mime_type not in PICTURE_TYPES:  # In the history, it would fail every later request.
            problem = f"The tool ran, but its {picture.mime_type} cannot be shown: only {', '.join(PICTURE_TYPES)}."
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
