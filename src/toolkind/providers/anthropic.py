"""Anthropic's Messages API."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from toolkind.actions.base import Media
from toolkind.providers.base import Api, Builtin, Json, ModelReply, call_of, get, outside_call, present, reply_of
from toolkind.providers.content import as_list, attached, content_of, linked, moved_out, on_server, text_of, unknown
from toolkind.providers.dialect import FORMATS, STRUCTURE, Dialect
from toolkind.providers.parts import Answers, Content, Document, Link, Part, Prose, Role, ToolCall, ToolResult
from toolkind.providers.stops import Stop
from toolkind.tools.result import Result
from toolkind.tools.toolbox import Definition

_DROPPED = ("thinking", "redacted_thinking", "fallback", "tool_addition", "tool_removal", "mcp_tool_listing")
_RUN_BY_SERVER = ("_tool_use", "_tool_result")


class Anthropic(Api):
    dialect = Dialect(parameter_name=r"[A-Za-z0-9_.-]{1,64}")
    strict = dialect._replace(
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
    links = ("image", "document")
    max_picture_bytes = (5 << 20) * 3 // 4

    def declare(self, definition: Definition, strict: bool) -> Json:
        _, name, description, schema = definition
        return {"name": name, "description": description, "input_schema": schema, **present(strict=strict)}

    def builtins(self) -> Sequence[Builtin]:
        from toolkind.providers.builtin.editor import EDITOR
        from toolkind.providers.builtin.shells import BASH

        return EDITOR, BASH

    def read_reply(self, reply: Any) -> ModelReply | None:
        blocks = get(reply, "content")
        if not isinstance(blocks, list | str) or get(reply, "tool_calls") or any(get(b, "toolUse") for b in blocks):
            return None
        blocks = as_list(blocks)
        read = reply_of(blocks, Stop.of(get(reply, "stop_reason")), _call)
        for index, block in enumerate(blocks):
            if get(block, "type") == "fallback":  # Another model took over from the one that made the calls so far.
                abandoned = reply_of(blocks[:index], Stop("fallback"), _call).calls
                read.calls[: len(abandoned)] = abandoned
        return read

    def read_item(self, message: Any) -> Iterator[tuple[Role, Part]]:
        role = get(message, "role")
        if role not in ("system", "user", "assistant") or get(message, "content") is None or get(message, "tool_calls"):
            raise unknown(message)
        for block in as_list(get(message, "content")):
            kind = get(block, "type") or ""
            if call := _call(block):
                yield role, call
            elif kind == "tool_result":
                is_error = bool(get(block, "is_error")) or get(block, "status") == "failed"
                yield role, ToolResult(get(block, "tool_use_id"), _read_blocks(get(block, "content")), is_error)
            elif kind == "compaction":
                if get(block, "encrypted_content") and not get(block, "content"):
                    raise on_server("an encrypted summary")
                yield "user", get(block, "content") or ""
            elif kind not in _DROPPED and not kind.endswith(_RUN_BY_SERVER):
                yield from ((role, content) for content in _read_block(block))

    def write_reply(self, texts: Sequence[Prose], calls: Sequence[ToolCall]) -> list[Json]:
        uses = [{"type": "tool_use", "id": call.id, "name": call.name, "input": call.arguments} for call in calls]
        return [{"role": "assistant", "content": [*(_block(prose.text) for prose in texts), *uses]}]

    def answer(self, answers: Answers, content: Sequence[Content] = ()) -> list[Json]:
        answers, pictures = moved_out(answers, lambda result, _: not result.is_error)
        results = [_result_block(call, result) for call, result in answers]
        return [{"role": "user", "content": [*results, *map(_block, [*pictures, *content])]}]


API = Anthropic()


def _call(block: Any) -> ToolCall | None:
    if get(block, "type") != "tool_use":
        return None
    toolset = get(block, "toolset_name")
    call = call_of(get(block, "name"), get(block, "input"), get(block, "id"), "tool_use_id", toolset_name=toolset)
    return outside_call(call, toolset) if toolset else call


def _read_blocks(blocks: Any) -> list[Content]:
    return [content for block in as_list(blocks) for content in _read_block(block)]


def _read_block(block: Any) -> list[Content]:
    source, title = get(block, "source"), get(block, "title")
    kind = get(block, "type")
    match kind, get(source, "type"):
        case None, _ if isinstance(block, str):
            return [block]
        case "text", _:
            return [get(block, "text")]
        case "tool_reference", _:
            return [get(block, "tool_name")]
        case "search_result", _:
            return [f"{title} ({source})", *_read_blocks(get(block, "content"))]
        case "image" | "document", "base64":
            return [attached(get(source, "media_type"), get(source, "data"), title)]
        case "image" | "document", "url":
            return [linked(get(source, "url"), kind)]
        case "document", "text" | "content":
            return [title or "", *_read_blocks(get(source, "data") or get(source, "content"))]
        case (_, "file") | ("container_upload", _):
            raise on_server("a file id")
    raise unknown(kind or block)


def _result_block(call: ToolCall, result: Result) -> Json:
    content = list(map(_block, content_of(result))) if result.media else text_of(result)
    block = {"type": "tool_result", "tool_use_id": call.id, **call.echo, "content": content}
    return block | present(is_error=result.is_error)


def _block(content: Content) -> Json:
    match content:
        case Media():
            return {"type": "image", "source": _source(content)}
        case Document(media, name):
            return {"type": "document", "source": _source(media), "title": name}
        case Link(url, kind):
            return {"type": kind, "source": {"type": "url", "url": url}}
    return {"type": "text", "text": content}


def _source(media: Media) -> Json:
    return {"type": "base64", "media_type": media.mime_type, "data": media.base64}
