"""OpenAI's Responses API."""

from collections.abc import Sequence
from typing import Any

from toolkind.actions.base import Media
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
        if get(item, "call_id") not in answered and (request := _request(item)):
            calls.append(ToolCall(*request, item, cut_off))
    return calls


def _request(item: Any) -> tuple[str, object] | None:
    match get(item, "type"):
        case "function_call":
            return get(item, "name") or "", get(item, "arguments")
        case "custom_tool_call":
            return get(item, "name") or "", get(item, "input")
        case "apply_patch_call":
            return "apply_patch_call", get(item, "operation")
        case "shell_call" if get(item, "environment", "type") in (None, "local"):
            return "shell_call", get(item, "action")
    return None


def _answer(answers: Sequence[tuple[ToolCall, Result]]) -> list[Json]:
    return [_item(call.source, result) for call, result in answers]


def _item(call: Any, result: Result) -> Json:
    item = {"type": f"{get(call, 'type')}_output", "call_id": get(call, "call_id"), **_body(call, result)}
    if caller_id := get(call, "caller", "caller_id"):  # a program that the model wrote made the call
        item["caller"] = {"type": get(call, "caller", "type"), "caller_id": caller_id}
    return item


def _body(call: Any, result: Result) -> Json:
    if get(call, "type") == "shell_call":
        from toolkind.providers.builtin.shells import shell_output

        return shell_output(get(call, "action"), result)
    if get(call, "type") == "apply_patch_call":
        return {"status": "failed" if result.is_error else "completed", "output": text_of(result)}
    return {"output": parts_of(result, _text, _image) if result.media else text_of(result)}


def _text(text: str) -> Json:
    return {"type": "input_text", "text": text}


def _image(media: Media) -> Json:
    return {"type": "input_image", "image_url": data_url(media)}


def _builtins() -> Sequence[Builtin]:
    from toolkind.providers.builtin.patch import PATCH
    from toolkind.providers.builtin.shells import SHELL

    return PATCH, SHELL


PROVIDER = Provider(_declare, _calls, _answer, Dialect(), STRICT, _builtins)
