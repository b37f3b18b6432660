"""OpenAI's Chat Completions API, which xAI and many other servers speak too."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from toolkind.actions.base import Media
from toolkind.providers.base import Api, Json, ModelReply, as_text, call_of, data_url, get, present, reply_of
from toolkind.providers.content import PDF, as_list, linked, moved_out, on_server, text_of, unknown
from toolkind.providers.dialect import FORMATS, STRUCTURE, Dialect
from toolkind.providers.parts import Answers, Content, Document, Link, Part, Prose, Role, ToolCall, ToolResult
from toolkind.providers.stops import Stop
from toolkind.tools.toolbox import Definition

STRICT = Dialect(
    STRUCTURE
    | {"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf", "minItems", "maxItems", "pattern"},
    {"format": FORMATS.__contains__},
    closed=True,
    all_required=True,
    per_tool={"properties": 5000, "levels of nesting": 10, "enum values": 1000},
)
ROLES: dict[str, Role] = {"system": "system", "developer": "system", "user": "user", "assistant": "assistant"}


class OpenAIChat(Api):
    strict = STRICT
    links = ("image",)
    has_error_flag = False
    has_system_role = True

    def declare(self, definition: Definition, strict: bool) -> Json:
        """Only OpenAI's own servers take freeform tools here, so each tool is a function."""
        _, name, description, schema = definition
        function = {"name": name, "description": description, "parameters": schema}
        return {"type": "function", "function": function | present(strict=strict)}

    def read_reply(self, reply: Any) -> ModelReply | None:
        choices = get(reply, "choices")
        if not choices and get(reply, "error"):
            return ModelReply([], "error", finished=False)
        if choices is None:
            return reply_of(get(reply, "tool_calls") or (), Stop(None), _call) if _is_message(reply) else None
        if not choices:
            return ModelReply([], None, finished=False)
        message, stop = get(choices[0], "message"), Stop.of(get(choices[0], "finish_reason"))
        if message is None:
            return None
        read = reply_of(get(message, "tool_calls") or (), stop, _call)
        return read if stop.reason or read.calls else read._replace(finished=False)

    def read_item(self, message: Any) -> Iterator[tuple[Role, Part]]:
        role = get(message, "role")
        if role not in (*ROLES, "tool") or get(message, "parts") or get(message, "function_call"):
            raise unknown(message)
        parts = [part for part in as_list(get(message, "content")) if get(part, "type") != "thinking"]
        content = [read_part(part) for part in parts]
        if role == "tool":
            yield "user", read_result(get(message, "tool_call_id"), content)
            return
        calls = map(_call, get(message, "tool_calls") or ())
        yield from ((ROLES[role], part) for part in [*content, get(message, "refusal") or "", *calls])

    def write_reply(self, texts: Sequence[Prose], calls: Sequence[ToolCall]) -> list[Json]:
        items = [
            {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": as_text(call.arguments)}}
            for call in calls
        ]
        text = "\n\n".join(prose.text for prose in texts)
        return [{"role": "assistant", "content": text or None, **present(tool_calls=items)}]

    def answer(self, answers: Answers, content: Sequence[Content] = ()) -> list[Json]:
        """A tool message holds text alone, so pictures follow all of them in one user message."""
        answers, pictures = moved_out(answers, lambda *_: False)
        messages: list[Json] = [
            {"role": "tool", "tool_call_id": call.id, **call.echo, "content": text_of(result)}
            for call, result in answers
        ]
        return messages + user_message([*pictures, *content], _part)


API = OpenAIChat()


def _is_message(reply: Any) -> bool:
    """Anthropic's and Bedrock's messages look much the same, and their calls must not pass for none."""
    content = get(reply, "content")
    parts = content if isinstance(content, list) else ()
    is_foreign = get(reply, "stop_reason") or any(get(part, "type") in (None, "tool_use") for part in parts)
    return bool(get(reply, "tool_calls") or (get(reply, "role") == "assistant" and not is_foreign))


def _call(item: Any) -> ToolCall:
    kind, field = ("custom", "input") if get(item, "custom") else ("function", "arguments")
    return call_of(get(item, kind, "name"), get(item, kind, field), get(item, "id"), "tool_call_id")


def read_result(call_id: str | None, content: Sequence[Content]) -> ToolResult:
    """OpenAI's APIs have no error flag, so a failure shows only in its text."""
    return ToolResult(call_id, content, bool(content and re.match(r"Error\b", str(content[0]))))


def read_part(part: Any) -> Content:
    """Read one part of a message's content, in either of OpenAI's APIs."""
    if isinstance(part, str):
        return part
    file = get(part, "file") or part
    if get(file, "file_id"):
        raise on_server("a file id")
    match get(part, "type"):
        case "text" | "input_text" | "output_text" | "refusal":
            return get(part, "text") or get(part, "refusal") or ""
        case "image_url" | "input_image":
            return linked(get(part, "image_url", "url") or get(part, "image_url"), "image")
        case "file" | "input_file":
            url = get(file, "file_url") or get(file, "file_data")
            url = url if ":" in url[:8] else f"data:{PDF};base64,{url}"
            return linked(url, "document", get(file, "filename"))
    raise unknown(get(part, "type") or part)


def user_message(content: Sequence[Content], write: Callable[[Content], Json]) -> list[Json]:
    """One text goes bare, since not every compatible server takes a list."""
    if len(content) == 1 and isinstance(content[0], str):
        return [{"role": "user", "content": content[0]}]
    return [{"role": "user", "content": list(map(write, content))}] if content else []


def _part(content: Content) -> Json:
    match content:
        case Media():
            return {"type": "image_url", "image_url": {"url": data_url(content)}}
        case Link(url):
            return {"type": "image_url", "image_url": {"url": url}}
        case Document(media, name):
            return {"type": "file", "file": {"filename": name, "file_data": data_url(media)}}
    return {"type": "text", "text": content}
