"""Amazon Bedrock's Converse API."""

from collections.abc import Sequence
from typing import Any

from toolkind.actions.base import Media
from toolkind.providers.anthropic import DIALECT, STRICT
from toolkind.providers.base import Json, Provider, ToolCall, get, parts_of
from toolkind.tools.result import Result
from toolkind.tools.toolbox import Definition

_STOPPED = (
    "max_tokens",
    "model_context_window_exceeded",
    "content_filtered",
    "guardrail_intervened",
    "malformed_model_output",
    "malformed_tool_use",
)


def _declare(definitions: Sequence[Definition], strict: bool) -> list[Json]:
    flag = {"strict": True} if strict else {}
    return [
        {"toolSpec": {"name": name, "description": description, "inputSchema": {"json": schema}, **flag}}
        for _, name, description, schema in definitions
    ]


def _calls(reply: Any) -> list[ToolCall] | None:
    blocks = get(get(reply, "output", "message") or reply, "content")
    if not isinstance(blocks, list) or any(get(block, "type") for block in blocks):  # typed blocks are Anthropic's
        return None
    stopped = get(reply, "stopReason") in _STOPPED
    return [
        ToolCall(get(use, "name") or "", get(use, "input"), use, stopped and block is blocks[-1])
        for block in blocks
        if (use := get(block, "toolUse")) and get(use, "type") != "server_tool_use"
    ]


def _answer(answers: Sequence[tuple[ToolCall, Result]]) -> list[Json]:
    return [{"role": "user", "content": [{"toolResult": _block(call, result)} for call, result in answers]}]


def _block(call: ToolCall, result: Result) -> Json:
    block = {"toolUseId": get(call.source, "toolUseId"), "content": parts_of(result, lambda t: {"text": t}, _image)}
    return block | {"status": "error"} if result.is_error else block


def _image(media: Media) -> Json:
    return {"image": {"format": media.mime_type.removeprefix("image/"), "source": {"bytes": media.data}}}


PROVIDER = Provider(_declare, _calls, _answer, DIALECT, STRICT)
