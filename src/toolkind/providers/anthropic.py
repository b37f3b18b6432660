"""Anthropic's Messages API."""

import re
from collections.abc import Sequence
from typing import Any

from toolkind.actions.base import Media
from toolkind.providers.base import (
    Api,
    Builtin,
    Json,
    ModelReply,
    ToolCall,
    get,
    outside_call,
    parts_of,
    present,
    text_of,
)
from toolkind.providers.dialect import FORMATS, STRUCTURE, Dialect
from toolkind.providers.stops import Refusal, Stop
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


def _declare(definitions: Sequence[Definition], strict: bool) -> list[Json]:
    flag = {"strict": True} if strict else {}
    return [
        {"name": name, "description": description, "input_schema": schema, **flag}
        for _, name, description, schema in definitions
    ]


def _read_reply(reply: Any) -> ModelReply | None:
    blocks = get(reply, "content")
    if not isinstance(blocks, list | str) or get(reply, "tool_calls") or any(get(b, "toolUse") for b in blocks):
        return None
    stop = Stop.of(get(reply, "stop_reason"))
    calls: list[ToolCall] = []
    for block in blocks:
        if get(block, "type") == "tool_use":
            calls.append(_call(block, stop.refusal(is_last=block is blocks[-1])))
        elif get(block, "type") == "fallback":  # another model took over from the one that made the calls so far
            calls = [call._replace(refusal=Stop("fallback").refusal(is_last=False)) for call in calls]
    return ModelReply(calls, stop.reason, stop.finished)


def _call(block: Any, refusal: Refusal | None = None) -> ToolCall:
    call_id, toolset = get(block, "id") or "", get(block, "toolset_name")
    echo = present(tool_use_id=call_id, toolset_name=toolset)
    call = ToolCall(get(block, "name") or "", get(block, "input"), call_id, echo, refusal)
    return outside_call(call, toolset) if toolset else call


def _answer(answers: Sequence[tuple[ToolCall, Result]]) -> list[Json]:
    return [{"role": "user", "content": [_block(call, result) for call, result in answers]}]


def _block(call: ToolCall, result: Result) -> Json:
    content = parts_of(result, lambda text: {"type": "text", "text": text}, _image) if result.media else text_of(result)
    block = {"type": "tool_result", "tool_use_id": call.id, **call.echo, "content": content}
    return block | {"is_error": True} if result.is_error else block


def _image(media: Media) -> Json:
    return {"type": "image", "source": {"type": "base64", "media_type": media.mime_type, "data": media.base64}}


def _builtins() -> Sequence[Builtin]:
    from toolkind.providers.builtin.editor import EDITOR
    from toolkind.providers.builtin.shells import BASH

    return EDITOR, BASH


API = Api(_declare, _read_reply, _answer, DIALECT, STRICT, _builtins)
