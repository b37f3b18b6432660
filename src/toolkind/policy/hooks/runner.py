"""Hooks written for Claude Code, run for the calls of any namespace."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, Any

from toolkind.aliases import ALIASES
from toolkind.errors import Failure
from toolkind.policy.call import Call, HookResult, Rewrite, Verdict
from toolkind.policy.effective_settings import EffectiveSettings
from toolkind.policy.rulebook import Chain, Rulebook
from toolkind.policy.settings.model import Hook
from toolkind.policy.subjects import subject_of
from toolkind.workspace.seen import version

if TYPE_CHECKING:
    from toolkind.backend.files import Change
    from toolkind.policy.hooks.answers import HookAnswer
    from toolkind.policy.hooks.payloads import HookView
    from toolkind.policy.hooks.process import HookProcesses

_CLAUDE_MODES = {"read-only": "plan", "ask": "default", "workspace": "acceptEdits", "full-access": "bypassPermissions"}


def _said(hook: Hook, verb: str, detail: str = "") -> str:
    said = f"the hook `{hook.name[:80]}` in {hook.origin} {verb}"
    return f"{said}: {detail}" if detail else said


class Hooks:
    def __init__(self, settings: EffectiveSettings, planning: Callable[[], bool]) -> None:
        self._settings = settings
        self._workspace = settings.workspace
        self._planning = planning
        self._by_event: dict[str, dict[object, Hook]] = {}
        for hook in settings.hooks:  # one that two files both list runs once
            runs = hook.run if isinstance(hook.run, str) else id(hook.run)
            identity = (hook.matcher, runs, hook.args, hook.background, *(rule.text for rule in hook.condition))
            self._by_event.setdefault(hook.event, {}).setdefault(identity, hook)

    @cached_property
    def _session_id(self) -> str:
        from uuid import uuid4

        return str(uuid4())

    @cached_property
    def _processes(self) -> HookProcesses:
        from toolkind.policy.hooks.process import HookProcesses

        return HookProcesses(self._workspace)

    def watch_before(self) -> bool:
        """Whether there is any PreToolUse hook. Without one, a call is prepared only once."""
        return "PreToolUse" in self._by_event

    def before(self, call: Call, may_rewrite: bool = True) -> HookResult:
        """Run the PreToolUse hooks. The strictest answer wins."""
        views = self._views(call)
        asks, allows, notes, rewrite = [], {}, [], None
        for hook, view in self._matching("PreToolUse", call, views):
            if hook.run is None:
                if hook.guards:
                    asks.append(_said(hook, "would guard this call, but cannot run here"))
                continue
            answer = self._run(hook, call, view)
            if answer.failure:
                return HookResult(
                    Verdict("deny", _said(hook, "failed, so it cannot vouch for this call", answer.failure))
                )
            if answer.decision == "deny":
                return HookResult(Verdict("deny", _said(hook, "refused it", answer.reason)))
            if answer.decision == "ask":
                asks.append(_said(hook, "asks", answer.reason))
            elif answer.decision == "allow":
                allows[id(view)] = _said(hook, "allows it", answer.reason)
            notes.append(answer.context)
            if may_rewrite and answer.input is not None and answer.input != view.input:
                if len(views) > 1:
                    reason = _said(hook, "would rewrite a part of this call", "send each part by itself")
                    return HookResult(Verdict("deny", reason))
                old, new = view.input, answer.input
                rewrite = Rewrite(view.tool, new, [key for key in {**old, **new} if old.get(key) != new.get(key)])
        verdict = Verdict("ask", asks[0]) if asks else _if_all_allowed(views, allows)
        return HookResult(verdict, rewrite, tuple(dict.fromkeys(filter(None, notes))))

    def answer(self, call: Call) -> Verdict | None:
        """The answer of the PermissionRequest hooks, if they give one. If one fails, the person is asked."""
        if "PermissionRequest" not in self._by_event:
            return None
        views = self._views(call)
        allows, in_doubt = {}, False
        for hook, view in self._matching("PermissionRequest", call, views):
            answer = self._run(hook, call, view) if hook.run else None
            if answer and answer.decision == "deny":
                return Verdict("deny", _said(hook, "refused it", answer.reason))
            if (
                not answer
                or answer.failure
                or answer.decision == "ask"
                or answer.changes_permissions
                or answer.input not in (None, view.input)
            ):
                in_doubt = True
            elif answer.decision == "allow":
                allows[id(view)] = _said(hook, "allows it", answer.reason)
        return None if in_doubt else _if_all_allowed(views, allows)

    def after(self, call: Call, outcome: object, text: str, failed: bool, seconds: float) -> Sequence[str]:
        """Run the PostToolUse or PostToolUseFailure hooks, and give their remarks for the model."""
        event = "PostToolUseFailure" if failed else "PostToolUse"
        if event not in self._by_event:
            return ()
        from toolkind.policy.hooks.payloads import response

        remarks = []
        for hook, view in self._matching(event, call, self._views(call)):
            if hook.run is None:
                continue
            more: dict[str, Any] = {"duration_ms": round(seconds * 1000)}
            if failed:
                more |= {"error": text, "is_interrupt": False}
            else:
                more["tool_response"] = response(view, outcome, text, self._workspace.encoding)
            answer = self._run(hook, call, view, **more)
            remarks.append(answer.context)
            if answer.decision == "deny":
                remarks.append(f"A hook objects: {answer.reason}")
        remarks += [f"A hook then changed {change.name}." for change in call.effects.changes if self._adopt(change)]
        return list(dict.fromkeys(filter(None, remarks)))

    def _adopt(self, change: Change) -> bool:
        """Count what a hook did to a file that was just written, such as formatting it, as the session's own doing."""
        with suppress(OSError, Failure):
            now = self._workspace.load(change.path)
            if now and change.new and not now.is_link and now.data != change.new.data:
                self._workspace.seen.note(change.path, version(now.data, len(now.data), now.mtime_ns))
                for listener in self._workspace.listeners:
                    listener(change._replace(old=change.new, new=now, spans=()))
                return True
        return False

    def _views(self, call: Call) -> list[HookView]:
        from toolkind.policy.hooks.payloads import views

        return views(call, self._workspace.encoding)

    def _matching(self, event: str, call: Call, views: Sequence[HookView]) -> Iterator[tuple[Hook, HookView]]:
        for view in views:
            names = {view.tool} if call.tool in ALIASES else {view.tool, call.tool}
            for hook in self._by_event[event].values():
                if _matches(hook.matcher, names) and self._meets_condition(hook, call, view):
                    yield hook, view

    def _meets_condition(self, hook: Hook, call: Call, view: HookView) -> bool:
        if not hook.condition:
            return True
        names = frozenset([view.tool, "Edit"] if view.change else [view.tool])
        subject = subject_of(call, with_arguments=True)._replace(names=names, path=view.path)
        subjects = [subject]
        for command in call.effects.commands:
            if not command.analysis.understood:
                return True
            subjects += [subject._replace(program=each, line=command.line) for each in command.analysis.every_program()]
        return any(map(Rulebook([Chain(hook.condition)], self._settings.folders).ruling, subjects))

    def _run(self, hook: Hook, call: Call, view: HookView, **more: Any) -> HookAnswer:
        payload = {
            "session_id": self._session_id,
            "transcript_path": "",
            "cwd": call.effects.commands[0].cwd if call.effects.commands else self._workspace.root,
            "permission_mode": "plan" if self._planning() else _CLAUDE_MODES[self._settings.mode],
            "hook_event_name": hook.event,
            "tool_name": view.tool,
            "tool_input": view.input,
            "tool_use_id": f"call_{hash(repr((call.tool, call.fields, view.path))) & 0xFFFFFFFFFFFF:012x}",
        }
        return self._processes.run(hook, payload | more, {"CLAUDE_PROJECT_DIR": self._workspace.root})


def _if_all_allowed(views: Sequence[HookView], allows: dict[int, str]) -> Verdict | None:
    """An allow counts only if each part of the call got one."""
    return Verdict("allow", allows[id(views[0])]) if len(allows) == len(views) else None


def _matches(matcher: str, names: set[str]) -> bool:
    if re.fullmatch(r"[\w ,|-]+", matcher):
        listed = [name.strip() for name in re.split("[|,]", matcher)]
        return any((ALIASES[name].name if name in ALIASES else name) in names for name in listed)
    return any(re.search(matcher, name) for name in names)
