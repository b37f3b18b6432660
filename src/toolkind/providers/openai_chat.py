"""OpenAI's Chat Completions API, which xAI and many other servers speak too."""

from collections.abc import Sequence
from typing import Any

from toolkind.providers.base import Json, Provider, ToolCall, data_url, get, text_of
from toolkind.providers.dialect import FORMATS, STRUCTURE, Dialect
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


def _calls(reply: Any) -> list[ToolCall] | None:
    choices = get(reply, "choices")
    if choices is None:
        return _calls_of(reply, False) if _is_message(reply) else None
    if not choices:
        return []
    message = get(choices[0], "message")
    stopped = get(choices[0], "finish_reason") in ("length", "content_filter")
    return None if message is None else _calls_of(message, stopped)


def _is_message(reply: Any) -> bool:
    """Anthropic's and Bedrock's messages look much the same, and their calls must not pass for none."""
    content = get(reply, "content")
    parts = content if isinstance(content, list) else ()
    is_foreign = get(reply, "stop_reason") or any(get(part, "type") in (None, "tool_use") for part in parts)
    return bool(get(reply, "tool_calls") or (get(reply, "role") == "assistant" and not is_foreign))


def _calls_of(message: Any, stopped: bool) -> list[ToolCall]:
    items = get(message, "tool_calls") or []
    calls = []
    for item in items:
        body, field = (get(item, "custom"), "input") if get(item, "custom") else (get(item, "function"), "arguments")
        calls.append(ToolCall(get(body, "name") or "", get(body, field), item, stopped and item is items[-1]))
    return calls


def _answer(answers: Sequence[tuple[ToolCall, Result]]) -> list[Json]:
    """A tool message holds text alone, so pictures follow all of them in one user message."""
    messages: list[Json] = []
    pictures: list[Json] = []
    for call, result in answers:
        call_id = get(call.source, "id")
        messages.append({"role": "tool", "tool_call_id": call_id, "content": text_of(result)})
        if result.media:
            pictures.append({"type": "text", "text": f"From the tool call {call_id}:"})
            pictures += [{"type": "image_url", "image_url": {"url": data_url(media)}} for media in result.media]
    return [*messages, {"role": "user", "content": pictures}] if pictures else messages


PROVIDER = Provider(_declare, _calls, _answer, Dialect(), STRICT)
