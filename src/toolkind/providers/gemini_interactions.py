"""Google's Interactions API, in which a conversation is a list of steps."""

from collections.abc import Iterator, Sequence
from typing import Any

from toolkind.actions.base import Media
from toolkind.providers.base import Api, Json, ModelReply, as_text, call_of, get, plain, present, reply_of
from toolkind.providers.content import PDF, as_list, attached, content_of, moved_out, on_server, text_of, unknown
from toolkind.providers.gemini import NO_SIGNATURE, Gemini
from toolkind.providers.parts import Answers, Content, Document, Part, Prose, Role, ToolCall, ToolResult
from toolkind.providers.stops import Stop
from toolkind.tools.result import Result
from toolkind.tools.toolbox import Definition

_ROLES: dict[str, Role] = {"system_input": "system", "user_input": "user", "model_output": "assistant"}


class GeminiInteractions(Api):
    dialect = Gemini.dialect
    media_types = Gemini.media_types

    def declare(self, definition: Definition, strict: bool) -> Json:
        _, name, description, schema = definition
        return {"type": "function", "name": name, "description": description, "parameters": schema}

    def read_reply(self, reply: Any) -> ModelReply | None:
        steps = reply if isinstance(reply, list) else get(reply, "steps")
        if steps is None and get(reply, "status") and get(reply, "output") is None:  # It has not begun, or has failed.
            steps = []
        if not isinstance(steps, list) or any(_is_foreign(step) for step in steps):
            return None
        # A stored interaction also lists its input, and the calls that were answered before.
        answered = {get(step, "call_id") for step in steps} - {None}
        read = reply_of(steps, Stop.of(get(reply, "status")), _call)
        return read._replace(calls=[call for call in read.calls if call.id not in answered])

    def read_item(self, step: Any) -> Iterator[tuple[Role, Part]]:
        kind = get(step, "type")
        if _is_foreign(step):
            raise unknown(step)
        if kind in _ROLES:
            yield from ((_ROLES[kind], _read_part(part)) for part in as_list(get(step, "content")))
        elif call := _call(step):
            yield "assistant", call
        elif kind == "function_result":
            value = plain(step)["result"]
            content = list(map(_read_part, value)) if isinstance(value, list) else [as_text(value)]
            yield "user", ToolResult(get(step, "call_id"), content, bool(get(step, "is_error")), get(step, "name"))
        elif kind != "thought" and not kind.endswith(("_call", "_result")):  # The server ran those itself.
            raise unknown(kind)

    def write_reply(self, texts: Sequence[Prose], calls: Sequence[ToolCall]) -> list[Json]:
        steps: list[Json] = [{"type": "thought", "signature": NO_SIGNATURE}] if calls else []
        if texts:
            steps.append({"type": "model_output", "content": [_part(prose.text) for prose in texts]})
        for call in calls:
            steps.append({"type": "function_call", "id": call.id, "name": call.name, "arguments": call.arguments})
        return steps

    def answer(self, answers: Answers, content: Sequence[Content] = ()) -> list[Json]:
        answers, pictures = moved_out(answers, lambda _, media: media.mime_type != "image/gif")
        steps = [_result_step(call, result) for call, result in answers]
        if parts := list(map(_part, [*pictures, *content])):
            steps.append({"type": "user_input", "content": parts})
        return steps


API = GeminiInteractions()


def _is_foreign(step: Any) -> bool:
    """The Responses API has a `function_call` too, but with a `call_id`."""
    return not get(step, "type") or (get(step, "type") == "function_call" and bool(get(step, "call_id")))


def _call(step: Any) -> ToolCall | None:
    if get(step, "type") != "function_call":
        return None
    return call_of(get(step, "name"), get(step, "arguments"), get(step, "id"), "call_id")


def _read_part(part: Any) -> Content:
    if isinstance(part, str):
        return part
    if get(part, "type") == "text":
        return str(get(part, "text"))
    if get(part, "uri"):
        raise on_server("a file's URI")
    if not get(part, "data"):
        raise unknown(get(part, "type") or part)
    return attached(get(part, "mime_type") or PDF, get(part, "data"))


def _result_step(call: ToolCall, result: Result) -> Json:
    value = list(map(_part, content_of(result))) if result.media else text_of(result)
    step = {"type": "function_result", "call_id": call.id, **call.echo, "name": call.name, "result": value}
    return step | present(is_error=result.is_error)


def _part(content: Content) -> Json:
    match content:
        case Media():
            return {"type": "image", "mime_type": content.mime_type, "data": content.base64}
        case Document(media):
            return {"type": "document", "mime_type": media.mime_type, "data": media.base64}
    return {"type": "text", "text": content}
