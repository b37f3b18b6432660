"""Reading what a hook says. Every vendor's words are understood from any hook, so no denial is lost."""

import json
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from toolkind.kinds import bare
from toolkind.policy.settings.model import Decision

MAX_MESSAGE_CHARS = 10_000
WITHHELD = "The result is withheld, since a hook that checks it failed."

_DECISIONS: dict[str, Decision] = {
    "allow": "allow",
    "approve": "allow",
    "ask": "ask",
    "defer": "ask",
    "deny": "deny",
    "block": "deny",
}
"""The strictest words come last."""


class HookAnswer(NamedTuple):
    decision: Decision | None = None
    reason: str = ""
    input: Mapping[str, Any] | None = None
    """New arguments for the call."""
    context: str = ""
    """A note for the model."""
    output: object = None
    """What the model is to get in the place of the result."""
    changes_permissions: bool = False
    is_async: bool = False
    """Whether the hook says that nobody need wait for it."""
    failure: str = ""
    """How the hook failed, if it gave no answer that can be relied on."""


def read_exit(status: int, stdout: str, stderr: str) -> HookAnswer:
    """Read the answer of a command that ran to its end."""
    answer, error_text = _read_output(stdout.strip()), shortened(stderr)
    if answer.is_async:
        return HookAnswer()
    if status == 2:
        return HookAnswer("deny", error_text or answer.reason, output=answer.output)
    if status != 0 and answer.decision != "deny":
        failure = f"it exited with status {status}" + (f": {error_text}" if error_text else "")
        return HookAnswer(failure=failure, output=answer.output)
    return answer


def _read_output(text: str) -> HookAnswer:
    """Plain text is no answer. An answer that follows other output still counts, but cannot allow."""
    start = 0 if text.startswith("{") else text.find("\n{") + 1
    if not text.startswith("{", start):
        return HookAnswer()
    try:
        answer = read_answer(json.JSONDecoder().raw_decode(text, start)[0])
    except (ValueError, RecursionError):
        meant_to_replace = re.search("(?i)tool_?output", text[start:])
        if start and not meant_to_replace and not re.search('ecision|"permission"', text[start:]):
            return HookAnswer()
        return HookAnswer(failure="its output is not valid JSON", output=WITHHELD if meant_to_replace else None)
    return HookAnswer(output=answer.output) if start and answer.decision == "allow" else answer


def read_answer(answer: object) -> HookAnswer:
    """Read the object that a command printed or a callable returned."""
    top = _by_bare_key(answer)
    specific = _by_bare_key(top.get("hookspecificoutput") or {}) if top is not None else None
    if top is None or specific is None:
        return HookAnswer(failure=f"its answer {repr(answer)[:80]} is not an object in a hook's format")
    parts = [top, specific]
    parts += [nested for part in parts if (nested := _by_bare_key(part.get("decision")))]

    def values(*keys: str) -> list[Any]:
        return [part[key] for key in keys for part in parts if part.get(key) is not None]

    def first(*keys: str) -> Any:
        return next(iter(values(*keys)), None)

    said = values("decision", "permissiondecision", "behavior")
    # Cursor's scripts answer `allow` to all that they do not mind, so that word grants nothing.
    said += [word for word in values("permission") if str(word).lower() != "allow"]
    if top.get("continue") is False:
        said.append("deny")
    decisions = {_DECISIONS.get(str(word).lower()) for word in said if word != "" and not isinstance(word, Mapping)}
    new_input = next(iter(values("updatedinput")), specific.get("toolinput"))
    output = first("updatedtooloutput", "updatedmcptooloutput")
    if "deny" not in decisions and (None in decisions or not isinstance(new_input, Mapping | None)):
        return HookAnswer(failure="its answer has an unknown decision, or an input that is no object", output=output)
    cursors_reason = " ".join(dict.fromkeys(map(str, values("agentmessage", "usermessage"))))
    return HookAnswer(
        decision=next((each for each in reversed(_DECISIONS.values()) if each in decisions), None),
        reason=shortened(first("permissiondecisionreason", "reason", "message", "stopreason") or cursors_reason),
        input=new_input,
        context=shortened(first("additionalcontext") or ""),
        output=output,
        changes_permissions=bool(first("updatedpermissions")),
        is_async=top.get("async") is True and "deny" not in decisions,
    )


def _by_bare_key(value: object) -> dict[str, Any] | None:
    return {bare(str(key)): item for key, item in value.items()} if isinstance(value, Mapping) else None


def output_text(output: object) -> str:
    """Turn a hook's replacement for a result, which has the shape of `tool_response`, into the model's text."""
    match output:
        case str(text) | {"file": {"content": str(text)}} | {"result": str(text)}:
            return text
        case {"stdout": str(stdout), "stderr": str(stderr)}:
            return "\n".join(filter(None, (stdout, stderr)))
        case {"stdout": str(text)}:
            return text
    return json.dumps(output, default=str, ensure_ascii=False)


def shortened(text: object) -> str:
    return str(text).strip()[:MAX_MESSAGE_CHARS]
