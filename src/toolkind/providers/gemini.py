"""Google's Gemini API. Replies may be in the SDK's snake_case or the wire's camelCase, and both take the former."""

from collections.abc import Mapping, Sequence
from typing import Any

from pydantic.alias_generators import to_snake

from toolkind.providers.base import Api, Json, ModelReply, ToolCall, get, plain, present, text_of
from toolkind.providers.dialect import STRUCTURE, Dialect
from toolkind.providers.gemini_stream import joined
from toolkind.providers.stops import CUT_OFF, Refusal, Stop
from toolkind.tools.result import Result
from toolkind.tools.toolbox import Definition

_DIALECT = Dialect(
    STRUCTURE | {"prefixItems", "minItems", "maxItems", "minimum", "maximum"},
    parameter_name=r"[A-Za-z_][A-Za-z0-9_]{0,63}",
)


def _declare(definitions: Sequence[Definition], _strict: bool) -> list[Json]:
    declarations = [
        {"name": name, "description": description, "parameters_json_schema": schema}
        for _, name, description, schema in definitions
    ]
    return [{"function_declarations": declarations}] if declarations else []


def _respelled(value: Any) -> Any:
    """The value as plain data in the SDK's spelling. The keys of a tool's arguments and response stay as they are."""
    value = plain(value)
    if isinstance(value, list | tuple):
        return [_respelled(item) for item in value]
    if not isinstance(value, Mapping):
        return value
    return {
        to_snake(key): field if key in ("args", "response") else _respelled(field)
        for key, field in value.items()
        if field is not None or key == "nullValue"
    }


def _read_reply(reply: Any) -> ModelReply | None:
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


def _read_stream(chunks: list[Any]) -> ModelReply | None:
    if not any(map(_is_response, chunks)):
        return None
    pieces = [_first_candidate(chunk) for chunk in chunks]
    parts = joined(part for parts, _ in pieces for part in parts)
    reasons = [reason for _, reason in pieces if reason]
    read = _reply_of(parts, Stop.of(reasons[-1] if reasons else "broken_stream"))
    for part in parts:  # the API would refuse a history with a call that is still open
        part.get("function_call", {}).pop("will_continue", None)
    return read._replace(messages=[{"role": "model", "parts": parts}] if parts else [])


def _is_response(value: Any) -> bool:
    return get(value, "candidates") is not None or get(value, "prompt_feedback") is not None


def _first_candidate(response: Any) -> tuple[list[Json], object]:
    """Its parts and why it ended. A blocked prompt has no candidate, and a chunk may hold only another candidate."""
    for candidate in get(response, "candidates") or ():
        if not candidate.get("index"):
            return get(candidate, "content", "parts") or [], candidate.get("finish_reason")
    return [], get(response, "prompt_feedback", "block_reason")


def _reply_of(parts: list[Json], stop: Stop) -> ModelReply:
    written = [part for part in parts if part.get("text") != ""]  # an empty text may follow, to carry a signature
    calls = [
        _call(call, CUT_OFF if call.get("will_continue") else stop.refusal(is_last=part is written[-1]))
        for part in written
        if (call := part.get("function_call")) is not None
    ]
    return ModelReply(calls, stop.reason, stop.finished)


def _call(call: Json, refusal: Refusal | None = None) -> ToolCall:
    return ToolCall(call.get("name", ""), call.get("args"), call.get("id", ""), present(id=call.get("id")), refusal)


def _answer(answers: Sequence[tuple[ToolCall, Result]]) -> list[Json]:
    return [{"role": "user", "parts": [{"function_response": _response(call, result)} for call, result in answers]}]


def _response(call: ToolCall, result: Result) -> Json:
    response: Json = {"name": call.name, "response": {"error" if result.is_error else "output": text_of(result)}}
    response |= call.echo
    if result.media:
        response["parts"] = [{"inline_data": {"mime_type": m.mime_type, "data": m.base64}} for m in result.media]
    return response


API = Api(_declare, _read_reply, _answer, _DIALECT)
