"""OpenAI's Responses API."""

import shlex
from collections.abc import Iterator, Sequence
from typing import Any

from toolkind.actions.base import Media
from toolkind.providers.base import Api, Builtin, Json, ModelReply, as_text, data_url, get, outside_call, plain, present
from toolkind.providers.content import as_list, content_of, on_server, text_of, unknown
from toolkind.providers.openai_chat import ROLES, STRICT, read_part, read_result, user_message
from toolkind.providers.parts import Answers, Content, Document, Link, Part, Prose, Role, ToolCall
from toolkind.providers.stops import CUT_OFF, Refusal, Stop
from toolkind.tools.result import Result
from toolkind.tools.tool import AnyTool
from toolkind.tools.toolbox import Definition

_DEFAULT_NAMESPACE = "functions"
_OUTPUTS = ("function_call_output", "custom_tool_call_output", "apply_patch_call_output", "local_shell_call_output")
# Reasoning, tool lists and the work of the server's own tools mean nothing to another model.
_DROPPED = (
    *("reasoning", "additional_tools", "program", "mcp_", "tool_search_"),
    *("web_search_call", "file_search_call", "code_interpreter_call", "image_generation_call"),
)


class OpenAIResponses(Api):
    strict = STRICT
    links = ("image", "document")
    has_error_flag = False
    has_system_role = True

    def declare(self, definition: Definition, strict: bool) -> Json:
        tool, name, description, schema = definition
        if self.takes_text(tool):
            grammar = {"type": "grammar", "syntax": "lark", "definition": tool.grammar}
            return {"type": "custom", "name": name, "description": description, "format": grammar}
        # Without the key, the server would try strict mode by itself.
        return {"type": "function", "name": name, "description": description, "parameters": schema, "strict": strict}

    def builtins(self) -> Sequence[Builtin]:
        from toolkind.providers.builtin.patch import PATCH
        from toolkind.providers.builtin.shells import SHELL

        return PATCH, SHELL

    def takes_text(self, tool: AnyTool) -> bool:
        return tool.freeform and tool.grammar is not None

    def read_reply(self, reply: Any) -> ModelReply | None:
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

    def read_item(self, item: Any) -> Iterator[tuple[Role, Part]]:
        kind, call_id = get(item, "type") or "message", get(item, "call_id") or get(item, "id")
        if kind == "message" and get(item, "role") in ROLES and not (get(item, "tool_calls") or get(item, "parts")):
            role = ROLES[get(item, "role")]
            for part in map(read_part, as_list(get(item, "content"))):
                yield role, Prose(part, get(item, "phase")) if role == "assistant" and isinstance(part, str) else part
        elif call := _call(item):
            yield "assistant", call
        elif kind == "shell_call":  # It ran in the server's container, so no tool here has the same effects.
            yield "assistant", ToolCall("hosted_shell", plain(get(item, "action")), call_id)
        elif kind == "local_shell_call":
            yield "assistant", ToolCall("shell_call", {"commands": [_command_line(get(item, "action"))]}, call_id)
        elif kind == "shell_call_output":
            from toolkind.providers.builtin.shells import shell_text

            yield "user", read_result(call_id, [shell_text(map(plain, get(item, "output")))])
        elif kind in _OUTPUTS:
            result = read_result(call_id, list(map(read_part, as_list(get(item, "output")))))
            yield "user", result._replace(is_error=result.is_error or get(item, "status") == "failed")
        elif kind in ("item_reference", "compaction"):
            raise on_server(f"an item of the type {kind}")
        elif not kind.startswith(_DROPPED):
            raise unknown(get(item, "type") or item)

    def write_reply(self, texts: Sequence[Prose], calls: Sequence[ToolCall]) -> list[Json]:
        """Items get no `id`, which would tie them to their original reasoning."""
        items: list[Json] = [{"role": "assistant", "content": text, **present(phase=phase)} for text, phase in texts]
        for call in calls:
            named = {"call_id": call.id, "name": call.name}
            if isinstance(call.arguments, str):
                items.append({"type": "custom_tool_call", **named, "input": call.arguments})
            else:
                items.append({"type": "function_call", **named, "arguments": as_text(call.arguments)})
        return items

    def answer(self, answers: Answers, content: Sequence[Content] = ()) -> list[Json]:
        outputs = [{"call_id": call.id, **call.echo, **_body(call, result)} for call, result in answers]
        return outputs + user_message(content, _message_part)


API = OpenAIResponses()


def _stop(response: Any) -> Stop:
    status = get(response, "status")
    if status == "incomplete" and get(response, "incomplete_details", "reason") == "content_filter":
        return Stop("content_filter")
    return Stop.of(status)


def _refusal(item: Any, stop: Stop, is_last: bool) -> Refusal | None:
    """An item's status says whether it is whole. Without a status, only the last item may be cut off."""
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
    if caller_id := get(item, "caller", "caller_id"):  # A program that the model wrote made the call.
        echo["caller"] = {"type": get(item, "caller", "type"), "caller_id": caller_id}
    call = ToolCall(name or "", arguments, call_id, echo, refusal)
    namespace = get(item, "namespace")
    return outside_call(call, namespace) if namespace and namespace != _DEFAULT_NAMESPACE else call


def _command_line(action: Any) -> str:
    variables = [f"{name}={value}" for name, value in (get(action, "env") or {}).items()]
    line = shlex.join([*(["env", *variables] if variables else []), *get(action, "command")])
    folder = get(action, "working_directory")
    return f"cd {shlex.quote(folder)} && {line}" if folder else line


def _body(call: ToolCall, result: Result) -> Json:
    if call.echo["type"] == "shell_call_output":
        from toolkind.providers.builtin.shells import shell_output

        return shell_output(call.arguments, result)
    if call.echo["type"] == "apply_patch_call_output":
        return {"status": "failed" if result.is_error else "completed", "output": text_of(result)}
    return {"output": list(map(_part, content_of(result))) if result.media else text_of(result)}


def _message_part(content: Content) -> Json:
    part = _part(content)
    return part | {"detail": "auto"} if part["type"] == "input_image" else part


def _part(content: Content) -> Json:
    match content:
        case Media():
            return {"type": "input_image", "image_url": data_url(content)}
        case Link(url, "image"):
            return {"type": "input_image", "image_url": url}
        case Link(url):
            return {"type": "input_file", "file_url": url}
        case Document(media, name):
            return {"type": "input_file", "filename": name, "file_data": data_url(media)}
    return {"type": "input_text", "text": content}
