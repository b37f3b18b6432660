"""Google's Gemini API. Replies may be in the SDK's snake_case or the wire's camelCase, and both take the former."""

from collections.abc import Sequence
from typing import Any

from toolkind.providers.base import Json, Provider, ToolCall, get, text_of
from toolkind.providers.dialect import STRUCTURE, Dialect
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


def _either(value: Any, snake: str, camel: str) -> Any:
    return get(value, snake) or get(value, camel)


def _calls(reply: Any) -> list[ToolCall] | None:
    candidates = get(reply, "candidates")
    if candidates is None and get(reply, "parts") is None:
        return [] if _either(reply, "prompt_feedback", "promptFeedback") else None  # a blocked prompt has no candidate
    candidate = candidates[0] if candidates else {"content": reply}
    parts = get(candidate, "content", "parts") or []
    stopped = _either(candidate, "finish_reason", "finishReason") in ("MAX_TOKENS", "MALFORMED_FUNCTION_CALL")
    calls = []
    for part in parts:
        if call := _either(part, "function_call", "functionCall"):
            cut_off = bool(_either(call, "will_continue", "willContinue")) or (stopped and part is parts[-1])
            calls.append(ToolCall(get(call, "name") or "", get(call, "args"), call, cut_off))
    return calls


def _answer(answers: Sequence[tuple[ToolCall, Result]]) -> list[Json]:
    return [{"role": "user", "parts": [{"function_response": _response(call, result)} for call, result in answers]}]


def _response(call: ToolCall, result: Result) -> Json:
    response: Json = {"name": call.name, "response": {"error" if result.is_error else "output": text_of(result)}}
    if call_id := get(call.source, "id"):
        response["id"] = call_id
    if result.media:
        response["parts"] = [{"inline_data": {"mime_type": m.mime_type, "data": m.base64}} for m in result.media]
    return response


PROVIDER = Provider(_declare, _calls, _answer, _DIALECT)
