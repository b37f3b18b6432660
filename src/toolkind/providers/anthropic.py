"""Anthropic's Messages API."""

import re
from collections.abc import Sequence
from typing import Any

from toolkind.actions.base import Media
from toolkind.providers.base import Builtin, Json, Provider, ToolCall, get, parts_of, text_of
from toolkind.providers.dialect import FORMATS, STRUCTURE, Dialect
from toolkind.tools.result import Result
from toolkind.tools.toolbox import Definition

DIALECT = Dialect(parameter_name=r"[A-Za-z0-9_.-]{1,64}")
STRICT = DIALECT._replace(
    keywords=STRUCTURE | {"default"},
    partly={
        "format": (FORMATS | {"uri"}).__contains__,
        "minItems": lambda least: least <= 1,
        "pattern": lambda pattern: not re.search(r"\(\?<?[=!]|\\[1-9bB]", pattern),
    },
    closed=True,
    recursion=False,
    per_request={"strict tools": 20, "optional parameters": 24, "parameters with a union type": 16},
)

_STOPPED = ("max_tokens", "model_context_window_exceeded", "refusal", "schema_enforcement_failed")


def _declare(definitions: Sequence[Definition], strict: bool) -> list[Json]:
    flag = {"strict": True} if strict else {}
    return [
        {"name": name, "description": description, "input_schema": schema, **flag}
        for _, name, description, schema in definitions
    ]


def _calls(reply: Any) -> list[ToolCall] | None:
    blocks = get(reply, "content")
    if not isinstance(blocks, list | str) or get(reply, "tool_calls") or any(get(b, "toolUse") for b in blocks):
        return None
    # A stream's reader closes the JSON of a block that was cut off, so its input looks whole.
    stopped = get(reply, "stop_reason") in _STOPPED
    return [
        ToolCall(get(block, "name") or "", get(block, "input"), block, stopped and block is blocks[-1])
        for block in blocks
        if get(block, "type") == "tool_use"
    ]


def _answer(answers: Sequence[tuple[ToolCall, Result]]) -> list[Json]:
    return [{"role": "user", "content": [_block(call, result) for call, result in answers]}]


def _block(call: ToolCall, result: Result) -> Json:
    content = parts_of(result, lambda text: {"type": "text", "text": text}, _image) if result.media else text_of(result)
    block = {"type": "tool_result", "tool_use_id": get(call.source, "id"), "content": content}
    return block | {"is_error": True} if result.is_error else block


def _image(media: Media) -> Json:
    return {"type": "image", "source": {"type": "base64", "media_type": media.mime_type, "data": media.base64}}


def _builtins() -> Sequence[Builtin]:
    from toolkind.providers.builtin.editor import EDITOR
    from toolkind.providers.builtin.shells import BASH

    return EDITOR, BASH


PROVIDER = Provider(_declare, _calls, _answer, DIALECT, STRICT, _builtins)
