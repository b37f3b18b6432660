"""Amazon Bedrock's Converse API."""

from collections.abc import Sequence
from typing import Any

from toolkind.actions.base import Media
from toolkind.providers.anthropic import DIALECT, STRICT
from toolkind.providers.base import Api, Json, ModelReply, ToolCall, get, parts_of, present
from toolkind.providers.stops import Refusal, Stop
from toolkind.tools.result import Result
from toolkind.tools.toolbox import Definition


def _declare(definitions: Sequence[Definition], strict: bool) -> list[Json]:
    flag = {"strict": True} if strict else {}
    return [
        {"toolSpec": {"name": name, "description": description, "inputSchema": {"json": schema}, **flag}}
        for _, name, description, schema in definitions
    ]


def _read_reply(reply: Any) -> ModelReply | None:
    blocks = get(get(reply, "output", "message") or reply, "content")
    if not isinstance(blocks, list) or any(get(block, "type") for block in blocks):  # typed blocks are Anthropic's
        return None
    stop = Stop.of(get(reply, "stopReason"))
    calls = [
        _call(use, stop.refusal(is_last=block is blocks[-1]))
        for block in blocks
        if (use := get(block, "toolUse")) and get(use, "type") != "server_tool_use"
    ]
    return ModelReply(calls, stop.reason, stop.finished)


def _call(use: Any, refusal: Refusal | None = None) -> ToolCall:
    call_id = get(use, "toolUseId") or ""
    return ToolCall(get(use, "name") or "", get(use, "input"), call_id, present(toolUseId=call_id), refusal)


def _answer(answers: Sequence[tuple[ToolCall, Result]]) -> list[Json]:
    return [{"role": "user", "content": [{"toolResult": _block(call, result)} for call, result in answers]}]


def _block(call: ToolCall, result: Result) -> Json:
    block = {"toolUseId": call.id, **call.echo, "content": parts_of(result, lambda t: {"text": t}, _image)}
    return block | {"status": "error"} if result.is_error else block


def _image(media: Media) -> Json:
    return {"image": {"format": media.mime_type.removeprefix("image/"), "source": {"bytes": media.data}}}


API = Api(_declare, _read_reply, _answer, DIALECT, STRICT)
