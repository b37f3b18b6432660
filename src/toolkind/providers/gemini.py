"""Google's Gemini API. It is read in the SDK's snake_case or the wire's camelCase, and written in the former."""

from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any

from pydantic.alias_generators import to_snake

from toolkind.actions.base import Media
from toolkind.providers.base import Api, Json, ModelReply, as_text, call_of, get, plain, present, reply_of
from toolkind.providers.content import PDF, as_list, attached, moved_out, on_server, text_of, unknown
from toolkind.providers.dialect import STRUCTURE, Dialect
from toolkind.providers.gemini_stream import joined
from toolkind.providers.parts import Answers, Content, Document, Part, Prose, Role, ToolCall, ToolResult
from toolkind.providers.stops import CUT_OFF, Stop
from toolkind.tools.result import Result
from toolkind.tools.toolbox import Definition

# Gemini 3 wants a signature on calls. This is the documented stand-in, "skip_thought_signature_validator", in base64.
NO_SIGNATURE = "c2tpcF90aG91Z2h0X3NpZ25hdHVyZV92YWxpZGF0b3I="

_DROPPED = {"thought_signature", "thought", "tool_call", "tool_response", "executable_code", "code_execution_result"}
_snake_case = lru_cache(256)(to_snake)


class Gemini(Api):
    dialect = Dialect(
        STRUCTURE | {"prefixItems", "minItems", "maxItems", "minimum", "maximum"},
        parameter_name=r"[A-Za-z_][A-Za-z0-9_]{0,63}",
    )
    media_types = ("image/png", "image/jpeg", "image/gif", "image/webp", "image/heic", "image/heif", PDF)
    splits_text = True

    def declare(self, definition: Definition, strict: bool) -> Json:
        _, name, description, schema = definition
        return {"name": name, "description": description, "parameters_json_schema": schema}

    def tool_list(self, declarations: list[Json]) -> list[Json]:
        return [{"function_declarations": declarations}] if declarations else []

    def read_reply(self, reply: Any) -> ModelReply | None:
        reply = _respelled(reply)
        if isinstance(reply, list):
            return _read_stream(reply)
        if get(reply, "parts") is not None:
            return _reply_of(reply["parts"], Stop(None))
        if not _is_response(reply):
            return None
        parts, reason = _first_candidate(reply)
        read = _reply_of(parts, Stop.of(reason))
        return read if reason or read.calls else read._replace(finished=False)

    def read_item(self, content: Any) -> Iterator[tuple[Role, Part]]:
        content = {"parts": [content]} if isinstance(content, str) else _respelled(content)
        if not isinstance(content, dict) or not content.keys() <= {"role", "parts"}:
            raise unknown(content)
        role: Role = "assistant" if content.get("role") == "model" else "user"
        for part in as_list(content.get("parts")):
            if isinstance(part, str):
                yield role, part
            elif call := _call(part):
                yield role, call
            elif "function_response" in part:
                yield role, _read_response(part["function_response"])
            elif not part.get("thought") and not part.keys() <= _DROPPED:
                yield role, _read_part(part)

    def write_reply(self, texts: Sequence[Prose], calls: Sequence[ToolCall]) -> list[Json]:
        uses = list(map(_call_part, calls))
        if uses:
            uses[0]["thought_signature"] = NO_SIGNATURE
        return [{"role": "model", "parts": [*(_part(prose.text) for prose in texts), *uses]}]

    def answer(self, answers: Answers, content: Sequence[Content] = ()) -> list[Json]:
        """The API takes function responses only in a message that holds nothing else."""
        answers, pictures = moved_out(answers, lambda _, media: media.mime_type != "image/gif")
        responses = [{"function_response": _response(call, result)} for call, result in answers]
        others = list(map(_part, [*pictures, *content]))
        return [{"role": "user", "parts": parts} for parts in (responses, others) if parts]


API = Gemini()


def _respelled(value: Any) -> Any:
    """The value as plain data in the SDK's spelling. The keys of a tool's arguments and response stay as they are."""
    value = plain(value)
    if isinstance(value, list | tuple):
        return [_respelled(item) for item in value]
    if not isinstance(value, Mapping):
        return value
    return {
        _snake_case(key): field if key in ("args", "response") else _respelled(field)
        for key, field in value.items()
        if field is not None or key == "nullValue"
    }


def _read_stream(chunks: list[Any]) -> ModelReply | None:
    if not any(map(_is_response, chunks)):
        return None
    pieces = [_first_candidate(chunk) for chunk in chunks]
    parts = joined(part for parts, _ in pieces for part in parts)
    reasons = [reason for _, reason in pieces if reason]
    read = _reply_of(parts, Stop.of(reasons[-1] if reasons else "broken_stream"))
    for part in parts:  # The API would refuse a history with a call that is still open.
        part.get("function_call", {}).pop("will_continue", None)
    return read._replace(messages=[{"role": "model", "parts": parts}] if parts else [])


def _is_response(value: Any) -> bool:
    return get(value, "candidates") is not None or get(value, "prompt_feedback") is not None


def _first_candidate(response: Any) -> tuple[list[Json], object]:
    """Give its parts and why it ended. A blocked prompt has no candidate, and a chunk may lack the first."""
    for candidate in get(response, "candidates") or ():
        if not candidate.get("index"):
            return get(candidate, "content", "parts") or [], candidate.get("finish_reason")
    return [], get(response, "prompt_feedback", "block_reason")


def _reply_of(parts: list[Json], stop: Stop) -> ModelReply:
    written = [part for part in parts if part.get("text") != ""]  # An empty text may follow, to carry a signature.
    return reply_of(written, stop, _call)


def _call(part: Json) -> ToolCall | None:
    if (fields := part.get("function_call")) is None:
        return None
    call = call_of(fields.get("name"), fields.get("args"), fields.get("id"), "id")
    return call._replace(refusal=CUT_OFF) if fields.get("will_continue") else call


def _read_response(body: Json) -> ToolResult:
    fields = body.get("response", {})
    texts = [as_text(value) for value in fields.values()]
    if len(fields) > 1:
        texts = [f"{key}: {text}" for key, text in zip(fields, texts, strict=True)]
    content = [*texts, *map(_read_part, body.get("parts", ()))]
    return ToolResult(body.get("id"), content, fields.get("error") is not None, body.get("name"))


def _read_part(part: Json) -> Content:
    match part:
        case {"text": str(text)}:
            return text
        case {"inline_data": blob}:
            return attached(blob["mime_type"], blob["data"], blob.get("display_name"))
        case {"file_data": _}:
            raise on_server("a file's URI")
    raise unknown(", ".join(part))


def _call_part(call: ToolCall) -> Json:
    return {"function_call": {"id": call.id, "name": call.name, "args": call.arguments}}


def _response(call: ToolCall, result: Result) -> Json:
    response = {"error" if result.is_error else "output": text_of(result)}
    return {"name": call.name, "response": response, **call.echo, **present(parts=list(map(_part, result.media)))}


def _part(content: Content) -> Json:
    media = content.media if isinstance(content, Document) else content
    if isinstance(media, Media):
        return {"inline_data": {"mime_type": media.mime_type, "data": media.base64}}
    return {"text": content}
