"""Amazon Bedrock's Converse API."""

import re
from collections.abc import Iterator, Sequence
from itertools import count
from typing import Any

from toolkind.actions.base import Media
from toolkind.providers.anthropic import Anthropic
from toolkind.providers.base import Api, Json, ModelReply, as_text, call_of, get, present, reply_of
from toolkind.providers.content import PDF, attached, content_of, moved_out, on_server, unknown
from toolkind.providers.parts import Answers, Content, Document, Part, Prose, Role, ToolCall, ToolResult
from toolkind.providers.stops import Stop
from toolkind.tools.result import Result
from toolkind.tools.toolbox import Definition

_MAX_PICTURES = 20
_MAX_PER_MESSAGE: dict[type, int] = {Media: _MAX_PICTURES, Document: 5}
_DOCUMENT_TYPES = {"pdf": PDF} | dict.fromkeys(("txt", "md", "csv", "html"), "text/plain")


class Bedrock(Api):
    dialect = Anthropic.dialect
    strict = Anthropic.strict
    max_picture_bytes = Anthropic.max_picture_bytes

    def declare(self, definition: Definition, strict: bool) -> Json:
        _, name, description, schema = definition
        spec = {"name": name, "description": description, "inputSchema": {"json": schema}}
        return {"toolSpec": spec | present(strict=strict)}

    def read_reply(self, reply: Any) -> ModelReply | None:
        blocks = get(get(reply, "output", "message") or reply, "content")
        if not isinstance(blocks, list) or any(get(block, "type") for block in blocks):  # Typed blocks are Anthropic's.
            return None
        return reply_of(blocks, Stop.of(get(reply, "stopReason")), _call)

    def read_item(self, message: Any) -> Iterator[tuple[Role, Part]]:
        role, blocks = get(message, "role"), get(message, "content")
        if role not in ("system", "user", "assistant") or not isinstance(blocks, list):
            raise unknown(message)
        run_by_server = set()
        for block in blocks:
            if call := _call(block):
                yield role, call
            elif use := get(block, "toolUse"):
                run_by_server.add(get(use, "toolUseId"))
            elif result := get(block, "toolResult"):
                if get(result, "toolUseId") not in run_by_server:
                    content = [part for inner in get(result, "content") or () for part in _read_block(inner)]
                    yield role, ToolResult(get(result, "toolUseId"), content, get(result, "status") == "error")
            elif not any(key in block for key in ("reasoningContent", "cachePoint", "toolAddition", "toolRemoval")):
                yield from ((role, content) for content in _read_block(block))

    def write_reply(self, texts: Sequence[Prose], calls: Sequence[ToolCall]) -> list[Json]:
        uses = [{"toolUse": {"toolUseId": call.id, "name": call.name, "input": call.arguments}} for call in calls]
        return [{"role": "assistant", "content": [*(_block(prose.text) for prose in texts), *uses]}]

    def answer(self, answers: Answers, content: Sequence[Content] = ()) -> list[Json]:
        """Some models refuse anything beside results, and roles must alternate, so a short model reply goes between."""
        shown = count(1)
        answers, pictures = moved_out(answers, lambda result, _: not result.is_error and next(shown) <= _MAX_PICTURES)
        results = [{"toolResult": _result_block(call, result)} for call, result in answers]
        messages: list[Json] = []
        for blocks in filter(None, [results, *_batches([*pictures, *content])]):
            if messages:
                messages += self.write_reply([Prose("Go on.")], [])
            messages.append({"role": "user", "content": blocks})
        return messages


API = Bedrock()


def _call(block: Any) -> ToolCall | None:
    use = get(block, "toolUse")
    if not use or get(use, "type") == "server_tool_use":
        return None
    return call_of(get(use, "name"), get(use, "input"), get(use, "toolUseId"), "toolUseId")


def _read_block(block: Json) -> list[Content]:
    fields = {key: value for key, value in block.items() if value is not None}
    match fields:
        case {"type": kind}:
            raise unknown(kind)
        case {"text": text} | {"guardContent": {"text": {"text": text}}}:
            return [text]
        case {"json": value}:
            return [as_text(value)]
        case {"image": {"format": form, "source": {"bytes": data}}}:
            return [attached(f"image/{form}", data)]
        case {"document": {"source": {"bytes": data}} as document}:
            form = document.get("format", "pdf")
            return [attached(_DOCUMENT_TYPES.get(form, f"application/{form}"), data, f"{document['name']}.{form}")]
        case {"citationsContent": inner} | {"searchResult": inner} | {"document": {"source": inner}} if (
            "content" in inner
        ):
            return [part["text"] for part in inner["content"]]
        case {"document": {"source": {"text": text}}}:
            return [text]
        case {"image": {"source": {"s3Location": _}}} | {"document": {"source": {"s3Location": _}}}:
            raise on_server("an s3Location")
    raise unknown(", ".join(fields))


def _batches(content: Sequence[Content]) -> list[list[Json]]:
    """Divide the content into messages that each keep within the limits."""
    batches: list[list[Content]] = [[]]
    for part in content:
        if sum(type(other) is type(part) for other in batches[-1]) == _MAX_PER_MESSAGE.get(type(part)):
            batches.append([])
        if isinstance(part, Document) and not any(isinstance(other, str) for other in batches[-1]):
            batches[-1].append(part.name)  # A document needs a text beside it.
        batches[-1].append(part)
    return [list(map(_block, batch)) for batch in batches]


def _result_block(call: ToolCall, result: Result) -> Json:
    block = {"toolUseId": call.id, **call.echo, "content": list(map(_block, content_of(result)))}
    return block | {"status": "error"} if result.is_error else block


def _block(content: Content) -> Json:
    match content:
        case Media(mime_type, data):
            return {"image": {"format": mime_type.removeprefix("image/"), "source": {"bytes": data}}}
        case Document(media, name, number):
            words = " ".join(re.findall(r"[A-Za-z0-9-]+", name.removesuffix(".pdf")))[:150].strip()
            name = f"{words} ({number})".lstrip()
            return {"document": {"format": "pdf", "name": name, "source": {"bytes": media.data}}}
    return {"text": content}
