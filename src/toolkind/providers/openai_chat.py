"""OpenAI's Chat Completions API, which xAI and many other servers speak too."""

from collections.abc import Sequence
from typing import Any

from toolkind.providers.base import Api, Json, ModelReply, ToolCall, data_url, get, present, text_of
from toolkind.providers.dialect import FORMATS, STRUCTURE, Dialect
from toolkind.providers.stops import Refusal, Stop
from toolkind.tools.result import Result
from toolkind.tools.toolbox import Definition

STRICT = Dialect(
    STRUCTURE
    | {"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf", "minItems", "maxItems", "pattern"},
    {"format": FORMATS.__contains__},
    closed=True,
    all_required=True,
    per_tool={"properties": 5000, "levels of nesting": 10, "enum values": 1000},
)


def _declare(definitions: Sequence[Definition], strict: bool) -> list[Json]:
    # Only OpenAI's own servers take freeform tools here, so each tool is a function.
    flag = {"strict": True} if strict else {}
    return [
        {"type": "function", "function": {"name": name, "description": description, "parameters": schema, **flag}}
        for _, name, description, schema in definitions
    ]


def _read_reply(reply: Any) -> ModelReply | None:
    choices = get(reply, "choices")
    if not choices and get(reply, "error"):
        return ModelReply([], "error", finished=False)
    if choices is None:
        return _reply_of(reply, Stop(None)) if _is_message(reply) else None
    if not choices:
        return ModelReply([], None, finished=False)
    message, stop = get(choices[0], "message"), Stop.of(get(choices[0], "finish_reason"))
    if message is None:
        return None
    read = _reply_of(message, stop)
    return read if stop.reason or read.calls else read._replace(finished=False)


def _is_message(reply: Any) -> bool:
    """Anthropic's and Bedrock's messages look much the same, and their calls must not pass for none."""
    content = get(reply, "content")
    parts = content if isinstance(content, list) else ()
    is_foreign = get(reply, "stop_reason") or any(get(part, "type") in (None, "tool_use") for part in parts)
    return bool(get(reply, "tool_calls") or (get(reply, "role") == "assistant" and not is_foreign))


def _reply_of(message: Any, stop: Stop) -> ModelReply:
    items = get(message, "tool_calls") or []
    calls = [_call(item, stop.refusal(is_last=item is items[-1])) for item in items]
    return ModelReply(calls, stop.reason, stop.finished)


def _call(item: Any, refusal: Refusal | None = None) -> ToolCall:
    if get(item, "custom"):
        name, arguments = get(item, "custom", "name"), get(item, "custom", "input")
    else:
        name, arguments = get(item, "function", "name"), get(item, "function", "arguments")
    call_id = get(item, "id") or ""
    return ToolCall(name or "", arguments, call_id, present(tool_call_id=call_id), refusal)


def _answer(answers: Sequence[tuple[ToolCall, Result]]) -> list[Json]:
    """A tool message holds text alone, so pictures follow all of them in one user message."""
    messages: list[Json] = []
    pictures: list[Json] = []
    for call, result in answers:
        call_id = call.echo.get("tool_call_id", call.id)
        messages.append({"role": "tool", "tool_call_id": call_id, "content": text_of(result)})
        if result.media:
            pictures.append({"type": "text", "text": f"From the tool call {call_id}:"})
            pictures += [{"type": "image_url", "image_url": {"url": data_url(media)}} for media in result.media]
    return [*messages, {"role": "user", "content": pictures}] if pictures else messages


API = Api(_declare, _read_reply, _answer, Dialect(), STRICT)
