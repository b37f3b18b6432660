"""OpenAI's Responses API."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

from toolkind.providers.base import Builtin, Json, Provider, ToolCall, data_url, get, parts_of, text_of
from toolkind.providers.dialect import Dialect
from toolkind.providers.grammar import PATCH_GRAMMAR
from toolkind.providers.openai_chat import STRICT
from toolkind.tools.result import Result
from toolkind.tools.toolbox import Definition


def _declare(definitions: Sequence[Definition], strict: bool) -> list[Json]:
    return [_declaration(definition, strict) for definition in definitions]


def _declaration(definition: Definition, strict: bool) -> Json:
    tool, name, description, schema = definition
    if tool.freeform and tool.name == "apply_patch":
        grammar = {"type": "grammar", "syntax": "lark", "definition": PATCH_GRAMMAR}
        return {"type": "custom", "name": name, "description": description, "format": grammar}
    # Without the key, the server would try strict mode by itself.
    return {"type": "function", "name": name, "description": description, "parameters": schema, "strict": strict}


def _calls(reply: Any) -> list[ToolCall] | None:
    items = reply if isinstance(reply, list) else get(reply, "output")
    if not isinstance(items, list):
        return None
    stopped = get(reply, "status") in ("incomplete", "failed", "cancelled")
    # What the server ran itself comes with its output.
    answered = {get(item, "call_id") for item in items if str(get(item, "type")).endswith("_call_output")} - {None}
    calls = []
    for item in items:
        status = get(item, "status")
        cut_off = status == "incomplete" or (stopped and item is items[-1] and status != "completed")
        if get(item, "call_id") not in answered:
            calls += [ToolCall(name or "", arguments, item, cut_off) for name, arguments in _requests(item)]
    return calls


def _requests(item: Any) -> Iterator[tuple[str, object]]:
    match get(item, "type"):
        case "function_call":
            yield get(item, "name"), get(item, "arguments")
        case "custom_tool_call":
            yield get(item, "name"), get(item, "input")
        case "apply_patch_call":
            yield "apply_patch_call", get(item, "operation")


def _answer(answers: Sequence[tuple[ToolCall, Result]]) -> list[Json]:
    items = []
    for _, group in groupby(answers, key=lambda answer: id(answer[0].source)):
        calls, results = zip(*group, strict=True)
        source = calls[0].source
        item = {"type": f"{get(source, 'type')}_output", "call_id": get(source, "call_id"), **_body(source, results)}
        if caller_id := get(source, "caller", "caller_id"):
            item["caller"] = {"type": get(source, "caller", "type"), "caller_id": caller_id}
        items.append(item)
    return items


def _body(source: Any, results: Sequence[Result]) -> Json:
    (result,) = results
    if get(source, "type") == "apply_patch_call":
        return {"status": "failed" if result.is_error else "completed", "output": text_of(result)}
    if not result.media:
        return {"output": text_of(result)}
    return {
        "output": parts_of(
            result,
            lambda text: {"type": "input_text", "text": text},
            lambda media: {"type": "input_image", "image_url": data_url(media)},
        )
    }


def _builtins() -> Sequence[Builtin]:
    from toolkind.providers.builtin.patch import PATCH

    return (PATCH,)


PROVIDER = Provider(_declare, _calls, _answer, Dialect(), STRICT, _builtins)
