"""OpenAI's Responses API."""

from collections.abc import Sequence
from typing import Any

from toolkind.actions.base import Media
from toolkind.providers.base import (
    Api,
    Builtin,
    Json,
    ModelReply,
    ToolCall,
    data_url,
    get,
    outside_call,
    parts_of,
    plain,
    present,
    text_of,
)
from toolkind.providers.dialect import Dialect
from toolkind.providers.grammar import PATCH_GRAMMAR
from toolkind.providers.openai_chat import STRICT
from toolkind.providers.stops import CUT_OFF, Refusal, Stop
from toolkind.tools.result import Result
from toolkind.tools.toolbox import Definition

_DEFAULT_NAMESPACE = "functions"


def _declare(definitions: Sequence[Definition], strict: bool) -> list[Json]:
    return [_declaration(definition, strict) for definition in definitions]


def _declaration(definition: Definition, strict: bool) -> Json:
    tool, name, description, schema = definition
    if tool.freeform and tool.name == "apply_patch":
        grammar = {"type": "grammar", "syntax": "lark", "definition": PATCH_GRAMMAR}
        return {"type": "custom", "name": name, "description": description, "format": grammar}
    # Without the key, the server would try strict mode by itself.
    return {"type": "function", "name": name, "description": description, "parameters": schema, "strict": strict}


def _read_reply(reply: Any) -> ModelReply | None:
    items = reply if isinstance(reply, list) else get(reply, "output")
    if not isinstance(items, list):
        return None
    stop = _stop(reply)
    # What the server ran itself comes with its output.
    answered = {get(item, "call_id") for item in items if str(get(item, "type")).endswith("_call_output")} - {None}
    calls = [
        call
        for item in items
        if get(item, "call_id") not in answered and (call := _call(item, _refusal(item, stop, item is items[-1])))
    ]
    return ModelReply(calls, stop.reason, stop.finished and (bool(calls) or not _goes_on(items)))


def _stop(response: Any) -> Stop:
    status = get(response, "status")
    if status == "incomplete" and get(response, "incomplete_details", "reason") == "content_filter":
        return Stop("content_filter")
    return Stop.of(status)


def _refusal(item: Any, stop: Stop, is_last: bool) -> Refusal | None:
    """An item says itself whether it is whole. Only for one that does not is its place the guide."""
    status = get(item, "status")
    is_whole = status == "completed" if status else not is_last
    return stop.refusal(is_last=not is_whole) or (CUT_OFF if status == "incomplete" else None)


def _goes_on(items: list[Any]) -> bool:
    """Whether the model waits for an approval, or has only remarked on its work so far."""
    phases = {get(item, "phase") for item in items if get(item, "type") == "message"}
    return phases == {"commentary"} or any(get(item, "type") == "mcp_approval_request" for item in items)


def _call(item: Any, refusal: Refusal | None = None) -> ToolCall | None:
    """The call that the item makes of the host, if any."""
    match kind := get(item, "type"):
        case "function_call":
            name, arguments = get(item, "name"), get(item, "arguments")
        case "custom_tool_call":
            name, arguments = get(item, "name"), get(item, "input")
        case "apply_patch_call":
            name, arguments = kind, plain(get(item, "operation"))
        case "shell_call" if get(item, "environment", "type") in (None, "local"):
            name, arguments = kind, plain(get(item, "action"))
        case _:
            return None
    call_id = get(item, "call_id") or ""
    echo = present(type=f"{kind}_output", call_id=call_id)
    if caller_id := get(item, "caller", "caller_id"):  # a program that the model wrote made the call
        echo["caller"] = {"type": get(item, "caller", "type"), "caller_id": caller_id}
    call = ToolCall(name or "", arguments, call_id, echo, refusal)
    namespace = get(item, "namespace")
    return outside_call(call, namespace) if namespace and namespace != _DEFAULT_NAMESPACE else call


def _answer(answers: Sequence[tuple[ToolCall, Result]]) -> list[Json]:
    return [{"call_id": call.id, **call.echo, **_body(call, result)} for call, result in answers]


def _body(call: ToolCall, result: Result) -> Json:
    if call.echo["type"] == "shell_call_output":
        from toolkind.providers.builtin.shells import shell_output

        return shell_output(call.arguments, result)
    if call.echo["type"] == "apply_patch_call_output":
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


API = Api(_declare, _read_reply, _answer, Dialect(), STRICT, _builtins)
