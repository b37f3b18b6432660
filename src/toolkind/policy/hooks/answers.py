"""Running one hook, and reading its answer in Claude's dialect or in Grok's."""

from __future__ import annotations

import json
from collections.abc import Mapping
from copy import deepcopy
from typing import Any, NamedTuple

from toolkind.backend.process import Spec, capture
from toolkind.concurrency import Cancelled, check_cancelled, settle
from toolkind.errors import BackendLost
from toolkind.policy.settings.model import Decision, Hook
from toolkind.workspace.workspace import Workspace

MAX_MESSAGE_CHARS = 10_000
_MAX_ANSWER_BYTES = 32 << 20
_DECISIONS: dict[str, Decision] = {"allow": "allow", "approve": "allow", "ask": "ask", "deny": "deny", "block": "deny"}


class HookAnswer(NamedTuple):
    decision: Decision | None = None
    reason: str = ""
    input: Mapping[str, Any] | None = None
    context: str = ""
    failure: str = ""
    """How the hook failed, if it gave no answer that can be relied on."""


def run_hook(hook: Hook, payload: dict[str, Any], workspace: Workspace) -> HookAnswer:
    if isinstance(hook.run, str):
        return _run_command(hook.run, hook.timeout, payload, workspace)
    assert hook.run is not None
    try:
        answer = settle(hook.run(deepcopy(payload)))
    except (Cancelled, BackendLost):
        raise
    except Exception as error:
        check_cancelled()
        return HookAnswer(failure=f"it raised {type(error).__name__}: {_cut(error)}")
    return HookAnswer() if answer is None else _read(answer)


def _run_command(command: str, timeout: float, payload: dict[str, Any], workspace: Workspace) -> HookAnswer:
    stdin = json.dumps(payload, default=str).encode() + b"\n"
    spec = Spec(["/bin/sh", "-c", command], workspace.root, {"CLAUDE_PROJECT_DIR": workspace.root}, stdin=stdin)
    try:
        status, stdout, stderr = capture(workspace.backend.spawn, spec, timeout, _MAX_ANSWER_BYTES)
    except (OSError, ValueError) as error:
        return HookAnswer(failure=f"it could not start: {error}")
    if status is None:
        return HookAnswer(failure=f"it timed out after {timeout:g} s")
    answer = _read_output(stdout.decode("utf-8-sig", "replace").strip())
    complaint = _cut(stderr.decode(errors="replace"))
    if status == 2:
        return HookAnswer("deny", complaint or answer.reason)
    if status != 0 and answer.decision != "deny":
        return HookAnswer(failure=f"it exited with status {status}" + (f": {complaint}" if complaint else ""))
    return answer


def _read_output(text: str) -> HookAnswer:
    """Plain text is no opinion. An answer still counts after lines of chatter, but only to restrict."""
    start = 0 if text.startswith("{") else text.find("\n{") + 1
    if not text.startswith("{", start):
        return HookAnswer()
    try:
        answer = _read(json.JSONDecoder().raw_decode(text, start)[0])
    except (ValueError, RecursionError):
        is_answer = not start or "ecision" in text[start:]
        return HookAnswer(failure="its output is not valid JSON") if is_answer else HookAnswer()
    return HookAnswer() if start and answer.decision == "allow" else answer


def _read(answer: object) -> HookAnswer:
    specific = answer.get("hookSpecificOutput") or {} if isinstance(answer, Mapping) else None
    if not isinstance(answer, Mapping) or not isinstance(specific, Mapping):
        return HookAnswer(failure=f"its answer {_cut(repr(answer))[:80]} is not an object in Claude's format")
    parts = [answer, specific]
    parts += [part["decision"] for part in parts if isinstance(part.get("decision"), Mapping)]
    words = [part.get(key) for part in parts for key in ("decision", "permissionDecision", "behavior")]
    said = {str(word).lower() for word in words if word not in (None, "") and not isinstance(word, Mapping)}
    said |= {"deny"} if answer.get("continue") is False else set()
    decisions = {_DECISIONS.get(word) for word in said}

    def first(*keys: str) -> Any:
        return next((part[key] for key in keys for part in parts if part.get(key) is not None), None)

    rewritten = first("updatedInput")
    if "deny" not in decisions and (None in decisions or not isinstance(rewritten, Mapping | None)):
        return HookAnswer(failure="its answer has an unknown decision, or an updatedInput that is no object")
    decision = next((each for each in reversed(_DECISIONS.values()) if each in decisions), None)
    reason = first("permissionDecisionReason", "reason", "message", "stopReason")
    return HookAnswer(decision, _cut(reason or ""), rewritten, _cut(first("additionalContext") or ""))


def _cut(text: object) -> str:
    return str(text).strip()[:MAX_MESSAGE_CHARS]
